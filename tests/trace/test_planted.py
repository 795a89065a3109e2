"""Each planted leak is found where it is, and nothing else is."""

import platform
import re
import subprocess
from pathlib import Path

import pytest

import aeslab_report
from aeslab.suites.trace import search
from support.plugins import toy_cipher
from support.runs import run_suites
from support.traces import PLANTED, planted_cipher, require_ptrace, traced, verdicts

MESSAGES = ("encrypt", "decrypt", "reject")
ALL = ("key-setup", *MESSAGES)
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="an instruction of x86")
with_avx2 = pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text(), reason="no AVX2")


def trace_plant(folder, plant, *flags, **trace):
    ciphers = {"mine": planted_cipher(folder, plant, *flags)}
    return traced(folder, ["mine"], trace=trace, ciphers=ciphers)


def expected(leaking, otherwise="no-evidence", verdict="leak"):
    return {name: verdict if name in leaking else otherwise for name in ALL}


@pytest.mark.parametrize(
    ("plant", "operations", "kind", "function", "differ_by"),
    [
        ("SCHEDULE_TABLE", ("key-setup",), "address", "large_lookup", "cache line"),
        ("SMALL_TABLE", MESSAGES, "address", "small_lookup", "within a line"),
        pytest.param("GATHER", MESSAGES, "address", "gather", "cache line", marks=with_avx2),
        ("KEY_BRANCH", MESSAGES, "branch", "branch_on", ""),
        ("DECRYPT_BRANCH", ("decrypt", "reject"), "branch", "branch_on", ""),
        ("EARLY_EXIT", ("reject",), "branch", "compare_early", ""),
        ("TAIL_TABLE", MESSAGES, "address", "large_lookup", "cache line"),
        pytest.param("SECRET_COPY", MESSAGES, "branch", "copy_some", "", marks=x86_only),
    ],
)
def test_a_leak_is_one_site_in_its_operation_and_function(
    tmp_path, plant, operations, kind, function, differ_by
):
    study = trace_plant(tmp_path, plant, longer_sizes=[])
    assert verdicts(study) == expected(operations)
    sites = study["trace_sites"][["operation", "kind", "object", "function", "differ_by"]]
    place = [kind, f"{plant.lower()}.so", function, differ_by]
    assert sites.to_numpy().tolist() == [[operation, *place] for operation in operations]
    assert study["trace_controls"]["as_expected"].all()
    (finding,) = study.findings
    assert finding.status == "bad"
    assert function in finding.sentence
    assert bool(finding.rules_out) == (operations != ("key-setup",))


@pytest.mark.parametrize("flags", [("-gdwarf-4",), ("-gdwarf-5", "-O2", "-gz")])
def test_a_site_is_where_binutils_says(tmp_path, require_tool, flags):
    (site,) = trace_plant(tmp_path, "SCHEDULE_TABLE", *flags)["trace_sites"].to_dict("records")
    line = PLANTED.read_text().partition("LARGE_LOOKUP")[0].count("\n") + 1
    assert site["source_line"] == f"planted.c:{line}"
    assert site["called_from"] in ("aeslab_plugin_prepare", "set_key")
    words = ["-d", "-Mintel", f"--start-address={site['offset']}", tmp_path / site["object"]]
    listing = subprocess.check_output([require_tool("objdump"), *words], text=True)
    first = re.search(r"<(\w+).*:\n.*\t.*\t(\w+)", listing)
    assert first.groups() == (site["function"], site["instruction"].split()[0])


def test_a_stripped_library_has_offsets_and_a_debug_file_gives_its_names(tmp_path, require_tool):
    cipher = planted_cipher(tmp_path, "SCHEDULE_TABLE")
    library, objcopy = cipher["library"], require_tool("objcopy")
    symbols = subprocess.check_output([require_tool("nm"), library], text=True)
    start = int(re.search(r"(\w+) t large_lookup", symbols)[1], 16)
    subprocess.run([objcopy, "--only-keep-debug", library, tmp_path / "a.debug"], check=True)
    subprocess.run([objcopy, "-S", f"--add-gnu-debuglink={tmp_path}/a.debug", library], check=True)

    def site(folder):
        study = traced(tmp_path / folder, ["mine"], ciphers={"mine": cipher})
        return study["trace_sites"].iloc[0]

    named = site("with")
    (tmp_path / "a.debug").unlink()
    bare = site("without")
    assert (named["function"], named["source_line"][:10]) == ("large_lookup", "planted.c:")
    assert (bare["function"], bare["source_line"]) == (f"sub_{start:x}", "")
    assert (bare["offset"], bare["called_from"]) == (named["offset"], "aeslab_plugin_prepare")


@pytest.mark.parametrize(
    ("plant", "size"), [("WIDE_TABLE", 1023), ("SECOND_TURN", 255), ("LONG_AAD", 255)]
)
def test_a_leak_in_long_messages_alone_is_found(tmp_path, plant, size):
    study = trace_plant(
        tmp_path, plant, "-O2", secrets=4, longer_sizes=[255, 1023], spare_steps=50_000
    )
    assert verdicts(study) == expected(MESSAGES)
    assert set(study["trace_sites"]["size_bytes"]) == {size}
    assert f"first seen at {size:,} bytes" in study.findings[0].sentence


def test_a_streams_second_call_is_traced(tmp_path):
    ciphers = {"mine": toy_cipher(tmp_path, "SECOND_CALL")}
    study = traced(tmp_path, ["mine"], trace={"longer_sizes": [64]}, ciphers=ciphers)
    assert verdicts(study)["encrypt"] == "leak"


def test_a_crash_names_its_secret_and_keeps_what_was_found(tmp_path):
    require_ptrace()
    ciphers = {"mine": planted_cipher(tmp_path, "CRASH_ON_ONES")}
    study = aeslab_report.load(
        run_suites(tmp_path / "run", "trace", seed=2, subjects=["mine"], ciphers=ciphers)
    )
    ((_, failure),) = study.hosts["test"].run.failures()
    assert failure.cause.startswith(
        "in key-setup of mine@custom, with all ones: the cipher crashed"
    )
    assert verdicts(study) == expected(("key-setup",), "inconclusive")


@with_avx2
@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-gdwarf-4"), ("-O3",)])
def test_an_intrinsic_is_placed_at_the_line_that_uses_it(tmp_path, flags):
    sites = trace_plant(tmp_path, "GATHER", *flags, longer_sizes=[])["trace_sites"]
    line = PLANTED.read_text().partition("GATHER_LINE")[0].count("\n") + 1
    assert set(sites["source_line"]) == {f"planted.c:{line}"}


def test_a_length_that_reaches_nothing_new_is_not_traced(tmp_path):
    study = trace_plant(tmp_path, "NONE", longer_sizes=[255, 1023, 2047])
    assert study.rows("trace", operation="encrypt")["sizes"].item() == "31 255"


@pytest.mark.parametrize("plant", ["RARE_BRANCH", "RARE_SKIP"])
def test_a_rare_branch_is_found_by_screening(tmp_path, plant):
    """One key in 256 takes it."""
    without = trace_plant(tmp_path, plant, screened_secrets=0, longer_sizes=[])
    assert verdicts(without) == expected(())
    (tmp_path / "b").mkdir()
    study = trace_plant(tmp_path / "b", plant, screened_secrets=400, longer_sizes=[])
    assert verdicts(study) == expected(MESSAGES)
    assert set(study["trace_sites"]["function"]) == {"branch_on"}


def test_runs_that_part_are_compared_again_from_where_they_meet(tmp_path):
    study = trace_plant(tmp_path, "BRANCH_THEN_TABLE", longer_sizes=[])
    row = study.rows("trace", operation="encrypt").iloc[0]
    assert (row["secret_branches"], row["secret_addresses"]) == (1, 1)
    assert study["trace_functions"]["function"].tolist() == ["branch_then_lookup"] * 3


@pytest.mark.parametrize(
    "plant", ["NONE", "ALLOCATES", "PUBLIC_BRANCHES", "CIPHERTEXT_TABLE", "REFUSES_WEAK_KEYS"]
)
def test_what_is_harmless_raises_no_alarm(tmp_path, plant):
    study = trace_plant(tmp_path, plant, longer_sizes=[64, 255])
    assert verdicts(study) == expected(())
    assert (study["trace"]["secrets"] >= 4).all()
    (finding,) = study.findings
    assert (finding.status, finding.verdict) == ("good", "no evidence")
    for unseen in ("variable latency", "speculation", "power", "not tried"):
        assert unseen in finding.sentence
    assert ("refused 1 extreme key" in finding.sentence) == (plant == "REFUSES_WEAK_KEYS")
    assert "safe" not in finding.sentence


@pytest.mark.parametrize(
    ("plant", "operations", "reason"),
    [
        ("THREAD", MESSAGES, "a thread"),
        ("THREAD_POOL", ALL, "a thread"),
        ("COIN", MESSAGES, "differs from itself: .* the address at coin.so.* in large_lookup"),
        ("ENDLESS", MESSAGES, "more than trace.max_steps, 5,000"),
        ("KERNEL", MESSAGES, "has the kernel do work"),
        ("SIGNAL", MESSAGES, "has the kernel do work"),
        pytest.param(
            "UNKNOWN_INSTRUCTION", MESSAGES, "cannot be decoded: bytes 0f1dc0", marks=x86_only
        ),
    ],
)
def test_what_cannot_be_compared_is_inconclusive(tmp_path, plant, operations, reason):
    study = trace_plant(tmp_path, plant, max_steps=5000)
    assert verdicts(study) == expected(operations, verdict="inconclusive")
    assert "trace_sites" not in study
    assert study.rows("trace", verdict="inconclusive")["reason"].str.contains(reason).all()
    (finding,) = study.findings
    assert (finding.status, finding.verdict) == ("doubtful", "inconclusive")
    assert re.search(reason, finding.sentence)


def test_a_tracer_that_misses_a_control_clears_nothing(tmp_path, monkeypatch):
    real = search.differences
    monkeypatch.setattr(
        search, "differences", lambda *runs: (each for each in real(*runs) if each.kind == "branch")
    )
    study = trace_plant(tmp_path, "SMALL_TABLE", longer_sizes=[])
    assert verdicts(study) == expected((), "inconclusive")
    assert set(study["trace"]["reason"]) == {"the planted lookup was not found"}


def test_a_cipher_without_a_tag_has_no_rejection(tmp_path):
    study = traced(tmp_path, ["mine"], ciphers={"mine": toy_cipher(tmp_path)})
    assert verdicts(study) == dict.fromkeys(ALL[:3], "no-evidence")
