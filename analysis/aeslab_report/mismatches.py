"""Differences between runs that limit how far their hosts can be compared."""

from collections.abc import Iterator, Mapping

from aeslab_report.dataset import Dataset
from aeslab_report.grouping import group_pairs
from aeslab_report.phrasing import listed
from aeslab_runs import Notice

# These select or reproduce work, and do not change what a result means. A host's name gives its
# kind of core, and unlike meters have a warning of their own.
_HARMLESS_SETTINGS = ("name", "seed", "subjects_chosen", "shared_by_hosts", "cores", "energy.meter")


def mismatches(study: Dataset) -> Iterator[Notice]:
    manifests = {name: host.run.manifest for name, host in study.hosts.items()}
    profiles = {name: manifest.profile for name, manifest in manifests.items()}
    remedy = "run every host with one profile"
    if names := differences({host: profile.get("name") for host, profile in profiles.items()}):
        yield Notice("profile-differs", f"The profile is {names}.", remedy)
    elif settings := _differing_settings(list(profiles.values())):
        yield Notice("profile-differs", f"The profiles differ in {listed(settings, 8)}.", remedy)

    versions = {
        host: {"aeslab": each.aeslab_version, "compiler": each.build.get("compiler"), **each.tools}
        | {"aeslab’s source": each.build.get("commit")}
        for host, each in manifests.items()
    }
    for tool in dict.fromkeys(tool for tools in versions.values() for tool in tools):
        if found := differences({host: tools.get(tool) for host, tools in versions.items()}):
            remedy = "where it can be had, use one version on every host"
            yield Notice("tool-version-differs", f"The version of {tool} is {found}.", remedy)


def differences(values: Mapping[str, object]) -> str:
    """Such as "1.0 on a and b; 2.0 on c", or nothing if the hosts that have a value agree."""
    hosts = group_pairs((str(value), host) for host, value in values.items() if value)
    if len(hosts) < 2:
        return ""
    return "; ".join(f"{value} on {listed(names, limit=3)}" for value, names in hosts.items())


def _differing_settings(profiles: list[dict[str, object]]) -> list[str]:
    flat = [dict(flattened(profile)) for profile in profiles]
    names = dict.fromkeys(name for each in flat for name in each if name not in _HARMLESS_SETTINGS)
    return [name for name in names if len({repr(each.get(name)) for each in flat}) > 1]


def flattened(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
