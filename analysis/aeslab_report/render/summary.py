"""summary.json: the answers, for programs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from aeslab_report.content import Finding
from aeslab_report.dataset.hosts import Host
from aeslab_report.study import Study
from aeslab_report.summary.gaps import Gap

FORMAT_VERSION = 1
_FINDING_KEYS = ("host", "topic", "label", "status", "verdict", "sentence", "subject")


def render_summary(
    study: Study, prose: Mapping[str, str], answers: Sequence[Finding], gaps: Sequence[Gap]
) -> str:
    """`prose` has the title, the author, the abstract and the conclusion."""
    summary = {
        "format_version": FORMAT_VERSION,
        **prose,
        "hosts": [_describe(host) for host in study.hosts.values()],
        "findings": [{key: getattr(each, key) for key in _FINDING_KEYS} for each in answers],
        "gaps": [asdict(gap) for gap in gaps],
        "tables": {name: f"tables/{name}.csv" for name in study},
    }
    return json.dumps(summary, indent=1, ensure_ascii=False) + "\n"


def _describe(host: Host) -> dict[str, object]:
    manifest = host.run.manifest
    return {
        "host": host.name,
        "label": manifest.label,
        "architecture": manifest.host.get("architecture"),
        "cpu": manifest.host.get("cpu"),
        "emulated": host.emulated,
        "created": manifest.created,
        "profile": manifest.profile.get("name"),
        "seed": manifest.seed,
        "aeslab_version": manifest.aeslab_version,
        "tasks_planned": len(manifest.plan),
        "tasks_finished": sum(not record.failures for record in host.run.records.values()),
    }
