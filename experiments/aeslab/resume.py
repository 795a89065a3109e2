"""Decides whether a stored run may be continued here: its halves must be one experiment."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from aeslab import __version__
from aeslab.errors import InputError
from aeslab.host import describe_host
from aeslab.lab import Lab
from aeslab.native import binary_hashes
from aeslab.suites import all_suites
from aeslab_runs import Manifest


def check_same_host_and_build(manifest: Manifest, lab: Lab) -> None:
    host = describe_host()
    for key in ("identity", "cpu", "architecture", "emulated"):
        if manifest.host.get(key) != host[key]:
            before, now = (
                f"{each.get('name')}, {each.get('cpu')}" for each in (manifest.host, host)
            )
            raise _refusal("host", f"it began on {before}, and this is {now}")
    if manifest.aeslab_version != __version__:
        raise _refusal("binary", f"aeslab was {manifest.aeslab_version} and is {__version__}")
    for name, _, _ in _differences(manifest.build.get("sha256", {}), binary_hashes()):
        raise _refusal("binary", f"{name} has changed")
    for name, described in manifest.subjects.items():
        for key, _, _ in _differences(described, lab.subject(name).describe()):
            raise _refusal("binary", f"the {key} of subject {name} has changed")
    for name, version in _tools_now(manifest, lab).items():
        if (before := manifest.tools.get(name, version)) != version:
            raise _refusal("binary", f"{name} was {before} and is {version}")


def _tools_now(manifest: Manifest, lab: Lab) -> dict[str, str]:
    # The energy suite names no tool, and its probe would start a meter.
    planned = {task.suite for task in manifest.plan} - {"energy"}
    tools: dict[str, str] = {}
    for suite in all_suites().values():
        if suite.name in planned:
            tools |= suite.probe(lab, lab.profile.suites[suite.name]).tools
    return tools


def check_same_plan(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    for key, old, new in _differences(before, now):
        name = "profile" if key == "profile.name" else key.removeprefix("profile.")
        raise _refusal("plan", f"its {name} is {json.dumps(old)}, not {json.dumps(new)}")


def _differences(
    before: Mapping[str, Any], now: Mapping[str, Any]
) -> Iterator[tuple[str, object, object]]:
    for key in {**before, **now}:
        old, new = before.get(key), now.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            yield from ((f"{key}.{inner}", a, b) for inner, a, b in _differences(old, new))
        elif old != new:
            yield key, old, new


def _refusal(what: str, detail: str) -> InputError:
    return InputError(f"cannot resume with another {what}: {detail}")
