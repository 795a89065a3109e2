"""How many rounds of a block cipher these tests can tell from random, beside how many it has."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from aeslab_report.content import Answer, Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, records, where
from aeslab_report.facts import Exclusion, Tested
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, counted, joined, listed
from aeslab_report.plain import with_hosts
from aeslab_report.sections import strict
from aeslab_report.sections.base import RANDOM, Section
from aeslab_report.sections.margin import figures, references
from aeslab_report.sections.margin.analysis import AVALANCHE_INPUT, analyse
from aeslab_report.sections.margin.sweep import BATTERIES, Sweep, last_detected, sweeps_of
from aeslab_report.sections.printing import host_table, interval_text, on_host
from aeslab_report.stats.margin import FALSE_DETECTION_RATE

_TITLE = "Reach of these tests"
_MAX_REACHES = 4


def compose(study: Dataset) -> Iterator[Block]:
    sweeps = sweeps_of(study)
    shown = max(sweeps, key=lambda sweep: (sweep.is_own, len(sweep.cells)))
    place = on_host(study, shown.host)
    yield _method(study, shown, sweeps)
    yield Caution(
        "This is the reach of these tests, and proves no security. They look for generic"
        " statistical flaws; dedicated attacks break more rounds than any of them can see."
    )
    yield _summary_table(study, sweeps)
    yield from references.compose(study, sweeps)
    streams = shown.cells[shown.cells["input"] != AVALANCHE_INPUT]
    if len(streams):
        tests = len(streams[["battery", "test"]].drop_duplicates())
        caption = f"What each test sees of {shown.name}{place}. {_by_battery(streams)}"
        draw = partial(figures.draw_detections, streams)
        yield Figure("margin-tests", caption, draw, height_inches=0.9 + 0.115 * tests)
        yield _test_table(shown.own(study["margin"]), shown.name + place)
    if len(avalanche := shown.own(study.rows("margin_avalanche"))):
        yield from _avalanche_figures(study, shown, avalanche.sort_values("rounds"), place)


def _method(study: Dataset, sweep: Sweep, sweeps: list[Sweep]) -> Method:
    host = study.hosts[sweep.host]
    is_cut = any(
        s.suite == "margin" and s.subject == sweep.cipher for s in host.run.manifest.skipped
    )
    settings = {} if is_cut else host.settings("margin")
    amounts = {
        "Dieharder": f"Dieharder ({settings.get('dieharder_tests')} subset,"
        f" {settings.get('dieharder_percent')}% of the usual samples)",
        "NIST": f"NIST ({settings.get('nist_sequences')} sequences of a million bits)",
    }
    batteries = set(sweep.cells["battery"])
    used = [text if settings else name for name, text in amounts.items() if name in batteries]
    has_aes = not all(each.is_own for each in sweeps)
    aes = " AES leaves MixColumns out of its last round, and the whole of it is the control."
    return Method(
        "A cipher is cut to its first rounds. It encrypts, block by block,"
        " a counter, the blocks of lowest Hamming weight, or random blocks each followed by a copy"
        f" with one bit flipped. The output goes to {listed(used) or 'no battery in this run'}."
        " Avalanche flips each bit of a random block under a random key. A test tells the cipher"
        " from random if its p-value is so small that a perfect cipher would give one in at most"
        f" {FALSE_DETECTION_RATE:.1%} of whole sweeps.{aes if has_aes else ''}"
    )


def _by_battery(cells: pd.DataFrame) -> str:
    parts = []
    for battery, own in cells.groupby("battery"):
        last = last_detected(own)
        reach = f"up to {counted(last, 'round')}" if last else "at no round count"
        parts.append(f"{battery} tells it from random {reach}")
    return "; ".join(parts) + "."


def _summary_table(study: Dataset, sweeps: list[Sweep]) -> Table:
    rows = []
    for sweep in sweeps:
        tried = ", ".join(map(str, sorted(set(sweep.cells["rounds"]))))
        rows.append([sweep.host, sweep.name, tried, *map(sweep.reach_of, BATTERIES), sweep.reach()])
    deepest = max(sweeps, key=lambda sweep: (sweep.is_own, sweep.last_detected))
    caption = f"The last round that each kind of test tells from random. {deepest.sentence()}"
    header = ["Cipher", "Rounds tried", *BATTERIES, "Reach"]
    return host_table(study, "margin", caption, header, rows, "llrrrr")


def _round_cell(last: int | None) -> str:
    return UNKNOWN if last is None else str(last or "none")


def _test_table(lasts: pd.DataFrame, cipher: str) -> Table:
    lasts = lasts[lasts["input"] != AVALANCHE_INPUT]
    inputs = list(dict.fromkeys(lasts["input"]))
    rows = []
    for (battery, test), own in lasts.groupby(["battery", "test"], sort=False):
        by_input = dict(zip(own["input"], own["last_detected_round"], strict=True))
        rows.append([str(battery), str(test), *(_round_cell(by_input.get(i)) for i in inputs)])
    best = lasts["last_detected_round"].max()
    leaders = lasts[lasts["last_detected_round"] == best]["test"]
    finding = f"The furthest is round {best}, by {listed(leaders)}." if best else "None sees any."
    caption = f"The last round of {cipher} that each test tells from random, by input. {finding}"
    header, align = ["Battery", "Test", *inputs], "ll" + "r" * len(inputs)
    return Table("margin-last-round", caption, header, rows, align, place="web")


def _avalanche_figures(
    study: Dataset, sweep: Sweep, rows: pd.DataFrame, place: str
) -> Iterator[Figure]:
    cells = sweep.cells[sweep.cells["input"] == AVALANCHE_INPUT]
    lasts = {test: last_detected(own) for test, own in cells.groupby("test")}
    finding = "No round count can be told from 50%."
    for row in records(where(rows, rounds=lasts["mean"])):
        mean = interval_text(row, "mean_percent", "%")
        finding = f"The last round to differ from 50% is round {row['rounds']}, at {mean}."
    yield Figure(
        "margin-avalanche",
        f"Avalanche of {sweep.name}{place} by round, with 95% intervals over"
        f" {rows['trials'].max():,} trials. {finding}",
        partial(figures.draw_avalanche, rows),
        height_inches=1.8,
    )
    counts = records(sweep.own(study.observations("margin_avalanche")).sort_values("rounds"))
    # The rounds in which the structure fades, and the whole cipher.
    fading = sum(row["rounds"] <= lasts["strict"] for row in counts) + 1
    counts = [
        *counts[:-1][max(0, fading - strict.MAX_HEAT_MAPS + 1) :][: strict.MAX_HEAT_MAPS - 1],
        counts[-1],
    ]
    last = lasts["strict"]
    finding = f"can be detected up to round {last}" if last else "cannot be detected at any round"
    yield Figure(
        "margin-strict-avalanche",
        "Strict avalanche: how often each input bit changes each output bit. A random function"
        f" gives 50% everywhere; a departure from that {finding}.",
        partial(strict.draw_heat_maps, counts, [counted(row["rounds"], "round") for row in counts]),
        height_inches=1.7,
    )


def lead_figure(study: Dataset) -> Figure | None:
    if not (sweep := sweeps_of(study)[0]).is_own:
        return None
    caption = f"The rounds at which each kind of test sees a flaw. {sweep.sentence()}"
    return Figure("summary", caption, partial(figures.draw_reach, sweep.cells), 1.55)


def findings(study: Dataset) -> Iterator[Finding]:
    """One for each of the user's ciphers, and one for AES at its worst."""
    keyed = (((each.host, each.is_own and each.cipher), each) for each in sweeps_of(study))
    for alike in group_pairs(keyed).values():
        worst = min(
            alike, key=lambda s: (not s.why_inconclusive(), s.full_rounds - s.last_detected)
        )
        subject = worst.cipher if worst.is_own else ""
        finding = partial(Finding, worst.host, "randomness", _TITLE, subject=subject)
        verdict = f"{worst.last_detected} of {worst.full_rounds} rounds"
        test = partial(Tested, worst.cipher, "the last step of the sweep")
        if worst.why_inconclusive():
            yield finding("doubtful", "inconclusive", worst.sentence())
        elif worst.fails:
            reason = f"can be told from random with all its rounds: by {worst.detecting_tests()}"
            fault = Exclusion(worst.cipher, reason, whole_cipher=True)
            yield finding("bad", verdict, worst.sentence(), (fault,), tested=(test("fail"),))
        else:
            proof = "" if worst.is_own else " That proves no security."
            yield finding("neutral", verdict, worst.sentence() + proof, tested=(test("pass"),))


def answer(study: Dataset) -> Answer:
    sweeps = sweeps_of(study)
    hosts = group_pairs((sweep.sentence(with_known=False), sweep.host) for sweep in sweeps)
    swept = {sweep.host for sweep in sweeps}
    reaches = [with_hosts(study, said, own, swept) for said, own in hosts.items()]
    limit = "Attacks designed for one cipher break more rounds than such general tests can see."
    return Answer([joined([*reaches[:_MAX_REACHES], limit])])


SECTION = Section(
    RANDOM,
    _TITLE,
    "margin",
    analyse,
    compose,
    findings,
    lead_figure=lead_figure,
    answer=answer,
    measures="reduced rounds",
    method="A block cipher repeats one step, called a round. To show how little such tests can"
    " see, we run them on the cipher cut to fewer rounds, as Klinec et al. 2022 did.",
)
