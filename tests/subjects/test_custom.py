import shutil
import sys

import pytest

import aeslab_report
from aeslab.errors import AeslabError, InputError
from aeslab.machine.pipes import read_exactly
from aeslab.machine.processes import capture
from aeslab.run.profile import load_profile, profile_from_json, profile_to_json
from aeslab.subjects import Workload, create_subject, why_not
from aeslab.timing.timed_loop import timed_loop
from support import ROOT, aeslab, refusal
from support.plugins import compile_plugin, toy_cipher
from support.runs import run_suites

ENC = ["openssl", "enc", "-aes-128-cbc", "-K", "{key}", "-iv", "{iv}"]
SHAPE = {"mode": "stream", "key_bytes": 16, "iv_bytes": 0}


def custom(table):
    return create_subject("mine", load_profile("smoke", {"ciphers": {"mine": table}}))


def python(code):
    return SHAPE | {"command": [sys.executable, "-ISc", f"import os, sys; {code}", "{key}"]}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("an example; $x")
    compile_plugin(ROOT / "examples/speck/speck.c", folder / "libspeck.so")
    return shutil.copy(ROOT / "tests/compatibility/speck-v1.toml", folder)


def test_the_released_example_passes_its_published_vector_and_the_suites(example, tmp_path):
    settings = {"avalanche": {"trials": 500}, "distribution": {"bytes": 2_000_000}}
    suites = ("avalanche", "distribution")
    run_suites(tmp_path, *suites, profile=example, subjects=["speck"], **settings)
    study = aeslab_report.load(tmp_path)
    assert study["avalanche"]["verdict"].tolist() == ["pass"] * 4
    assert study["distribution"].set_index("subject").loc["speck@custom", "verdict"] == "pass"


def test_the_example_is_timed_in_both_directions(example):
    profile = load_profile(example)
    assert profile_from_json(profile_to_json(profile)) == profile
    speck = create_subject("speck", profile)
    for direction in ("encrypt", "decrypt"):
        assert why_not(speck.bench_command, Workload(64, direction)) is None
        with timed_loop(speck.bench_command(Workload(64, direction))) as loop:
            assert loop.run(0.002)[0].bytes > 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("CRASH", "crashed with signal 11"),
        ("HANG", "hung: no answer within 1 s"),
        ("SHORT", "wrong length: the plug-in returned 0 bytes for 1"),
        ("OVERRUN", "wrote past the end"),
        ("UNSTEADY", "not deterministic"),
        ("FORGETFUL", "in pieces differs"),
        ("CHATTY", "standard output"),
        ("ONE_WAY", "does not give the plaintext back"),
    ],
)
def test_a_faulty_plugin_fails_with_the_cause(tmp_path, fault, cause):
    table = toy_cipher(tmp_path, fault) | {"timeout_seconds": 1 if fault == "HANG" else 60}
    with pytest.raises(AeslabError, match=cause):
        custom(table).self_test()


def test_the_run_goes_on_after_a_crash(tmp_path):
    options = ["--profile=smoke", "--only=identity", "--out", tmp_path / "run"]
    for name, fault in (("bad", "CRASH"), ("good", "NONE")):
        options += ["--subject", name]
        for key, value in toy_cipher(tmp_path, fault).items():
            options += ["--set", f"ciphers.{name}.{key}={value}"]
    assert "crashed with signal 11" in aeslab("run", *options, status=1).stderr
    assert aeslab_report.load(tmp_path / "run")["identity"]["subject"].tolist() == ["good@custom"]


def test_wrong_answers_and_wrong_files_fail_the_self_test(tmp_path):
    vector = {"key": "00" * 16, "iv": "00" * 8, "plaintext": "0000", "ciphertext": "1234"}
    with pytest.raises(AeslabError, match="known answer 1"):
        custom(toy_cipher(tmp_path) | {"vectors": [vector]}).self_test()
    with pytest.raises(AeslabError, match="known answer 1"):
        custom({"library": str(tmp_path / "none.so"), "implements": "aes-128-ctr"}).self_test()
    with pytest.raises(AeslabError, match="cannot load the plug-in"):
        custom(SHAPE | {"library": __file__}).self_test()


def test_a_command_gives_the_same_stream_as_our_own(require_tool):
    require_tool("openssl")
    mine = custom({"command": [*ENC, "-nopad"], "implements": "aes-128-cbc"})
    mine.self_test()
    ours = create_subject("aes-128-cbc@table", load_profile("smoke"))
    secrets = (bytes(range(16)), bytes(16), "counter")
    expected = capture(ours.stream_command(*secrets, 300_001), timeout=60).stdout
    assert capture(mine.stream_command(*secrets, 300_001), timeout=60).stdout == expected
    assert b"".join(read_exactly(mine.stream_command(*secrets), 300_001)) == expected
    with pytest.raises(AeslabError, match="no padding"):
        custom({"command": ENC, "implements": "aes-128-cbc"}).self_test()


def test_a_command_is_charged_for_its_own_cpu_time():
    burn = "import time; all(iter(lambda: time.process_time() < 0.05, False)); "
    mine = custom(python(burn + "os.write(1, os.read(0, 99))"))
    assert [notice.code for notice in mine.notices("speed")] == ["command-start-up"]
    assert why_not(mine.bench_command, Workload(16, "decrypt")).reason == "it cannot decrypt"
    with timed_loop(mine.bench_command(Workload(16)), cycles=False) as loop:
        assert loop.run(0.001)[0].cpu_seconds > 0.04


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("sys.exit('no licence')", "exited with status 1: no licence"),
        ("os.kill(os.getpid(), 11)", "crashed with signal 11"),
        ("sys.stdin.buffer.read()", "wrote 0 bytes for 1"),
        ("os.write(1, os.urandom(len(sys.stdin.buffer.read())))", "not deterministic"),
    ],
)
def test_a_faulty_command_fails_with_the_cause(code, cause):
    with pytest.raises(AeslabError, match=cause):
        custom(python(code)).self_test()


def test_a_command_that_hoards_its_input_cannot_stream_without_end():
    command = custom(python("sys.stdin.buffer.read()")).stream_command(bytes(16), b"", "zeros")
    with pytest.raises(AeslabError, match="must write as it reads"):
        list(read_exactly(command, 16))


def test_words_reach_the_command_untouched(tmp_path):
    table = python("open(sys.argv[2], 'w').write(sys.argv[3]); os.write(1, os.read(0, 99))")
    table["command"] += [str(tmp_path / "seen"), "$(id) 'k={key}' ; --help"]
    capture(custom(table).stream_command(b"\xab" * 16, b"", "zeros", 16), timeout=60)
    assert (tmp_path / "seen").read_text() == f"$(id) 'k={'ab' * 16}' ; --help"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (SHAPE, "either 'library' or 'command'"),
        (SHAPE | {"library": "/no/such.so"}, "is not a file"),
        (SHAPE | {"command": ["cat"]}, "must pass {key}"),
        (SHAPE | {"command": ["./no-such", "{key}"]}, "not an executable"),
        ({"command": ["cat"]}, "needs 'mode' and 'key_bytes'"),
        (SHAPE | {"command": ["cat"], "mode": "cbc"}, "needs 'block_bytes'"),
        (SHAPE | {"command": ["cat"], "key_bytes": 10**9}, "<= 256"),
        ({"command": ["cat"], "implements": "chacha"}, "did you mean chacha20"),
        ({"command": ["cat"], "implements": "aes-128-cbc", "key_bytes": 32}, "key_bytes = 16"),
    ],
)
def test_a_bad_description_is_refused(table, cause):
    with pytest.raises(InputError) as refused:
        custom(table)
    assert cause in str(refused.value)


def test_a_missing_program_is_skipped_unless_it_was_the_only_subject(tmp_path):
    profile = tmp_path / "typo.toml"
    table = '[ciphers.mine]\nimplements = "aes-128-cbc"\ncommand = ["opensl", "{key}", "{iv}"]\n'
    run = ("run", "--profile", profile, "--only", "identity", "--out", tmp_path / "run")

    profile.write_text(f'extends = "smoke"\nsubjects = ["mine"]\n{table}')
    assert "no subject can run: ciphers.mine: there is no program 'opensl'" in refusal(*run)
    assert not (tmp_path / "run").exists()

    profile.write_text(f'extends = "smoke"\nsubjects = ["mine", "aes-128-cbc@table"]\n{table}')
    assert "skipped identity of mine" in aeslab(*run).stderr
