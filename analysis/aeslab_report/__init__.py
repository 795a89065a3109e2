"""Statistics, verdicts and reports, from run folders and nothing else.

Importing this package is cheap, and `aeslab_report.stats` needs only numpy and scipy:
pandas and the plotting libraries load when they are first used.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aeslab_report.study import Study

DEFAULT_TITLE = "AES: security, speed and energy"


def load(*runs: str | os.PathLike[str]) -> "Study":
    """The runs' tables as DataFrames: `load("my-run")["speed"]`."""
    from aeslab_report.study import Study

    return Study.from_folders(runs)
