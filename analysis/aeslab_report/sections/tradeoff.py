"""Speed against energy: whether the fastest subject also uses the least energy."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, by_host, records, where
from aeslab_report.phrasing import counted, listed
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.energy import sentences
from aeslab_report.sections.energy.sentences import WORKLOAD, basis, first_workload
from aeslab_report.sections.printing import interval_text, like_calls, timed_calls
from aeslab_report.stats.energy import ABOVE_IDLE, ESTIMATE
from aeslab_report.style import look_of, panel_rows, panels, shared_legend

_KEYS = ["host", "subject", *WORKLOAD]
_SPEED = ["mb_per_s", "mb_per_s_low", "mb_per_s_high"]
_ENERGY = ["net_j_per_gb", "net_j_per_gb_low", "net_j_per_gb_high"]
_LABELS = ["source", "meter", "scope", "emulated", "simulated"]


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    if "energy" not in study:
        return {}
    energy = study["energy"]
    clear = energy[energy["verdict"].isin([ABOVE_IDLE, ESTIMATE]) & ~energy["emulated"]]
    if clear.empty:
        return {}
    rows = _with_speeds(study, clear[[*_KEYS, *_LABELS, *_SPEED, *_ENERGY]])
    rows["timed_call"] = timed_calls(study, rows)
    groups = [
        own for _, own in rows.groupby(["host", "meter", *WORKLOAD, "timed_call"], sort=False)
    ]
    compared = [own.assign(beaten_by=_beaten_by(own)) for own in groups if len(own) > 1]
    return {"tradeoff": pd.concat(compared, ignore_index=True)} if compared else {}


def _with_speeds(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """The speed suite's figure where it has the same point, else that of the energy windows."""
    rows = rows.assign(speed_from="energy").set_index(_KEYS)
    if "speed" in study:
        speeds = study["speed"].drop_duplicates(_KEYS).set_index(_KEYS)[_SPEED].reindex(rows.index)
        timed = speeds["mb_per_s"].notna().to_numpy()
        rows.loc[timed, _SPEED] = speeds.to_numpy()[timed]
        rows.loc[timed, "speed_from"] = "speed"
    return rows.reset_index()


def _beaten_by(rows: pd.DataFrame) -> list[str]:
    """For each subject, the fastest that is faster and uses less energy, beyond noise."""
    ordered = rows.sort_values("mb_per_s", ascending=False)
    winners = []
    for row in records(rows):
        faster = ordered[ordered["mb_per_s_low"] > row["mb_per_s_high"]]
        better = faster.loc[faster["net_j_per_gb_high"] < row["net_j_per_gb_low"], "subject"]
        winners.append(next(iter(better), "") if row["source"] == "measured" else "")
    return winners


def compose(study: Dataset) -> Iterator[Block]:
    table = study["tradeoff"]
    groups = [
        like_calls(study, first_workload(rows))
        for _, rows in table.groupby(["host", "meter"], sort=False)
    ]
    yield Method(
        "Each subject's speed is set against its energy above idle for the same calls, within one"
        " host and one meter. Speed is the speed suite's where that has the point, and otherwise"
        " that of the energy windows. A subject is beaten when another is faster and uses less"
        " energy, with no overlap of their 95% intervals. Emulated hosts, and subjects that cannot"
        " be told from idle, are left out."
    )
    if len(estimated := table[table["source"] == "estimate"]):
        yield Caution(
            f"Energy on {listed(estimated['host'])} is an estimate from CPU time, so there it"
            " mirrors speed by construction and no trade-off can show."
        )
    finding = _summary(groups)
    hollow = " Hollow marks are estimates, with their whole range." if len(estimated) else ""
    work = sentences.workload_name(groups[0].iloc[0])
    caption = f"Speed against energy ({work}); lower right is better.{hollow} {finding}"
    height = min(8.0, 0.6 + 1.9 * panel_rows(len(groups)))
    yield Figure("tradeoff", caption, partial(_draw, study, groups), height)
    if len(estimated) < len(table):
        yield _table(pd.concat(groups), finding)


def _table(rows: pd.DataFrame, finding: str) -> Table:
    cells = []
    for row in records(where(rows, source="measured")):
        figures = [interval_text(row, "mb_per_s"), interval_text(row, "net_j_per_gb")]
        winner = row["beaten_by"] or "none"
        cells.append([row["host"], basis(row), row["subject"], *figures, winner])
    header = ["Host", "Meter", "Subject", "MB/s", "J/GB above idle", "Beaten by"]
    caption = f"Speed and measured energy, with 95% intervals. {finding}"
    return Table("tradeoff", caption, header, cells, "lllrrl", place="web")


def _summary(groups: Sequence[pd.DataFrame]) -> str:
    measured = [rows for rows in groups if rows.iloc[0]["source"] == "measured"]
    if not measured:
        fastest = groups[0].sort_values("mb_per_s").iloc[-1]
        return (
            f"On {fastest['host']}, the highest speed is that of {fastest['subject']}, at an"
            f" estimated {sentences.estimated_range(fastest)} J/GB."
        )
    for rows in measured:
        if trade_off := _trade_off(rows):
            return f"On {rows.iloc[0]['host']}, {trade_off}"
    meters = counted(len(measured), "meter")
    if any(rows.iloc[0]["simulated"] for rows in measured):
        meters += " (with simulated sensors)"
    return f"Under {meters}, no subject uses measurably less energy than the fastest."


def _trade_off(rows: pd.DataFrame) -> str:
    """Nothing, unless some subject uses measurably less energy than the fastest."""
    fastest = rows.sort_values("mb_per_s").iloc[-1]
    cheapest = rows.sort_values("net_j_per_gb_high").iloc[0]
    if not cheapest["net_j_per_gb_high"] < fastest["net_j_per_gb_low"]:
        return ""
    return (
        f"{fastest['subject']} has the highest speed, but {cheapest['subject']} uses less energy"
        f" ({basis(cheapest)})."
    )


def _draw(study: Dataset, groups: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    titles = [f"{rows.iloc[0]['host'][:24]}\n({basis(rows.iloc[0])})" for rows in groups]
    for panel, rows in zip(panels(canvas, titles), groups, strict=True):
        _draw_panel(study, panel, rows)
    shared_legend(canvas, columns=4, loc="outside lower center")


def _draw_panel(study: Dataset, panel: Axes, rows: pd.DataFrame) -> None:
    estimated = rows.iloc[0]["source"] == "estimate"
    looks = [look_of(study, subject) for subject in rows["subject"]]
    speed, energy = rows[_SPEED].to_numpy(dtype=float).T, rows[_ENERGY].to_numpy(dtype=float).T
    colours = [look.colour for look in looks]
    # A t interval can reach below zero, which a log axis cannot show.
    slowest = np.maximum(speed[1], speed[0] / 10)
    panel.hlines(energy[0], slowest, speed[2], colors=colours, linewidth=0.9)
    panel.vlines(speed[0], energy[1], energy[2], colors=colours, linewidth=0.9)
    for subject, look, x, y in zip(rows["subject"], looks, speed[0], energy[0], strict=True):
        face = "white" if estimated else look.colour
        panel.plot(x, y, look.marker, color=look.colour, mfc=face, ms=6, mew=1, label=subject)
    ylabel = "Estimated J/GB above idle" if estimated else "J/GB above idle"
    panel.set(xscale="log", yscale="log", xlabel="Speed (MB/s)", ylabel=ylabel)
    panel.margins(0.15)
    # Labels that stand side by side need more room.
    for axis, widest in ((panel.xaxis, 20), (panel.yaxis, 100)):
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < widest * low else (1,)))


def findings(study: Dataset) -> Iterator[Finding]:
    """Only where the fastest subject does not use the least energy."""
    for host, own in by_host(study.rows("tradeoff", source="measured")):
        if trade_off := _trade_off(like_calls(study, first_workload(own))):
            yield Finding(host, "energy", "Trade-off", "neutral", "yes", trade_off)


SECTION = Section(GAIN, "Speed against energy", "tradeoff", analyse, compose, findings)
