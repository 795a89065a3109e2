"""How many rounds of AES the tests can tell from random, beside how many it has."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, records, where
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, counted, listed, span
from aeslab_report.sections.base import Section
from aeslab_report.sections.margin import figures
from aeslab_report.sections.margin.analysis import AVALANCHE_INPUT, analyse
from aeslab_report.sections.printing import host_table, interval_text, on_host
from aeslab_report.stats.margin import FALSE_DETECTION_RATE

_BATTERIES = ("Dieharder", "NIST", "Avalanche")


class Sweep:
    """One cipher on one host. `cells` are its rows of `margin_by_round`."""

    def __init__(self, cells: pd.DataFrame) -> None:
        self.cells = cells
        self.host, self.cipher, self.full_rounds = cells.iloc[0][["host", "subject", "full_rounds"]]
        self.last_detected = _last_detected(cells)
        self.first_undetected = cells.loc[cells["rounds"] > self.last_detected, "rounds"].min()

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        return where(table, host=self.host, subject=self.cipher)

    def why_inconclusive(self) -> str:
        """Why the sweep gives no margin, if it does not."""
        if self.cells["rounds"].max() < self.full_rounds:
            return "the full cipher, which is the control, was not tested"
        if self.last_detected == self.full_rounds:
            return "a test also flagged the full cipher, which is the control"
        if not self.last_detected:
            return "no test told any of the chosen round counts from random"
        return ""

    def rounds_to_spare(self) -> str:
        """A range, where round counts next to the last detected one were not tried."""
        if self.why_inconclusive():
            return "inconclusive"
        high = self.full_rounds - self.last_detected
        low = self.full_rounds - self.first_undetected + 1
        return span(map(str, (low, high)))

    def sentence(self) -> str:
        name, last = self.cipher.upper(), self.last_detected
        if reason := self.why_inconclusive():
            return f"The margin of {name} is inconclusive: {reason}."
        beyond = self.first_undetected
        rest = "and no further"
        if beyond > last + 1:
            rest = f"and not at {beyond}; the counts between were not tried"
        return (
            f"These tests tell {name} from random up to {last} of its {self.full_rounds} rounds,"
            f" {rest}."
        )


def _last_detected(cells: pd.DataFrame) -> int:
    return int(cells["rounds"].where(cells["detected"], 0).max())


def _sweeps(study: Dataset) -> list[Sweep]:
    groups = study["margin_by_round"].groupby(["host", "subject"], sort=False)
    return [Sweep(cells) for _, cells in groups]


def compose(study: Dataset) -> Iterator[Block]:
    sweeps = _sweeps(study)
    shown = max(sweeps, key=lambda sweep: len(sweep.cells))
    place = on_host(study, shown.host)
    yield _method(study, shown)
    yield Caution(
        "Passing proves no security. These tests look for generic statistical flaws; dedicated"
        " attacks break several more rounds of AES than any of them can see."
    )
    yield _summary_table(study, sweeps)
    streams = shown.cells[shown.cells["input"] != AVALANCHE_INPUT]
    if len(streams):
        tests = len(streams[["battery", "test"]].drop_duplicates())
        caption = f"What each test sees of {shown.cipher.upper()}{place}. {_by_battery(streams)}"
        draw = partial(figures.draw_detections, streams)
        yield Figure("margin-tests", caption, draw, height_inches=0.9 + 0.115 * tests)
        yield _test_table(shown.own(study["margin"]), place)
    if len(avalanche := shown.own(study.rows("margin_avalanche"))):
        yield from _avalanche_figures(study, shown, avalanche.sort_values("rounds"), place)


def _method(study: Dataset, sweep: Sweep) -> Method:
    settings = study.hosts[sweep.host].settings("margin")
    amounts = {
        "Dieharder": f"Dieharder ({settings.get('dieharder_tests')} subset,"
        f" {settings.get('dieharder_percent')}% of the usual samples)",
        "NIST": f"NIST ({settings.get('nist_sequences')} sequences of a million bits)",
    }
    batteries = set(sweep.cells["battery"])
    used = [text if settings else name for name, text in amounts.items() if name in batteries]
    return Method(
        "AES is cut to its first rounds, the last without MixColumns. It encrypts, block by block,"
        " a counter, the blocks of lowest Hamming weight, or random blocks each followed by a copy"
        f" with one bit flipped. The output goes to {listed(used) or 'no battery in this run'}."
        " Avalanche flips each bit of a random block under a random key. A test tells the cipher"
        " from random if its p-value is so small that a perfect cipher would give one in at most"
        f" {FALSE_DETECTION_RATE:.1%} of whole sweeps. The full cipher is the control."
    )


def _by_battery(cells: pd.DataFrame) -> str:
    parts = []
    for battery, own in cells.groupby("battery"):
        last = _last_detected(own)
        reach = f"up to {counted(last, 'round')}" if last else "at no round count"
        parts.append(f"{battery} tells it from random {reach}")
    return "; ".join(parts) + "."


def _summary_table(study: Dataset, sweeps: list[Sweep]) -> Table:
    rows = []
    for sweep in sweeps:
        lasts = {name: _last_detected(own) for name, own in sweep.cells.groupby("battery")}
        tried = ", ".join(map(str, sorted(set(sweep.cells["rounds"]))))
        reached = [_round_cell(lasts.get(battery)) for battery in _BATTERIES]
        rows.append([sweep.host, sweep.cipher.upper(), tried, *reached, sweep.rounds_to_spare()])
    deepest = max(sweeps, key=lambda sweep: sweep.last_detected)
    caption = f"The last round that each kind of test tells from random. {deepest.sentence()}"
    header = ["Cipher", "Rounds tried", *_BATTERIES, "Rounds to spare"]
    return host_table(study, "margin", caption, header, rows, "llrrrr")


def _round_cell(last: int | None) -> str:
    return UNKNOWN if last is None else str(last or "none")


def _test_table(lasts: pd.DataFrame, place: str) -> Table:
    lasts = lasts[lasts["input"] != AVALANCHE_INPUT]
    inputs = list(dict.fromkeys(lasts["input"]))
    rows = []
    for (battery, test), own in lasts.groupby(["battery", "test"], sort=False):
        by_input = dict(zip(own["input"], own["last_detected_round"], strict=True))
        rows.append([str(battery), str(test), *(_round_cell(by_input.get(i)) for i in inputs)])
    best = lasts["last_detected_round"].max()
    leaders = lasts[lasts["last_detected_round"] == best]["test"]
    finding = f"The furthest is round {best}, by {listed(leaders)}." if best else "None sees any."
    cipher = lasts["subject"].iloc[0].upper() + place
    caption = f"The last round of {cipher} that each test tells from random, by input. {finding}"
    header, align = ["Battery", "Test", *inputs], "ll" + "r" * len(inputs)
    return Table("margin-last-round", caption, header, rows, align, appendix=True)


def _avalanche_figures(
    study: Dataset, sweep: Sweep, rows: pd.DataFrame, place: str
) -> Iterator[Figure]:
    cells = sweep.cells[sweep.cells["input"] == AVALANCHE_INPUT]
    lasts = {test: _last_detected(own) for test, own in cells.groupby("test")}
    finding = "No round count can be told from 50%."
    for row in records(where(rows, rounds=lasts["mean"])):
        mean = interval_text(row, "mean_percent", "%")
        finding = f"The last round to differ from 50% is round {row['rounds']}, at {mean}."
    yield Figure(
        "margin-avalanche",
        f"Avalanche of {sweep.cipher.upper()}{place} by round, with 95% intervals over"
        f" {rows['trials'].max():,} trials. {finding}",
        partial(figures.draw_avalanche, rows),
        height_inches=1.8,
    )
    counts = sweep.own(study.observations("margin_avalanche")).sort_values("rounds")
    counts = pd.concat([counts.iloc[:-1].head(figures.MAX_HEAT_MAPS - 1), counts.tail(1)])
    last = lasts["strict"]
    finding = f"can be detected up to round {last}" if last else "cannot be detected at any round"
    yield Figure(
        "margin-strict-avalanche",
        "Strict avalanche: how often each input bit changes each output bit. A random function"
        f" gives 50% everywhere; a departure from that {finding}.",
        partial(figures.draw_strict_avalanche, counts),
        height_inches=1.7,
    )


def findings(study: Dataset) -> Iterator[Finding]:
    for host, own in group_pairs((sweep.host, sweep) for sweep in _sweeps(study)).items():
        worst = min(own, key=lambda s: (not s.why_inconclusive(), s.full_rounds - s.last_detected))
        finding = partial(Finding, host, "randomness", "Security margin")
        if worst.why_inconclusive():
            yield finding("doubtful", "inconclusive", worst.sentence())
        else:
            verdict = f"{worst.last_detected} of {worst.full_rounds} rounds"
            yield finding("neutral", verdict, f"{worst.sentence()} That proves no security.")


SECTION = Section("Security", "Security margin", "margin", analyse, compose, findings)
