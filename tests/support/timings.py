"""Run folders whose timings a test chooses."""

from aeslab.suites.speed import REPEATS
from support.runs import make_run

TABLE, AESNI = "aes-256-cbc@table", "aes-256-cbc@aesni"
ROLES = {"table": "table", "openssl-table": "table", "aesni": "hardware", "armv8": "hardware"}
HERTZ = 3e9
LOOP = {"loop": "", "timed_by": ""}


def loop_cells(round_number, mb_per_s, hertz=HERTZ):
    """For any table of timed loops. Each round is a visit of its own."""
    return {
        "round": round_number,
        "visit": round_number,
        "bytes": 1_000_000,
        "seconds": 1 / mb_per_s,
        "ticks": round(2e9 / mb_per_s),
        "cycles": round(hertz / mb_per_s),
        "cycle_source": "calibrated",
        "samples": 10,
        "total_seconds": 0.01,
        "total_cpu_seconds": 0.01,
        "total_bytes": round(1e4 * mb_per_s),
        "issue_width": None,
    }


def host_facts(label="test", **facts):
    return {"name": label, "architecture": "x86_64", "cpu": "Test CPU", "emulated": False, **facts}


def speed_run(
    folder, speeds, *, label="test", sizes=(1024,), hertz=HERTZ, build=None, visits=200, **facts
):
    """`speeds` has each subject's MB/s in each round, the same at every size."""
    work = {"direction": "encrypt", "threads": 1, **LOOP}
    rows = [
        {"subject": subject, "size_bytes": size, **work, **loop_cells(number, speed, hertz)}
        | {"visit": number % visits}
        for subject, rounds in speeds.items()
        for size in sizes
        for number, speed in enumerate(rounds)
    ]
    subjects = {
        name: {"cipher": name.split("@")[0], "role": ROLES.get(name.split("@")[1], "other")}
        for name in speeds
    }
    manifest = {"subjects": subjects, "host": host_facts(label, **facts), "build": build or {}}
    return make_run(folder, "speed", [(REPEATS, rows)], label=label, **manifest)
