"""Each subject's largest |t|, and the times of the worst."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure
from aeslab_report.dataset import Dataset, Row, matching, records, where
from aeslab_report.sections.leakage.analysis import CONTROL_NAMES, observed
from aeslab_report.sections.leakage.sentences import summary, t_text
from aeslab_report.sections.printing import on_host
from aeslab_report.stats.leakage import LEAK_LIMIT, QUIET_LIMIT
from aeslab_report.style import GREY, INK, Look, look_of, panels

_MAX_ROWS_IN_FIGURE = 16
_AXIS_LIMITS = (0.3, 3000)
_CONTROL_LOOK = Look(GREY, "o", "-")


def with_controls(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the controls of the same hosts, and a `label` that names each row."""
    rows = rows.assign(label=rows["subject"])
    if "leakage_controls" not in study:
        return rows
    controls = study["leakage_controls"]
    controls = controls[controls["host"].isin(rows["host"])]
    labels = [f"control: {CONTROL_NAMES.get(name, name)}" for name in controls["control"]]
    return pd.concat([rows, controls.assign(label=labels, verdict="control")], ignore_index=True)


def figures(study: Dataset, real: pd.DataFrame) -> Iterator[Figure]:
    rows = with_controls(study, real)
    largest = rows.groupby("label", sort=False)["max_t"].max()
    is_control = largest.index.isin(rows.loc[rows["verdict"] == "control", "label"])
    shown = set(largest[~is_control].nlargest(_MAX_ROWS_IN_FIGURE).index)
    labels = [name for name in largest.index[~is_control] if name in shown]
    labels += list(largest.index[is_control])
    each_host = ", with one mark for each host" if real["host"].nunique() > 1 else ""
    yield Figure(
        "leakage",
        f"Largest |t|{each_host}. The lines are at {QUIET_LIMIT:g} and {LEAK_LIMIT:g}."
        f" {summary(real)}",
        partial(_draw_t, study, rows, labels),
        height_inches=0.8 + 0.2 * len(labels),
    )
    leaks = real[real["verdict"] == "leak"]
    if len(leaks) and not study.observations("leakage_quantiles").empty:
        worst = leaks.sort_values(["cache", "max_t"], ascending=[True, False]).iloc[0]
        alike = where(matching(real, worst, "host", "cache"), verdict="no-evidence")
        pair: list[Row] = [worst, *records(alike)[:1]]
        place = on_host(study, worst["host"])
        contrast = f"; for {pair[1]['subject']} no difference was found" if len(pair) > 1 else ""
        yield Figure(
            "leakage-times",
            f"With a {worst['cache']} cache{place}, the times of {worst['subject']} for a fixed"
            f" input and for random ones differ (|t| = {t_text(worst['max_t'])}){contrast}.",
            partial(_draw_times, study, pair),
            height_inches=1.9,
        )


def _draw_t(study: Dataset, rows: pd.DataFrame, labels: list[str], canvas: Canvas) -> None:
    caches = list(rows["cache"].unique())
    axes = panels(canvas, [f"{cache} cache" for cache in caches], sharex=True, sharey=True)
    for panel, cache in zip(axes, caches, strict=True):
        for position, label in enumerate(labels):
            own = where(rows, label=label, cache=cache)
            look = _CONTROL_LOOK if (own["verdict"] == "control").all() else look_of(study, label)
            style = {**look.line(), "linestyle": "none", "markersize": 5, "clip_on": False}
            panel.plot(own["max_t"].clip(*_AXIS_LIMITS), [position] * len(own), **style)
        panel.axvline(QUIET_LIMIT, color=INK, linewidth=0.7, linestyle=":")
        panel.axvline(LEAK_LIMIT, color=INK, linewidth=0.7, linestyle="--")
        panel.set(xscale="log", xlim=_AXIS_LIMITS, xlabel="Largest |t| (standard errors)")
        panel.minorticks_off()
    axes[0].set_yticks(range(len(labels)), labels)
    axes[0].set_ylim(len(labels) - 0.5, -0.5)


def _draw_times(study: Dataset, pair: list[Row], canvas: Canvas) -> None:
    quantiles = where(observed(study, "leakage_quantiles"), control="none")
    quantiles = quantiles[quantiles["percent"] <= 95]
    axes = panels(canvas, [f"{row['subject']}, {row['operation']}" for row in pair], sharey=True)
    for panel, row in zip(axes, pair, strict=True):
        trial = matching(
            quantiles, row, "host", "subject", "cache", "operation", "size_bytes", "trial"
        )
        lines = (("fixed", look_of(study, row["subject"]).colour, "-"), ("random", INK, "--"))
        for inputs, colour, dashes in lines:
            own = where(trial, inputs=inputs)
            panel.plot(own["ns"], own["percent"], dashes, color=colour, label=f"{inputs} input")
        panel.set_xlabel("Time of one call (ns)")
        panel.legend(loc="lower right")
    axes[0].set_ylabel("Calls no slower (%)")
