"""The systems for which a probe can be built here, and the cross-compiler that builds it."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from aeslab.errors import AeslabError
from aeslab.hosts.shell import shell
from aeslab.hosts.sources import build_script, sources_digest
from aeslab.machine.processes import Command, capture
from aeslab.native import SOURCES
from aeslab_runs import write_atomically
from aeslab_runs.files import file_lock

BUILD_SECONDS = 1800.0
_OLDEST_GLIBC = "2.17"

# A program for one of these can load the host's libraries. Most likely first.
LOADERS = {
    "/lib64/ld-linux-x86-64.so.2": "x86_64-linux-gnu",
    "/lib/ld-musl-x86_64.so.1": "x86_64-linux-musl",
    "/lib/ld-linux-aarch64.so.1": "aarch64-linux-gnu",
    "/lib/ld-musl-aarch64.so.1": "aarch64-linux-musl",
    "/lib/ld-linux-armhf.so.3": "arm-linux-gnueabihf",
    "/lib/ld-musl-armhf.so.1": "arm-linux-musleabihf",
    "/lib/ld-linux.so.3": "arm-linux-gnueabi",
    "/lib/ld-musl-arm.so.1": "arm-linux-musleabi",
}
# These run on the bare kernel, whatever its C library.
STATIC = {
    "x86_64-static": "x86_64-linux-musl",
    "aarch64-static": "aarch64-linux-musl",
    "arm-static": "arm-linux-musleabi",
}
NAMES = (*LOADERS.values(), *STATIC)


@dataclass(frozen=True)
class Target:
    """`name` is one of NAMES. The first Raspberry Pi and the Zero are `armv6`."""

    name: str
    armv6: bool = False

    def __str__(self) -> str:
        return f"{self.name}-v6" if self.armv6 else self.name

    @property
    def architecture(self) -> str:
        return self.name.partition("-")[0]

    def options(self) -> list[str]:
        triple = STATIC.get(self.name, self.name)
        words = ["-target", f"{triple}.{_OLDEST_GLIBC}" if "-gnu" in triple else triple, "-g0"]
        if self.architecture == "arm":  # Some ARMv7 cores have no NEON.
            floats = "+vfp3d16" if triple.endswith("hf") else ""
            words.append(
                "-mcpu=arm1176jzf_s" if self.armv6 else f"-mcpu=generic+v7a-neon-d32{floats}"
            )
            words.append("-s")  # Symbols serve only the trace, which it lacks.
        return [*words, "-static" if self.name in STATIC else "-dynamic"]


def targets_for(machine: str, loaders: list[str]) -> list[Target]:
    """`machine` is from `uname -m`. The first that runs there is taken."""
    own = "arm" if re.fullmatch(r"armv[678]\w*l", machine) else machine
    runs = {own, "arm"} if own == "aarch64" else {own}
    names = dict.fromkeys(
        [*(LOADERS[each] for each in loaders if each in LOADERS), f"{own}-static"]
    )
    targets = (Target(name, machine.startswith("armv6")) for name in names if name in NAMES)
    return [target for target in targets if target.architecture in runs]


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "aeslab"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cross_built(target: Target, say: Callable[[str], None]) -> bytes:
    """The probe, from the cache once it has been built."""
    probe = cache_folder() / f"probe-{sources_digest()}-{target}"
    with file_lock(cache_folder() / "lock"):
        if not probe.exists():
            compiler = [_zig(say), "cc", *target.options()]
            say(f"building the probe for {target} here")
            with tempfile.TemporaryDirectory() as folder, shell(Command(("sh",)), "") as sh:
                caches = {
                    "ZIG_GLOBAL_CACHE_DIR": cache_folder() / "zig",
                    "ZIG_LOCAL_CACHE_DIR": folder,
                }
                settings = shlex.join(f"{name}={path}" for name, path in caches.items())
                script = build_script(compiler, target.architecture, is_zig=True)
                built = sh.run(
                    f"cd {shlex.quote(folder)}; export {settings}\n{script}", BUILD_SECONDS
                )
                if not built.ok:
                    raise AeslabError(f"the probe for {target} did not build: {built.complaint}")
                write_atomically(probe, Path(folder, "built").read_bytes())
    return probe.read_bytes()


def _zig(say: Callable[[str], None]) -> str:
    if (installed := importlib.util.find_spec("ziglang")) and installed.origin:
        return str(Path(installed.origin).with_name("zig"))
    requirements = SOURCES / "requirements/cross.txt"
    folder = cache_folder() / requirements.read_text().split()[0].replace("==", "-")
    if not folder.exists():
        say(f"installing the cross-compiler ziglang, about 400 MB, in {folder}")
        staged = folder.with_name("incoming")
        shutil.rmtree(staged, ignore_errors=True)
        pip = Command((sys.executable, "-m", "pip", "install", "--quiet", "--require-hashes"))
        options = "--disable-pip-version-check", f"--target={staged}", "-r", requirements
        try:
            capture(pip.with_arguments(*options), timeout=BUILD_SECONDS)
        except AeslabError as error:
            fix = "install `aeslab[cross]` here, or a C compiler there"
            raise AeslabError(f"ziglang could not be installed ({error}); {fix}") from error
        staged.rename(folder)
    return str(folder / "ziglang/zig")
