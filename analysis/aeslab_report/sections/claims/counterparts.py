"""For each published figure, the same quantity on one of the user's hosts."""

import math
from collections.abc import Callable
from dataclasses import replace

from aeslab_report.intervals import Interval
from aeslab_report.phrasing import counted
from aeslab_report.sections.claims.evidence import (
    NOT_MEASURABLE,
    PLAIN_BACKENDS,
    VECTOR_BACKENDS,
    Evidence,
    Measured,
    NoResultError,
    Record,
    measured,
)
from aeslab_report.sections.claims.published import AKDEMIR, PYCRYPTODOME, Published

_FLIPS = {"diffusion": "first-block", "confusion": "key", "iv_change": "iv"}
_ROLES = {"software": "table", "hardware": "hardware"}
_FILE_BYTES = {"CBC": 25_204_000, "CTR": 554_486_000}
_BATTERY_COLUMNS = {
    "dieharder": {"pass": "labelled_passed", "weak": "labelled_weak", "fail": "labelled_failed"},
    "nist": {"pass": "tests_passed", "weak": "tests_suspect", "fail": "tests_failed"},
}
_PAPER_WORK = {"direction": "encrypt", "threads": 1}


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
    return measured(found, "mean_percent")


def battery(evidence: Evidence, name: str) -> Record:
    return evidence.row(name, subject=evidence.subject(name), role="subject")


def _battery_count(evidence: Evidence, row: Published) -> Measured:
    name, outcome = row.metric.partition("_")[0], row.metric.rpartition("_")[2]
    return measured(battery(evidence, name), _BATTERY_COLUMNS[name][outcome])


def _throughput(evidence: Evidence, row: Published) -> Measured:
    evidence.need_real_timings()
    subject = evidence.subject("speed", _ROLES[row.implementation])
    found = evidence.row("speed", subject=subject, size_bytes=row.block_bytes, **_PAPER_WORK)
    return measured(found, "mb_per_s", row.implementation)


def _speedup(evidence: Evidence, row: Published) -> Measured:
    """Without a size, the greatest over the sizes."""
    evidence.need_real_timings()
    pair = {"subject": evidence.subject("speed", "hardware")}
    pair["baseline"] = evidence.subject("speed", "table")
    size = {"size_bytes": row.block_bytes} if row.block_bytes else {}
    if not (found := evidence.rows("speed_ratio", **pair, **size, **_PAPER_WORK)):
        raise evidence.not_run("speed")
    return measured(max(found, key=lambda each: each["ratio"]), "ratio", row.implementation)


def _sensed(evidence: Evidence, table: str, role: str) -> Record:
    """An estimate or a simulated sensor stands for nothing here."""
    evidence.need_real_timings()
    rows = evidence.rows("energy")
    if rows and not evidence.rows("energy", source="measured", simulated=False):
        is_simulated = any(each["simulated"] for each in rows)
        reason = "the sensor was simulated" if is_simulated else "no energy sensor could be read"
        raise NoResultError(NOT_MEASURABLE, reason)
    subject = evidence.subject(table, role)
    real = {"source": "measured", "simulated": False}
    return evidence.row(table, subject=subject, size_bytes=1024, **real, **_PAPER_WORK)


def _power(evidence: Evidence, row: Published) -> Measured:
    found = _sensed(evidence, "energy", _ROLES.get(row.implementation, "table"))
    if row.metric in ("voltage", "current"):
        raise NoResultError(NOT_MEASURABLE, "the meter reports energy, not volts and amperes")
    if row.metric == "energy_above_idle":
        return measured(found, "net_j_per_gb", row.implementation)
    if row.metric == "power_above_idle":
        return measured(found, "net_j_per_gb", row.implementation).times(found["mb_per_s"] / 1000)
    column = "idle_watts" if row.implementation == "idle" else "active_watts"
    return measured(found, column, row.implementation)


def _energy_saving(evidence: Evidence, row: Published) -> Measured:
    return measured(_sensed(evidence, "energy_saving", "hardware"), "net_saving_percent")


def cycles_row(evidence: Evidence, experiment: str, **case: object) -> Record:
    evidence.need_real_timings()
    evidence.need_backend(*PLAIN_BACKENDS, *VECTOR_BACKENDS)
    for found in evidence.rows("cycles", experiment=experiment, **case):
        if found["backend"] in PLAIN_BACKENDS:
            return found
    raise evidence.not_run("cycles")


def _akdemir(evidence: Evidence, row: Published) -> Measured:
    evidence.need_cpus(row.cores, row.threads)
    found = cycles_row(
        evidence,
        "small" if row.table == "text" else "cores",
        direction=row.direction,
        key_bits=row.key_bits,
        size_bytes=row.block_bytes,
        cores=row.cores,
        threads=row.threads,
    )
    return measured(found, row.metric, placement(row))


def placement(row: Published) -> str:
    return counted(row.cores, "core") + f", {row.threads} threads" * (row.threads > row.cores)


def _of_width(evidence: Evidence, row: Published, table: str, **case: object) -> Record:
    """The papers' software is our tables, and their vectorized code our widest back end."""
    backends: tuple[str, ...] = PLAIN_BACKENDS
    if "vectorized" in row.implementation:
        evidence.need_backend(*VECTOR_BACKENDS)
        backends = VECTOR_BACKENDS
    elif row.implementation == "software":
        backends = ("table",)
    else:
        evidence.need_backend(*PLAIN_BACKENDS, *VECTOR_BACKENDS)
    for backend in backends:
        for found in evidence.rows(table, backend=backend, key_bits=128, **case):
            return found
    raise evidence.not_run(table)


def _instructions(evidence: Evidence, row: Published) -> Measured:
    case = {"mode": row.mode.lower(), "size_bytes": row.block_bytes}
    try:
        found = _of_width(evidence, row, "cycles_instructions", **case)
    except NoResultError:
        if any(each.code == "instructions-not-counted" for each in evidence.host.run.warnings()):
            raise NoResultError(NOT_MEASURABLE, "there is no PMU, and no single-stepping") from None
        raise
    if row.metric == "instructions":
        return measured(found, "instructions", found["backend"])
    return measured(found, "ratio", f"{found['baseline']}/{found['backend']}")


def _drucker_cycles(evidence: Evidence, row: Published) -> Measured:
    """A figure without a mode is the bound for a mode that runs in parallel."""
    evidence.need_real_timings()
    found = _of_width(evidence, row, "cycles", experiment="modes", mode=row.mode.lower() or "ctr")
    if row.mode:
        return measured(found, "cycles_per_byte", found["backend"])
    rates = evidence.row("cycles_instruction_rates", backend=found["backend"])
    rounds_per_byte = 10 / (16 * rates["lanes"])
    bound = measured(rates, "instructions_per_cycle", found["backend"]).inverted()
    return replace(bound.times(rounds_per_byte), subject=found["subject"])


def _file_job(evidence: Evidence, row: Published) -> Measured:
    evidence.need_real_timings()
    evidence.need_backend("aesni")
    job = {"mode": row.mode.lower(), "region": "json"}
    if row.metric == "speedup":
        return measured(evidence.row("filejob_ratio", **job), "ratio", row.implementation)
    found = evidence.row("filejob", use_aesni=int(row.implementation == "hardware"), **job)
    seconds = measured(found, "seconds", row.implementation)
    if found["bytes"] == _FILE_BYTES[row.mode]:
        return seconds
    return replace(seconds.times(_FILE_BYTES[row.mode] / found["bytes"]), status="estimated")


def quotient(over: Measured, under: Measured) -> Measured:
    """For independent figures, whose relative errors add in quadrature."""
    value = over.interval.value / under.interval.value
    errors = (math.log(each.interval.high / each.interval.low) / 2 for each in (over, under))
    factor = math.exp(math.hypot(*errors))
    return replace(over, interval=Interval(value, value / factor, value * factor))


_BY_METRIC: dict[str, Callable[[Evidence, Published], Measured]] = {
    **dict.fromkeys(_FLIPS, _avalanche),
    **{
        f"{name}_{outcome}": _battery_count
        for name in ("dieharder", "nist_sts")
        for outcome in ("pass", "weak", "fail")
    },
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
