"""Energy for each subject, and the power trace with its windows."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from aeslab_report.content import Figure, Place
from aeslab_report.dataset import Dataset, records
from aeslab_report.phrasing import counted, significant
from aeslab_report.sections.energy import sentences
from aeslab_report.sections.energy.sentences import basis, first_workload, workload_name
from aeslab_report.sections.energy.series import Series
from aeslab_report.sections.printing import by_call
from aeslab_report.stats.intervals import interval_of
from aeslab_report.style import GREY, INK, VERMILION, look_of, panel_rows, panels

_MAX_WINDOWS_DRAWN = 45


def cost_figure(study: Dataset) -> Iterator[Figure]:
    """A panel for each host and meter, each on its own scale: scopes are never ranked together."""
    known = study["energy"].dropna(subset="net_j_per_gb")
    groups = [
        own.assign(note=note)
        for _, rows in known.groupby(["host", "meter"], sort=False)
        for note, own in by_call(study, first_workload(rows)).items()
    ]
    if not groups:
        return
    bars = {
        "measured": "Solid bars are measured, with 95% intervals.",
        "estimate": "Hatched bars are estimates, with the whole range of the assumed power.",
    }
    legend = " ".join(text for source, text in bars.items() if source in set(known["source"]))
    finding = sentences.headline(study, study["energy"])
    caption = f"Energy above idle ({workload_name(groups[0].iloc[0])}). {legend} {finding}"
    height = panel_rows(len(groups), 2) * (0.75 + 0.2 * max(map(len, groups)))
    place: Place = "appendix" if "gain_energy" in study or len(groups) > 2 else "paper"
    yield Figure(
        "energy", caption, partial(_draw_costs, study, groups), min(height, 8), place=place
    )


def _draw_costs(study: Dataset, groups: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    firsts = (rows.iloc[0] for rows in groups)
    titles = [
        f"{row['host'][:24]} ({basis(row)})" + row["note"].replace(" ", "\n", 1) for row in firsts
    ]
    for panel, rows in zip(panels(canvas, titles, columns=2), groups, strict=True):
        estimated = rows.iloc[0]["source"] == "estimate"
        value, low, high = np.array([interval_of(r, "net_j_per_gb") for r in records(rows)]).T
        colours = [look_of(study, subject).colour for subject in rows["subject"]]
        places = np.arange(len(rows))
        panel.barh(
            places,
            value,
            height=0.6,
            color="white" if estimated else colours,
            edgecolor=colours,
            hatch="////" if estimated else None,
            xerr=np.nan_to_num([value - low, high - value]),
            error_kw={"ecolor": GREY if estimated else INK, "elinewidth": 0.9, "capsize": 2},
        )
        panel.set_yticks(places, list(rows["subject"]))
        panel.invert_yaxis()
        panel.grid(axis="y", visible=False)
        panel.set_xlabel("Estimated J/GB above idle" if estimated else "J/GB above idle")


def trace_figure(study: Dataset, all_measured: Sequence[Series]) -> Figure:
    shown = [(series, _first_rounds(series.windows)) for series in all_measured]
    series, windows = shown[0]
    watts, is_idle = windows["joules"] / windows["seconds"], windows["subject"] == ""
    caption = (
        f"Power over the first {counted(windows['round'].nunique(), 'round')}. Shading marks the"
        " windows, and the time between them is dropped for settling."
    )
    if watts[is_idle].notna().any() and watts[~is_idle].notna().any():
        simulated = " (simulated sensor)" if series.simulated else ""
        caption += (
            f" On {series.host.name}, idle windows average {significant(watts[is_idle].mean())} W"
            f" and work windows {significant(watts[~is_idle].mean())} W{simulated}."
        )
    columns = 1 if len(shown) <= 2 else 2
    height = min(8.0, 0.5 + 1.5 * panel_rows(len(shown), columns))
    return Figure("energy-trace", caption, partial(_draw_traces, study, shown, columns), height)


def _first_rounds(windows: pd.DataFrame) -> pd.DataFrame:
    """As many whole rounds as stay readable, and none from after a pause in the run."""
    ends = windows["phase_start_unix_seconds"] + windows["phase_seconds"]
    pauses = windows["phase_start_unix_seconds"] - ends.shift()
    unbroken: pd.DataFrame = windows[~(pauses > 10 * windows["phase_seconds"].median()).cummax()]
    sizes = unbroken.groupby("round").size().cumsum()
    kept = sizes.index[: max(1, int((sizes <= _MAX_WINDOWS_DRAWN).sum()))]
    return unbroken[unbroken["round"].isin(kept)]


def _draw_traces(
    study: Dataset, shown: Sequence[tuple[Series, pd.DataFrame]], columns: int, canvas: Canvas
) -> None:
    titles = [f"{series.host.name[:24]} ({basis(series.labels())})" for series, _ in shown]
    colours: dict[str, str] = {}
    for panel, (series, windows) in zip(panels(canvas, titles, columns), shown, strict=True):
        own = {name: look_of(study, name).colour if name else GREY for name in windows["subject"]}
        _draw_trace(panel, series, windows, own)
        colours |= own
    handles: list[Patch | Line2D] = [
        Patch(color=colour, alpha=0.35, linewidth=0, label=name or "idle")
        for name, colour in sorted(colours.items())
    ]
    if any(windows["joules"].isna().any() for _, windows in shown):
        handles.append(Line2D([], [], color=VERMILION, marker="x", linestyle="", label="spoiled"))
    canvas.legend(handles=handles, loc="outside lower center", ncols=4)


def _draw_trace(
    panel: Axes, series: Series, windows: pd.DataFrame, colours: dict[str, str]
) -> None:
    origin = windows["phase_start_unix_seconds"].min()
    starts = windows["start_unix_seconds"] - origin
    ends = starts + windows["seconds"]
    full_height = panel.get_xaxis_transform()
    panel.broken_barh(
        list(zip(starts, windows["seconds"], strict=True)),
        (0, 1),
        transform=full_height,
        facecolors=[colours[name] for name in windows["subject"]],
        alpha=[0.35 if name else 0.18 for name in windows["subject"]],
        linewidth=0,
    )
    if series.trace.empty:
        panel.hlines(windows["joules"] / windows["seconds"], starts, ends, color=INK)
    else:
        times = series.trace["unix_seconds"] - origin
        inside = times.between(0, ends.max())
        panel.plot(times[inside], series.trace["watts"][inside].astype(float), color=INK, lw=0.8)
    spoiled = ((starts + ends) / 2)[windows["joules"].isna()]
    panel.plot(spoiled, [0.08] * len(spoiled), "x", color=VERMILION, transform=full_height)
    panel.set(xlabel="Time (s)", ylabel="Power (W)", xlim=(0, ends.max()))
    panel.set_ylim(0, 1.08 * panel.get_ylim()[1])
    panel.grid(axis="x", visible=False)
