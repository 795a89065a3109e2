"""What settles an ambiguous log: the user's options, and what is known of its logger."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import Any

from aeslab.meters.logs.series import Readings
from aeslab.meters.logs.units import Quantity


@dataclass(frozen=True)
class LogOptions:
    """`columns` has COLUMN[:UNIT] for any quantity, and `device` is [COLUMN=]VALUE, or `all`."""

    columns: Mapping[Quantity, str] = field(default_factory=dict)
    decimal_mark: str | None = None
    date_order: str | None = None
    zone: tzinfo | None = None
    max_gap_seconds: float | None = None
    readings: Readings | None = None
    device: str | None = None
    interval_seconds: float | None = None
    supply_volts: float | None = None
    missing: Collection[str] = ()
    preferred: str | None = None
    """A pattern for the column to take, of several."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By the end of a column's name, in lower case."""

    def for_log(self, head: str) -> "LogOptions":
        known = next((own for text, own in _LOGGERS.items() if re.search(text, head, re.I)), {})
        return replace(self, **{k: v for k, v in known.items() if not getattr(self, k)})


# By a pattern in the first lines: turbostat, tegrastats, Home Assistant, Shelly twice, and Tasmota.
_LOGGERS: dict[str, dict[str, Any]] = {
    r"\bPkg(Watt|.J)\b(?! \()": {"readings": "interval-end", "preferred": "(?i)^pkg"},
    r"RAM \d+/\d+MB": {"preferred": "^(VDD_|POM_5V_|V)IN$", "date_order": "mdy"},
    r"\blast.?changed\b": {"readings": "held"},
    r"(?m)^(?=.*\bActive.energy.Wh).*Returned.energy|fund.act.energy": {
        "readings": "interval-start"
    },
    r'"apower"': {"units": {"apower": "W", "aenergy.total": "Wh"}},
    r'"ENERGY": ?{': {"units": {"energy.power": "W", "energy.total": "kWh"}},
}
