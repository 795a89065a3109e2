"""One look for every figure: a colour-blind-safe palette, with shapes to tell apart in grey."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from aeslab_report.dataset import Dataset
from aeslab_report.names import has_reduced_rounds

# Okabe and Ito's palette.
ORANGE, SKY, GREEN, BLUE = "#E69F00", "#56B4E9", "#009E73", "#0072B2"
VERMILION, PURPLE, INK, GREY = "#D55E00", "#CC79A7", "#222222", "#8A8A8A"


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    dashes: str

    def line(self) -> dict[str, Any]:
        """Keywords for `plot` and `errorbar`."""
        return {"color": self.colour, "marker": self.marker, "linestyle": self.dashes}

    def dashed(self) -> "Look":
        return replace(self, dashes="--")


_LOOKS = {
    "table": Look(ORANGE, "s", "-"),
    "aesni": Look(BLUE, "o", "-"),
    "vaes256": Look(SKY, "^", "-"),
    "vaes512": Look(GREEN, "D", "-"),
    "armv8": Look(PURPLE, "P", "-"),
    "openssl": Look(INK, "x", "--"),
    "openssl-simd": Look(GREY, "v", "--"),
    "openssl-table": Look(VERMILION, "+", "--"),
}
_LIBRARY_LOOKS = {
    "reference": Look(GREY, ".", ":"),
    "openssl": Look(INK, "x", "-"),
    "libgcrypt": Look(BLUE, "o", "-"),
    "nettle": Look(GREEN, "^", "-"),
    "mbedtls": Look(ORANGE, "s", "-"),
    "wolfssl": Look(VERMILION, "v", "-"),
    "libsodium": Look(PURPLE, "D", "-"),
    "ipsec-mb": Look(SKY, "P", "-"),
}
# Paul Tol's muted colours, for what has no colour of its own above.
_SPARE_COLOURS = ("#882255", "#332288", "#999933", "#44AA99", "#AA4499", "#117733", "#CC6677")
SERIES_COLOURS = (BLUE, ORANGE, GREEN, VERMILION, PURPLE, SKY, *_SPARE_COLOURS)
_MARKERS = ("o", "s", "^", "D", "P", "v", "X", "*", "<", ">", "p", "d", "h", "x", "+", "1")
_DASHES = ("-", "--", "-.", ":")


def look_of(study: Dataset, subject: str) -> Look:
    """The same in every figure. Colour shows the implementation; shape and dashes, the subject."""
    looks = _assign_looks(study.subject_names)
    if subject in looks:
        return looks[subject]
    # A name from outside the study stands for its implementation as a whole.
    family = _cipher_and_family(subject)[1]
    return _LOOKS.get(family) or _assign_looks((*study.subject_names, subject))[subject]


def library_looks(names: Iterable[str]) -> dict[str, Look]:
    """For a figure with one line for each library. Added builds are dashed."""
    spares = zip(itertools.cycle(_SPARE_COLOURS), itertools.cycle(_MARKERS[6:]))
    return {
        name: _LIBRARY_LOOKS.get(name) or Look(*next(spares), "--") for name in dict.fromkeys(names)
    }


def host_looks(names: Iterable[str]) -> dict[str, Look]:
    """For a figure with one line for each host."""
    shapes = zip(itertools.cycle(SERIES_COLOURS), itertools.cycle(_MARKERS))
    return {name: Look(*next(shapes), "-") for name in dict.fromkeys(names)}


@functools.cache
def _assign_looks(subjects: tuple[str, ...]) -> dict[str, Look]:
    """The first AES cipher gets the usual looks, and the other subjects what is least used."""
    parts = {name: _cipher_and_family(name) for name in subjects}
    usual = [name for name in subjects if parts[name][1] in _LOOKS and not has_reduced_rounds(name)]
    main_cipher = parts[usual[0]][0] if usual else None
    looks = {name: _LOOKS[parts[name][1]] for name in usual if parts[name][0] == main_cipher}
    colours = {family: look.colour for family, look in _LOOKS.items()}
    spare_colours = itertools.cycle(_SPARE_COLOURS)
    for name in sorted(subjects, key=has_reduced_rounds):
        if name in looks:
            continue
        cipher, family = parts[name]
        if family not in colours:
            colours[family] = next(spare_colours)
        related = [
            look
            for other, look in looks.items()
            if parts[other][0] == cipher or parts[other][1] == family
        ]
        looks[name] = Look(colours[family], *_rarest_shape(list(looks.values()), related))
    return looks


def _cipher_and_family(subject: str) -> tuple[str, str]:
    """A family shares a colour: one implementation of AES, or any other subject by itself."""
    cipher, _, implementation = subject.partition("/rounds=")[0].partition("@")
    return cipher, implementation if cipher.startswith("aes-") else f"{cipher}@{implementation}"


def _rarest_shape(taken: Sequence[Look], related: Sequence[Look]) -> tuple[str, str]:
    """The least used marker and dashes. `related` subjects are likely to share a figure."""
    shapes = Counter((look.marker, look.dashes) for look in taken)
    markers = Counter(look.marker for look in taken)
    related_markers = Counter(look.marker for look in related)
    related_dashes = Counter(look.dashes for look in related)

    def crowding(shape: tuple[str, str]) -> tuple[int, ...]:
        marker, dashes = shape
        return related_markers[marker], shapes[shape], markers[marker], related_dashes[dashes]

    return min(itertools.product(_MARKERS, _DASHES), key=crowding)


def panels(canvas: Canvas, titles: Sequence[str], columns: int = 3, **sharing: Any) -> list[Axes]:
    """A grid with one titled panel for each host, subject or the like."""
    columns = min(columns, len(titles))
    grid = canvas.subplots(panel_rows(len(titles), columns), columns, squeeze=False, **sharing)
    axes = list(grid.flat)
    for spare in axes[len(titles) :]:
        spare.remove()
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(title)
    return axes[: len(titles)]


def shared_legend(canvas: Canvas, columns: int = 3, loc: Any = "outside upper center") -> None:
    """One entry for each label, however many panels have it."""
    entries: dict[str, Artist] = {}
    for panel in canvas.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    canvas.legend(entries.values(), entries.keys(), loc=loc, ncols=columns)


def panel_rows(count: int, columns: int = 3) -> int:
    return math.ceil(count / columns)
