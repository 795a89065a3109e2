"""Build hook: records the commit, and puts the compiled C parts in the wheel."""

import os
import runpy
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeBuildHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return  # `make setup` builds in place, and rebuilds what has changed.
        stamp = str(_commit_stamp(Path(self.root)))
        if self.target_name == "sdist":
            build_data["force_include"][stamp] = "COMMIT"
            return
        build_data["force_include"][stamp] = "aeslab/_sources/COMMIT"
        native = Path(self.root, "experiments", "native")
        products = Path("build", "wheel")
        command = ["make", "-s", f"-j{os.cpu_count() or 1}", f"OUT={products}"]
        subprocess.run(command, cwd=native, check=True)
        build_data["force_include"][str(native / products)] = "aeslab/_native"
        for source in _sources_for_other_hosts(Path(self.root)):
            inside = Path("aeslab/_sources", source.relative_to(self.root))
            build_data["force_include"][str(source)] = str(inside)
        build_data["shared_scripts"][str(native / products / "aestool")] = "aestool"
        # The C parts are loaded with ctypes, so one wheel serves every Python 3 of a platform.
        platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        build_data["tag"] = f"py3-none-{platform}"
        build_data["pure_python"] = False


def _commit_stamp(root: Path) -> Path:
    commit_of = runpy.run_path(str(root / "experiments/aeslab/commit.py"))["commit_of"]
    stamp = root / "build/COMMIT"
    stamp.parent.mkdir(exist_ok=True)
    stamp.write_text(commit_of(root))
    return stamp


def _sources_for_other_hosts(root: Path) -> list[Path]:
    """`aeslab run --host` builds a probe for each host, whatever its CPU."""
    tree = (root / "ciphers").rglob("*.[ch]")
    files = [path for path in tree if "build" not in path.relative_to(root).parts]
    return [*files, root / "ciphers/Makefile", root / "requirements/cross.txt"]
