"""Users' labels on a page of fixed width, in fonts with a fixed set of glyphs."""

import re
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONT_FILES = tuple(FONT_FOLDER / f"DejaVuSans{face}.ttf" for face in ("", "-Bold", "-Oblique"))

_MAX_LABEL_LENGTH = 30
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Labels:
    """Shortens hosts' long names wherever they appear, and keeps them distinct."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self.short_names = {
            name: f"{name[:14].strip()}…{name[-6:].strip()} [{number}]"
            for number, name in enumerate(hosts, start=1)
            if len(name) > _MAX_LABEL_LENGTH
        }

    def fit(self, text: str) -> str:
        """With long names shortened and control characters replaced."""
        for name in sorted(self.short_names, key=len, reverse=True):
            text = text.replace(name, self.short_names[name])
        return printable(text)


def printable(text: str) -> str:
    """A tool's error message may hold anything, and XML and terminals cannot."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def missing_glyphs(texts: Iterable[str]) -> list[str]:
    """The characters that the PDF shows as boxes. Typst itself does not warn of them."""
    characters = {character for text in texts for character in printable(text)}
    with TTFont(FONT_FILES[0], lazy=True) as font:
        code_points = font.getBestCmap()
    return sorted(c for c in characters if ord(c) not in code_points and not c.isspace())
