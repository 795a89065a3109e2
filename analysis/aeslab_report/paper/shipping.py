"""What to ship: the advice for page one, and every library's standing."""

from collections.abc import Iterator, Sequence

from aeslab_report.advice import Advice
from aeslab_report.advice.fitness import Cause
from aeslab_report.content import Answer, Table
from aeslab_report.dataset import Record, records
from aeslab_report.facts import JOBS, Job
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import (
    UNKNOWN,
    capitalised,
    duration,
    joined,
    listed,
    roughly,
    significant,
    span,
    times,
)
from aeslab_report.plain import (
    brand,
    cipher_title,
    if_unclear,
    on_real_hosts,
    placed,
    placed_on_real,
)
from aeslab_report.sections.packets.analysis import jobs_of
from aeslab_report.sections.printing import MAX_HOSTS_IN_FULL, paper_table
from aeslab_report.stats.intervals import Interval, interval_of
from aeslab_report.study import Study
from aeslab_report.summary.advice import UNFIT, alternatives, doubts_about

_JOBS: dict[Job, str] = {"packets": "network packets", "bulk": "bulk data", "disk": "disks"}
_LEAKS = {
    "clear": "none found",
    "warm-only": "none in a partial test",
    "inconclusive": "undecided",
    "key-setup": "when a key is set",
    "not tested": "not tested",
}
_WHY_OUT = {
    Cause.FAILED: "failed a test",
    Cause.LEAK: "leak",
    Cause.SUSPECTED_LEAK: "suspected leak",
    Cause.LIKELY_LEAK: "lookup tables",
    Cause.NOT_STANDARD: "not standard",
    Cause.OWN_CIPHER: "a new cipher",
}
_RULE = (
    "We advise the fastest library with the longest keys, weighing each message size, and"
    " encryption and decryption, alike. It must use a standard cipher, and for packets and bulk"
    " data one that detects forgery. We rule out code that fails a test, that leaks with every"
    " message, or that uses lookup tables and was not traced. The advice does not weigh a library’s"
    " licence, size or record. GCM, CCM and ChaCha20-Poly1305 break if the number that makes each"
    " message unique, the nonce, is used twice, and XTS does not detect changes."
)


def _chosen(study: Study) -> dict[str, list[Advice]]:
    return group_pairs((e.standing.host.name, e) for e in study.advice if e.advice == "use")


def _longest(study: Study, advice: Advice) -> Record:
    """The row of packets.csv for encrypting the job's longest message."""
    host = advice.standing.host
    rows = records(
        study.rows("packets", host=host.name, subject=advice.subject, direction="encrypt")
    )
    own = (row for row in rows if advice.job in jobs_of(host, advice.subject, row["size_bytes"]))
    return max(own, key=lambda row: row["size_bytes"])


def _time(row: Record) -> str:
    return duration(*interval_of(row, "ns_per_message"))


def _has_gain(advice: Advice) -> bool:
    return advice.baseline not in ("", advice.subject)


def answer(study: Study) -> Answer:
    if "packets" not in study:
        return Answer()
    chosen = _chosen(study)
    timed = study.rows("packets", emulated=False)["host"].unique()
    unfit = [name for name in timed if name not in chosen]
    none = (
        placed_on_real(study, unfit, "no library that was timed is fit to advise") if unfit else ""
    )
    if not chosen:
        return Answer([none, _RULE] if none else [], none, none, list(_standings(study)))
    caveats = joined([_provisional(study, chosen), *_unserved(study, chosen), none])
    choices = joined([*_choices(study, chosen), caveats])
    opening = [choices, *_details(study, chosen), _RULE]
    conclusion = joined([*_costs(study, chosen), caveats])
    return Answer(opening, choices, conclusion, list(_standings(study)))


def _unserved(study: Study, chosen: dict[str, list[Advice]]) -> Iterator[str]:
    """Jobs that were timed, and for which everything is ruled out."""
    lacking = group_pairs(
        (job, name)
        for name, own in chosen.items()
        for job in JOBS
        if len(study.rows("packets", host=name, job=job)) and job not in {e.job for e in own}
    )
    for job, hosts in lacking.items():
        yield placed_on_real(study, hosts, f"no library is fit to advise for {_JOBS[job]}")


def _provisional(study: Study, chosen: dict[str, list[Advice]]) -> str:
    tests = ((name, each.standing.leak_test) for name, own in chosen.items() for each in own)
    hosts = [name for name, test in tests if not (test and test.traced)]
    clause = (
        "the advice is provisional, since the stricter test for leaks has not cleared all of it"
    )
    return placed_on_real(study, hosts, clause) if hosts else ""


def _choices(study: Study, chosen: dict[str, list[Advice]]) -> Iterator[str]:
    """Hosts that get the same advice share a sentence."""
    keyed = ((tuple((e.job, e.subject) for e in own), name) for name, own in chosen.items())
    groups = group_pairs(keyed)
    if len(groups) > 2:
        libraries = (brand(e.standing.host, e.subject) for own in chosen.values() for e in own)
        yield f"The advice differs from host to host, and draws on {listed(libraries)}."
        return
    for hosts in groups.values():
        clause = f"we advise {_uses(chosen[hosts[0]])}, as the fastest that no test ruled out"
        said = placed(study, hosts, clause)
        firsts = [chosen[name][0] for name in hosts]
        if all(map(_has_gain, firsts)):
            gains, job = [each.gain for each in firsts], _JOBS[firsts[0].job]
            said += f" The choice for {job} is on average {roughly(*gains)} times as fast as"
            said += f" OpenSSL, the library that we compare with{if_unclear(gains)}."
        yield said


def _uses(chosen: Sequence[Advice]) -> str:
    jobs = group_pairs((each.subject, _JOBS[each.job]) for each in chosen)
    *others, last = (f"{subject} for {listed(own)}" for subject, own in jobs.items())
    return ", ".join([*others, f"and {last}"]) if others else last


def _costs(study: Study, chosen: dict[str, list[Advice]]) -> Iterator[str]:
    if len(chosen) > MAX_HOSTS_IN_FULL:
        yield "Choose the library for each host by the table on page one."
        return
    for name, own in chosen.items():
        row = _longest(study, own[0])
        cost = f"encrypts {row['size_bytes']:,} bytes in {_time(row)}"
        advice = placed(study, [name], f"ship {_uses(own)}")
        yield f"{advice} The choice for {_JOBS[own[0].job]} {cost}."


def _details(study: Study, chosen: dict[str, list[Advice]]) -> Iterator[str]:
    """What comes close, and what casts doubt."""
    for name in chosen if len(chosen) <= MAX_HOSTS_IN_FULL else ():
        own = [each for each in study.advice if each.standing.host.name == name]
        close = group_pairs(
            (listed(clauses), _JOBS[choice.job])
            for choice in chosen[name]
            if (clauses := list(alternatives([each for each in own if each.job == choice.job])))
        )
        where = on_real_hosts(study, [name])
        yield joined(f"For {listed(jobs)}{where}, {said}." for said, jobs in close.items())


def notes(study: Study) -> Iterator[str]:
    """For page one, under the advice."""
    chosen = _chosen(study)
    by_host = group_pairs((each.standing.host.name, each) for each in study.advice)
    doubts = group_pairs((d, name) for name in chosen for d in doubts_about(by_host[name]))
    if len(doubts) > MAX_HOSTS_IN_FULL:
        doubts = {"The ranking is in doubt.": [name for own in doubts.values() for name in own]}
    for doubt, hosts in doubts.items():
        yield f"{doubt[:-1]}{on_real_hosts(study, hosts)}."


def advice_table(study: Study) -> Table | None:
    if not (chosen := _chosen(study)):
        return None
    if len(chosen) > MAX_HOSTS_IN_FULL:
        return _by_host(study, chosen)
    rows, sources = [], set()
    for name, own in chosen.items():
        for advice in own:
            row, host = _longest(study, advice), advice.standing.host
            use = f"{cipher_title(advice.subject)} in {host.library(advice.subject)}"
            gain = times(advice.gain) if _has_gain(advice) else "1×" if advice.baseline else UNKNOWN
            job = f"{capitalised(_JOBS[advice.job])}, {row['size_bytes']:,} bytes"
            rows.append([name, job, use, _time(row), _energy(row), gain, _leaks(advice)])
            sources.add(row["energy_source"])
    caption = (
        "What to ship, with the time and energy to encrypt one message (ns: nanoseconds; µs:"
        " microseconds; µJ: microjoules). AES-256 has a 256-bit key, and the letters after it name"
        " the mode, or way of applying it. The speed against OpenSSL is an average over message"
        " sizes, encryption and decryption; brackets give its 95% confidence interval."
    )
    energy = "Estimated energy" if sources == {"estimate"} else "Energy"
    if sources == {"estimate"}:
        rows = [[cell.removesuffix(", estimate") for cell in row] for row in rows]
    header = ["For", "Use", "Time", energy, "Speed against OpenSSL", "Leaks"]
    return paper_table(study, "advice", caption, header, rows, "llrrrl")


def _energy(row: Record) -> str:
    value, low, high = interval_of(row, "microjoules_per_message")
    if row["energy_source"] == "estimate":
        return f"{span(significant(end, 2) for end in (low, high))} µJ, estimate"
    if row["energy_source"] == "measured" and low > 0:
        return f"{roughly((value, low, high))} µJ, measured"
    return "not measured"


def _leaks(advice: Advice) -> str:
    test = advice.standing.leak_test
    if test and test.outcome == "clear" and not test.traced:
        return "none by timing alone"
    return _LEAKS.get(advice.standing.leakage, advice.standing.leakage)


def _by_host(study: Study, chosen: dict[str, list[Advice]]) -> Table:
    jobs = [job for job in JOBS if any(e.job == job for own in chosen.values() for e in own)]
    rows, sizes = [], []
    for name, own in chosen.items():
        cells = {}
        for advice in own:
            row = _longest(study, advice)
            doubt = "" if _leaks(advice) == _LEAKS["clear"] else f" (leaks: {_leaks(advice)})"
            cells[advice.job] = f"{advice.subject}, {_time(row)}{doubt}"
            sizes.append((advice.job, f"{row['size_bytes']:,}"))
        rows.append([name, *(cells.get(job, UNKNOWN) for job in jobs)])
    header = [
        f"{capitalised(_JOBS[job])}, {' or '.join(dict.fromkeys(own))} bytes"
        for job in jobs
        for own in [group_pairs(sizes)[job]]
    ]
    caption = (
        "What to ship on each host, with the time to encrypt one message (ns: nanoseconds; µs:"
        " microseconds). AES-256 has a 256-bit key, and the letters after it name the mode, or way"
        " of applying it."
    )
    return Table("advice", caption, ["Host", *header], rows, "l" * (len(jobs) + 1), place="paper")


def _standings(study: Study) -> Iterator[Table]:
    """Each library at its best on each job, with the keys of the choice."""
    timed = set(zip(study["packets"]["host"], study["packets"]["subject"], strict=True))
    ranked = [
        each
        for each in study.advice
        if (each.standing.host.name, each.subject) in timed
        and not each.standing.host.is_ours(each.subject)
    ]
    rows = []
    for name, own in group_pairs((each.standing.host.name, each) for each in ranked).items():
        host = study.hosts[name]
        bits = max(host.key_bits(each.subject) for each in own)
        longest = (
            e for e in own if host.key_bits(e.subject) == bits or host.is_own_cipher(e.subject)
        )
        for library, its in group_pairs((brand(host, e.subject), e) for e in longest).items():
            cells = [_best(study, [each for each in its if each.job == job]) for job in JOBS]
            rows.append([name, library, *cells, _ruled_out(its)])
    caption = (
        "Each library’s best cipher for each job, with the longest keys, and its speed as a"
        " multiple of OpenSSL’s best; brackets give 95% confidence intervals. AES is named by"
        " its mode, ChaCha20 stands for ChaCha20-Poly1305, and a dash means none."
    )
    if not all(each.baseline for each in ranked):
        caption += (
            " Where OpenSSL was not timed beside it, the cell has the longest message’s time."
        )
    if rows:
        header = ["Library", *(capitalised(_JOBS[job]) for job in JOBS), "Ruled out"]
        yield paper_table(study, "standings", caption, header, rows, "lllll")


def _best(study: Study, rows: Sequence[Advice]) -> str:
    """Rows of one kind of advice are fastest first."""
    usable = [e for e in rows if e.cause not in (Cause.FAILED, Cause.TOO_LONG)]
    if not usable:
        return UNKNOWN
    best = min(usable, key=lambda each: each.cause in UNFIT)
    speed = _multiple(best.gain) if _has_gain(best) else "1×"
    speed = speed if best.baseline else _time(_longest(study, best))
    return f"{_family(best)} {speed}"


def _multiple(gain: Interval) -> str:
    """Two digits are enough for what is slower."""
    if not gain.high < 1:
        return times(gain)
    value, low, high = (significant(each, 2) for each in gain)
    return f"{value}× ({low} to {high})"


def _family(advice: Advice) -> str:
    family = advice.standing.host.family(advice.subject)
    return family.removeprefix("AES-").removesuffix("-Poly1305")


def _ruled_out(rows: Sequence[Advice]) -> str:
    faulty = (each for each in rows if each.cause in _WHY_OUT)
    by_cause = group_pairs((_WHY_OUT[each.cause], _family(each)) for each in faulty)
    return "; ".join(f"{listed(own, 6)} ({why})" for why, own in by_cause.items()) or UNKNOWN
