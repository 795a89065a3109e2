"""How much faster AES instructions make one library, against its own code without them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator

from aeslab_report.content import Answer, Block, Figure
from aeslab_report.dataset import Dataset, Record, by_host, matching, records, where
from aeslab_report.dataset.hosts import Host
from aeslab_report.dataset.repeats import best_of_visits, paired_ratios
from aeslab_report.grouping import group_pairs
from aeslab_report.names import cipher_of, has_reduced_rounds, implementation_of
from aeslab_report.phrasing import joined, listed, roughly, times
from aeslab_report.plain import cipher_title, if_unclear, on_real_hosts, placed_on_real
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.printing import MAX_HOSTS_IN_FULL, value_text
from aeslab_report.sections.speed.analysis import POINT, WORK, loop_repeats
from aeslab_report.sections.speed.figures import draw_curve, label_sizes
from aeslab_report.stats.intervals import interval_of
from aeslab_report.style import host_looks, panel_rows, panels, shared_legend

OPENSSL, OURS = "OpenSSL", "aeslab’s own code"
# That of the published energy figures.
USUAL_BYTES = 1024
_AGAINST = {"table": "lookup tables", "simd": "vector code"}
_LEGEND_COLUMNS = 4


def pairs_of(host: Host, subjects: Iterable[str]) -> list[Record]:
    """Code with AES instructions, and the same maker's without: OpenSSL's, or failing that ours."""
    whole = [name for name in dict.fromkeys(subjects) if not has_reduced_rounds(name)]
    makers = {
        OPENSSL: [name for name in whole if implementation_of(name) == "openssl"],
        OURS: [name for name in whole if host.is_ours(name)],
    }
    makers[OPENSSL] += [name for name in whole if host.subject(name).get("mask")]
    for code, own in makers.items():
        with_them = group_pairs((cipher_of(n), n) for n in own if host.role(n) == "hardware")
        pairs = [
            {"host": host.name, "subject": with_them[cipher_of(name)][0], "baseline": name}
            | {"code": code, "baseline_role": host.role(name)}
            for name in own
            if host.role(name) in _AGAINST and cipher_of(name) in with_them
        ]
        if any(pair["baseline_role"] == "table" for pair in pairs):
            return pairs
    return []


def analyse(study: Dataset) -> dict[str, pd.DataFrame]:
    if "speed" not in study:
        return {}
    repeats = where(best_of_visits(loop_repeats(study), POINT, "mb_per_s"), emulated=False)
    pairs = [p for host, own in by_host(repeats) for p in pairs_of(study.hosts[host], own.subject)]
    if not pairs:
        return {}
    over = repeats.merge(pd.DataFrame(pairs), on=["host", "subject"])
    under = repeats.rename(columns={"subject": "baseline"})
    keys = [*pairs[0], "cipher", *WORK]
    return {"gain": paired_ratios(over, under, ["host", "baseline", *WORK], keys, "mb_per_s")}


def _curves(study: Dataset) -> pd.DataFrame:
    """Each host's first cipher, on its fewest threads."""
    parts = []
    for _, rows in by_host(study["gain"]):
        first = where(rows, baseline_role="table").sort_values("threads", kind="stable").iloc[0]
        parts.append(matching(rows, first, "cipher", "threads"))
    return pd.concat(parts)


def _headlines(study: Dataset) -> Iterator[Record]:
    for _, rows in by_host(where(_curves(study), baseline_role="table")):
        yield max(
            records(rows),
            key=lambda r: (
                r["direction"] == "encrypt",
                r["size_bytes"] == USUAL_BYTES,
                r["size_bytes"],
            ),
        )


def compose(study: Dataset) -> Iterator[Block]:
    rows = _curves(study)
    hosts = list(rows["host"].unique())
    if len(hosts) > MAX_HOSTS_IN_FULL:
        rows = where(rows, baseline_role="table")
    kinds = listed(_AGAINST[role] for role in sorted(set(rows["baseline_role"]), reverse=True))
    caption = (
        f"How many times as fast the AES instructions make {listed(rows['code'])}, against the same"
        f" library’s {kinds}, in {listed(map(cipher_title, rows['cipher']))}"
        f"{on_real_hosts(study, hosts)}. Bands are 95% confidence intervals."
    )
    height = 1.9 + 0.16 * panel_rows(len(rows.groupby(["host", "baseline"])), _LEGEND_COLUMNS)
    yield Figure("gain", caption, partial(_draw, rows), height, place="paper")


def _draw(rows: pd.DataFrame, canvas: Canvas) -> None:
    directions = sorted(set(rows["direction"]), reverse=True)
    looks = host_looks(rows["host"])
    axes = panels(canvas, [f"{way.capitalize()}ion" for way in directions], sharey=True)
    for panel, direction in zip(axes, directions, strict=True):
        own = where(rows, direction=direction)
        for (host, role), curve in own.groupby(["host", "baseline_role"], sort=False):
            names = [str(host)] * (len(looks) > 1)
            if len(looks) <= MAX_HOSTS_IN_FULL:
                names.append(f"against {_AGAINST[str(role)]}")
            look = looks[str(host)].dashed() if role == "simd" else looks[str(host)]
            draw_curve(panel, ", ".join(names), look, curve, "size_bytes", "ratio")
        label_sizes(panel, sorted(set(own["size_bytes"])), limit=7)
        panel.set(yscale="log", xlabel="Message size (bytes)")
    axes[0].set_ylim(min(1, rows["ratio"].min() / 1.3), rows["ratio"].max() * 1.5)
    axes[0].set_ylabel("Times as fast")
    axes[0].yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    shared_legend(canvas, _LEGEND_COLUMNS if len(looks) > MAX_HOSTS_IN_FULL else 2)


def answer(study: Dataset) -> Answer:
    headlines = list(_headlines(study))
    keyed = (
        ((r["code"] != OPENSSL, r["cipher"], r["direction"], r["size_bytes"]), r) for r in headlines
    )
    groups = [alike for _, alike in sorted(group_pairs(keyed).items(), key=lambda g: g[0][0])]
    if len(headlines) > MAX_HOSTS_IN_FULL:
        opening = [joined(_in_brief(study, alike) for alike in groups)]
    else:
        opening = [_in_full(study, row) for row in headlines]
    opening[-1] = joined([opening[-1], *_notes(study, headlines)])
    first, hosts = groups[0][0], [row["host"] for row in groups[0]]
    ratios = [interval_of(row, "ratio") for row in groups[0]]
    conclusion = (
        f"with lookup tables in place of AES instructions, {first['code']} takes"
        f" {roughly(*ratios)} times as long to {first['direction']} {_messages(first)}"
        f"{if_unclear(ratios)}"
    )
    if all(ratio.low > 1 for ratio in ratios):
        conclusion += ", so check that the build you ship uses the instructions"
    return Answer(opening, _in_brief(study, groups[0]), placed_on_real(study, hosts, conclusion))


def _messages(row: Record) -> str:
    return f"messages of {row['size_bytes']:,} bytes in {cipher_title(row['cipher'])}"


def _in_brief(study: Dataset, alike: Sequence[Record]) -> str:
    first, ratios = alike[0], [interval_of(row, "ratio") for row in alike]
    clause = (
        f"the processor’s built-in AES instructions make {first['code']} {first['direction']}"
        f" {roughly(*ratios)} times as fast as with lookup tables, the classic method in software,"
        f" on {_messages(first)}{if_unclear(ratios)}"
    )
    return placed_on_real(study, (row["host"] for row in alike), clause)


def _in_full(study: Dataset, row: Record) -> str:
    def ratio(**changed: str) -> str:
        found = matching(study["gain"], row | changed, "host", "subject", "baseline_role", *WORK)
        return times(interval_of(found.iloc[0], "ratio")) if len(found) else ""

    with_them, without = (
        value_text(matching(study["speed"], row | {"subject": name}, *POINT).iloc[0], "mb_per_s")
        for name in (row["subject"], row["baseline"])
    )
    clause = (
        f"the AES instructions make {row['code']} {row['direction']} {ratio()} as fast as its"
        f" lookup tables do: {with_them} megabytes a second against {without}, on {_messages(row)}"
    )
    sentences = [placed_on_real(study, [row["host"]], clause)]
    if row["ratio_low"] <= 1:
        sentences.append("That is no clear gain.")
    if row["direction"] == "encrypt" and (back := ratio(direction="decrypt")):
        sentences.append(f"In decryption the gain is {back}.")
    if vector := ratio(baseline_role="simd"):
        sentences.append(
            "Against its vector code, which it prefers where the instructions are lacking, the gain"
            f" in {row['direction']}ion is {vector}."
        )
    return joined(sentences)


def _notes(study: Dataset, headlines: Sequence[Record]) -> Iterator[str]:
    if any(row["cipher"].endswith("-cbc") for row in headlines):
        yield (
            "The mode CBC (NIST SP 800-38A) must encrypt one block after another, but can decrypt"
            " several at once. So the two directions show the gain for serial and parallel work."
        )
    if ours := [row["host"] for row in headlines if row["code"] == OURS]:
        yield placed_on_real(
            study, ours, "the gain is that of aeslab’s own code, since OpenSSL’s is unknown"
        )
    real = {name for name, host in study.hosts.items() if not host.emulated}
    if lacking := real - {row["host"] for row in headlines}:
        yield placed_on_real(
            study, lacking, "no code was timed both with and without the instructions"
        )


SECTION = Section(GAIN, "The gain in speed", "gain", analyse, compose, answer=answer)
