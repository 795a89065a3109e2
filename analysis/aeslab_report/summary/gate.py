"""What stops `aeslab run --strict`, as one line each."""

from aeslab_report.plain import on_hosts
from aeslab_report.study import Study
from aeslab_report.summary.gaps import as_sentence, find_gaps

_UNDECIDED = ("inconclusive", "suspected")


def faults(study: Study) -> list[str]:
    bad = [each for each in study.findings if each.status == "bad"]
    return [_placed(study, each.host, each.sentence) for each in bad]


def open_questions(study: Study) -> list[str]:
    """A gate must not pass because a test of security could not run, or could not tell."""
    undecided = [each for each in study.findings if each.verdict in _UNDECIDED]
    lines = [_placed(study, each.host, each.sentence) for each in undecided]
    suites = {section.name for section in study.sections if section.tests_security}
    for name, host in study.hosts.items():
        manifest = host.run.manifest
        for skip in manifest.skipped:
            named = manifest.profile.get("subjects_chosen") or host.settings(skip.suite).get(
                "subjects"
            )
            is_wanted = named or not skip.subject
            if skip.suite in suites and is_wanted and not skip.code:
                what = " of ".join(filter(None, (skip.suite, skip.subject)))
                lines.append(_placed(study, name, as_sentence(f"Skipped {what}: {skip.reason}")))
        if not manifest.plan and not lines:
            lines.append(_placed(study, name, "Nothing was tested."))
    broken = (gap for gap in find_gaps(study) if gap.kind in ("problem", "damaged", "unfinished"))
    return list(dict.fromkeys([*lines, *(_placed(study, g.host, g.sentence) for g in broken)]))


def _placed(study: Study, host: str, sentence: str) -> str:
    where = on_hosts(study, [host]).removeprefix(" on ")
    return f"{where}: {sentence}" if where else sentence
