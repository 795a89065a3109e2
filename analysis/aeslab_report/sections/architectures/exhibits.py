"""The hosts side by side: their costs, and what can be compared without timing."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure, Place, Table
from aeslab_report.dataset import Dataset, Row, by_host, matching, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, times
from aeslab_report.plain import brand, cipher_title, is_shipped
from aeslab_report.sections.architectures.analysis import OUR_HARDWARE, WORK, code_of
from aeslab_report.sections.cycles.figures import work_name as mode_name
from aeslab_report.sections.gain import USUAL_BYTES
from aeslab_report.sections.printing import host_label, host_table
from aeslab_report.stats.intervals import interval_of
from aeslab_report.style import host_looks, panel_rows, panels, shared_legend

_MAX_WORKS = 10
_MAX_COUNTS = 3
_LEGEND_COLUMNS = 4
_SHOWN_CIPHERS = ("aes-256-gcm", "chacha20-poly1305", "aes-256-xts")
_SHOWN_CODE = ("openssl", OUR_HARDWARE, "openssl-table", "table")
_PANELS = {
    "mb_per_s": ("For each core", "Megabytes a second"),
    "cycles_per_byte": ("For each clock cycle", "Bytes"),
    "net_j_per_gb": ("For each joule", "Gigabytes"),
}


def shown_work(study: Dataset) -> pd.DataFrame:
    """The rows of a few kinds of work, the most usual first. Metered work is always among them."""
    table = study["architectures_work"]
    is_packets = table["suite"] == "packets"
    sizes = table.groupby(["suite", "cipher"])["size_bytes"]
    is_usual = sizes.transform(lambda own: USUAL_BYTES if USUAL_BYTES in set(own) else own.max())
    at_an_end = table["size_bytes"].eq(sizes.transform("min")) | table["size_bytes"].eq(
        sizes.transform("max")
    )
    wanted = (table["direction"] == "encrypt") & np.where(
        is_packets,
        at_an_end & table["cipher"].isin(_SHOWN_CIPHERS) & table["code"].eq("openssl"),
        table["size_bytes"].eq(is_usual) & table["code"].isin(_SHOWN_CODE),
    )
    metered = table.loc[table["joule_ratio"].notna(), WORK].drop_duplicates()
    order = ["suite", "cipher", "size_bytes"]
    works = table[wanted] if wanted.any() else table
    works = works.sort_values(order, ascending=[True, True, False], kind="stable")[WORK]
    works = works.drop_duplicates().head(_MAX_WORKS)
    if works.merge(metered).empty:
        works = pd.concat([works, metered.head(1)])
    return works.merge(table)


def work_name(study: Dataset, row: Row) -> str:
    """Such as "AES-256-GCM in OpenSSL"."""
    code = brand(study.hosts[row["host"]], row["subject"])
    if row["code"] == "custom":
        return code
    code = "aeslab (AES instructions)" if row["code"] == OUR_HARDWARE else code
    return f"{cipher_title(row['cipher'])} in {code}"


def _label(study: Dataset, row: Row) -> str:
    way = "" if row["direction"] == "encrypt" else ", decrypting"
    return f"{work_name(study, row)}, {byte_size(row['size_bytes'])}{way}"


def figure(study: Dataset, rows: pd.DataFrame) -> Figure:
    scopes = rows.loc[rows["joule_ratio"].notna(), "scope"]
    caption = (
        "The same work on each real host, by message size; further right is better. Lines are 95%"
        " confidence intervals."
    )
    # One axis must not hold meters that cover different things.
    scope = scopes.mode().iloc[0] if len(scopes) else None
    if scope:
        caption += f" Joules are those above idle, from the meters whose scope is “{scope}”."
    hosts = rows["host"].nunique()
    height = 0.7 + (0.2 if hosts < 4 else 0.3) * len(rows.drop_duplicates(WORK))
    height += 0.16 * panel_rows(hosts, _LEGEND_COLUMNS)
    draw = partial(_draw, study, rows, scope)
    return Figure("architectures", caption, draw, height, place="paper")


def _draw(study: Dataset, rows: pd.DataFrame, scope: str | None, canvas: Canvas) -> None:
    works = rows.drop_duplicates(WORK)
    rows = rows.assign(line=rows.groupby(WORK, sort=False).ngroup())
    columns = list(_PANELS)[: 3 if scope else 2]
    axes = panels(canvas, [_PANELS[column][0] for column in columns], sharey=True)
    looks = host_looks(rows["host"])
    offsets = dict(zip(looks, np.linspace(-0.4, 0.4, len(looks) + 2)[1:-1], strict=True))
    for panel, column in zip(axes, columns, strict=True):
        for host, own in by_host(where(rows, scope=scope) if column == "net_j_per_gb" else rows):
            ends = [own[f"{column}{end}"].astype(float) for end in ("", "_low", "_high")]
            value, low, high = ends if column == "mb_per_s" else [1 / each for each in ends]
            look, lines = looks[host], own["line"] + offsets[host]
            label = f"{host} ({study.hosts[host].architecture})"
            panel.hlines(lines, low, high, look.colour, linewidth=0.9)
            panel.plot(value, lines, look.marker, color=look.colour, label=label)
        panel.set(xscale="log", xlabel=_PANELS[column][1])
    axes[0].set_yticks(range(len(works)), [_label(study, row) for row in records(works)])
    axes[0].set_ylim(len(works) - 0.5, -0.5)
    shared_legend(canvas, _LEGEND_COLUMNS)


def ratios(study: Dataset, rows: pd.DataFrame) -> Table:
    kinds = ("core", "cycle", "joule")
    cells = [
        [row["host"], _label(study, row), row["baseline_host"]]
        + [times(interval_of(row, f"{kind}_ratio")) for kind in kinds]
        for row in records(rows[rows["host"] != rows["baseline_host"]])
    ]
    caption = (
        "Each host’s work as a multiple of another’s, with 95% intervals. A dash is a ratio that"
        " the counters or the meters do not allow. architectures_work.csv has all work in common."
    )
    header = ["Work", "Against", *(f"For each {kind}" for kind in kinds)]
    return host_table(study, "architectures", caption, header, cells, "llrrr", "web")


def untimed(study: Dataset, pair: tuple[Host, Host], place: Place) -> Iterator[Table]:
    own, other = (dict(_untimed_facts(study, host)) for host in pair)
    if rows := [[name, own[name], other[name]] for name in own if name in other]:
        header = ["", *(f"{h.architecture}: {host_label(study, h.name)}" for h in pair)]
        caption = "What does not depend on timing, and so holds under emulation too."
        yield Table("architectures-untimed", caption, header, rows, "lll", place=place)


def _untimed_facts(study: Dataset, host: Host) -> Iterator[tuple[str, str]]:
    hashes = study.rows("identity", host=host.name)
    for row in records(hashes):
        digests = matching(hashes, row, "cipher", "bytes")["sha256"].str[:12]
        what = f"{byte_size(row['bytes'])} of {cipher_title(row['cipher'])} ciphertext"
        yield f"Fingerprint (SHA-256) of {what}", listed(digests)
    counts = records(study.rows("cycles_instructions", host=host.name))
    narrow = [row for row in counts if code_of(host, row["subject"]) == OUR_HARDWARE]
    longest = {mode_name(row): row for row in sorted(narrow, key=lambda row: row["size_bytes"])}
    for name, row in [each for each in longest.items() if each[1]["mode"] != "polyval"][
        :_MAX_COUNTS
    ]:
        size = byte_size(row["size_bytes"] * row["streams"])
        what = f"{size} of AES-{row['key_bits']}-{name}"
        yield f"Instructions for {what}, in aeslab’s code", f"{row['instructions']:,}"
    if used := libraries_by_use(host):
        for answer, title in ((True, "use"), (False, "do not use")):
            names = listed(used.get(answer, ()), limit=12) or UNKNOWN
            yield f"Libraries that {title} AES instructions for AES-GCM", names


def libraries_by_use(host: Host) -> dict[bool, list[str]]:
    """By whether stepping through one message of AES-GCM showed AES instructions."""
    return group_pairs(
        (seen, brand(host, name))
        for name, described in host.run.manifest.subjects.items()
        if (seen := described.get("aes_instructions")) is not None
        and is_shipped(host, name)
        and host.mode(name) == "gcm"
    )
