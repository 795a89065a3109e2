"""Run folders whose timings a test chooses."""

from aeslab.suites.speed import REPEATS
from support.runs import make_run
from support.sensors import PAPER_IDLE_WATTS, energy_run, windows

TABLE, AESNI = "aes-256-cbc@table", "aes-256-cbc@aesni"
OPENSSL, OPENSSL_TABLE = "aes-256-cbc@openssl", "aes-256-cbc@openssl-table"
ROLES = {
    "table": "table",
    "openssl-table": "table",
    "aesni": "hardware",
    "armv8": "hardware",
}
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
    manifest = {"subjects": _subjects(speeds), "host": host_facts(label, **facts)}
    return make_run(folder, "speed", [(REPEATS, rows)], label=label, build=build or {}, **manifest)


def _subjects(names):
    described = {}
    for name in names:
        cipher, implementation = name.split("@")
        described[name] = {
            "cipher": cipher,
            "role": "hardware" if name == OPENSSL else ROLES.get(implementation, "other"),
        }
        if implementation.startswith("openssl"):
            described[name] |= {"version": "OpenSSL 3.0.1", "mask": implementation[8:] or None}
    return described


def metered_run(folder, speeds, *, label="test", hertz=HERTZ, watts=2, scope="package", **facts):
    """`speeds` has each subject's MB/s by size. At 1 KiB, each adds `watts` to the idle power."""
    work = {"direction": "encrypt", "threads": 1, **LOOP}
    rows = [
        {"subject": subject, "size_bytes": size, **work, **loop_cells(number, speed, hertz)}
        for subject, sizes in speeds.items()
        for size, speed in sizes.items()
        for number in range(5)
    ]
    loads = {name: (PAPER_IDLE_WATTS + watts, sizes[1024]) for name, sizes in speeds.items()}
    manifest = {"subjects": _subjects(speeds), "host": host_facts(label, **facts), "label": label}
    timed = [(REPEATS, rows)]
    return energy_run(folder, windows(loads=loads), scope=scope, more_tables=timed, **manifest)
