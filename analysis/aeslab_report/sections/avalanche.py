"""Diffusion, confusion and IV change, beside what an ideal cipher gives."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Figure, Finding, Method, Paragraph, Table
from aeslab_report.intervals import t_quantile
from aeslab_report.phrasing import (
    byte_size,
    counted,
    listed,
    significant,
    supported,
    with_interval,
)
from aeslab_report.sections.base import Section
from aeslab_report.study import Study
from aeslab_report.style import INK, look_of, panels
from aeslab_report.verdicts.avalanche import Z_LIMIT, Expectation, expectation, judge

FLIP_NAMES = {
    "first-block": "plaintext, first block",
    "anywhere": "plaintext, anywhere",
    "key": "key",
    "iv": "IV",
}
_MOST_ROWS_IN_TEXT = 24


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    counts = study.observations("avalanche_counts")
    if counts.empty:
        return {}
    groups = counts.groupby(["host", "subject", "flip"], sort=False)
    return {"avalanche": pd.DataFrame([_summarise(study, rows) for _, rows in groups])}


def _summarise(study: Study, histogram: pd.DataFrame) -> dict[str, Any]:
    first = histogram.iloc[0]
    trials = int(histogram["trials"].sum())
    mean = float(np.average(histogram["changed_bits"], weights=histogram["trials"]))
    squares = (histogram["changed_bits"] - mean) ** 2 * histogram["trials"]
    variance = float(squares.sum()) / (trials - 1)
    half_width = t_quantile(trials - 1) * math.sqrt(variance / trials)
    expected = _expected(study, first)
    percent = 100 / (8 * first["message_bytes"])
    return {
        **{name: first[name] for name in ("host", "subject", "flip", "message_bytes")},
        "trials": trials,
        "mean_percent": mean * percent,
        "mean_percent_low": (mean - half_width) * percent,
        "mean_percent_high": (mean + half_width) * percent,
        "sd_percent": math.sqrt(variance) * percent,
        "expected_percent": expected.mean * percent if expected else math.nan,
        "expected_sd_percent": math.sqrt(expected.variance) * percent if expected else math.nan,
        "verdict": judge(expected, trials, mean, variance),
    }


def _expected(study: Study, row: "pd.Series[Any]") -> Expectation | None:
    shape = study.hosts[row["host"]].subject(row["subject"])
    return expectation(
        shape.get("mode", ""),
        row["flip"],
        int(row["message_bytes"]),
        shape.get("block_bytes", 1),
        shape.get("iv_bytes", 0),
    )


def compose(study: Study) -> Iterator[Block]:
    table = study["avalanche"]
    yield Method(
        "Each trial draws a fresh key, IV and message of"
        f" {listed(map(byte_size, table['message_bytes']))}, flips one bit, and counts the"
        f" ciphertext bits that change ({listed(f'{n:,}' for n in table['trials'])} trials for each"
        " row). The expected mean and spread are exact for an ideal cipher in the same mode. A row"
        f" passes if both lie within {Z_LIMIT} standard errors of them."
    )
    yield from _explanations(study, table)
    yield _figure(study, table)
    several_hosts = len(study.hosts) > 1
    header = ["Subject", "Bit flipped in", "Changed, % (95% interval)", "Expected", "SD"]
    is_long = len(table) > _MOST_ROWS_IN_TEXT
    if is_long:
        yield _table_by_host(table)
    yield Table(
        "avalanche",
        _summary(table),
        ["Host"] * several_hosts + [*header, "Expected SD", "Verdict"],
        [[row["host"]] * several_hosts + _cells(row) for _, row in table.iterrows()],
        "l" * several_hosts + "llrrrrl",
        appendix=is_long,
    )


def _cells(row: "pd.Series[Any]") -> list[str]:
    return [
        row["subject"],
        FLIP_NAMES.get(row["flip"], row["flip"]),
        with_interval(*_mean(row)),
        significant(row["expected_percent"], 4),
        significant(row["sd_percent"]),
        significant(row["expected_sd_percent"]),
        row["verdict"],
    ]


def _table_by_host(table: pd.DataFrame) -> Table:
    flips = [flip for flip in FLIP_NAMES if flip in set(table["flip"])]
    rows = []
    for host, own in table.groupby("host", sort=False):
        first = own[own["subject"] == own["subject"].iloc[0]]
        means = {row["flip"]: supported(*_mean(row)) for _, row in first.iterrows()}
        passed = f"{(own['verdict'] == 'pass').sum()} of {len(own)}"
        rows.append(
            [str(host), first["subject"].iloc[0], *(means.get(f, "–") for f in flips), passed]
        )
    return Table(
        "avalanche-hosts",
        f"Percent of bits changed for each host's first subject. {_summary(table)}",
        ["Host", "Subject", *(FLIP_NAMES[flip] for flip in flips), "Rows passed"],
        rows,
        "ll" + "r" * (len(flips) + 1),
    )


def _mean(row: "pd.Series[Any]") -> tuple[float, float, float]:
    return row["mean_percent"], row["mean_percent_low"], row["mean_percent_high"]


def _explanations(study: Study, table: pd.DataFrame) -> Iterator[Paragraph]:
    """Why a figure far from 50% can be the right one, once for each mode in the study."""
    said = set()
    for _, row in table[table["flip"] == "anywhere"].iterrows():
        shape = study.hosts[row["host"]].subject(row["subject"])
        mode, percent = shape.get("mode"), significant(row["expected_percent"], 4)
        kind = "keystream" if row["expected_sd_percent"] == 0 else mode
        reasons = {
            "cbc": "In CBC a change spreads forward only. A flip in the first block renews every"
            " block, so 50% of the bits change; a flip anywhere leaves the blocks before it as they"
            f" were, which averages {percent}%. Both are correct.",
            "ecb": f"In ECB a flip renews its own block and no other, so {percent}% is correct.",
            "keystream": "A stream cipher, like a block cipher in a counter mode, adds a keystream"
            f" to the message. A plaintext flip changes exactly one bit ({percent}%), and that is"
            " correct.",
        }
        if kind in reasons and kind not in said:
            said.add(kind)
            yield Paragraph(reasons[kind])


def _figure(study: Study, table: pd.DataFrame) -> Figure:
    failed = table[table["verdict"] == "fail"]
    host, subject = (failed if len(failed) else table).iloc[0][["host", "subject"]]
    rows = table[(table["host"] == host) & (table["subject"] == subject)]
    where = f" on {host}" if len(study.hosts) > 1 else ""
    caption = (
        f"Changed bits for {subject}{where} (bars) and for an ideal cipher (line). {_summary(rows)}"
    )
    return Figure("avalanche", caption, partial(_draw, study, rows), height_inches=1.9)


def _draw(study: Study, rows: pd.DataFrame, canvas: Canvas) -> None:
    counts = study.observations("avalanche_counts")
    titles = [FLIP_NAMES.get(flip, flip) for flip in rows["flip"]]
    axes = panels(canvas, titles, columns=4)
    for panel, (_, row) in zip(axes, rows.iterrows(), strict=True):
        keys = ["host", "subject", "flip"]
        _draw_histogram(study, panel, counts[(counts[keys] == row[keys]).all(axis=1)])
        panel.set(xlabel="Bits changed (%)", ylabel="Trials (%)" if panel is axes[0] else "")


def _draw_histogram(study: Study, panel: Axes, histogram: pd.DataFrame) -> None:
    first, bits = histogram.iloc[0], histogram["changed_bits"]
    percent = 100 / (8 * first["message_bytes"])
    # Bins hold whole bits, and whole powers of two of them, or they would beat against blocks.
    step = 2 ** max(0, math.ceil(math.log2(max(1, bits.max() - bits.min()) / 40)))
    edges = np.arange(bits.min() // step - 1, bits.max() // step + 3) * step - 0.5
    sns.histplot(
        x=bits * percent,
        weights=histogram["trials"],
        bins=list(edges * percent),
        stat="percent",
        color=look_of(study, first["subject"]).colour,
        linewidth=0,
        ax=panel,
    )
    if expected := _expected(study, first):
        shares = np.diff(expected.probability_up_to(np.floor(edges).astype(int)))
        panel.stairs(100 * shares, edges * percent, color=INK, linewidth=0.8, baseline=None)
    panel.locator_params(axis="x", nbins=4)


def findings(study: Study) -> Iterator[Finding]:
    for host, rows in study["avalanche"].groupby("host", sort=False):
        finding = partial(Finding, str(host), "diffusion", "Avalanche", sentence=_summary(rows))
        if (rows["verdict"] == "fail").any():
            yield finding("bad", "fail")
        elif (rows["verdict"] == "pass").any():
            yield finding("good", "pass")
        else:
            yield finding("neutral", "not judged")


def _summary(rows: pd.DataFrame) -> str:
    failed = rows[rows["verdict"] == "fail"]
    judged = int((rows["verdict"] != "no-expectation").sum())
    if len(failed):
        return (
            f"Avalanche departs from an ideal cipher's in {len(failed)} of"
            f" {counted(judged, 'experiment')}, for {listed(failed['subject'])}."
        )
    if not judged:
        return "Avalanche was measured, but no expectation is known for the mode."
    unjudged = f"; {len(rows) - judged} more have no known expectation" * (judged < len(rows))
    return f"Mean and spread match an ideal cipher's in {judged} of {judged} experiments{unjudged}."


SECTION = Section("Security", "Avalanche", ("avalanche",), "avalanche", analyse, compose, findings)
