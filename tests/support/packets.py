"""Run folders whose packet timings a test chooses."""

from aeslab.suites.packets import REPEATS
from support.runs import make_run
from support.timings import host_facts, loop_cells

WOBBLE = (1.0, 1.002, 0.998, 1.001, 0.999)
BACKENDS = [{"name": "aesni", "available": True, "role": "hardware", "lanes": 1}]


def described(subject, **more):
    cipher, _, implementation = subject.partition("@")
    bits = int(cipher[4:7]) if cipher.startswith("aes-") else 256
    mode = cipher[8:] if cipher.startswith("aes-") else "stream"
    is_aes = cipher.startswith("aes-")
    return {
        "cipher": subject if implementation == "custom" else cipher,
        "mode": mode,
        "key_bytes": bits // (4 if mode == "xts" else 8),
        "tag_bytes": 0 if mode in ("xts", "cbc", "ctr") else 16,
        "role": "hardware" if is_aes else "other",
        "aes_instructions": is_aes or None,
        "version": f"{implementation} 1",
        **more,
    }


def packets_run(folder, times, *, facts=None, label="test", tables=(), playoffs_from=200, **host):
    """`times` has each subject's nanoseconds: one number, or one for each size.

    In place of a number, a list has one for each round. `facts` adds to a subject's description.
    """
    rows = []
    for subject, own in times.items():
        sizes = (4096,) if "xts" in subject else (64, 1420, 16384)
        points = own if isinstance(own, dict) else dict.fromkeys(sizes, own)
        work = [(way, size, ns) for size, ns in points.items() for way in ("encrypt", "decrypt")]
        for operation, size, ns in [*work, ("key-setup", 1, 50)]:
            rounds = ns if isinstance(ns, list) else [ns * each for each in WOBBLE]
            point = {"subject": subject, "operation": operation, "size_bytes": size}
            for n, each in enumerate(rounds):
                place = {"visit": n % 5, "playoff": n >= playoffs_from}
                rows.append(point | loop_cells(n, 1000 * size / each) | place)
    manifest = {
        "subjects": {name: described(name, **(facts or {}).get(name, {})) for name in times},
        "host": host_facts(label, **host),
        "build": {"backends": BACKENDS},
    }
    return make_run(folder, "packets", [(REPEATS, rows), *tables], label=label, **manifest)
