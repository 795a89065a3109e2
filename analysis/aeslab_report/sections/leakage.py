"""Whether the time of one encryption depends on its input."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Paragraph, Status, Table
from aeslab_report.dataset import Dataset, Record, Row, by_host, matching, records, where
from aeslab_report.facts import Exclusion, Fault, LeakTest
from aeslab_report.phrasing import UNKNOWN, counted, fixed, listed, significant
from aeslab_report.sections.base import Section
from aeslab_report.sections.printing import host_table, interval_text, on_host
from aeslab_report.stats.intervals import Interval
from aeslab_report.stats.leakage import (
    LEAK_LIMIT,
    QUIET_LIMIT,
    Moments,
    judge,
    standard_error,
    welch_t,
)
from aeslab_report.style import GREY, INK, Look, look_of, panels

_CONTROL_NAMES = {"planted-leak": "planted leak", "both-fixed": "fixed against fixed"}
_KEYS = ["host", "subject", "control", "cache"]
# Interruptions would swamp a mean of all calls, so differences in nanoseconds use this crop.
_TYPICAL_CROP = 99
_MAX_ROWS_IN_TEXT = 20
_MAX_ROWS_IN_FIGURE = 16
_AXIS_LIMITS = (0.3, 3000)
_CONTROL_LOOK = Look(GREY, "o", "-")


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    moments = study.observations("leakage_moments")
    if moments.empty:
        return {}
    measurements = moments.groupby(_KEYS, sort=False)
    table = pd.DataFrame([_summarise(records(rows)) for _, rows in measurements])
    table["emulated"] = study.emulated(table)
    controls = table[table["control"] != "none"].reset_index(drop=True)
    is_planted, max_t = controls["control"] == "planted-leak", controls["max_t"]
    controls["as_expected"] = np.where(is_planted, max_t > LEAK_LIMIT, max_t < QUIET_LIMIT)
    subjects = table[table["control"] == "none"].drop(columns="control").reset_index(drop=True)
    control_t = controls.set_index(["host", "cache", "control"])["max_t"].to_dict()
    judged = []
    for row in records(subjects):
        keys = ((row["host"], row["cache"], name) for name in _CONTROL_NAMES)
        planted, quiet = (control_t.get(key, math.nan) for key in keys)
        judged.append(judge(row["max_t"], row["samples"], planted, quiet, row["emulated"]))
    subjects = subjects.join(pd.DataFrame(judged, columns=["verdict", "reason"]))
    return {"leakage": subjects, "leakage_controls": controls}


def _summarise(rows: list[Record]) -> dict[str, Any]:
    classes: dict[str, dict[tuple[int, float], Moments]] = {"fixed": {}, "random": {}}
    for row in rows:
        mean, variance = np.array([row["mean_ns"], row["variance_ns2"]], dtype=float).tolist()
        key = row["trial"], row["crop_percent"]
        classes[row["inputs"]][key] = Moments(row["samples"], mean, variance)
    pairs = {key: (each, classes["random"][key]) for key, each in classes["fixed"].items()}
    scores = {key: abs(welch_t(*pair)) for key, pair in pairs.items()}
    trial, crop = max(scores, key=lambda key: -1 if math.isnan(scores[key]) else scores[key])
    typical = pairs.get((trial, _TYPICAL_CROP), pairs[trial, crop])
    # The trial is picked as the most extreme, so a 95% interval would miss zero far too often.
    half_width = QUIET_LIMIT * standard_error(*typical)
    interval = Interval.around(typical[0].mean - typical[1].mean, half_width)
    return {
        **{key: rows[0][key] for key in _KEYS},
        "samples": sum(row["samples"] for row in rows if row["crop_percent"] == 100),
        "max_t": scores[trial, crop],
        "trial": trial,
        "crop_percent": crop,
        "mean_ns": typical[1].mean,
        **interval.columns("difference_ns"),
    }


def compose(study: Dataset) -> Iterator[Block]:
    table = study["leakage"]
    settings = [study.hosts[host].settings("leakage") for host in table["host"].unique()]
    trials = listed(str(each["trials"]) for each in settings if "trials" in each) or "several"
    yield Method(
        "Single encryptions are timed under one key, half on a fixed IV and message and half on"
        " random ones, prepared beforehand and shuffled. With a cold cache, the cipher's static"
        f" data is flushed before each call. This is repeated for {trials} keys and fixed inputs;"
        " for AES the first are one repeated byte, and the rest are drawn at random."
        " The figure given is the largest |t| of Welch's test over those, on all timings and on the"
        f" fastest 50% to 99.9% of them. Above {LEAK_LIMIT:g} it is a leak. Below {QUIET_LIMIT:g}"
        " it is no evidence, provided that the same harness found a planted leak (about 32 cycles"
        " warm; 256, like one cache miss, cold). Either verdict needs fixed against fixed to stay"
        " quiet."
    )
    yield Paragraph(
        "Implementations of one cipher give the same ciphertext, so no test of the output can tell"
        " them apart; their timing can. A leak means that the time depends on the data, not that a"
        " key was recovered. No evidence holds for this CPU and this many samples, and is not a"
        " proof of constant time."
    )
    for reason, rows in table[table["verdict"] == "inconclusive"].groupby("reason", sort=False):
        what = f"{listed(rows['subject'])} with a {listed(rows['cache'])} cache"
        yield Caution(f"Inconclusive for {what}{on_host(study, listed(rows['host']))}: {reason}.")
    if len(real := table[~table["emulated"]]):
        yield from _figures(study, real)
    yield from _tables(study, table)


def _with_controls(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the controls of the same hosts, and a `label` that names each row."""
    rows = rows.assign(label=rows["subject"])
    if "leakage_controls" not in study:
        return rows
    controls = study["leakage_controls"]
    controls = controls[controls["host"].isin(rows["host"])]
    labels = [f"control: {_CONTROL_NAMES.get(name, name)}" for name in controls["control"]]
    return pd.concat([rows, controls.assign(label=labels, verdict="control")], ignore_index=True)


def _tables(study: Dataset, table: pd.DataFrame) -> Iterator[Table]:
    rows = [
        _cells(row)
        for _, of_host in by_host(_with_controls(study, table))
        for _, of_label in of_host.groupby("label", sort=False)
        for row in records(of_label)
    ]
    is_long = len(rows) > _MAX_ROWS_IN_TEXT
    if is_long and len(study.hosts) > 1:
        yield _table_by_host(table)
    header = ["Subject", "Cache", "Samples", "Call, ns", "Fixed less random, ns", "|t|", "Verdict"]
    caption = (
        f"{_summary(table)} Times are means of the fastest {_TYPICAL_CROP}% of calls in the trial"
        f" with the largest |t|, timer included. Intervals are ±{QUIET_LIMIT:g} standard errors."
    )
    yield host_table(study, "leakage", caption, header, rows, "llrrrrl", is_long)


def _cells(row: Row) -> list[str]:
    verdict = row["verdict"].replace("-", " ")
    if verdict == "control":
        verdict = "as expected" if row["as_expected"] else "control failed"
    names = [row["host"], row["label"], row["cache"], f"{row['samples']:,}"]
    times = [significant(row["mean_ns"], 2), interval_text(row, "difference_ns")]
    return [*names, *times, _t_text(row["max_t"]), verdict]


def _table_by_host(table: pd.DataFrame) -> Table:
    verdicts = ("leak", "no-evidence", "inconclusive")
    rows = []
    for host, own in by_host(table):
        overall = _by_subject(own)
        rows.append([host, *(listed(overall[each]["subject"], 3) or UNKNOWN for each in verdicts)])
    caption = f"Each subject's worst verdict over both cache states. {_summary(table)}"
    header = ["Host", "Leak", "No evidence", "Inconclusive"]
    return Table("leakage-hosts", caption, header, rows, "llll")


def _figures(study: Dataset, real: pd.DataFrame) -> Iterator[Figure]:
    rows = _with_controls(study, real)
    largest = rows.groupby("label", sort=False)["max_t"].max()
    is_control = largest.index.isin(rows.loc[rows["verdict"] == "control", "label"])
    shown = set(largest[~is_control].nlargest(_MAX_ROWS_IN_FIGURE).index)
    labels = [name for name in largest.index[~is_control] if name in shown]
    labels += list(largest.index[is_control])
    each_host = ", with one mark for each host" if real["host"].nunique() > 1 else ""
    yield Figure(
        "leakage",
        f"Largest |t|{each_host}. The lines are at {QUIET_LIMIT:g} and {LEAK_LIMIT:g}."
        f" {_summary(real)}",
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
            f" input and for random ones differ (|t| = {_t_text(worst['max_t'])}){contrast}.",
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
    quantiles = where(study.observations("leakage_quantiles"), control="none")
    quantiles = quantiles[quantiles["percent"] <= 95]
    axes = panels(canvas, [row["subject"] for row in pair], sharey=True)
    for panel, row in zip(axes, pair, strict=True):
        trial = matching(quantiles, row, "host", "subject", "cache", "trial")
        lines = (("fixed", look_of(study, row["subject"]).colour, "-"), ("random", INK, "--"))
        for inputs, colour, dashes in lines:
            own = where(trial, inputs=inputs)
            panel.plot(own["ns"], own["percent"], dashes, color=colour, label=f"{inputs} input")
        panel.set_xlabel("Time of one call (ns)")
        panel.legend(loc="lower right")
    axes[0].set_ylabel("Calls no slower (%)")


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["leakage"]):
        finding = partial(Finding, host, "leakage", "Timing leak")
        overall = _by_subject(rows)
        if len(leaks := overall["leak"]):
            exclusions = (
                Exclusion(s, "leaks timing", Fault.LEAK) for s in leaks["subject"].unique()
            )
            yield finding("bad", "leak", _leak_sentence(leaks), tuple(exclusions))
        if len(quiet := overall["no-evidence"]):
            warm = _never_cold(quiet)
            names = quiet["subject"].unique()
            tests = tuple(LeakTest(s, "warm-only" if s in warm else "clear") for s in names)
            status: Status = "doubtful" if warm else "good"
            yield finding(status, "no evidence", _quiet_sentence(quiet), leak_tests=tests)
        if len(unsure := overall["inconclusive"]):
            reasons = listed(unsure["reason"], 2)
            sentence = f"The timing test of {listed(unsure['subject'])} is inconclusive: {reasons}."
            tests = tuple(LeakTest(name, "inconclusive") for name in unsure["subject"].unique())
            yield finding("doubtful", "inconclusive", sentence, leak_tests=tests)


def _by_subject(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each verdict, its rows for the subjects that have no worse one."""
    overall, taken = {}, set[str]()
    for verdict in ("leak", "inconclusive", "no-evidence"):
        overall[verdict] = rows[(rows["verdict"] == verdict) & ~rows["subject"].isin(taken)]
        taken.update(overall[verdict]["subject"])
    return overall


def _leak_sentence(leaks: pd.DataFrame) -> str:
    worst = leaks.sort_values("max_t").iloc[-1]
    up_to = "up to" if len(leaks) > 1 else "="
    return (
        f"The timing of {listed(leaks['subject'])} depends on the data (|t| {up_to}"
        f" {_t_text(worst['max_t'])}, with a {worst['cache']} cache)."
    )


def _never_cold(rows: pd.DataFrame) -> list[str]:
    return list(rows.loc[~rows["subject"].isin(where(rows, cache="cold")["subject"]), "subject"])


def _quiet_sentence(quiet: pd.DataFrame) -> str:
    sentence = (
        f"No evidence of a timing leak in {listed(quiet['subject'])}, in at least"
        f" {quiet['samples'].min():,} samples each (|t| at most {_t_text(quiet['max_t'].max())})."
    )
    if warm := listed(_never_cold(quiet)):
        sentence += f" A cold cache, where tables leak most, was not tried for {warm}."
    return sentence


def _summary(rows: pd.DataFrame) -> str:
    overall = _by_subject(rows)
    parts = [_leak_sentence(overall["leak"])] if len(overall["leak"]) else []
    if len(overall["no-evidence"]):
        parts.append(_quiet_sentence(overall["no-evidence"]))
    if unsure := int((rows["verdict"] == "inconclusive").sum()):
        parts.append(f"{counted(unsure, 'result is', 'results are')} inconclusive.")
    return " ".join(parts)


def _t_text(value: float) -> str:
    return "∞" if math.isinf(value) else fixed(value, 1 if value < 20 else 0)


SECTION = Section("Security", "Timing leakage", "leakage", analyse, compose, findings, "leakage")
