"""Does a repeated message come out looking like random words?"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.dataset import Dataset, Record, Row, by_host, matching, records, where
from aeslab_report.names import without_implementation
from aeslab_report.phrasing import byte_size, fixed, listed, significant
from aeslab_report.sections.base import (
    STATUSES,
    battery_section,
    failed_ciphers,
    severity,
    tested_in,
)
from aeslab_report.sections.inputs import counter_note
from aeslab_report.sections.printing import host_table, listing_place, on_host
from aeslab_report.stats import distribution as statistics
from aeslab_report.stats.avalanche import KNOWN_MODES, NO_EXPECTATION, Z_LIMIT
from aeslab_report.style import GREY, INK, look_of, panels

_MAX_PANELS = 4
_MAX_ROWS_IN_TEXT = 16
_CONTROL_PASSED = "A control passed, so the distribution's statistics cannot be relied on."


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    sums = study.observations("distribution_sums")
    rows = [
        _summarise(study, row, spectrum)
        for row in records(sums)
        if not (spectrum := _observed(study, "spectrum", row)).empty
    ]
    return {"distribution": pd.DataFrame(rows)}


def _observed(study: Dataset, kind: str, row: Row) -> pd.DataFrame:
    return matching(study.observations(f"distribution_{kind}"), row, "host", "subject")


def _summarise(study: Dataset, sums: Record, spectrum: pd.DataFrame) -> dict[str, Any]:
    words = sums["words"]
    counts, values = (spectrum[name].to_numpy(float) for name in ("count", "values"))
    chi_square = statistics.chi_square(counts, values)
    products = sums["sum_products"] + sums["first"] * sums["last"]
    correlation = statistics.serial_correlation(words, sums["sum"], sums["sum_squares"], products)
    known = sums["role"] != "subject" or _mode(study, sums) in KNOWN_MODES
    return {
        **{name: sums[name] for name in ("host", "subject", "role")},
        "bytes": 2 * words,
        "entropy_bits": statistics.entropy_bits(counts, values),
        "ideal_entropy_bits": statistics.ideal_entropy_bits(words) if known else math.nan,
        "chi_square": chi_square,
        "serial_correlation": correlation,
        "serial_correlation_sd": 1 / math.sqrt(words),
        "verdict": statistics.judge(words, chi_square, correlation) if known else NO_EXPECTATION,
    }


def _mode(study: Dataset, row: Row) -> str:
    return study.hosts[row["host"]].mode(row["subject"])


def compose(study: Dataset) -> Iterator[Block]:
    table = study["distribution"]
    yield Method(
        f"A 45-byte sentence is repeated to {listed(map(byte_size, table['bytes']))}, encrypted,"
        " and read as 16-bit little-endian words. A random source gives a chi-square of"
        f" {statistics.CHI_SQUARE_MEAN:,} ± {statistics.CHI_SQUARE_SD:.0f}, no correlation between"
        " neighbours, and an entropy a little under 16 bits that depends on the length. A row"
        f" passes if chi-square and correlation lie within {Z_LIMIT} standard deviations of that."
        " The plaintext and ECB are controls, which should fail."
        f"{counter_note(study, records(table))}"
    )
    if _a_control_passed(table):
        yield Caution(_CONTROL_PASSED)
    header = ["Data", "Entropy, bits", "Ideal, bits", "Chi-square", "Serial correlation", "Verdict"]
    is_long = len(table) > _MAX_ROWS_IN_TEXT
    if is_long:
        yield _table_by_host(table, header)
    rows = [_cells(row) for row in records(table)]
    yield host_table(
        study, "distribution", _summary(table), header, rows, "lrrrrl", listing_place(is_long)
    )
    yield from _figures(study, _rows_to_draw(table))


def _a_control_passed(rows: pd.DataFrame) -> bool:
    return bool((rows.loc[rows["role"] != "subject", "verdict"] == "pass").any())


def _cells(row: Row) -> list[str]:
    entropies = [fixed(row["entropy_bits"], 6), fixed(row["ideal_entropy_bits"], 6)]
    chi_square = fixed(value, 0) if (value := row["chi_square"]) < 1e6 else significant(value)
    correlation = " ± ".join(fixed(row[f"serial_correlation{end}"], 5) for end in ("", "_sd"))
    verdict = row["verdict"] if row["role"] == "subject" else f"{row['verdict']} (control)"
    return [row["host"], row["subject"], *entropies, chi_square, correlation, verdict]


def _table_by_host(table: pd.DataFrame, header: list[str]) -> Table:
    shortfall = table["ideal_entropy_bits"] - table["entropy_bits"]
    ranked = table.assign(failed=table["verdict"] == "fail", shortfall=shortfall)
    ranked = where(ranked, role="subject")
    rows = [_cells(own.sort_values(["failed", "shortfall"]).iloc[-1]) for _, own in by_host(ranked)]
    caption = f"Each host's least random subject. {_summary(table)}"
    return Table("distribution-hosts", caption, ["Host", *header], rows, "llrrrrl")


def _rows_to_draw(table: pd.DataFrame) -> pd.DataFrame:
    """One host's controls and first subjects, preferring any subject that failed."""
    failed = (table["role"] == "subject") & (table["verdict"] == "fail")
    host = str((table[failed] if failed.any() else table)["host"].iloc[0])
    order = table["role"].map({"plaintext": 0, "control": 1, "subject": 3}) - failed
    own = table.assign(order=order)[table["host"] == host]
    return own.sort_values("order", kind="stable").head(_MAX_PANELS)


def _figures(study: Dataset, rows: pd.DataFrame) -> Iterator[Figure]:
    place = on_host(study, rows["host"].iloc[0])
    uneven = listed(rows.loc[rows["verdict"] == "fail", "subject"])
    even = listed(rows.loc[rows["verdict"] == "pass", "subject"])
    outcome = " and ".join(
        f"{text} for {names}"
        for names, text in ((uneven, "far from random"), (even, "as even as random ones"))
        if names
    )
    yield Figure(
        "distribution",
        f"How often each word occurs (top: the range within each group of 256 values, with the"
        f" even share dashed) and the words at random positions (bottom){place}. The words are"
        f" {outcome or 'not judged'}.",
        partial(_draw_words, study, rows),
        height_inches=3.3,
    )
    caption = "A bitmap before and after encryption, by the first of each pixel's four bytes."
    if any(_mode(study, row) == "ecb" for row in records(rows)):
        caption += " ECB maps equal blocks to equal blocks, so the outline shows through."
    draw = partial(_draw_pictures, study, rows)
    yield Figure("distribution-picture", caption, draw, height_inches=1.75)


def _draw_words(study: Dataset, rows: pd.DataFrame, canvas: Canvas) -> None:
    grid = canvas.subplots(2, len(rows), sharey="row", squeeze=False)
    for (top, bottom), row in zip(grid.T, records(rows), strict=True):
        colour = look_of(study, row["subject"]).colour if row["role"] == "subject" else GREY
        if not (bands := _observed(study, "bands", row)).empty:
            ends = (bands[name].to_numpy() for name in ("first_value", "least", "most"))
            top.fill_between(*ends, step="mid", color=colour, lw=0.7)
        top.axhline(row["bytes"] / 2 / statistics.WORD_VALUES, color=INK, lw=0.5, ls="--")
        top.set_yscale("symlog", linthresh=10, linscale=0.5)
        top.set(title=row["subject"], xlabel="Word value", xticks=[0, 32768, 65535])
        if not (points := _observed(study, "points", row)).empty:
            megabytes = points["position"] * 2 / 1e6
            bottom.plot(
                megabytes, points["value"], "o", ms=1.4, mew=0, color=colour, rasterized=True
            )
        bottom.set(xlabel="Position (MB)", ylabel="", yticks=[0, 32768, 65535])
    grid[0, 0].set(ylabel="Occurrences", ylim=(0, None))
    grid[1, 0].set_ylabel("Word value")


def _draw_pictures(study: Dataset, rows: pd.DataFrame, canvas: Canvas) -> None:
    axes = panels(canvas, list(rows["subject"]), columns=_MAX_PANELS)
    for panel, row in zip(axes, records(rows), strict=True):
        if not (picture := _observed(study, "picture", row)).empty:
            pixels = np.array([bytearray.fromhex(line) for line in picture["pixels_hex"]])
            panel.imshow(pixels, cmap="gray", vmin=0, vmax=255, interpolation="none")
        panel.set_axis_off()


def findings(study: Dataset) -> Iterator[Finding]:
    for host, subjects in by_host(study.rows("distribution", role="subject")):
        verdict = min(subjects["verdict"].replace(NO_EXPECTATION, "not judged"), key=severity)
        sentence = _summary(subjects)
        if verdict != "fail" and _a_control_passed(study.rows("distribution", host=host)):
            verdict, sentence = "inconclusive", _CONTROL_PASSED
        status, failed = STATUSES[verdict], failed_ciphers(subjects, "failed the distribution test")
        tested = tested_in(subjects, lambda row: "the distribution test")
        yield Finding(
            host, "randomness", "Distribution", status, verdict, sentence, failed, tested=tested
        )


def _summary(rows: pd.DataFrame) -> str:
    subjects = rows[rows["role"] == "subject"]
    if subjects.empty:
        return "Only the controls were measured."
    if failed := listed(subjects.loc[subjects["verdict"] == "fail", "subject"]):
        return f"The ciphertext of {failed} can be told from random words."
    if (subjects := where(subjects, verdict="pass")).empty:
        return "The words were counted, but no expectation is known for the mode."
    worst = subjects.iloc[(subjects["entropy_bits"] - subjects["ideal_entropy_bits"]).argmin()]
    ciphers = listed(map(without_implementation, subjects["subject"]))
    return (
        f"The ciphertext of {ciphers} looks like random words: at worst"
        f" {worst['entropy_bits']:.6f} bits of entropy, where the ideal for this length is"
        f" {worst['ideal_entropy_bits']:.6f}."
    )


SECTION = battery_section(
    "Distribution",
    "distribution",
    analyse,
    compose,
    findings,
    measures="the distribution of values",
    method="The distribution test asks whether all 16-bit values are equally common in the"
    " ciphertext of a repeated sentence.",
)
