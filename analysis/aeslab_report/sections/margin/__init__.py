"""How many rounds of AES the tests can tell from random, beside how many it has."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.phrasing import UNKNOWN, counted, listed, with_interval
from aeslab_report.sections.base import Section
from aeslab_report.sections.margin import figures
from aeslab_report.sections.margin.analysis import AVALANCHE_INPUT, analyse
from aeslab_report.study import Study
from aeslab_report.verdicts.margin import FALSE_DETECTION_RATE

_BATTERIES = ("Dieharder", "NIST", "Avalanche")


@dataclass(frozen=True)
class Sweep:
    """One cipher on one host. `cells` are its rows of `margin_by_round`."""

    host: str
    cipher: str
    cells: pd.DataFrame

    @property
    def full_rounds(self) -> int:
        return int(self.cells["full_rounds"].iloc[0])

    @property
    def last_detected(self) -> int:
        return _last_detected(self.cells)

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        if table.empty:
            return table
        return table[(table["host"] == self.host) & (table["subject"] == self.cipher)]

    def doubt(self) -> str:
        """Why the sweep gives no margin, if it does not."""
        reduced = self.cells[self.cells["rounds"] < self.full_rounds]
        if len(reduced) == len(self.cells):
            return "the full cipher, which is the control, was not tested"
        if self.last_detected == self.full_rounds:
            return "a test also flagged the full cipher, which is the control"
        if not self.last_detected:
            return "no test told any of the chosen round counts from random"
        return ""

    @property
    def first_undetected(self) -> int:
        rounds = self.cells["rounds"]
        return int(rounds[rounds > self.last_detected].min())

    def rounds_to_spare(self) -> str:
        """A range, where round counts next to the last detected one were not tried."""
        if self.doubt():
            return "inconclusive"
        most = self.full_rounds - self.last_detected
        least = self.full_rounds - self.first_undetected + 1
        return str(most) if least == most else f"{least} to {most}"

    def sentence(self) -> str:
        name, last = self.cipher.upper(), self.last_detected
        if doubt := self.doubt():
            return f"The margin of {name} is inconclusive: {doubt}."
        beyond = self.first_undetected
        if beyond == last + 1:
            rest = "and no further"
        else:
            rest = f"and not at {beyond}; the counts between were not tried"
        return (
            f"These tests tell {name} from random up to {last} of its {self.full_rounds} rounds,"
            f" {rest}."
        )


def _last_detected(cells: pd.DataFrame) -> int:
    return int(cells["rounds"].where(cells["detected"], 0).max())


def _sweeps(study: Study) -> list[Sweep]:
    groups = study["margin_by_round"].groupby(["host", "subject"], sort=False)
    return [Sweep(str(host), str(cipher), cells) for (host, cipher), cells in groups]


def compose(study: Study) -> Iterator[Block]:
    sweeps = _sweeps(study)
    shown = max(sweeps, key=lambda sweep: len(sweep.cells))
    where = f" on {shown.host}" if len(study.hosts) > 1 else ""
    yield _method(study, shown)
    yield Caution(
        "Passing proves no security. These tests look for generic statistical flaws; dedicated"
        " attacks break several more rounds of AES than any of them can see."
    )
    yield _summary_table(study, sweeps)
    streams = shown.cells[shown.cells["input"] != AVALANCHE_INPUT]
    if len(streams):
        tests = len(streams[["battery", "test"]].drop_duplicates())
        caption = f"What each test sees of {shown.cipher.upper()}{where}. {_by_battery(streams)}"
        draw = partial(figures.draw_detections, streams)
        yield Figure("margin-tests", caption, draw, height_inches=0.9 + 0.115 * tests)
        yield _test_table(shown.own(study["margin"]), where)
    if len(avalanche := shown.own(study.get("margin_avalanche", pd.DataFrame()))):
        yield from _avalanche_figures(study, shown, avalanche.sort_values("rounds"), where)


def _method(study: Study, sweep: Sweep) -> Method:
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


def _summary_table(study: Study, sweeps: list[Sweep]) -> Table:
    several_hosts = len(study.hosts) > 1
    rows = []
    for sweep in sweeps:
        lasts = {name: _last_detected(own) for name, own in sweep.cells.groupby("battery")}
        rows.append(
            [sweep.host] * several_hosts
            + [sweep.cipher.upper(), ", ".join(map(str, sorted(set(sweep.cells["rounds"]))))]
            + [_round_cell(lasts.get(battery)) for battery in _BATTERIES]
            + [sweep.rounds_to_spare()]
        )
    deepest = max(sweeps, key=lambda sweep: sweep.last_detected)
    return Table(
        "margin",
        f"The last round that each kind of test tells from random. {deepest.sentence()}",
        ["Host"] * several_hosts + ["Cipher", "Rounds tried", *_BATTERIES, "Rounds to spare"],
        rows,
        "l" * several_hosts + "llrrrr",
    )


def _round_cell(last: int | None) -> str:
    return UNKNOWN if last is None else str(last or "none")


def _test_table(lasts: pd.DataFrame, where: str) -> Table:
    lasts = lasts[lasts["input"] != AVALANCHE_INPUT]
    inputs = list(dict.fromkeys(lasts["input"]))
    rows = []
    for (battery, test), own in lasts.groupby(["battery", "test"], sort=False):
        by_input = dict(zip(own["input"], own["last_detected_round"], strict=True))
        rows.append([str(battery), str(test), *(_round_cell(by_input.get(i)) for i in inputs)])
    best = lasts["last_detected_round"].max()
    leaders = lasts[lasts["last_detected_round"] == best]["test"]
    finding = f"The furthest is round {best}, by {listed(leaders)}." if best else "None sees any."
    cipher = lasts["subject"].iloc[0].upper()
    return Table(
        "margin-last-round",
        f"The last round of {cipher}{where} that each test tells from random, by input. {finding}",
        ["Battery", "Test", *inputs],
        rows,
        "ll" + "r" * len(inputs),
        appendix=True,
    )


def _avalanche_figures(
    study: Study, sweep: Sweep, rows: pd.DataFrame, where: str
) -> Iterator[Figure]:
    cells = sweep.cells[sweep.cells["input"] == AVALANCHE_INPUT]
    lasts = {test: _last_detected(own) for test, own in cells.groupby("test")}
    finding = "No round count can be told from 50%."
    for row in rows[rows["rounds"] == lasts["mean"]].to_dict("records"):
        mean = (row["mean_percent"], row["mean_percent_low"], row["mean_percent_high"])
        finding = (
            f"The last round to differ from 50% is round {row['rounds']},"
            f" at {with_interval(*mean, '%')}."
        )
    yield Figure(
        "margin-avalanche",
        f"Avalanche of {sweep.cipher.upper()}{where} by round, with 95% intervals over"
        f" {rows['trials'].max():,} trials. {finding}",
        partial(figures.draw_avalanche, rows),
        height_inches=1.8,
    )
    counts = sweep.own(study.observations("margin_avalanche")).sort_values("rounds")
    counts = pd.concat([counts.iloc[:-1].head(figures.MOST_HEAT_MAPS - 1), counts.tail(1)])
    last = lasts["strict"]
    finding = f"can be detected up to round {last}" if last else "cannot be detected at any round"
    yield Figure(
        "margin-strict-avalanche",
        "Strict avalanche: how often each input bit changes each output bit. A random function"
        f" gives 50% everywhere; a departure from that {finding}.",
        partial(figures.draw_strict_avalanche, counts),
        height_inches=1.7,
    )


def findings(study: Study) -> Iterator[Finding]:
    sweeps = _sweeps(study)
    for host in dict.fromkeys(sweep.host for sweep in sweeps):
        own = [sweep for sweep in sweeps if sweep.host == host]
        worst = min(own, key=lambda each: (not each.doubt(), each.full_rounds - each.last_detected))
        finding = partial(Finding, host, "randomness", "Security margin")
        if worst.doubt():
            yield finding("doubtful", "inconclusive", worst.sentence())
        else:
            verdict = f"{worst.last_detected} of {worst.full_rounds} rounds"
            yield finding("neutral", verdict, f"{worst.sentence()} That proves no security.")


SECTION = Section("Security", "Security margin", ("margin",), "margin", analyse, compose, findings)
