"""A run's machine, build and subjects, as its manifest describes them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from aeslab_runs import Run

# Manifests of aeslab 0.1.0 give only a back end's name and whether it is available.
_BACKENDS_OF_0_1_0 = {
    "table": {"role": "table", "lanes": 1},
    "aesni": {"role": "hardware", "lanes": 1},
    "armv8": {"role": "hardware", "lanes": 1},
    "vaes256": {"role": "hardware", "lanes": 2},
    "vaes512": {"role": "hardware", "lanes": 4},
}


@dataclass(frozen=True)
class Backend:
    """`role` is table or hardware. `lanes` is the number of blocks in one instruction."""

    name: str
    available: bool
    role: str = ""
    lanes: int = 1


@dataclass(frozen=True)
class Host:
    """`name` is the run's label, made unique within the study."""

    name: str
    run: Run

    @property
    def emulated(self) -> bool:
        return bool(self.run.manifest.host.get("emulated"))

    @property
    def backends(self) -> list[Backend]:
        entries = self.run.manifest.build.get("backends", [])
        completed = [_BACKENDS_OF_0_1_0.get(entry["name"], {}) | entry for entry in entries]
        return msgspec.convert(completed, list[Backend])

    def settings(self, suite: str) -> dict[str, Any]:
        return dict(self.run.manifest.profile.get(suite, {}))

    def subject(self, name: str) -> dict[str, Any]:
        """cipher, mode, key_bytes, iv_bytes, block_bytes, rounds, implementation and role."""
        return self.run.manifest.subjects.get(name, {})

    def role(self, subject: str) -> str:
        """The kind of code: table, hardware, simd or other."""
        return str(self.subject(subject).get("role", "other"))

    def mode(self, subject: str) -> str:
        return str(self.subject(subject).get("mode", ""))

    def baseline(self, subject: str, ciphers: Mapping[str, object]) -> str | None:
        """Of the subjects in `ciphers`, the first table code of this cipher or else of any."""
        tables = [name for name in ciphers if self.role(name) == "table"]
        same = [name for name in tables if ciphers[name] == ciphers[subject]]
        baseline = next(iter(same or tables), None)
        return None if baseline == subject else baseline
