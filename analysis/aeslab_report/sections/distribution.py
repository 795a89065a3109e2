"""Does a repeated message come out looking like random words?"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Caution, Figure, Finding, Method, Table
from aeslab_report.phrasing import byte_size, fixed, listed, significant
from aeslab_report.sections.base import Section
from aeslab_report.study import Study
from aeslab_report.style import GREY, INK, look_of, panels
from aeslab_report.verdicts import distribution as statistics
from aeslab_report.verdicts.avalanche import Z_LIMIT

_MOST_PANELS = 4
_MOST_ROWS_IN_TEXT = 16
_CONTROL_PASSED = "A control passed, so the distribution's statistics cannot be relied on."


def analyse(study: Study) -> dict[str, pd.DataFrame]:
    sums = study.observations("distribution_sums")
    rows = [
        _summarise(row, spectrum)
        for row in sums.to_dict("records")
        if not (spectrum := _observed(study, "spectrum", row)).empty
    ]
    return {"distribution": pd.DataFrame(rows)}


def _observed(study: Study, kind: str, row: Any) -> pd.DataFrame:
    table = study.observations(f"distribution_{kind}")
    if table.empty:
        return table
    host, subject = str(row["host"]), str(row["subject"])
    return table[(table["host"] == host) & (table["subject"] == subject)]


def _summarise(sums: dict[Any, Any], spectrum: pd.DataFrame) -> dict[str, Any]:
    words = sums["words"]
    counts, values = (spectrum[name].to_numpy(float) for name in ("count", "values"))
    chi_square = statistics.chi_square(counts, values)
    products = sums["sum_products"] + sums["first"] * sums["last"]
    correlation = statistics.serial_correlation(words, sums["sum"], sums["sum_squares"], products)
    return {
        **{name: sums[name] for name in ("host", "subject", "role")},
        "bytes": 2 * words,
        "entropy_bits": statistics.entropy_bits(counts, values),
        "ideal_entropy_bits": statistics.ideal_entropy_bits(words),
        "chi_square": chi_square,
        "serial_correlation": correlation,
        "serial_correlation_sd": 1 / math.sqrt(words),
        "verdict": statistics.judge(words, chi_square, correlation),
    }


def compose(study: Study) -> Iterator[Block]:
    table = study["distribution"]
    yield Method(
        f"A 45-byte sentence is repeated to {listed(map(byte_size, table['bytes']))}, encrypted,"
        " and read as 16-bit little-endian words. A random source gives a chi-square of"
        f" {statistics.CHI_SQUARE_MEAN:,} ± {statistics.CHI_SQUARE_SD:.0f}, no correlation between"
        " neighbours, and an entropy a little under 16 bits that depends on the length. A row"
        f" passes if chi-square and correlation lie within {Z_LIMIT} standard deviations of that."
        " The plaintext and ECB are controls, which should fail."
    )
    if _a_control_passed(table):
        yield Caution(_CONTROL_PASSED)
    several_hosts = len(study.hosts) > 1
    header = ["Data", "Entropy, bits", "Ideal, bits", "Chi-square", "Serial correlation", "Verdict"]
    is_long = len(table) > _MOST_ROWS_IN_TEXT
    if is_long:
        yield _table_by_host(table, header)
    yield Table(
        "distribution",
        _summary(table),
        ["Host"] * several_hosts + header,
        [[row["host"]] * several_hosts + _cells(row) for _, row in table.iterrows()],
        "l" * several_hosts + "lrrrrl",
        appendix=is_long,
    )
    yield from _figures(study, _rows_to_draw(table))


def _a_control_passed(rows: pd.DataFrame) -> bool:
    return bool((rows.loc[rows["role"] != "subject", "verdict"] == "pass").any())


def _cells(row: "pd.Series[Any]") -> list[str]:
    chi_square = row["chi_square"]
    spread = row["serial_correlation_sd"]
    return [
        row["subject"],
        fixed(row["entropy_bits"], 6),
        fixed(row["ideal_entropy_bits"], 6),
        fixed(chi_square, 0) if chi_square < 1e6 else significant(chi_square),
        f"{fixed(row['serial_correlation'], 5)} ± {fixed(spread, 5)}",
        row["verdict"] + (" (control)" if row["role"] != "subject" else ""),
    ]


def _table_by_host(table: pd.DataFrame, header: list[str]) -> Table:
    shortfall = table["ideal_entropy_bits"] - table["entropy_bits"]
    ranked = table.assign(failed=table["verdict"] == "fail", shortfall=shortfall)
    rows = [
        [str(host), *_cells(own.sort_values(["failed", "shortfall"]).iloc[-1])]
        for host, own in ranked[ranked["role"] == "subject"].groupby("host", sort=False)
    ]
    caption = f"Each host's least random subject. {_summary(table)}"
    return Table("distribution-hosts", caption, ["Host", *header], rows, "llrrrrl")


def _rows_to_draw(table: pd.DataFrame) -> pd.DataFrame:
    """One host's controls and first subjects, preferring any subject that failed."""
    failed = (table["role"] == "subject") & (table["verdict"] == "fail")
    host = str((table[failed] if failed.any() else table)["host"].iloc[0])
    order = table["role"].map({"plaintext": 0, "control": 1, "subject": 3}) - failed
    own = table.assign(order=order)[table["host"] == host]
    return own.sort_values("order", kind="stable").head(_MOST_PANELS)


def _figures(study: Study, rows: pd.DataFrame) -> Iterator[Figure]:
    where = f" on {rows['host'].iloc[0]}" if len(study.hosts) > 1 else ""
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
        f" even share dashed) and the words at random positions (bottom){where}. The words are"
        f" {outcome}.",
        partial(_draw_words, study, rows),
        height_inches=3.3,
    )
    in_ecb = any(name.partition("@")[0].endswith("-ecb") for name in rows["subject"])
    lesson = " ECB maps equal blocks to equal blocks, so the outline shows through." * in_ecb
    yield Figure(
        "distribution-picture",
        f"A bitmap before and after encryption, by the first of each pixel's four bytes.{lesson}",
        partial(_draw_pictures, study, rows),
        height_inches=1.75,
    )


def _draw_words(study: Study, rows: pd.DataFrame, canvas: Canvas) -> None:
    grid = canvas.subplots(2, len(rows), sharey="row", squeeze=False)
    for (top, bottom), (_, row) in zip(grid.T, rows.iterrows(), strict=True):
        colour = look_of(study, row["subject"]).colour if row["role"] == "subject" else GREY
        if not (bands := _observed(study, "bands", row)).empty:
            top.vlines(bands["first_value"], bands["least"], bands["most"], color=colour, lw=0.7)
        top.axhline(row["bytes"] / 2 / statistics.WORD_VALUES, color=INK, lw=0.5, ls="--")
        top.set_yscale("symlog", linthresh=10, linscale=0.5)
        top.set(title=row["subject"], xlabel="Word value", xticks=[0, 32768, 65535])
        if not (points := _observed(study, "points", row)).empty:
            megabytes = points["position"] * 2 / 1e6
            sns.scatterplot(
                x=megabytes, y=points["value"], s=2, lw=0, color=colour, rasterized=True, ax=bottom
            )
        bottom.set(xlabel="Position (MB)", ylabel="", yticks=[0, 32768, 65535])
    grid[0, 0].set(ylabel="Occurrences", ylim=(0, None))
    grid[1, 0].set_ylabel("Word value")


def _draw_pictures(study: Study, rows: pd.DataFrame, canvas: Canvas) -> None:
    axes = panels(canvas, list(rows["subject"]), columns=_MOST_PANELS)
    for panel, (_, row) in zip(axes, rows.iterrows(), strict=True):
        if not (picture := _observed(study, "picture", row)).empty:
            pixels = [
                np.frombuffer(bytes.fromhex(line), np.uint8) for line in picture["pixels_hex"]
            ]
            panel.imshow(np.array(pixels), cmap="gray", vmin=0, vmax=255, interpolation="none")
        panel.set_axis_off()


def findings(study: Study) -> Iterator[Finding]:
    for host, rows in study["distribution"].groupby("host", sort=False):
        verdicts = rows.loc[rows["role"] == "subject", "verdict"]
        finding = partial(Finding, str(host), "randomness", "Distribution", sentence=_summary(rows))
        if (verdicts == "fail").any():
            yield finding("bad", "fail")
        elif len(verdicts) and _a_control_passed(rows):
            yield finding("doubtful", "inconclusive", sentence=_CONTROL_PASSED)
        elif len(verdicts):
            yield finding("good", "pass")


def _summary(rows: pd.DataFrame) -> str:
    subjects = rows[rows["role"] == "subject"]
    if subjects.empty:
        return "Only the controls were measured."
    if failed := listed(subjects.loc[subjects["verdict"] == "fail", "subject"]):
        return f"The ciphertext of a repeated message can be told from random words for {failed}."
    worst = subjects.iloc[(subjects["entropy_bits"] - subjects["ideal_entropy_bits"]).argmin()]
    ciphers = listed(name.partition("@")[0] for name in subjects["subject"])
    return (
        f"Under {ciphers} a repeated message looks like random words: at worst"
        f" {worst['entropy_bits']:.6f} bits of entropy, where the ideal for this length is"
        f" {worst['ideal_entropy_bits']:.6f}."
    )


SECTION = Section(
    "Security", "Distribution", ("distribution",), "distribution", analyse, compose, findings
)
