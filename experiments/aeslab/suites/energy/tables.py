"""The energy suite's raw tables. docs/energy.md describes the columns."""

from dataclasses import replace

from aeslab_runs import Table
from aeslab_runs.schema import CellType

_WORK: dict[str, CellType] = {
    "subject": str,
    "direction": str,
    "size_bytes": int,
    "threads": int,
    "bytes": int,
    "cpu_seconds": float,
}

# One row for each round. For an estimate, `meter` is "none" and `description` says why.
SETUP = Table(
    "energy_setup",
    {
        "round": int,
        "meter": str,
        "scope": str,
        "description": str,
        "simulated": int,
        "update_seconds": float,
        "seen_update_seconds": float,
        "governor": str,
        "turbo": int,
        "brightness": int,
        "cpus": str,
    },
)

# Idle windows have even positions and no subject. A phase is the window with the time around it
# for which the same load was held.
WINDOWS = Table(
    "energy_windows",
    {
        "round": int,
        "position": int,
        **_WORK,
        "start_unix_seconds": float,
        "seconds": float,
        "joules": float,
        "dram_joules": float,
        "fault": str,
        "updates": int,
        "phase_start_unix_seconds": float,
        "phase_seconds": float,
        "foreign_cpu_seconds": float,
        "throttle_events": int,
        "temperature_celsius": float,
        "power_source": str,
        "throttling": str,
        "frequency_mhz": float,
    },
)

TRACE = Table("energy_trace", {"round": int, "unix_seconds": float, "watts": float})

# With no meter, only the CPU time of the work is taken.
CPU_TIMES = Table("energy_cpu_times", {"round": int, **_WORK, "seconds": float})


def table_for(suite: str, table: Table) -> Table:
    """Another suite that meters its work keeps its own tables, since that work is different."""
    return table if suite == "energy" else replace(table, name=f"{suite}_{table.name}")
