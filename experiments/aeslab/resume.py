"""Decides whether a stored run may be continued here: its halves must be one experiment."""

from collections.abc import Iterator, Mapping
from typing import Any

from aeslab import __version__
from aeslab.errors import InputError
from aeslab.host import describe_host
from aeslab.lab import Lab
from aeslab.native import binary_hashes
from aeslab.profile import profile_to_json
from aeslab.settings import Profile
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


def check_same_profile(manifest: Manifest, profile: Profile) -> None:
    asked = profile_to_json(profile)
    if profile.seed not in (None, manifest.seed):
        raise _refusal("plan", f"its seed is {manifest.seed}, not {profile.seed}")
    for key, before, now in _differences(manifest.profile, {**asked, "seed": manifest.seed}):
        if key != "seed":
            name = "profile" if key == "name" else key
            raise _refusal("plan", f"its {name} is {before!r}, not {now!r}")


def check_same(what: str, before: object, now: object) -> None:
    if now is not None and before != now:
        raise _refusal("plan", f"its {what} is {before!r}, not {now!r}")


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
