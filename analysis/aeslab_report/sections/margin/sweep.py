"""One cipher's sweep over rounds, and how far the tests reach in it."""

import pandas as pd

from aeslab_report.dataset import Dataset, records, where
from aeslab_report.phrasing import UNKNOWN, listed, span

BATTERIES = ("Dieharder", "NIST", "Avalanche")


class Sweep:
    """One cipher on one host. `cells` are its rows of `margin_by_round`."""

    def __init__(self, study: Dataset, cells: pd.DataFrame) -> None:
        self.cells = cells
        self.host, self.cipher, self.full_rounds = cells.iloc[0][["host", "subject", "full_rounds"]]
        self.is_own = study.hosts[self.host].is_own_cipher(self.cipher)
        self.name = self.cipher if self.is_own else self.cipher.upper()
        self.last_detected = last_detected(cells)
        self.first_undetected = cells.loc[cells["rounds"] > self.last_detected, "rounds"].min()
        self._references = records(where(self.own(study.rows("margin_reference")), detected=True))

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        return where(table, host=self.host, subject=self.cipher)

    @property
    def fails(self) -> bool:
        """Whole AES is the control, but a user's whole cipher is what is in question."""
        return self.is_own and self.last_detected == self.full_rounds

    def why_inconclusive(self) -> str:
        """Why the sweep gives no reach, if it does not."""
        if self.cells["rounds"].max() < self.full_rounds:
            return (
                f"the full cipher{'' if self.is_own else ', which is the control,'} was not tested"
            )
        if self.last_detected == self.full_rounds and not self.is_own:
            return "a test also flagged the full cipher, which is the control"
        if not self.last_detected:
            is_odd = self.is_own and self.cells["rounds"].min() == 1 < self.full_rounds
            hint = ", so it may ignore its number of rounds" if is_odd else ""
            return f"no test told any of the chosen round counts from random{hint}"
        return ""

    def reach_of(self, *batteries: str) -> str:
        cells = self.cells[self.cells["battery"].isin(batteries)]
        return UNKNOWN if cells.empty else str(last_detected(cells) or "none")

    def reach(self) -> str:
        """A range, where round counts next to the last detected one were not tried."""
        if self.why_inconclusive():
            return "inconclusive"
        most = self.last_detected if self.fails else self.first_undetected - 1
        return f"{span(map(str, (self.last_detected, most)))} of {self.full_rounds}"

    def detecting_tests(self) -> str:
        """Those that reach furthest."""
        cells = where(self.cells, rounds=self.last_detected, detected=True)
        return listed("avalanche" if each == "Avalanche" else each for each in cells["battery"])

    def sentence(self, with_known: bool = True) -> str:
        name, last = self.name, self.last_detected
        if reason := self.why_inconclusive():
            return f"The reach of these tests on {name} is inconclusive: {reason}."
        if self.fails:
            tests = self.detecting_tests()
            return f"With all its {last} rounds, {name} is told from random by {tests}."
        beyond = self.first_undetected
        rest = "and at no higher count that was tried"
        if beyond > last + 1:
            rest = f"and not at {beyond}; the counts between were not tried"
        known = max((row["rounds"] for row in self._references), default=0)
        further = f" A known property reaches {known}." if with_known and known > last else ""
        return (
            f"These tests tell {name} from random up to {last} of its {self.full_rounds} rounds,"
            f" {rest}.{further}"
        )


def last_detected(cells: pd.DataFrame) -> int:
    return int(cells["rounds"].where(cells["detected"], 0).max())


def sweeps_of(study: Dataset) -> list[Sweep]:
    """A user's own ciphers first."""
    groups = study["margin_by_round"].groupby(["host", "subject"], sort=False)
    return sorted((Sweep(study, cells) for _, cells in groups), key=lambda each: not each.is_own)
