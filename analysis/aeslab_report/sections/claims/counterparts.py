"""For each published figure, the same quantity on one of the user's hosts."""

from collections.abc import Callable
from dataclasses import replace

from aeslab_report.dataset import Record
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import counted
from aeslab_report.sections.claims.evidence import OPENSSL, Evidence, Measured, NoResultError
from aeslab_report.sections.claims.published import ABDALLAH, AKDEMIR, PYCRYPTODOME, Published
from aeslab_report.stats.intervals import interval_of

_FLIPS = {"diffusion": "first-block", "confusion": "key", "iv_change": "iv"}
_ROLES = {"software": "table", "hardware": "hardware"}
_FILE_BYTES = {"CBC": 25_204_000, "CTR": 554_486_000}
_BATTERY_COLUMNS = {
    "dieharder_pass": "labelled_passed",
    "dieharder_weak": "labelled_weak",
    "dieharder_fail": "labelled_failed",
    "nist_sts_pass": "tests_passed",
    "nist_sts_weak": "tests_suspect",
    "nist_sts_fail": "tests_failed",
}
_PAPER_WORK = {"direction": "encrypt", "threads": 1}
_REAL_METER = {"source": "measured", "simulated": False}
_METERED_WORK = {**_PAPER_WORK, **_REAL_METER, "size_bytes": 1024}


def counterpart(evidence: Evidence, row: Published) -> Measured:
    """Raises NoResultError, with the reason, where there is none."""
    if row.source == PYCRYPTODOME:
        return _file_job(evidence, row)
    if row.source == AKDEMIR:
        return _akdemir(evidence, row)
    return _BY_METRIC[row.metric](evidence, row)


def _avalanche(evidence: Evidence, row: Published) -> Measured:
    case = {"flip": _FLIPS[row.metric], "message_bytes": row.block_bytes}
    found = evidence.row("avalanche", subject=evidence.subject("avalanche"), **case)
    return Measured.of(found, "mean_percent")


def battery(evidence: Evidence, name: str) -> Record:
    return evidence.row(name, subject=evidence.subject(name), role="subject")


def _battery_count(evidence: Evidence, row: Published) -> Measured:
    suite = row.metric.partition("_")[0]
    return Measured.of(battery(evidence, suite), _BATTERY_COLUMNS[row.metric])


def _throughput(evidence: Evidence, row: Published) -> Measured:
    evidence.require_real_timings()
    subject = evidence.subject("speed", _ROLES[row.implementation])
    found = evidence.row("speed", subject=subject, size_bytes=row.block_bytes, **_PAPER_WORK)
    return Measured.of(found, "mb_per_s", row.implementation)


def _pair(evidence: Evidence, table: str) -> dict[str, str]:
    subject, baseline = (evidence.subject(table, role) for role in ("hardware", "table"))
    return {"subject": subject, "baseline": baseline}


def _speedup(evidence: Evidence, row: Published) -> Measured:
    """Without a size, the greatest over the sizes."""
    evidence.require_real_timings()
    pair = _pair(evidence, "speed")
    size = {"size_bytes": row.block_bytes} if row.block_bytes else {}
    if not (found := evidence.rows("gain", **pair, **size, **_PAPER_WORK)):
        raise evidence.not_run("speed")
    return Measured.of(max(found, key=lambda each: each["ratio"]), "ratio", row.implementation)


def _require_meter(evidence: Evidence) -> None:
    """An estimate or a simulation cannot reproduce a claim."""
    evidence.require_real_timings()
    rows = evidence.rows("energy")
    if rows and not evidence.rows("energy", **_REAL_METER):
        is_simulated = any(each["simulated"] for each in rows)
        reason = "the sensor was simulated" if is_simulated else "no energy sensor could be read"
        raise NoResultError(reason)


def _power(evidence: Evidence, row: Published) -> Measured:
    _require_meter(evidence)
    subject = evidence.subject("energy", _ROLES.get(row.implementation, "table"))
    found = evidence.row("energy", subject=subject, **_METERED_WORK)
    if row.metric in ("voltage", "current"):
        raise NoResultError("the meter reports energy, not volts and amperes")
    if row.metric.endswith("_above_idle"):
        energy = Measured.of(found, "net_j_per_gb", row.implementation)
        return energy.times(found["mb_per_s"] / 1000) if row.metric.startswith("power") else energy
    column = "idle_watts" if row.implementation == "idle" else "active_watts"
    return Measured.of(found, column, row.implementation)


def saving_row(evidence: Evidence) -> Record:
    _require_meter(evidence)
    for found in evidence.rows("gain_energy", **_pair(evidence, "energy"), **_METERED_WORK):
        return found
    raise evidence.not_run("energy")


def _energy_saving(evidence: Evidence, row: Published) -> Measured:
    return Measured.of(saving_row(evidence), "net_saving_percent")


def cycles_row(evidence: Evidence, experiment: str, **case: object) -> Record:
    evidence.require_real_timings()
    return evidence.backend_row("cycles", "hardware", vector=False, experiment=experiment, **case)


def _akdemir(evidence: Evidence, row: Published) -> Measured:
    evidence.require_cpus(row.cores, row.threads)
    work = {"direction": row.direction, "key_bits": row.key_bits, "size_bytes": row.block_bytes}
    experiment = "small" if row.table == "text" else "cores"
    found = cycles_row(evidence, experiment, **work, cores=row.cores, threads=row.threads)
    return Measured.of(found, row.metric, placement(row))


def whose(row: Published, subject: str) -> str:
    """For a label, where AbdAllah et al. have OpenSSL and we have other code."""
    is_other = row.source == ABDALLAH and row.implementation and subject not in OPENSSL.values()
    return f" ({implementation_of(subject)})" if is_other else ""


def placement(row: Published) -> str:
    cores = counted(row.cores, "core")
    return f"{cores}, {row.threads} threads" if row.threads > row.cores else cores


def _widest_row(evidence: Evidence, row: Published, table: str, **case: object) -> Record:
    """The papers' software is our tables, and their vectorized code our widest back end."""
    role = _ROLES.get(row.implementation, "hardware")
    vector = "vectorized" in row.implementation
    return evidence.backend_row(table, role, vector, key_bits=128, **case)


def _instructions(evidence: Evidence, row: Published) -> Measured:
    case = {"mode": row.mode.lower(), "size_bytes": row.block_bytes}
    try:
        found = _widest_row(evidence, row, "cycles_instructions", **case)
    except NoResultError:
        if any(each.code == "instructions-not-counted" for each in evidence.host.run.warnings()):
            raise NoResultError("there is no PMU, and no single-stepping") from None
        raise
    if row.metric == "instructions":
        return Measured.of(found, "instructions", found["backend"])
    return Measured.of(found, "ratio", f"{found['baseline']}/{found['backend']}")


def _drucker_cycles(evidence: Evidence, row: Published) -> Measured:
    """A figure without a mode is the bound for a mode that runs in parallel."""
    evidence.require_real_timings()
    found = _widest_row(evidence, row, "cycles", experiment="modes", mode=row.mode.lower() or "ctr")
    if row.mode:
        return Measured.of(found, "cycles_per_byte", found["backend"])
    rates = evidence.row("cycles_instruction_rates", backend=found["backend"])
    rounds_per_byte = 10 / (16 * rates["lanes"])
    bound = interval_of(rates, "instructions_per_cycle").inverted().times(rounds_per_byte)
    return Measured(found["subject"], found["backend"], bound)


def _file_job(evidence: Evidence, row: Published) -> Measured:
    evidence.require_real_timings()
    evidence.require("AES-NI")
    job = {"mode": row.mode.lower(), "region": "json"}
    if row.metric == "speedup":
        return Measured.of(evidence.row("filejob_ratio", **job), "ratio", row.implementation)
    found = evidence.row("filejob", use_aesni=int(row.implementation == "hardware"), **job)
    seconds = Measured.of(found, "seconds", row.implementation)
    if found["bytes"] == _FILE_BYTES[row.mode]:
        return seconds
    return replace(seconds.times(_FILE_BYTES[row.mode] / found["bytes"]), status="estimated")


_BY_METRIC: dict[str, Callable[[Evidence, Published], Measured]] = {
    **dict.fromkeys(_FLIPS, _avalanche),
    **dict.fromkeys(_BATTERY_COLUMNS, _battery_count),
    "throughput": _throughput,
    "speedup": _speedup,
    "speedup_max": _speedup,
    **dict.fromkeys(
        ("voltage", "current", "power", "power_above_idle", "energy_above_idle"), _power
    ),
    "energy_saving": _energy_saving,
    "instructions": _instructions,
    "instruction_ratio": _instructions,
    "cycles_per_byte": _drucker_cycles,
}
