"""From an address in an ELF file to its function and its line of source."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from os import fsdecode
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from elftools.elf.elffile import ELFFile

from aeslab.machine import Machine

_DEBUG_FOLDER = "/usr/lib/debug"
# Version 1, with the count as 4 bytes and the table as 4-byte distances from the header.
_USUAL_FRAME_INDEX = bytes.fromhex("011b033b")


class ObjectFile:
    """A file that cannot be read has no names, and its sites still have their offsets."""

    def __init__(self, path: str, machine: Machine, open_files: ExitStack) -> None:
        self._machine, self._open_files = machine, open_files
        self._own = self._open(path)
        self._debug = self._own
        with suppress(Exception):
            self._debug = next(filter(None, map(self._open, self._debug_paths(path))), self._own)
        self._lines_of = functools.cache(self._read_lines)

    def name_of(self, offset: int) -> str:
        """Empty where the file is stripped of that function's name."""
        starts, functions = self._functions
        at = bisect.bisect_right(starts, offset) - 1
        return functions[at][2] if at >= 0 and offset < functions[at][1] else ""

    def function(self, offset: int) -> str:
        """One without a name is called after its start, as disassemblers do: `sub_1a2b0`."""
        if name := self.name_of(offset):
            return name
        at = bisect.bisect_right(self._frame_starts, offset) - 1
        return f"sub_{self._frame_starts[at] if at >= 0 else offset:x}"

    def source_line(self, offset: int) -> str:
        with suppress(Exception):  # pyelftools has no one error for DWARF that it cannot parse.
            dwarf, ranges = self._dwarf
            known = ranges.cu_offset_at_addr(offset) if ranges else None
            for unit in dwarf.iter_CUs() if known is None else [dwarf.get_CU_at(known)]:
                for start, end, line in self._lines_of(unit):
                    if start <= offset < end:
                        # An intrinsic is one instruction, and its user wants their own line.
                        return ("intrin.h:" in line and self._call_of(unit, offset)) or line
        return ""

    def _open(self, path: str) -> Any:
        with suppress(Exception):
            return ELFFile(self._open_files.enter_context(self._machine.path(path).open("rb")))
        return None

    def _debug_paths(self, path: str) -> list[str]:
        """Where GDB looks for a separate file."""
        paths = []
        if notes := self._own.get_section_by_name(".note.gnu.build-id"):
            build = next(notes.iter_notes())["n_desc"]
            paths.append(f"{_DEBUG_FOLDER}/.build-id/{build[:2]}/{build[2:]}.debug")
        if link := self._own.get_section_by_name(".gnu_debuglink"):
            name, folder = fsdecode(link.data().partition(b"\0")[0]), PurePosixPath(path).parent
            paths += [f"{folder}/{name}", f"{folder}/.debug/{name}"]
        return paths

    @functools.cached_property
    def _functions(self) -> tuple[list[int], list[tuple[int, int, str]]]:
        """Each one's start, end and name, without a compiler's suffix such as `.constprop.0`."""
        found = []
        with suppress(Exception):
            table = self._debug.get_section_by_name(".symtab")
            for symbol in (table or self._own.get_section_by_name(".dynsym")).iter_symbols():
                start, size = symbol["st_value"], symbol["st_size"]
                if symbol["st_info"]["type"] == "STT_FUNC" and size:
                    name = re.sub(
                        r"(\.(constprop|isra|part|cold|llvm|lto_priv)|@).*", "", symbol.name
                    )
                    found.append((start, start + size, name))
        found.sort()
        return [start for start, _, _ in found], found

    @functools.cached_property
    def _frame_starts(self) -> list[int]:
        """Stripping keeps the index that unwinding needs, which lists the functions in order."""
        with suppress(Exception):
            index = self._own.get_section_by_name(".eh_frame_hdr")
            if index.data().startswith(_USUAL_FRAME_INDEX):
                distances = np.frombuffer(index.data(), "<i4", offset=12)[::2]
                return [index["sh_addr"] + each for each in distances.tolist()]
        return []

    @functools.cached_property
    def _dwarf(self) -> tuple[Any, Any]:
        dwarf = self._debug.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        return dwarf, dwarf.get_aranges()

    def _call_of(self, unit: Any, offset: int) -> str:
        """The line at which the innermost function at that offset was inlined."""
        dwarf, found = self._dwarf[0], ""
        for entry in unit.iter_DIEs():
            if entry.tag == "DW_TAG_inlined_subroutine":
                facts = {name[6:]: each.value for name, each in entry.attributes.items()}
                if any(offset in each for each in _ranges(facts, unit)):
                    program = dwarf.line_program_for_CU(unit)
                    found = _line_text(program, facts["call_file"], facts["call_line"])
        return found

    def _read_lines(self, unit: Any) -> list[tuple[int, int, str]]:
        program = self._dwarf[0].line_program_for_CU(unit)
        states = [entry.state for entry in program.get_entries() if entry.state]
        return [
            (state.address, after.address, _line_text(program, state.file, state.line))
            for state, after in itertools.pairwise(states)
            if not state.end_sequence and state.line
        ]


def _line_text(program: Any, file: int, line: int) -> str:
    entry = program["file_entry"][file if program["version"] >= 5 else file - 1]
    return f"{PurePosixPath(fsdecode(entry.name)).name}:{line}"


def _ranges(facts: dict[str, Any], unit: Any) -> Iterator[range]:
    if "high_pc" in facts:
        yield range(facts["low_pc"], facts["low_pc"] + facts["high_pc"])
    elif "ranges" in facts:
        base = unit.get_top_DIE().attributes["DW_AT_low_pc"].value
        for each in unit.dwarfinfo.range_lists().get_range_list_at_offset(facts["ranges"], unit):
            if hasattr(each, "base_address"):
                base = each.base_address
            else:
                start = 0 if each.is_absolute else base
                yield range(start + each.begin_offset, start + each.end_offset)
