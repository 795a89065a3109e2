"""Speed against energy: whether the fastest subject is also the most frugal."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.phrasing import counted, listed, with_interval
from aeslab_report.sections.base import Section
from aeslab_report.sections.energy.analysis import interval_of
from aeslab_report.sections.energy.sentences import (
    WORKLOAD,
    basis,
    estimated_range,
    first_workload,
    workload_name,
)
from aeslab_report.study import Study
from aeslab_report.style import look_of, panel_rows, panels
from aeslab_report.verdicts.energy import ABOVE_IDLE, ESTIMATE

_KEYS = ["host", "subject", *WORKLOAD]
_SPEED = ["mb_per_s", "mb_per_s_low", "mb_per_s_high"]
_ENERGY = ["net_j_per_gb", "net_j_per_gb_low", "net_j_per_gb_high"]
_LABELS = ["source", "meter", "scope", "emulated", "simulated"]


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    if "energy" not in study:
        return {}
    energy = study["energy"]
    clear = energy[energy["verdict"].isin([ABOVE_IDLE, ESTIMATE]) & ~energy["emulated"]]
    if clear.empty:
        return {}
    rows = _with_speeds(study, clear[[*_KEYS, *_LABELS, *_SPEED, *_ENERGY]])
    groups = [own for _, own in rows.groupby(["host", "meter", *WORKLOAD], sort=False)]
    compared = [own.assign(beaten_by=_beaten_by(own)) for own in groups if len(own) > 1]
    return {"tradeoff": pd.concat(compared, ignore_index=True)} if compared else {}


def _with_speeds(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """The speed suite's figure where it has the same point, else that of the energy windows."""
    rows = rows.assign(speed_from="energy").set_index(_KEYS)
    if "speed" in study:
        speeds = study["speed"].drop_duplicates(_KEYS).set_index(_KEYS)[_SPEED].reindex(rows.index)
        timed = speeds["mb_per_s"].notna().to_numpy()
        rows.loc[timed, _SPEED] = speeds.to_numpy()[timed]
        rows.loc[timed, "speed_from"] = "speed"
    return rows.reset_index()


def _beaten_by(rows: pd.DataFrame) -> list[str]:
    """For each subject, the fastest that is both faster and more frugal beyond the intervals."""
    ordered = rows.sort_values("mb_per_s", ascending=False)
    winners = []
    for _, row in rows.iterrows():
        better = (ordered["mb_per_s_low"] > row["mb_per_s_high"]) & (
            ordered["net_j_per_gb_high"] < row["net_j_per_gb_low"]
        )
        is_judged = row["source"] == "measured" and better.any()
        winners.append(ordered["subject"][better].iloc[0] if is_judged else "")
    return winners


def compose(study: Study) -> Iterator[Block]:
    table = study["tradeoff"]
    groups = [first_workload(rows) for _, rows in table.groupby(["host", "meter"], sort=False)]
    yield Method(
        "Each subject's speed is set against its energy above idle for the same work, within one"
        " host and one meter. Speed is the speed suite's where that has the point, and otherwise"
        " that of the energy windows. A subject is beaten when another is both faster and more"
        " frugal, with no overlap of their 95% intervals. Emulated hosts, and subjects that cannot"
        " be told from idle, are left out."
    )
    if len(estimated := table[table["source"] == "estimate"]):
        yield Caution(
            f"Energy on {listed(estimated['host'])} is an estimate from CPU time, so there it"
            " mirrors speed by construction and no trade-off can show."
        )
    finding = _summary(groups)
    hollow = " Hollow marks are estimates, with their whole range." if len(estimated) else ""
    yield Figure(
        "tradeoff",
        f"Speed against energy ({workload_name(groups[0].iloc[0])}); lower right is better."
        f"{hollow} {finding}",
        partial(_draw, study, groups),
        height_inches=min(8.0, 0.6 + 1.9 * panel_rows(len(groups))),
    )
    if len(estimated) < len(table):
        yield _table(pd.concat(groups), finding)


def _table(rows: pd.DataFrame, finding: str) -> Table:
    cells = [
        [
            row["host"],
            basis(row),
            row["subject"],
            with_interval(*interval_of(row, "mb_per_s")),
            with_interval(*interval_of(row, "net_j_per_gb")),
            row["beaten_by"] or "none",
        ]
        for _, row in rows[rows["source"] == "measured"].iterrows()
    ]
    header = ["Host", "Meter", "Subject", "MB/s", "J/GB above idle", "Beaten by"]
    caption = f"Speed and measured energy, with 95% intervals. {finding}"
    return Table("tradeoff", caption, header, cells, "lllrrl", appendix=True)


def _summary(groups: Sequence[pd.DataFrame]) -> str:
    measured = [rows for rows in groups if rows.iloc[0]["source"] == "measured"]
    if not measured:
        fastest = groups[0].sort_values("mb_per_s").iloc[-1]
        return (
            f"On {fastest['host']}, the highest speed is that of {fastest['subject']}, at an"
            f" estimated {estimated_range(fastest)} J/GB."
        )
    costly = [rows for rows in measured if _speed_costs_energy(rows)]
    if costly:
        return f"On {costly[0].iloc[0]['host']}, {_trade_off(costly[0])}"
    simulated = any(rows.iloc[0]["simulated"] for rows in measured)
    return (
        f"Under {counted(len(measured), 'meter')}{' (with simulated sensors)' * simulated}, no"
        " subject uses measurably less energy than the fastest."
    )


def _trade_off(rows: pd.DataFrame) -> str:
    fastest = rows.sort_values("mb_per_s").iloc[-1]
    frugal = rows.sort_values("net_j_per_gb_high").iloc[0]
    return (
        f"{fastest['subject']} has the highest speed, but {frugal['subject']} uses less energy"
        f" ({basis(frugal)})."
    )


def _speed_costs_energy(rows: pd.DataFrame) -> bool:
    fastest = rows.sort_values("mb_per_s").iloc[-1]
    return bool((rows["net_j_per_gb_high"] < fastest["net_j_per_gb_low"]).any())


def _draw(study: Study, groups: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    titles = [f"{rows.iloc[0]['host'][:24]}\n({basis(rows.iloc[0])})" for rows in groups]
    handles: dict[str, Line2D] = {}
    for panel, rows in zip(panels(canvas, titles), groups, strict=True):
        _draw_panel(study, panel, rows)
        handles.update(zip(rows["subject"], panel.lines, strict=True))
    names = list(handles)
    canvas.legend(handles.values(), names, loc="outside lower center", ncols=min(4, len(names)))


def _draw_panel(study: Study, panel: Axes, rows: pd.DataFrame) -> None:
    estimated = rows.iloc[0]["source"] == "estimate"
    looks = [look_of(study, subject) for subject in rows["subject"]]
    speed, energy = rows[_SPEED].to_numpy(dtype=float).T, rows[_ENERGY].to_numpy(dtype=float).T
    colours = [look.colour for look in looks]
    # A t interval can reach below zero, which a log axis cannot show.
    slowest = np.maximum(speed[1], speed[0] / 10)
    panel.hlines(energy[0], slowest, speed[2], colors=colours, linewidth=0.9)
    panel.vlines(speed[0], energy[1], energy[2], colors=colours, linewidth=0.9)
    for look, x, y in zip(looks, speed[0], energy[0], strict=True):
        face = "white" if estimated else look.colour
        panel.plot(x, y, look.marker, color=look.colour, mfc=face, ms=6, mew=1)
    ylabel = "Estimated J/GB above idle" if estimated else "J/GB above idle"
    panel.set(xscale="log", yscale="log", xlabel="Speed (MB/s)", ylabel=ylabel)
    panel.margins(0.15)
    for axis in (panel.xaxis, panel.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))


def findings(study: Study) -> Iterator[Finding]:
    """Page one hears of this only where the fastest choice is not the most frugal."""
    measured = study["tradeoff"][study["tradeoff"]["source"] == "measured"]
    for host, own in measured.groupby("host", sort=False):
        if _speed_costs_energy(rows := first_workload(own)):
            yield Finding(str(host), "energy", "Trade-off", "neutral", "yes", _trade_off(rows))


SECTION = Section("Energy", "Speed against energy", (), "tradeoff", analyse, compose, findings)
