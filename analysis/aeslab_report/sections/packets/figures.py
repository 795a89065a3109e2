"""Time for a message against size, with a line for each library."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure as Canvas

from aeslab_report.content import Figure, Place
from aeslab_report.dataset import Dataset, by_host, where
from aeslab_report.names import implementation_of
from aeslab_report.phrasing import listed
from aeslab_report.plain import brand, cipher_title
from aeslab_report.sections.printing import host_label, on_host
from aeslab_report.sections.speed.figures import draw_curve, label_sizes
from aeslab_report.style import Look, library_looks, panel_rows, panels, shared_legend

_MAX_LEAD_HOSTS = 3
_LEGEND_COLUMNS = 4
_READING = "lower is better, and bands are 95% confidence intervals"


def _curves(study: Dataset) -> pd.DataFrame:
    """Of each host's longest keys. A disk sector is one point, and so no curve."""
    rows = study.rows("packets", direction="encrypt")
    rows = rows[rows["job"] != "disk"]
    is_own = rows["cipher"].str.endswith("@custom")
    longest = rows["key_bits"].mask(is_own, 0).groupby(rows["host"]).transform("max")
    return rows[is_own | (rows["key_bits"] == longest)]


def lead_figure(study: Dataset) -> Figure | None:
    """One host's first two ciphers, or several hosts' first."""
    real = where(_curves(study), emulated=False)
    pairs = zip(real["host"], real["subject"], strict=True)
    shipped = real[[not study.hosts[host].is_ours(subject) for host, subject in pairs]]
    if not (hosts := dict(by_host(shipped if len(shipped) else real))):
        return None
    if len(hosts) == 1:
        ((name, rows),) = hosts.items()
        parts = dict(list(_by_cipher(rows).items())[:2])
        caption = f"Each library’s time to encrypt one message{on_host(study, name)}; {_READING}."
        caption += " ChaCha20-Poly1305 is another standard cipher." * ("ChaCha20-Poly1305" in parts)
        return _figure(study, "summary", caption, parts, 2, "paper")
    firsts = {name: next(iter(_by_cipher(rows).items())) for name, rows in hosts.items()}
    shown = list(firsts.items())[:_MAX_LEAD_HOSTS]
    ciphers = listed(cipher for _, (cipher, _) in shown)
    caption = f"Each library’s time to encrypt one message with {ciphers}; {_READING}."
    if len(shown) < len(hosts):
        caption += f" The first {len(shown)} of {len(hosts)} hosts are shown."
    return _figure(study, "summary", caption, {name: rows for name, (_, rows) in shown}, 3, "paper")


def figures(study: Dataset) -> Iterator[Figure]:
    """Every cipher, with aeslab's own code. The lead figure has shown the first two."""
    for number, (name, rows) in enumerate(by_host(_curves(study))):
        caption = f"Time to encrypt one message{on_host(study, host_label(study, name))}"
        place: Place = "appendix" if number < 2 else "web"
        yield _figure(
            study, "packets", f"{caption}, by cipher; {_READING}.", _by_cipher(rows), 2, place
        )


def _by_cipher(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The most widely offered first. A user's own ciphers stand beside the first."""
    is_own = rows["cipher"].str.endswith("@custom")
    groups = [own for _, own in rows[~is_own].groupby("cipher", sort=False)]
    groups.sort(key=lambda own: -own["subject"].nunique())
    parts = {cipher_title(own["cipher"].iloc[0]): own for own in groups}
    if is_own.any():
        first = next(iter(parts), "")
        title = f"{first}, and your own" if first else "your own ciphers"
        beside = [parts.pop(first)] if first else []
        parts = {title: pd.concat([*beside, rows[is_own]]), **parts}
    return parts


def _figure(
    study: Dataset,
    key: str,
    caption: str,
    parts: dict[str, pd.DataFrame],
    columns: int,
    place: Place,
) -> Figure:
    parts = {title: _with_brands(study, rows) for title, rows in parts.items()}
    libraries = pd.concat(parts.values())["library"].nunique()
    legend_inches = 0.16 * panel_rows(libraries, _LEGEND_COLUMNS)
    height = 0.45 + legend_inches + 1.75 * panel_rows(len(parts), columns)
    return Figure(key, caption, partial(_draw, study, parts, columns), min(height, 8), place=place)


def _with_brands(study: Dataset, rows: pd.DataFrame) -> pd.DataFrame:
    """Versions and drivers differ between the panels, which share one legend."""
    pairs = zip(rows["host"], rows["subject"], strict=True)
    return rows.assign(library=[brand(study.hosts[host], subject) for host, subject in pairs])


def _looks(study: Dataset) -> dict[str, Look]:
    """By subject. A library looks the same in every panel, and so does all of our own code."""
    families = {}
    for host, rows in by_host(study["packets"]):
        for name in rows["subject"].unique():
            family = "reference" if study.hosts[host].is_ours(name) else implementation_of(name)
            families[name] = name if family == "custom" else family
    looks = library_looks(families.values())
    return {name: looks[family] for name, family in families.items()}


def _draw(study: Dataset, parts: dict[str, pd.DataFrame], columns: int, canvas: Canvas) -> None:
    looks = _looks(study)
    axes = panels(canvas, list(parts), columns, sharey=True)
    for panel, rows in zip(axes, parts.values(), strict=True):
        for subject, own in rows.groupby("subject", sort=False):
            label = own["library"].iloc[0]
            draw_curve(panel, label, looks[str(subject)], own, "size_bytes", "ns_per_message")
        panel.set_yscale("log")
        label_sizes(panel, sorted(set(rows["size_bytes"])), limit=5 if columns == 3 else 8)
    canvas.supxlabel("Message size (bytes)", fontsize="medium")
    canvas.supylabel("Nanoseconds for a message", fontsize="medium")
    longest = max(len(name) for rows in parts.values() for name in rows["library"])
    shared_legend(canvas, _LEGEND_COLUMNS if longest < 28 else 3)
