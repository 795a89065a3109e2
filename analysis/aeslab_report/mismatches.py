"""Differences between runs that limit how far their hosts can be compared."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from aeslab_report.phrasing import listed
from aeslab_report.study import Study
from aeslab_runs import Notice

# These select or reproduce work, and do not change what a result means.
_HARMLESS_SETTINGS = ("name", "seed", "subjects_chosen")


def mismatches(study: Study) -> Iterator[Notice]:
    manifests = {name: host.run.manifest for name, host in study.hosts.items()}
    profiles = {name: manifest.profile for name, manifest in manifests.items()}
    remedy = "run every host with one profile"
    if names := _spread({host: profile.get("name") for host, profile in profiles.items()}):
        yield Notice("profile-differs", f"The profile is {names}.", remedy)
    elif settings := _differing_settings(list(profiles.values())):
        yield Notice("profile-differs", f"The profiles differ in {listed(settings, 8)}.", remedy)

    versions = {
        host: {"aeslab": each.aeslab_version, "compiler": each.build.get("compiler"), **each.tools}
        for host, each in manifests.items()
    }
    for tool in dict.fromkeys(tool for tools in versions.values() for tool in tools):
        if spread := _spread({host: tools.get(tool) for host, tools in versions.items()}):
            remedy = "use the same container image on every host"
            yield Notice("tool-version-differs", f"The version of {tool} is {spread}.", remedy)

    if "energy" in study and {"scope", "source"} <= set(study["energy"]):
        measured = study["energy"][study["energy"]["source"] == "measured"]
        scopes = {
            str(host): listed(sorted(map(str, rows["scope"].dropna())))
            for host, rows in measured.groupby("host", sort=False)
        }
        if spread := _spread(scopes):
            remedy = "compare joules only between meters of one scope"
            yield Notice("meter-scope-differs", f"The energy meter covers {spread}.", remedy)


def _spread(values: Mapping[str, object]) -> str:
    """Such as "1.0 on a and b; 2.0 on c", or nothing if the hosts that have a value agree."""
    hosts = defaultdict(list)
    for host, value in values.items():
        if value:
            hosts[str(value)].append(host)
    if len(hosts) < 2:
        return ""
    return "; ".join(f"{value} on {listed(names, most=3)}" for value, names in hosts.items())


def _differing_settings(profiles: list[dict[str, object]]) -> list[str]:
    flat = [dict(flattened(profile)) for profile in profiles]
    names = dict.fromkeys(name for settings in flat for name in settings)
    return [
        name
        for name in names
        if name not in _HARMLESS_SETTINGS and len({repr(each.get(name)) for each in flat}) > 1
    ]


def flattened(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
