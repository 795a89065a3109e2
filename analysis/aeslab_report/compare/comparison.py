"""The result of a comparison: as sentences, as tables to read, and as rows for programs."""

import statistics
from dataclasses import dataclass, field
from functools import cached_property

from aeslab_report.compare.changes import ALL_POINTS, Change, Key
from aeslab_report.compare.verdicts import VerdictChange
from aeslab_report.content import Table
from aeslab_report.dataset import Record
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import counted, listed, rounded, significant, with_interval

COLUMNS = (
    *("host", "suite", "subject", "work", "statistic", "outcome", "unit", "before", "after"),
    *("percent", "percent_low", "percent_high", "p_value", "detectable_percent"),
    *("verdict_before", "verdict_after"),
)


@dataclass
class Comparison:
    """`notes` says what was left out, or what limits the result.

    `lost` are the subjects with results that only BEFORE has, if AFTER is incomplete.
    `unmatched` is all that BEFORE has and was not compared, and the faults that only AFTER tested.
    `has_costs` is true if BEFORE has some that could be compared.
    """

    changes: list[Change]
    notes: list[str]
    lost: list[str]
    verdicts: list[VerdictChange] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    has_costs: bool = True

    @property
    def flagged(self) -> list[Change]:
        return [change for change in self.changes if change.is_flagged]

    @property
    def worse_verdicts(self) -> list[VerdictChange]:
        return [each for each in self.verdicts if each.outcome == "worse"]

    @cached_property
    def _has_many_hosts(self) -> bool:
        return len({c.key.host for c in self.changes} | {each.host for each in self.verdicts}) > 1

    def named(self, each: Key | VerdictChange) -> str:
        return f"{each.subject} on {each.host}" if self._has_many_hosts else each.subject

    def worse_than(self, percent: float) -> list[Change]:
        return [change for change in self.flagged if change.percent.value > percent]

    def too_noisy(self, percent: float) -> list[Change]:
        """For each subject of a suite in which a steady rise that large could pass unseen, its most
        sensitive comparison."""
        subjects = group_pairs((change.key[:3], change) for change in self.changes).values()
        sharpest = (min(own, key=lambda each: each.detectable_percent) for own in subjects)
        caught = {change.key[:3] for change in self.worse_than(percent)}
        blind = (c for c in sharpest if c.detectable_percent > percent and c.key[:3] not in caught)
        return sorted(blind, key=lambda change: -change.detectable_percent)

    def doubts(self, percent: float) -> list[str]:
        """Why a gate at `percent` that has passed may have missed something."""
        doubts = []
        if blind := self.too_noisy(percent):
            names = (
                f"{significant(c.detectable_percent, 2)}% for {self.named(c.key)} in the"
                f" {c.key.suite} suite"
                for c in blind
            )
            doubts.append(
                f"These runs are too noisy to show every rise of {percent:g}%. It would take"
                f" {listed(names, 3)}. Allow more repeats, or use a quieter machine."
            )
        if self.unmatched:
            doubts.append(f"The gate could not judge all of {listed(self.unmatched)}.")
        if unsure := [self.named(each) for each in self.verdicts if each.outcome == "inconclusive"]:
            doubts.append(f"A test that gave a verdict is now inconclusive, for {listed(unsure)}.")
        return doubts

    def summary(self) -> str:
        if not self.changes:
            return "The runs share no cost to compare."
        worse = len(self.worse_than(0))
        outcome = f"{'No cost' if self.worse_verdicts else 'Nothing'} changed beyond noise in"
        if self.flagged:
            outcome = f"Beyond noise, {worse} got worse and {len(self.flagged) - worse} better, of"
        half_widths = [(each.percent.high - each.percent.low) / 2 for each in self.changes]
        return (
            f"{outcome} {counted(len(self.changes), 'comparison')} (Holm's correction, 5%). The"
            f" median 95% interval is ±{significant(statistics.median(half_widths), 2)}%."
        )

    def table(self, everything: bool = False) -> Table:
        changes = self.changes if everything else self.flagged
        header = ["Subject", "Work", "Before", "After", "Unit", "Cost, % (95% interval)", "Verdict"]
        rows = [[change.key.host, *_cells(change)] for change in changes]
        return self._table("compare", self.summary(), header, rows, "llrrlrl")

    def verdict_table(self, everything: bool = False) -> Table:
        changed = [each for each in self.verdicts if each.outcome != "unchanged"]
        caption = f"Of {counted(len(self.verdicts), 'verdict')}, " + (
            f"{len(changed)} changed and {len(self.worse_verdicts)} got worse."
            if changed
            else "none changed."
        )
        rows = [
            [each.host, each.subject, each.test, each.before, each.after, each.outcome]
            for each in (self.verdicts if everything else changed)
        ]
        header = ["Subject", "Test", "Before", "After", "Change"]
        return self._table("compare-verdicts", caption, header, rows, "lllll")

    def _table(
        self, key: str, caption: str, header: list[str], rows: list[list[str]], align: str
    ) -> Table:
        """Each row starts with its host, which is shown only if there are several."""
        if self._has_many_hosts:
            return Table(key, caption, ["Host", *header], rows, f"l{align}")
        return Table(key, caption, header, [row[1:] for row in rows], align)

    def rows(self) -> list[Record]:
        """Every cost and every verdict, with all of COLUMNS."""
        rows = [*map(_cost_row, self.changes), *map(_verdict_row, self.verdicts)]
        return [dict.fromkeys(COLUMNS) | row for row in rows]


def _cells(change: Change) -> list[str]:
    key, verdict = change.key, "within noise"
    if change.is_flagged:
        words = ("more energy", "less energy") if key.suite == "energy" else ("slower", "faster")
        verdict = words[change.percent.value < 0]
    error = (change.percent.high - change.percent.low) / 200
    before, after = (
        rounded(cost, cost / (1 + error), cost * (1 + error))
        for cost in (change.before, change.after)
    )
    percent = ("+" if change.percent.value > 0 else "") + with_interval(*change.percent)
    return [key.subject, work_text(change), before, after, key.unit, percent, verdict]


def work_text(change: Change) -> str:
    key = change.key
    work = f"{key.suite}: {ALL_POINTS}" if key.work == ALL_POINTS else key.work
    return work if key.statistic == "mean" else f"{work}, {key.statistic}"


def _cost_row(change: Change) -> Record:
    outcome = "worse" if change.percent.value > 0 else "better"
    figures = {"before": change.before, "after": change.after, **change.percent.columns("percent")}
    figures |= {"p_value": change.p_value, "detectable_percent": change.detectable_percent}
    return {
        **change.key._asdict(),
        "outcome": outcome if change.is_flagged else "within noise",
        **{name: float(f"{value:.6g}") for name, value in figures.items()},
    }


def _verdict_row(change: VerdictChange) -> Record:
    return {
        "host": change.host,
        "subject": change.subject,
        "work": change.test,
        "statistic": "verdict",
        "outcome": change.outcome,
        "verdict_before": change.before,
        "verdict_after": change.after,
    }
