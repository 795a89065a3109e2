"""Diffusion, confusion and IV change, beside what an ideal cipher gives."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Answer, Block, Figure, Finding, Method, Paragraph, Table
from aeslab_report.dataset import Dataset, Row, by_host, matching, records, where
from aeslab_report.facts import Exclusion, Tested
from aeslab_report.phrasing import UNKNOWN, byte_size, counted, listed, significant
from aeslab_report.plain import cipher_title
from aeslab_report.sections import strict
from aeslab_report.sections.base import RANDOM, STATUSES, Section, severity
from aeslab_report.sections.printing import (
    MAX_ROWS_IN_TEXT,
    host_table,
    interval_text,
    listing_place,
    on_host,
    value_text,
)
from aeslab_report.stats.avalanche import NO_EXPECTATION, Z_LIMIT, Expectation, expectation, judge
from aeslab_report.stats.intervals import Interval, t_quantile
from aeslab_report.style import INK, look_of, panels

FLIP_NAMES = {
    "block": "bare block",
    "first-block": "plaintext, first block",
    "anywhere": "plaintext, anywhere",
    "key": "key",
    "iv": "IV",
}


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    counts = study.observations("avalanche_counts")
    if counts.empty:
        return {}
    groups = counts.groupby(["host", "subject", "flip"], sort=False)
    return {
        "avalanche": pd.DataFrame([_summarise(study, rows) for _, rows in groups])
    } | strict.analyse(study)


def _summarise(study: Dataset, histogram: pd.DataFrame) -> dict[str, Any]:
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
        **Interval.around(mean, half_width).times(percent).within(0, 100).columns("mean_percent"),
        "sd_percent": math.sqrt(variance) * percent,
        "expected_percent": expected.mean * percent if expected else math.nan,
        "expected_sd_percent": math.sqrt(expected.variance) * percent if expected else math.nan,
        "verdict": judge(expected, trials, mean, variance),
    }


def _expected(study: Dataset, row: Row) -> Expectation | None:
    shape = study.hosts[row["host"]].subject(row["subject"])
    sizes = int(row["message_bytes"]), shape.get("block_bytes", 1), shape.get("iv_bytes", 0)
    return expectation(shape.get("mode", ""), row["flip"], *sizes)


def compose(study: Dataset) -> Iterator[Block]:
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
    header = ["Subject", "Bit flipped in", "Changed, % (95% interval)", "Expected", "SD"]
    header += ["Expected SD", "Verdict"]
    rows = [_cells(row) for row in records(table)]
    if is_long := len(rows) > MAX_ROWS_IN_TEXT:
        yield _table_by_host(table)
    place = listing_place(is_long)
    yield host_table(study, "avalanche", _summary(table), header, rows, "llrrrrl", place)
    yield from strict.compose(study)


def _cells(row: Row) -> list[str]:
    flip = FLIP_NAMES.get(row["flip"]) or row["flip"]
    means = [interval_text(row, "mean_percent"), significant(row["expected_percent"], 4)]
    spreads = [significant(row["sd_percent"]), significant(row["expected_sd_percent"])]
    return [row["host"], row["subject"], flip, *means, *spreads, row["verdict"]]


def _table_by_host(table: pd.DataFrame) -> Table:
    flips = [flip for flip in FLIP_NAMES if flip in set(table["flip"])]
    rows = []
    for host, own in by_host(table):
        subject = own["subject"].iloc[0]
        first = records(where(own, subject=subject))
        means = {row["flip"]: value_text(row, "mean_percent") for row in first}
        passed = f"{(own['verdict'] == 'pass').sum()} of {len(own)}"
        rows.append([host, subject, *(means.get(flip, UNKNOWN) for flip in flips), passed])
    caption = f"Percent of bits changed for each host's first subject. {_summary(table)}"
    header = ["Host", "Subject", *(FLIP_NAMES[flip] for flip in flips), "Rows passed"]
    return Table("avalanche-hosts", caption, header, rows, "ll" + "r" * (len(flips) + 1))


def _explanations(study: Dataset, table: pd.DataFrame) -> Iterator[Paragraph]:
    """Why a figure far from 50% can be the right one, once for each mode in the study."""
    said = set()
    for row in records(where(table, flip="anywhere")):
        mode = study.hosts[row["host"]].mode(row["subject"])
        percent = significant(row["expected_percent"], 4)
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


def _figure(study: Dataset, table: pd.DataFrame) -> Figure:
    failed = where(table, verdict="fail")
    host, subject = (failed if len(failed) else table).iloc[0][["host", "subject"]]
    rows = where(table, host=host, subject=subject)
    caption = (
        f"The share of ciphertext bits that one flipped bit changes, for {cipher_title(subject)}"
        " (bars) and for an ideal cipher in the same mode (line). Each title says where the bit was"
        " flipped: in the message, or plaintext; in the key; or in the mode’s starting value, the"
        " IV. A mode need not spread a change to the whole message."
        f" {_summary(rows)}"
    )
    caption += f" The host is {host}." if len(failed) and on_host(study, host) else ""
    return Figure("avalanche", caption, partial(_draw, study, rows), 1.7, place="paper")


def _draw(study: Dataset, rows: pd.DataFrame, canvas: Canvas) -> None:
    counts = study.observations("avalanche_counts")
    titles = [FLIP_NAMES.get(flip, flip) for flip in rows["flip"]]
    axes = panels(canvas, titles, columns=4)
    for panel, row in zip(axes, records(rows), strict=True):
        _draw_histogram(study, panel, matching(counts, row, "host", "subject", "flip"))
        panel.set(xlabel="Bits changed (%)", ylabel="Trials (%)" if panel is axes[0] else "")


def _draw_histogram(study: Dataset, panel: Axes, histogram: pd.DataFrame) -> None:
    first, bits = histogram.iloc[0], histogram["changed_bits"]
    percent = 100 / (8 * first["message_bytes"])
    # A bin is a power of two of bits wide, to avoid aliasing with the block size.
    step = 2 ** max(0, math.ceil(math.log2(max(1, bits.max() - bits.min()) / 40)))
    edges = np.arange(bits.min() // step - 1, bits.max() // step + 3) * step - 0.5
    trials = np.histogram(bits, edges, weights=histogram["trials"])[0]
    colour = look_of(study, first["subject"]).colour
    panel.stairs(100 * trials / trials.sum(), edges * percent, fill=True, color=colour, alpha=0.75)
    if expected := _expected(study, first):
        shares = np.diff(expected.probability_up_to(np.floor(edges).astype(int)))
        panel.stairs(100 * shares, edges * percent, color=INK, linewidth=0.8, baseline=None)
    panel.locator_params(axis="x", nbins=4)


def findings(study: Dataset) -> Iterator[Finding]:
    for host, rows in by_host(study["avalanche"]):
        bare = study.rows("avalanche_strict", host=host)
        failed = where(rows, verdict="fail")["subject"].unique()
        exclusions = [Exclusion(name, "failed the avalanche test") for name in failed]
        tested = [Tested(row["subject"], "avalanche", row["verdict"]) for row in records(rows)]
        for row in records(bare):
            tested.append(Tested(row["subject"], "the strict criteria", row["verdict"]))
            if row["verdict"] == "fail":
                reason = f"failed the strict criteria: {strict.worst_cell(row)}"
                exclusions.append(Exclusion(row["subject"], reason, whole_cipher=True))
        verdicts = (each.verdict.replace(NO_EXPECTATION, "not judged") for each in tested)
        verdict, sentence = min(verdicts, key=severity), _summary(rows)
        if len(bare) and (verdict == "pass" or "fail" in set(bare["verdict"])):
            sentence += f" {strict.summary(bare)}"
        finding = partial(Finding, host, "diffusion", "Avalanche", tested=tuple(tested))
        yield finding(STATUSES[verdict], verdict, sentence, tuple(exclusions))


def answer(study: Dataset) -> Answer:
    if not (rows := records(study.rows("avalanche", flip="key"))):
        return Answer()
    row = min(rows, key=lambda each: each["verdict"] != "fail")
    ideal = row["expected_percent"]
    beside = "" if math.isnan(ideal) else f", where an ideal cipher gives {ideal:.3g}%"
    share, cipher = interval_text(row, "mean_percent", "%"), cipher_title(row["subject"])
    changed = f"{share} of the ciphertext of {cipher}"
    return Answer([f"Flipping one bit of the key changes {changed}{beside}."])


def _summary(rows: pd.DataFrame) -> str:
    failed = rows[rows["verdict"] == "fail"]
    judged = int((rows["verdict"] != NO_EXPECTATION).sum())
    if len(failed):
        return (
            f"Avalanche departs from an ideal cipher's in {len(failed)} of"
            f" {counted(judged, 'experiment')}, for {listed(failed['subject'])}."
        )
    if not judged:
        return "Avalanche was measured, but no expectation is known for the mode."
    rest = len(rows) - judged
    unjudged = f"; {rest} more have no known expectation" if rest else ""
    return f"Mean and spread match an ideal cipher's in {judged} of {judged} experiments{unjudged}."


SECTION = Section(
    RANDOM,
    "Avalanche",
    "avalanche",
    analyse,
    compose,
    findings,
    answer=answer,
    measures="diffusion",
    method="The avalanche test measures diffusion: it flips one bit of the input and counts the"
    " ciphertext bits that change.",
)
