"""Joules for each gigabyte: measured where there is a meter, and estimated where there is none."""

from collections import Counter
from collections.abc import Iterator, Sequence

from aeslab_report.content import Block, Caution, Method, Paragraph
from aeslab_report.dataset import Dataset, by_host
from aeslab_report.grouping import group_pairs
from aeslab_report.mismatches import differences
from aeslab_report.phrasing import counted, fixed, listed, significant
from aeslab_report.sections.base import GAIN, Section
from aeslab_report.sections.energy.analysis import analyse
from aeslab_report.sections.energy.figures import cost_figure, trace_figure
from aeslab_report.sections.energy.sentences import answer, findings
from aeslab_report.sections.energy.series import FLAG_NAMES, Series, all_series
from aeslab_report.sections.energy.tables import tables
from aeslab_report.sections.printing import unlike_call_cautions
from aeslab_report.stats.energy import POWER_FACTOR, WATTS_PER_BUSY_CPU
from aeslab_runs import Notice
from aeslab_runs.throttling import NOT_CHECKED


def compose(study: Dataset) -> Iterator[Block]:
    everything = all_series(study)
    measured = [series for series in everything if series.measured]
    estimated = [series for series in everything if not series.measured]
    if measured:
        yield _measuring_method(measured)
    if estimated:
        yield _estimating_method()
    yield from _cautions(study, measured, estimated)
    yield from unlike_call_cautions(study, study["energy"])
    yield from cost_figure(study)
    if measured:
        yield Paragraph(
            "A saving can be stated two ways. Energy above idle, for each gigabyte, falls when the"
            " work ends sooner, even at the same power. Total watts show what the meter reads"
            " while the work runs. The 90% that AbdAllah et al. report is of the first kind; their"
            " total watts fell by under 5%. GB/Wh counts gross energy, as a battery does."
        )
        yield from tables(study, "measured")
        yield trace_figure(study, measured)
    yield from tables(study, "estimate")


def _measuring_method(measured: Sequence[Series]) -> Method:
    meters = listed(f"{series.description} (scope: {series.scope})" for series in measured)
    seconds = listed(f"{significant(each.windows['seconds'].median(), 2)} s" for each in measured)
    rounds = listed(counted(series.windows["round"].nunique(), "round") for series in measured)
    return Method(
        f"Read from {meters}. After a warm-up, windows of {seconds} alternate between idle and"
        f" work in memory, in an order shuffled for each of {rounds}. Start-up and a settling time"
        " lie outside the windows. A trial's energy above idle is its joules less the mean power"
        " of the two idle windows beside it, times its length. Intervals are Student's t over"
        " rounds, so they include the baseline's noise; those of savings are Fieller's, paired by"
        " round. They do not include the meter's own calibration error."
    )


def _estimating_method() -> Method:
    central, low, high = WATTS_PER_BUSY_CPU
    return Method(
        f"An estimate is the CPU time for a gigabyte, times {low:g} to {high:g} W for a busy CPU"
        f" (central value {central:g} W). That range is the spread of server averages in Cloud"
        " Carbon Footprint's coefficients, not a confidence interval, and a desktop or a small"
        " board may lie outside it. Being CPU time rescaled, an estimate cannot show that one"
        " subject draws less power than another: the range of a saving assumes that neither draws"
        f" more than {POWER_FACTOR} times what the other does."
    )


def _cautions(
    study: Dataset, measured: Sequence[Series], estimated: Sequence[Series]
) -> Iterator[Caution | Paragraph]:
    for reason, hosts in group_pairs((s.description, s.host.name) for s in estimated).items():
        yield Caution(f"Energy was not measured on {listed(hosts)}: {reason}. It is estimated.")
    if simulated := [series.host.name for series in measured if series.simulated]:
        yield Caution(
            f"The sensor on {listed(simulated)} is simulated. Its figures test the method and"
            " describe no hardware."
        )
    if emulated := [each.host.name for each in (*measured, *estimated) if each.host.emulated]:
        yield Caution(f"Figures for {listed(emulated)} describe an emulator, and are not ranked.")
    if len({series.scope for series in (*measured, *estimated)}) > 1:
        yield Caution(
            "These figures differ in what they cover. Compare subjects under one meter, and never"
            " one scope with another or an estimate with a measurement."
        )
    if unchecked := [
        series.host.name
        for series in measured
        if NOT_CHECKED in set(series.windows.loc[series.windows["subject"] != "", "throttling"])
    ]:
        yield Caution(f"Throttling was not checked on {listed(unchecked)}: no sign could be read.")
    for series in measured:
        spoiled = "".join(
            f" {count} of {counted(len(series.windows), 'window')} spoiled and left out, because"
            f" {fault}."
            for fault, count in Counter(filter(None, series.windows["fault"])).items()
        )
        if trouble := spoiled + _flagged(study, series):
            yield Caution(f"On {series.host.name} ({series.meter}):{trouble}")
        if log := series.attachment:
            how = "found from the pattern of load" if log.offset_found else "given"
            yield Paragraph(
                f"The clock of {log.file_name} is taken to be {fixed(log.offset_seconds, 2)} s"
                f" ahead of that of {series.host.name}. This offset was {how}; with it, power and"
                f" load have a correlation of {fixed(log.correlation, 2)}."
                + "".join(f" {note}." for note in log.notes)
            )


def _flagged(study: Dataset, series: Series) -> str:
    own = study.rows("energy_trials", host=series.host.name, meter=series.meter)
    flags = Counter(flag for flag in " ".join(own.get("flags", ())).split() if flag != "spoiled")
    if not flags:
        return ""
    counts = listed((f"{FLAG_NAMES[flag]} in {n}" for flag, n in flags.items()), len(FLAG_NAMES))
    return f" Of {counted(len(own), 'trial')}, {counts}. Flagged trials stay in the result."


def mismatches(study: Dataset) -> Iterator[Notice]:
    measured = by_host(study.rows("energy", source="measured"))
    scopes = {host: listed(sorted(rows["scope"].dropna())) for host, rows in measured}
    if found := differences(scopes):
        remedy = "compare joules only between meters of one scope"
        yield Notice("meter-scope-differs", f"The energy meter covers {found}.", remedy)


SECTION = Section(
    GAIN,
    "Energy per gigabyte",
    "energy",
    analyse,
    compose,
    findings,
    "energy",
    mismatches,
    answer=answer,
    measures="energy for each gigabyte",
    method="Energy is what the work uses above the idle machine. Where there is a meter, periods"
    " of work alternate with idle ones. Where there is none, it is estimated as processor"
    " time multiplied by an assumed range of power (Cloud Carbon Footprint), and is always"
    " called an estimate.",
)
