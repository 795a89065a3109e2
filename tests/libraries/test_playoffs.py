"""Further rounds go to the subjects whose place in the advice is undecided, and settle it."""

from types import SimpleNamespace

import numpy as np
import pytest

from aeslab.suites.packets.playoffs import undecided
from aeslab_report import load
from support.packets import packets_run

NOISE = np.array([1.0, 1.06, 0.94, 1.05, 0.95])


def subject(name):
    cipher = SimpleNamespace(mode="gcm", key_bytes=16 if "128" in name else 32)
    return SimpleNamespace(is_builtin=name == "ours", cipher=cipher)


@pytest.mark.parametrize(
    ("times", "contenders"),
    [
        ({"a": 100, "b": 103 * NOISE, "c": 200 * NOISE}, {"a", "b"}),
        ({"a": 100, "b": 110}, set()),
        ({"a": 100, "b": 100.5}, set()),
        ({"a": 100, "ours": 100 * NOISE}, set()),
        ({"a": 100, "b": 300, "c": 300 * NOISE}, set()),
        ({"a": 100, "a-128": 97 * NOISE, "b-128": 200}, {"a", "a-128"}),
    ],
)
def test_who_plays_on(times, contenders):
    point = {"operation": "encrypt", "size_bytes": 64, "bytes": 1}
    rows = [
        point | {"subject": name, "visit": number, "round": number, "seconds": seconds}
        for name, own in times.items()
        for number, seconds in enumerate(np.broadcast_to(own, 5))
    ]
    assert undecided(SimpleNamespace(subject=subject), rows, 2) == contenders


def test_a_playoff_settles_the_order_but_moves_no_time(tmp_path):
    first, second, far = (f"aes-256-gcm@{name}" for name in ("nettle", "wolfssl", "openssl"))
    times = {first: [120] * 5 + [80] * 5, second: [110] * 5 + [100] * 5, far: [300] * 5}
    study = load(packets_run(tmp_path / "run", times, playoffs_from=5))
    advised = study.rows("choice", job="packets", advice="use")
    assert list(advised["subject"]) == [first]
    own = study.rows("packets", subject=first)
    assert list(own["ns_per_message"]) == pytest.approx([120] * 6)
    assert set(own["repeats"]) == {5}
