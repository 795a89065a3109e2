"""A run's machine, build and subjects, as its manifest describes them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from aeslab_report.grouping import group_pairs
from aeslab_report.names import cipher_of, implementation_of
from aeslab_report.phrasing import listed
from aeslab_runs import Run

# Manifests of aeslab 0.1.0 give only a back end's name and whether it is available.
_BACKENDS_OF_0_1_0 = {
    "table": {"role": "table", "lanes": 1},
    "aesni": {"role": "hardware", "lanes": 1},
    "armv8": {"role": "hardware", "lanes": 1},
    "vaes256": {"role": "hardware", "lanes": 2},
    "vaes512": {"role": "hardware", "lanes": 4},
}
_MODES_WITH_TAGS = ("gcm", "ccm", "ocb", "siv", "gcm-siv")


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
    def architecture(self) -> str:
        """Either x86 or ARM, of any width. Another keeps its own name."""
        machine = str(self.run.manifest.host.get("architecture") or "unknown")
        if re.fullmatch(r"x86_64|i\d86", machine):
            return "x86"
        return "ARM" if machine.startswith(("aarch64", "arm")) else machine

    @property
    def core_kind(self) -> str:
        """Empty unless the machine has several."""
        return str(self.run.manifest.host.get("core_kind") or "")

    @property
    def _backend_entries(self) -> list[dict[str, Any]]:
        return list(self.run.manifest.build.get("backends", []))

    @property
    def backends(self) -> list[Backend]:
        entries = self._backend_entries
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

    def cipher(self, subject: str) -> str:
        """A user's own cipher ends in @custom, unless it implements a standard one."""
        name = subject if implementation_of(subject) == "custom" else cipher_of(subject)
        return str(self.subject(subject).get("cipher", name))

    def is_own_cipher(self, subject: str) -> bool:
        return "@custom" in self.cipher(subject)

    def design(self, subject: str) -> str:
        """What all modes and implementations of a user's block cipher share, with its rounds."""
        name, slash, option = self.cipher(subject).partition("/")
        return str(self.subject(subject).get("block_cipher", name)) + slash + option

    def key_bits(self, subject: str) -> int:
        """XTS takes two keys, and is as strong as one."""
        return int(self.subject(subject).get("key_bytes", 0)) * (
            4 if self.mode(subject) == "xts" else 8
        )

    def is_ours(self, subject: str) -> bool:
        names = {*_BACKENDS_OF_0_1_0, *(each["name"] for each in self._backend_entries)}
        return implementation_of(subject).partition("/")[0] in names

    def driver(self, subject: str) -> str:
        """Empty unless the kernel runs it."""
        return str(self.subject(subject).get("driver", ""))

    def library(self, subject: str) -> str:
        """Its name for a reader, such as "Nettle 3.8"."""
        implementation = implementation_of(subject)
        if self.is_ours(subject):
            return f"aeslab {implementation} (reference)"
        if not (version := self.subject(subject).get("version")):
            return subject
        if self.driver(subject):
            return str(version)
        name = re.sub(r" \d+ \w{3} \d{4}$", "", str(version))
        says_it = re.sub(r"\W", "", name.lower()).startswith(re.sub(r"\W", "", implementation))
        if self.subject(subject).get("mask"):
            return f"masked {name} ({implementation})"
        described = self.run.manifest.subjects.items()
        builds = {implementation_of(s) for s, own in described if own.get("version") == version}
        is_twin = implementation != "openssl" and len(builds) > 1
        return name if says_it and not is_twin else f"{name} ({implementation})"

    def named(self, subjects: Iterable[str]) -> str:
        """As a list, in which many ciphers of one library stand together, without key sizes."""
        names = []
        for library, own in group_pairs(
            (self.library(s), s) for s in dict.fromkeys(subjects)
        ).items():
            ciphers = listed(sorted(map(self.family, own)), 6)
            names += own if len(own) < 3 else [f"{ciphers} in {library}"]
        return listed(names)

    def family(self, subject: str) -> str:
        """Such as "AES-GCM"."""
        cipher = self.cipher(subject)
        if self.is_own_cipher(subject):
            return cipher_of(cipher)
        return (
            re.sub(r"-\d+-", "-", cipher)
            .upper()
            .replace("CHACHA", "ChaCha")
            .replace("-POLY", "-Poly")
        )

    def authenticates(self, subject: str) -> bool:
        """Older manifests do not give the tag's size."""
        is_known = self.mode(subject) in _MODES_WITH_TAGS or "poly1305" in self.cipher(subject)
        return bool(self.subject(subject).get("tag_bytes", is_known))

    def timed_call(self, subject: str) -> str:
        """What one call did in the speed and energy suites. Unlike calls are never ranked."""
        usual = "message" if self.authenticates(subject) else "update"
        return str(self.subject(subject).get("timed_call", usual))

    def baseline(self, subject: str, ciphers: Mapping[str, object]) -> str | None:
        """Of the subjects in `ciphers`, the first table code of this cipher or else of any.

        It must have been timed with the same kind of call.
        """
        alike = [name for name in ciphers if self.timed_call(name) == self.timed_call(subject)]
        tables = [name for name in alike if self.role(name) == "table"]
        same = [name for name in tables if ciphers[name] == ciphers[subject]]
        baseline = next(iter(same or tables), None)
        return None if baseline == subject else baseline
