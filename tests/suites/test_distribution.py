import hashlib
import math
import subprocess
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import aeslab_report
from aeslab.seeds import derive_bytes
from aeslab.subjects import MESSAGE
from aeslab.suites.identity import HASHES
from aeslab_report.stats.distribution import ideal_entropy_bits
from support.runs import make_run, run_suites

LENGTH = 3_000_000
TEXT = (MESSAGE * (LENGTH // len(MESSAGE) + 1))[:LENGTH]


def openssl_cbc(require_tool, key, iv):
    words = ["enc", "-aes-256-cbc", "-nopad", "-K", key.hex(), "-iv", iv.hex()]
    return subprocess.check_output([require_tool("openssl"), *words], input=TEXT)


def test_streamed_statistics_equal_scipys_on_openssls_ciphertext(tmp_path, require_tool):
    name = "aes-256-cbc@table"
    run_suites(tmp_path, "distribution", subjects=[name], distribution={"bytes": LENGTH})
    table = aeslab_report.load(tmp_path)["distribution"].set_index("role")
    key = derive_bytes(1, 32, f"distribution/{name}", "key")
    iv = derive_bytes(1, 16, f"distribution/{name}", "iv")
    for role, data in (("plaintext", TEXT), ("subject", openssl_cbc(require_tool, key, iv))):
        words = np.frombuffer(data, "<u2")
        counts, row = np.bincount(words, minlength=65536), table.loc[role]
        assert row["entropy_bits"] == pytest.approx(stats.entropy(counts, base=2), rel=1e-12)
        assert row["chi_square"] == pytest.approx(stats.chisquare(counts).statistic, rel=1e-12)
        correlation = np.corrcoef(words, np.roll(words, 1))[0, 1]
        assert row["serial_correlation"] == pytest.approx(correlation, abs=1e-12)
    assert table["verdict"].to_dict() == {"plaintext": "fail", "subject": "pass", "control": "fail"}


def test_ideal_entropy():
    words = 50_000_000
    assert ideal_entropy_bits(words) == pytest.approx(16 - 65535 / (2 * words * math.log(2)))
    assert ideal_entropy_bits(500_000) == pytest.approx(15.90, abs=0.005)
    assert ideal_entropy_bits(512) == pytest.approx(8.99, abs=0.005)


def test_memory_does_not_grow_with_the_length(tmp_path):
    peaks = []
    for length in (4_000_000, 40_000_000):
        tracemalloc.start()
        settings = {"subjects": ["aes-256-ecb"], "distribution": {"bytes": length}}
        run_suites(tmp_path / str(length), "distribution", **settings)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_identity_hashes_equal_openssls(tmp_path, require_tool):
    run_suites(tmp_path, "identity", identity={"bytes": LENGTH})
    key, iv = derive_bytes(0, 32, "identity", "key"), derive_bytes(0, 16, "identity", "iv")
    digest = hashlib.sha256(openssl_cbc(require_tool, key, iv)).hexdigest()
    assert set(aeslab_report.load(tmp_path)["identity"]["sha256"]) == {digest}


def test_differing_ciphertext_is_a_finding(tmp_path):
    rows = [{"subject": f"x@{n}", "cipher": "x", "bytes": 16, "sha256": n * 64} for n in "ab"]
    study = aeslab_report.load(make_run(tmp_path, "identity", [(HASHES, rows)]))
    assert ("bad", "differs") in [(each.status, each.verdict) for each in study.findings]
