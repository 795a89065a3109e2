"""The probe's sources, and a script that builds them with nothing but `sh` and a compiler."""

import functools
import hashlib
import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from aeslab.hosts.shell import writing
from aeslab.native import SOURCES

_FOLDERS = ("probe", "common", "engines", "harness", "cli", "src", "include")
_ONLY_AESTOOL = ("cli/main.c", "cli/wrapping.c", "cli/commands/crypt.c")
_LANES = 4


@functools.cache
def _files() -> dict[str, bytes]:
    root = SOURCES / "ciphers"
    found = (file for folder in _FOLDERS for file in sorted((root / folder).rglob("*.[ch]")))
    files = {str(file.relative_to(root)): file.read_bytes() for file in (*found, root / "Makefile")}
    return {name: content for name, content in files.items() if name not in _ONLY_AESTOOL}


def sources_digest() -> str:
    """Names this version of the probe, and of the way in which it is built."""
    digest = hashlib.sha256()
    for name in ("sources.py", "targets.py"):
        digest.update(Path(__file__).with_name(name).read_bytes())
    for name, content in _files().items():
        digest.update(f"{name} {len(content)}".encode() + content)
    return digest.hexdigest()[:12]


def _variable(name: str) -> list[str]:
    """The Makefile's flags, so that a probe is built alike wherever it is."""
    found = re.search(rf"^{name} \??= (.*)", _files()["Makefile"].decode(), re.MULTILINE)
    text = re.sub(
        r"\$\((\w+)\)", lambda used: " ".join(_variable(used[1])), found[1] if found else ""
    )
    return text.split()


def build_script(compiler: Sequence[str], architecture: str, is_zig: bool = False) -> str:
    """Leaves the probe as `built` in the current folder, which should be an empty one."""
    flags = [*_variable("DIALECT"), *_variable("CFLAGS")]
    info = f'#define BUILD_ARCHITECTURE "{architecture}"\n#define BUILD_FLAGS "{" ".join(flags)}"\n'
    files = _files() | {"include/build_info.h": info.encode()}
    lanes: list[list[str]] = [[] for _ in range(_LANES)]
    objects = []
    for source in map(PurePosixPath, files):
        is_foreign = source.match("backends/*/*") and source.parent.name != architecture
        if source.suffix != ".c" or is_foreign:
            continue
        own = _variable(f"ISA_{source.stem}")
        if is_zig:  # It has its own names for CPUs.
            own = [flag.replace("-march=armv8-a+crypto", "-mcpu=generic+aes") for flag in own]
        own += [] if source.parts[0] == "src" else _variable("NO_UNWINDING")
        objects.append(str(source.with_suffix(".o")))
        words = [
            *compiler,
            *_variable("SEARCH"),
            *flags,
            *own,
            "-c",
            str(source),
            "-o",
            objects[-1],
        ]
        # The echo fails, and so ends the lane, once nobody is listening.
        lanes[len(objects) % _LANES].append(f"{shlex.join(words)} && echo")
    folders = sorted({str(PurePosixPath(name).parent) for name in files})
    return "\n".join(
        [
            f"mkdir -p {shlex.join(folders)}",
            *(writing(name, content) for name, content in files.items()),
            'export TMPDIR="$PWD"',
            *(f"{{ {' && '.join(lane)}; }} & lane{n}=$!" for n, lane in enumerate(lanes)),
            *(f"wait $lane{n} || failed=1" for n in range(_LANES)),
            '[ -z "${failed:-}" ]',
            shlex.join(
                [*compiler, *_variable("CFLAGS"), *objects, "-pthread", "-ldl", "-o", "built"]
            ),
        ]
    )
