"""The archives that send aeslab's sources to a host, and bring its run folder back."""

import hashlib
import io
import shutil
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import aeslab
import aeslab_runs
from aeslab.errors import AeslabError

MAX_RUN_BYTES = 20_000_000_000
MAX_RUN_FILES = 1_000_000

_PACKAGE = Path(aeslab.__file__).parent
# A wheel carries a copy of what a checkout has around the package.
_SOURCES = _PACKAGE / "_sources" if (_PACKAGE / "_sources").is_dir() else _PACKAGE.parents[1]
_BUILD_INPUTS = ("ciphers", "experiments/native", "requirements/host.txt", "scripts/get-dieharder")
_NOT_SOURCES = {"build", "_native", "_sources", "__pycache__"}


def pack_sources() -> tuple[str, bytes]:
    """A digest that names this version of the sources, and the archive of them."""
    packages = Path(aeslab_runs.__file__).parents[1]
    trees = {
        "experiments/aeslab": _PACKAGE,
        **{f"analysis/{name}": packages / name for name in ("aeslab_runs", "aeslab_report")},
        **{name: _SOURCES / name for name in _BUILD_INPUTS},
    }
    digest, archive = hashlib.sha256(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, tree in trees.items():
            for file in _source_files(tree):
                content = file.read_bytes()
                member = tarfile.TarInfo(str(name / PurePosixPath(file.relative_to(tree))))
                member.size, member.mode = len(content), 0o755
                tar.addfile(member, io.BytesIO(content))
                digest.update(f"{member.name} {member.size}".encode() + content)
    return digest.hexdigest()[:16], archive.getvalue()


def _source_files(tree: Path) -> Iterator[Path]:
    if tree.is_file():
        yield tree
    elif tree.is_dir():
        for entry in sorted(tree.iterdir()):
            if entry.name not in _NOT_SOURCES and not entry.name.startswith("."):
                yield from _source_files(entry)


def pack_run(folder: Path, out: IO[bytes]) -> None:
    with tarfile.open(fileobj=out, mode="w|gz") as tar:
        for entry in sorted(folder.glob("[!.]*")):
            tar.add(entry, entry.name)


def unpack_run(archive: IO[bytes], folder: Path) -> None:
    """Plain files with plain names only, so that nothing can land outside `folder`."""
    total_bytes = 0
    try:
        with tarfile.open(fileobj=archive, mode="r|gz") as tar:
            for count, member in enumerate(tar):
                name = PurePosixPath(member.name)
                if (
                    name.is_absolute()
                    or ".." in name.parts
                    or not (member.isreg() or member.isdir())
                ):
                    raise AeslabError(f"refused its results: {member.name!r} is not a run's file")
                total_bytes += member.size
                if total_bytes > MAX_RUN_BYTES or count >= MAX_RUN_FILES:
                    raise AeslabError("refused its results: they are past the size limit")
                if content := tar.extractfile(member):
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("xb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, EOFError) as error:
        raise AeslabError(f"its results arrived damaged ({error}); try --resume") from error
