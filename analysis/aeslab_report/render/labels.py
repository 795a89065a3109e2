"""Users' labels on a page of fixed width, in fonts with a fixed set of glyphs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONT_FILES = tuple(FONT_FOLDER / f"DejaVuSans{face}.ttf" for face in ("", "-Bold", "-Oblique"))

_MAX_LABEL_LENGTH = 30
_WHOLE_NAME = r"(?<![\w@-])(?:{})(?![\w@]|-\w)"
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Labels:
    """Shortens hosts' long names wherever they appear, and gives subjects the user's `names`.

    `plain_names` are for the subjects that the user did not name, and apply in the paper alone.
    """

    def __init__(
        self,
        hosts: Iterable[str],
        names: Mapping[str, str] | None = None,
        plain_names: Mapping[str, str] | None = None,
    ) -> None:
        self._hosts, self._names, self._plain = list(hosts), dict(names or {}), plain_names or {}
        self.short_names = {
            name: f"{name[:14].strip()}…{name[-6:].strip()} [{number}]"
            for number, name in enumerate(self._hosts, start=1)
            if len(name) > _MAX_LABEL_LENGTH
        }
        # What is already a name stands for itself, so that no part of it is replaced.
        kept = {name: name for name in self._names.values()}
        labels = {name: name for name in self._hosts if self._names}
        self._replacements = kept | self._names | labels | self.short_names
        longest_first = sorted(self._replacements, key=len, reverse=True)
        self._pattern = re.compile(_WHOLE_NAME.format("|".join(map(re.escape, longest_first))))

    @property
    def changes_text(self) -> bool:
        return bool(self._replacements)

    def for_paper(self) -> "Labels":
        return Labels(self._hosts, {**self._plain, **self._names})

    def for_files(self) -> "Labels":
        """With hosts' names in full."""
        return Labels((), self._names | {name: name for name in self._hosts})

    def fit(self, text: str) -> str:
        """With names replaced, and control characters too."""
        if self._replacements:
            text = self._pattern.sub(lambda found: self._replacements[found[0]], text)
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
