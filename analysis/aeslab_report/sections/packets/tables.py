"""The printed tables of the advice, the libraries and their costs."""

from collections.abc import Iterator

import pandas as pd

from aeslab_report.content import Table
from aeslab_report.dataset import Dataset, Row, by_host, records
from aeslab_report.phrasing import UNKNOWN, byte_size, listed, significant, span, times
from aeslab_report.sections.packets.sentences import of_others
from aeslab_report.sections.printing import host_table, interval_text, value_text
from aeslab_report.stats.intervals import interval_of

_MAX_SIZE_COLUMNS = 5


def advice(study: Dataset) -> Iterator[Table]:
    rows = study.rows("choice")
    if rows.empty:
        return
    rows = rows[rows["subject"].isin(study["packets"]["subject"]) & rows["cause"].ne("slower")]
    longest_keys_first = rows.sort_values("key_bits", ascending=False, kind="stable")
    repeats_a_cause = longest_keys_first.duplicated(["host", "job", "cause"]).reindex(rows.index)
    rows = rows[~(rows["cause"].isin(["our-code", "leak", "likely-leak"]) & repeats_a_cause)]
    cells = [
        [row["host"], row["job"], row["advice"], row["subject"], _gain(row), row["reason"]]
        for row in records(rows)
    ]
    caption = (
        "What to use, what comes close, and what is ruled out; of our own code and of what leaks,"
        " only the fastest. Gain is speed over that of the system's OpenSSL at its best with keys"
        " of the same size, over the job's sizes and both directions, with 95% intervals."
        " choice.csv has every subject."
    )
    if cells:
        header = ["Job", "Advice", "Subject", "Gain", "Reason"]
        yield host_table(study, "choice", caption, header, cells, "lllrl", "web")


def _gain(row: Row) -> str:
    return "1×" if row["baseline"] == row["subject"] else times(interval_of(row, "gain"))


def libraries(study: Dataset) -> Iterator[Table]:
    cells = []
    for name, rows in by_host(study["packets"]):
        host = study.hosts[name]
        for library, own in of_others(host, rows).groupby("library", sort=False):
            described = [host.subject(subject) for subject in own["subject"].unique()]
            aes = [each for each in described if str(each.get("cipher")).startswith("aes-")]
            words = {True: "yes", False: "no", None: "unknown"}
            seen = {words[each.get("aes_instructions")] for each in aes} or {UNKNOWN}
            first = described[0]
            digest = first.get("library_sha256") or next(iter(first.get("sha256", {}).values()), "")
            modes = ", ".join(own["cipher"].str.replace(r"^aes-\d+-", "", regex=True).unique())
            answer = seen.pop() if len(seen) == 1 else "in some"
            if first.get("driver") and answer in ("yes", "no"):
                answer += ", by its name"
            cells.append([name, str(library), modes, answer, digest[:16] or UNKNOWN])
    caption = (
        "The builds that were timed, and whether single-stepping one message showed AES"
        " instructions. It is unknown where that was not possible."
    )
    if cells:
        header = ["Library", "Ciphers", "AES instructions", "SHA-256 begins"]
        yield host_table(study, "libraries", caption, header, cells, "llll", "web")


def energy(study: Dataset) -> Iterator[Table]:
    rows = study["packets"]
    rows = rows[rows["energy_source"].isin(["measured", "simulated"])]
    cells = [
        [
            row["host"],
            row["subject"],
            f"{row['direction']} {byte_size(row['size_bytes'])}",
            value_text(row, "ns_per_message"),
            interval_text(row, "microjoules_per_message"),
            ", ".join(
                filter(None, (row["energy_source"], row["energy_scope"], row["energy_note"]))
            ),
        ]
        for row in records(rows)
    ]
    caption = "Energy above idle for one message, with 95% intervals. Only the leaders are metered."
    if cells:
        header = ["Subject", "Work", "ns", "µJ", "Basis"]
        yield host_table(study, "packets-energy", caption, header, cells, "llrrl")


def estimates(study: Dataset) -> Iterator[Table]:
    advised = study.rows("choice", advice="use")
    rows = study.rows("packets", energy_source="estimate", direction="encrypt")
    if advised.empty or (rows := rows.merge(advised[["host", "job", "subject"]])).empty:
        return
    cells = [
        [
            row["host"],
            row["subject"],
            byte_size(row["size_bytes"]),
            value_text(row, "ns_per_message"),
            span(significant(end, 2) for end in interval_of(row, "microjoules_per_message")[1:]),
        ]
        for row in records(rows)
    ]
    caption = (
        "Time for the advised subjects to encrypt one message, and the energy estimated from it."
    )
    header = ["Subject", "Size", "ns", "Estimated µJ"]
    yield host_table(study, "packets-estimates", caption, header, cells, "lrrr", "web")


def costs(study: Dataset) -> Iterator[Table]:
    table = study["packets"]
    set_up = {
        (row["host"], row["subject"]): value_text(row, "ns_per_key")
        for row in records(study.rows("packets_key_setup"))
    }
    is_disk = table["job"] == "disk"
    for key, rows in (("packets", table[~is_disk]), ("disk", table[is_disk])):
        sizes = sorted(set(rows["size_bytes"]))
        for start in range(0, len(sizes), _MAX_SIZE_COLUMNS):
            part = sizes[start : start + _MAX_SIZE_COLUMNS]
            yield _times(study, f"{key}-times", rows, part, set_up)


def _times(
    study: Dataset,
    key: str,
    rows: pd.DataFrame,
    sizes: list[int],
    set_up: dict[tuple[str, str], str],
) -> Table:
    lines: dict[tuple[str, str], dict[int, list[str]]] = {}
    for row in records(rows):
        line = lines.setdefault((row["host"], row["subject"]), {})
        line.setdefault(row["size_bytes"], []).append(value_text(row, "ns_per_message"))
    cells = [
        [*names, *(" / ".join(line.get(size, [UNKNOWN])) for size in sizes), set_up[names]]
        for names, line in sorted(lines.items(), key=lambda item: item[0])
    ]
    widths = (
        50 * (rows["ns_per_message_high"] - rows["ns_per_message_low"]) / rows["ns_per_message"]
    )
    spread = f"The 95% interval is typically ±{significant(widths.median(), 2)}%;"
    spread += " packets.csv has each one."
    caption = (
        f"Nanoseconds to encrypt / decrypt one message of {listed(map(byte_size, sizes), 6)}, and"
        f" to set a key. {spread if widths.notna().any() else 'One visit gives no interval.'}"
    )
    header = ["Subject", *map(byte_size, sizes), "Key"]
    return host_table(study, key, caption, header, cells, "l" + "r" * (len(sizes) + 1), "web")
