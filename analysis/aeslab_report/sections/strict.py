"""The strict criteria on each cipher's bare block: a part of the avalanche section."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Block, Figure, Paragraph
from aeslab_report.dataset import Dataset, Record, matching, records, where
from aeslab_report.phrasing import listed, p_value
from aeslab_report.sections.printing import host_table, on_host
from aeslab_report.stats import strict
from aeslab_report.style import panels

MAX_HEAT_MAPS = 5
CRITERIA = {
    "strict-avalanche": "strict avalanche",
    "strict-key-avalanche": "strict avalanche of the key",
    "bit-independence": "bit independence",
}


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    verdicts, matrices = [], []
    for row in records(study.observations("avalanche_flips")):
        names, flips = {key: row[key] for key in ("host", "subject")}, strict.flips_of(row)
        criteria = {
            "strict-key-avalanche" if row["flip"] == "key" else "strict-avalanche": (
                strict.strict_avalanche(flips, row["trials"])
            ),
            "bit-independence": strict.bit_independence(row),
        }
        verdicts += [
            names
            | {"criterion": name, "trials": row["trials"], "p_value": each.p_value}
            | {"input_bit": each.bits[0], "output_bits": " ".join(map(str, each.bits[1:]))}
            | {"worst_percent": 100 * each.share}
            | {"verdict": "fail" if each.p_value < strict.FAIL_BELOW else "pass"}
            for name, each in criteria.items()
            if each
        ]
        if study.hosts[row["host"]].is_own_cipher(row["subject"]):
            inputs, outputs = np.indices(flips.shape).reshape(2, -1)
            cells = {"flip": row["flip"], "input_bit": inputs, "output_bit": outputs}
            percent = 100 * flips.ravel() / row["trials"]
            matrices.append(pd.DataFrame(names | cells | {"changed_percent": percent.round(3)}))
    matrix = pd.concat(matrices, ignore_index=True) if matrices else pd.DataFrame()
    return {"avalanche_strict": pd.DataFrame(verdicts), "avalanche_matrix": matrix}


def worst_cell(row: Record) -> str:
    """Such as "input bit 3 changes output bit 7 in 61% of trials"."""
    flipped = f"{'key' if 'key' in row['criterion'] else 'input'} bit {row['input_bit']}"
    share = f"in {row['worst_percent']:.0f}% of trials"
    if row["criterion"] == "bit-independence":
        return (
            f"after {flipped}, output bits {listed(row['output_bits'].split())} act alike {share}"
        )
    return f"{flipped} changes output bit {row['output_bits']} {share}"


def compose(study: Dataset) -> Iterator[Block]:
    if (table := study.rows("avalanche_strict")).empty:
        return
    yield Paragraph(
        "A mode can hide a weak block cipher, so the bare block must meet two strict criteria."
        " Strict avalanche asks that each bit of the block, and of the key, changes each output bit"
        " in half of the trials. Bit independence asks that any two output bits then act alike in"
        f" half of them. An ideal cipher fails a row once in {1 / strict.FAIL_BELOW:,.0f} runs."
        " Bit 0 is the highest bit of the first byte."
    )
    rows = [
        [
            *(row["host"], row["subject"], CRITERIA[row["criterion"]], f"{row['trials']:,}"),
            *(worst_cell(row), p_value(row["p_value"]), row["verdict"]),
        ]
        for row in records(table)
    ]
    header = ["Subject", "Criterion", "Trials", "Furthest from 50%", "p", "Verdict"]
    yield host_table(study, "avalanche-strict", summary(table), header, rows, "llrlrl")
    own = [r for r in records(table) if study.hosts[r["host"]].is_own_cipher(r["subject"])]
    # A passing standard cipher would give a picture of noise.
    for row in (records(where(table, verdict="fail")) or own)[:1]:
        counts = records(matching(study.observations("avalanche_flips"), row, "host", "subject"))
        titles = [f"A bit of the {each['flip']} is flipped" for each in counts]
        caption = f"Strict avalanche of {row['subject']}{on_host(study, row['host'])}."
        caption += f" {summary(matching(table, row, 'host', 'subject'))}"
        yield Figure("avalanche-strict", caption, partial(draw_heat_maps, counts, titles), 2.5)


def summary(rows: pd.DataFrame) -> str:
    if not (failed := records(where(rows, verdict="fail"))):
        return "The bare block meets the strict-avalanche and bit-independence criteria."
    names = listed(row["subject"] for row in failed)
    criteria = listed(CRITERIA[row["criterion"]] for row in failed)
    return f"The bare block of {names} fails {criteria}: {worst_cell(failed[0])}."


def draw_heat_maps(counts: Sequence[Record], titles: Sequence[str], canvas: Canvas) -> None:
    """The scale ends five standard errors from 50%, so that a slight flaw shows above the noise."""
    axes = panels(canvas, titles, columns=MAX_HEAT_MAPS)
    reach = min(50, 250 / min(row["trials"] for row in counts) ** 0.5)
    for panel, row in zip(axes, counts, strict=True):
        percent = 100 * strict.flips_of(row) / row["trials"]
        scale = Normalize(50 - reach, 50 + reach)
        image = panel.imshow(
            percent, cmap="PuOr_r", interpolation="none", aspect="auto", norm=scale
        )
        rows, columns = ([0, size // 2, size - 1] for size in percent.shape)
        panel.set(xlabel="Output bit", xticks=columns, yticks=rows, box_aspect=1)
        panel.grid(visible=False)
    axes[0].set_ylabel("Bit flipped")
    label = "Changed (% of trials)"
    canvas.colorbar(image, ax=axes, label=label, shrink=0.8, pad=0.015, extend="both")
