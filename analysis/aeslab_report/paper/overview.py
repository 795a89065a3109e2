"""Page one's figure where no section has one: speeds or, without any, how much work was done."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from aeslab_report.content import Figure
from aeslab_report.dataset.hosts import Host
from aeslab_report.facts import Timing
from aeslab_report.names import cipher_of
from aeslab_report.phrasing import byte_size, capitalised, counted, listed, rounded, span
from aeslab_report.plain import brand, cipher_title
from aeslab_report.stats.intervals import Interval
from aeslab_report.study import Study
from aeslab_report.style import BLUE, INK, ORANGE, VERMILION, look_of, panel_rows, panels

KEY = "summary"

_MAX_BARS = 8
_LEGEND_COLUMNS = 3
_OUTCOMES = {"finished": (BLUE, ""), "failed": (VERMILION, "xxx"), "not finished": (ORANGE, "///")}


@dataclass(frozen=True)
class Candidate:
    """`name` is the subject, or whose code it is where all compute one cipher."""

    subject: str
    name: str
    speeds: dict[str, Interval]


@dataclass(frozen=True)
class Contest:
    """One host's subjects on equal work. `cipher` is empty where their ciphers differ."""

    host: Host
    cipher: str
    size_bytes: int
    candidates: list[Candidate]


def _contests(study: Study) -> Iterator[Contest]:
    for host in study.hosts.values():
        findings = [each for each in study.findings if each.host == host.name]
        if timings := [timing for each in findings for timing in each.timings]:
            yield _contest(host, timings)


def _contest(host: Host, timings: list[Timing]) -> Contest:
    threads = min(each.threads for each in timings)
    ((call, _),) = Counter(host.timed_call(each.subject) for each in timings).most_common(1)
    timings = [t for t in timings if (t.threads, host.timed_call(t.subject)) == (threads, call)]
    implementations = Counter(map(cipher_of, dict.fromkeys(each.subject for each in timings)))
    contested = (name for name, n in implementations.items() if n > 1 or len(implementations) == 1)
    cipher = next(contested, "")
    timings = [each for each in timings if cipher in ("", cipher_of(each.subject))]
    subjects_at = Counter(size for size, _ in {(each.size_bytes, each.subject) for each in timings})
    size = max(subjects_at, key=lambda size: (subjects_at[size], size))
    speeds: dict[str, dict[str, Interval]] = {}
    for each in timings:
        if each.size_bytes == size:
            speeds.setdefault(each.subject, {})[each.direction] = each.mb_per_s
    candidates = [Candidate(s, brand(host, s) if cipher else s, own) for s, own in speeds.items()]
    return Contest(host, cipher, size, candidates)


def overview(study: Study) -> Figure | None:
    if not (timed := list(_contests(study))):
        return _work_done(study)
    work = listed(byte_size(contest.size_bytes) for contest in timed)
    ciphers = listed(_title(contest) for contest in timed)
    caption = f"Speed of {ciphers} on {work} messages, with 95% confidence intervals."
    if len(study.hosts) == 1:
        bars = min(len(timed[0].candidates), _MAX_BARS)
        if bars < len(timed[0].candidates):
            caption += f" The {bars} fastest are shown."
        draw = partial(_draw_bars, study, timed[0])
        return Figure(KEY, f"{caption} {_speed_ranges(timed)}", draw, 0.75 + 0.17 * bars)
    if absent := listed(name for name in study.hosts if name not in {c.host.name for c in timed}):
        caption += f" Left out, as emulated or not timed: {absent}."
    subjects = {each.subject for contest in timed for each in contest.candidates}
    height = 0.9 + max(0.15 * len(timed), 0.5) + 0.14 * panel_rows(len(subjects), _LEGEND_COLUMNS)
    draw = partial(_draw_dots, study, timed)
    return Figure(KEY, f"{caption} {_speed_ranges(timed)}", draw, height)


def _title(contest: Contest) -> str:
    first = contest.candidates[0].subject
    return cipher_title(first.partition("/")[0]) if contest.cipher else "several ciphers"


def _directions(timed: Sequence[Contest]) -> list[str]:
    ways = {way for contest in timed for each in contest.candidates for way in each.speeds}
    return sorted(ways, reverse=True)


def _speed_ranges(timed: Sequence[Contest]) -> str:
    everyone = [each for contest in timed for each in contest.candidates]
    ranges = []
    for direction in _directions(timed):
        speeds = sorted(each.speeds[direction] for each in everyone if direction in each.speeds)
        ends = span(rounded(*speeds[end]) for end in (0, -1))
        ranges.append(f"{direction}ion runs at {ends} megabytes a second")
    text = " and ".join(ranges)
    return f"{text[0].upper()}{text[1:]}."


def _errors(speeds: Sequence[Interval]) -> np.ndarray:
    values, lows, highs = np.array(speeds).T
    return np.nan_to_num(np.abs([values - lows, highs - values]))


def _panels(canvas: Canvas, timed: Sequence[Contest], names: Sequence[str]) -> dict[str, Axes]:
    directions = _directions(timed)
    axes = panels(canvas, [f"{way.capitalize()}ion" for way in directions], sharey=True)
    canvas.set_layout_engine("constrained", wspace=0.06)
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.4, -0.6)
    return dict(zip(directions, axes, strict=True))


def _draw_bars(study: Study, contest: Contest, canvas: Canvas) -> None:
    shown = sorted(contest.candidates, key=lambda each: -sum(s.value for s in each.speeds.values()))
    shown = shown[:_MAX_BARS]
    for direction, panel in _panels(canvas, [contest], [each.name for each in shown]).items():
        rows = [row for row, each in enumerate(shown) if direction in each.speeds]
        if not rows:
            continue
        speeds = [shown[row].speeds[direction] for row in rows]
        bars = panel.barh(
            rows,
            [speed.value for speed in speeds],
            height=0.7,
            xerr=_errors(speeds),
            color=[look_of(study, shown[row].subject).colour for row in rows],
            error_kw={"ecolor": INK, "elinewidth": 0.8, "capsize": 1.5, "capthick": 0.8},
        )
        panel.bar_label(bars, [rounded(*speed) for speed in speeds], padding=3, fontsize="small")
        panel.set(xlabel="Megabytes a second", xmargin=0.3)
        panel.xaxis.set_major_locator(MaxNLocator(4))
        panel.xaxis.set_major_formatter("{x:,g}")
        panel.grid(axis="y", visible=False)


def _draw_dots(study: Study, timed: Sequence[Contest], canvas: Canvas) -> None:
    one_cipher = len({contest.cipher for contest in timed}) == 1
    names = {
        each.subject: each.name if one_cipher else each.subject
        for contest in timed
        for each in contest.candidates
    }
    handles = {}
    hosts = [contest.host.name for contest in timed]
    for direction, panel in _panels(canvas, timed, hosts).items():
        # Equal speeds are common, so each subject has its own offset within a host's row.
        offsets = np.linspace(-0.3, 0.3, len(names) + 2)[1:-1]
        for offset, (subject, name) in zip(offsets, names.items(), strict=True):
            points = {
                row + offset: each.speeds[direction]
                for row, contest in enumerate(timed)
                for each in contest.candidates
                if each.subject == subject and direction in each.speeds
            }
            if points:
                speeds = list(points.values())
                look = {**look_of(study, subject).line(), "linestyle": "none", "elinewidth": 0.8}
                values = [speed.value for speed in speeds]
                handles[name] = panel.errorbar(values, list(points), xerr=_errors(speeds), **look)
        panel.set(xscale="log", xlabel="Megabytes a second", xmargin=0.08)
    marks = [drawn.lines[0] for drawn in handles.values()]
    spacing = {"handletextpad": 0.1, "columnspacing": 0.8}
    canvas.legend(
        marks, list(handles), loc="outside lower center", ncols=_LEGEND_COLUMNS, **spacing
    )


def _work_done(study: Study) -> Figure | None:
    tally: Counter[tuple[str, str]] = Counter()
    titles = {section.name: capitalised(section.measures) for section in study.sections}
    for host in study.hosts.values():
        for task in host.run.manifest.plan:
            record = host.run.records.get(task.id)
            outcome = "not finished" if not record else "failed" if record.failures else "finished"
            tally[titles.get(task.suite) or task.suite, outcome] += 1
    suites = list(dict.fromkeys(suite for suite, _ in tally))
    if not suites:
        return None
    finished = sum(tally[suite, "finished"] for suite in suites)
    caption = (
        f"With no real timings to compare, this shows the work behind the report: {finished:,} of"
        f" {counted(tally.total(), 'planned task')} finished."
    )
    return Figure(KEY, caption, partial(_draw_work, tally, suites), 0.65 + 0.15 * len(suites))


def _draw_work(tally: Counter[tuple[str, str]], suites: Sequence[str], canvas: Canvas) -> None:
    panel = canvas.subplots()
    left = np.zeros(len(suites))
    for outcome, (colour, hatch) in _OUTCOMES.items():
        if any(counts := [tally[suite, outcome] for suite in suites]):
            panel.barh(suites, counts, 0.7, left, color=colour, hatch=hatch, label=outcome)
            left += counts
    panel.set(xlabel="Tasks", ylim=(len(suites) - 0.4, -0.6))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.grid(axis="y", visible=False)
    canvas.legend(loc="outside right upper")
