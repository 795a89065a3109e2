"""What a run knows about throttling, including one stored before the `throttling` column."""

import pandas as pd

from aeslab_report.dataset.repeats import Column
from aeslab_runs.throttling import NOT_CHECKED, NOT_THROTTLED, THROTTLED


def throttling_states(rows: pd.DataFrame, events: Column) -> Column:
    """A row without a state has only `events`, the rise of Intel's counters."""
    counted = events.gt(0).map({True: THROTTLED, False: NOT_THROTTLED})
    stored = rows.reindex(columns=["throttling"])["throttling"].astype(object)
    is_stored = stored.isin([THROTTLED, NOT_THROTTLED, NOT_CHECKED])
    return stored.where(is_stored, counted.where(events.notna(), NOT_CHECKED))
