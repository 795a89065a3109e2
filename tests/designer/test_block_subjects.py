"""The modes, inputs and names that aeslab gives a block cipher, and what it does with a bad one."""

import itertools
import shutil

import numpy as np
import pytest

from aeslab.errors import InputError
from aeslab.machine.processes import capture
from aeslab.run.planner import plan_run
from aeslab.run.profile import load_profile
from aeslab.subjects import create_subject
from aeslab_report import load
from aeslab_report.summary.answers import answers
from aeslab_runs import read_run
from support import ROOT, aeslab, refusal
from support.blocks import (
    EXAMPLE,
    FEISTEL,
    HASHED,
    in_c,
    in_python,
    lab_with,
    speck_in_c,
    write_profile,
)
from support.runs import run_suites

KEY = bytes(range(16))
IDENTITY = "def encrypt_block(key, block, rounds):\n    return block\n"


def streamed(subject, iv, pattern, length):
    return capture(subject.stream_command(KEY, iv, pattern, length), timeout=120).stdout


def rows(*values):
    return [np.frombuffer(each, np.uint8).reshape(1, len(each)) for each in values]


@pytest.mark.parametrize("mode", ["cbc", "ctr"])
def test_the_modes_around_aes_in_python_are_our_own_aes(tmp_path, mode):
    pytest.importorskip("Crypto")
    source = """
        from Crypto.Cipher import AES
        def encrypt_block(key, block, rounds):
            return AES.new(key, AES.MODE_ECB).encrypt(block)
        """
    lab, iv = lab_with(toy=in_python(tmp_path, source, block=16)), b"\xff" * 15 + b"\xfd"
    mine, ours = (
        streamed(lab.subject(f"{n}-{mode}"), iv, "text", 5000) for n in ("toy", "aes-128")
    )
    assert mine == ours


@pytest.mark.parametrize("block", [4, 6, 12, 32])
def test_c_and_python_agree_in_every_mode_and_block_size(tmp_path, block):
    lab = lab_with(c=in_c(tmp_path, block=block), py=in_python(tmp_path, FEISTEL, block))
    for suffix, pattern in (("", "bit-flip"), ("-cbc", "text"), ("-ctr", "counter")):
        c, python = (lab.verified_subject(f"{name}{suffix}/rounds=3") for name in ("c", "py"))
        iv = b"\xff" * c.cipher.iv_bytes
        # Past the probe's first chunk, and not whole blocks.
        assert streamed(c, iv, pattern, 66_001) == streamed(python, iv, pattern, 66_001)
        inputs = rows(KEY, iv, bytes(range(5 * block + (suffix == "-ctr"))))
        assert (c.encrypt(*inputs) == python.encrypt(*inputs)).all()
        assert all((each.decrypted(*inputs) == inputs[2]).all() for each in (c, python))


@pytest.mark.parametrize("block", [4, 6, 8, 32])
def test_the_inputs_are_made_of_the_ciphers_own_blocks(tmp_path, block):
    subject = lab_with(toy=in_python(tmp_path, IDENTITY, block)).subject("toy")
    bits, count = 8 * block, 20_000

    def numbers(pattern):
        data = streamed(subject, b"", pattern, count * block)
        return [int.from_bytes(data[at : at + block]) for at in range(0, len(data), block)]

    assert numbers("counter") == list(range(count))
    by_weight = (
        number
        for weight in itertools.count()
        for number in sorted(
            sum(1 << bit for bit in ones) for ones in itertools.combinations(range(bits), weight)
        )
    )
    assert numbers("low-weight") == list(itertools.islice(by_weight, count))
    pairs = numbers("bit-flip")
    flips = [first ^ second for first, second in zip(pairs[::2], pairs[1::2], strict=True)]
    assert flips == [1 << bits - 1 - at % bits for at in range(count // 2)]


def test_a_profile_without_subjects_means_its_block_ciphers(tmp_path):
    tables = {"port": in_c(tmp_path), "toy": in_python(tmp_path, HASHED)}
    profile = load_profile(str(write_profile(tmp_path, '[nist]\nsubjects = ["toy-cbc"]', **tables)))
    assert profile.subjects == ("port", "port-ctr", "toy")
    assert profile.suites["nist"].subjects == ("toy-cbc",)
    assert lab_with(settings={"subjects": ["toy-cbc"]}, **tables).profile.subjects == ("toy-cbc",)


def test_a_cipher_in_c_is_timed_and_traced_beside_aes(tmp_path):
    lab = lab_with(toy=in_c(tmp_path, block=12), model=in_python(tmp_path, HASHED))
    plan = plan_run(lab, ["speed", "energy"])
    speed, energy = (
        {each[0] for each in t.params[k]}
        for t, k in ((plan.tasks[0], "points"), (plan.tasks[-1], "loads"))
    )
    assert {"toy-ctr@custom", "aes-128-ctr@table"} <= speed & energy
    assert "model@custom" not in speed | energy
    assert any(skip.subject == "model@custom" and "port it" in skip.remedy for skip in plan.skipped)


@pytest.mark.parametrize(
    ("old", "new", "differing"),
    [
        ("", "", set()),
        # Wrong under one key in 16, and then only with fewer rounds.
        ("+ high)", "+ high + (key[3] < 16))", {"toy@custom", "toy@custom/rounds=4"}),
        # Wrong on one random block in 256, which no counter reaches.
        (
            "    return bytes(block)",
            "    return bytes(block[::-1] if first == 77 else block)",
            {"toy@custom", "toy@custom/rounds=4"},
        ),
        ("range(rounds))\n\ndef", "range(8))\n\ndef", {"toy@custom/rounds=4"}),
    ],
)
def test_identity_checks_a_port_against_its_model(tmp_path, old, new, differing):
    model = in_python(tmp_path, FEISTEL.replace(old, new) if old else FEISTEL)
    ciphers = {"toy": model, "port": {"library": in_c(tmp_path)["library"], "implements": "toy"}}
    settings = {"subjects": ["toy", "port"], "identity": {"bytes": 40_960}, "budget_seconds": 1e6}
    table = load(run_suites(tmp_path / "run", "identity", ciphers=ciphers, **settings))["identity"]
    assert len(table) == 4
    assert set(table.loc[table["verdict"] != "identical", "cipher"]) == differing


def test_the_example_matches_its_vector_in_both_languages(tmp_path):
    for name in ("speck.py", "profile.toml", "model.toml"):
        shutil.copy(EXAMPLE / name, tmp_path)
    speck_in_c(tmp_path)
    settings = {"profile": str(tmp_path / "profile.toml"), "identity": {"bytes": 20_000}}
    study = load(run_suites(tmp_path / "run", "identity", **settings))
    assert set(study["identity"].query("subject != 'speck-ctr@custom'")["verdict"]) == {"identical"}
    model = create_subject("speck-model", load_profile(str(tmp_path / "profile.toml")))
    assert len(model.own_answers) == 1
    assert load_profile(str(tmp_path / "model.toml")).subjects == ("speck",)


def test_the_released_examples_profile_runs_on_the_new_library(tmp_path):
    speck_in_c(tmp_path)
    profile = shutil.copy(ROOT / "tests/compatibility/speck-v1.toml", tmp_path)
    create_subject("speck", load_profile(profile)).self_test()


FAULTS = {
    "raises": ("return bytes(8 // 0)", "line 4: raised ZeroDivisionError"),
    "hangs": ("while True: pass", "line 4: hung"),
    "swallows": (
        "import time\n    try: time.sleep(999)\n    finally: time.sleep(999)",
        "line 5: hung",
    ),
    "short": ("return block[1:]", "line 4: encrypt_block returned 7 bytes, not 8 bytes"),
    "integer": ("return 7", "line 4: encrypt_block returned int, not 8 bytes"),
    "nothing": ("pass", "line 4: encrypt_block returned None, not 8 bytes"),
    "prints": ("print(block)", "line 4: printed"),
    "random": ("return os.urandom(8)", "line 2: not deterministic"),
    "salted": ("return hash(block).to_bytes(8, signed=True)", "line 2: not deterministic"),
    "exits": ("raise SystemExit", "line 4: raised SystemExit"),
    "asks": ("return input()", "line 4: printed|line 4: raised EOFError"),
    "crashes": ("os.kill(os.getpid(), 11)", "line 2: the cipher crashed with signal 11"),
    "syntax": ("return (", "line 4: SyntaxError"),
}


def faulty(folder, body):
    source = f"import os\ndef encrypt_block(key, block, rounds):\n    key = key[1:]\n    {body}\n"
    return in_python(folder, source) | {
        "timeout_seconds": 1 if "sleep" in body or "while" in body else 60
    }


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_cipher_alone_is_refused_with_its_file_and_line(tmp_path, fault):
    body, said = FAULTS[fault]
    profile = write_profile(tmp_path, toy=faulty(tmp_path, body))
    line = refusal(
        "run", "--profile", profile, "--out", tmp_path / "run", env={"PYTHONHASHSEED": "random"}
    )
    assert any(f"ciphers.toy: toy.py, {each}" in line for each in said.split("|")), line
    assert not (tmp_path / "run/manifest.json").exists()
    assert not list(tmp_path.glob("__pycache__"))


def test_a_faulty_cipher_fails_alone_and_once(tmp_path):
    top = 'subjects = ["toy", "toy-cbc", "toy/rounds=2", "aes-128-ctr"]'
    profile = write_profile(tmp_path, top, toy=faulty(tmp_path, FAULTS["raises"][0]))
    words = "--profile", profile, "--only=structure,nist", "--out", tmp_path / "run"
    done = aeslab("run", *words, status=1)
    assert done.stderr.count("toy.py, line 4") == len([*read_run(tmp_path / "run").failures()]) == 1
    assert "Your cipher toy" in done.stdout
    study = load(tmp_path / "run")
    assert study.rows("nist", role="subject")["verdict"].tolist() == ["pass"]


def test_a_fault_that_the_self_test_misses_is_told_once_too(tmp_path):
    source = HASHED.replace("    return", "    assert block != bytes(8), 'no zeros'\n    return")
    profile = write_profile(
        tmp_path, 'subjects = ["toy", "toy/rounds=2"]', toy=in_python(tmp_path, source)
    )
    words = "--profile", profile, "--only=identity,structure,nist,margin", "--out", tmp_path / "run"
    assert aeslab("run", *words, status=1).stderr.count("toy.py") == 1
    (failure,) = {failure for _, failure in read_run(tmp_path / "run").failures()}
    assert failure.cause.endswith(": toy.py, line 4: raised AssertionError: no zeros")


def test_a_fault_with_one_number_of_rounds_leaves_the_others(tmp_path):
    source = HASHED.replace("    return", "    assert rounds != 1\n    return")
    margin = {
        "rounds": [1, 2],
        "dieharder_tests": "12",
        "nist_sequences": 1,
        "avalanche_trials": 100,
    }
    settings = {"ciphers": {"toy": in_python(tmp_path, source)}, "margin": margin}
    study = load(run_suites(tmp_path / "run", "margin", budget_seconds=1e6, **settings))
    assert set(study["margin_by_round"]["rounds"]) == {2, 8}
    (answer,) = (each for each in answers(study) if each.topic == "own")
    assert answer.verdict == "incomplete"
    assert "ciphers.toy with rounds=1: toy.py, line 4" in answer.sentence


def test_a_run_in_which_nothing_can_run_exits_2(tmp_path):
    profile = write_profile(tmp_path, toy=in_python(tmp_path, HASHED))
    done = aeslab("run", "--profile", profile, "--only=speed", "--out", tmp_path / "run", status=2)
    assert "it is in Python" in done.stderr
    assert done.stderr.endswith("nothing that was asked for could run\n")


def test_a_file_as_people_save_it_with_a_helper_and_a_main_guard(tmp_path):
    lab = lab_with(
        toy=in_python(tmp_path, HASHED), other=in_python(tmp_path, "", name="my cipher.py")
    )
    source = "# Größe\nfrom toy import encrypt_block\nif __name__ == '__main__':\n    print(1)\n"
    (tmp_path / "my cipher.py").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    toy, other = (streamed(lab.verified_subject(n), b"", "counter", 800) for n in ("toy", "other"))
    assert toy == other


@pytest.mark.parametrize(
    ("change", "name", "said"),
    [
        ({"block_bytes": 3}, "toy", "from 4 to 32"),
        ({"block_bytes": 33}, "toy", "from 4 to 32"),
        ({"rounds": None}, "toy", "needs 'rounds'"),
        ({"rounds": 10**6}, "toy", "<= 1024"),
        ({"mode": "cbc"}, "toy", "as toy-cbc and toy-ctr"),
        ({"python": "/no/such.py"}, "toy", "is not a file"),
        ({"library": "x.so"}, "toy", "takes no 'library'"),
        ({"implements": "aes-128-ecb"}, "toy", "only another block cipher of the profile"),
        ({}, "toy/rounds=9", "use rounds=1 to rounds=8"),
        ({}, "toy-cbd", "did you mean toy-cbc"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, change, name, said):
    with pytest.raises(InputError) as refused:
        lab_with(toy=in_python(tmp_path, HASHED) | change).subject(name)
    assert said in str(refused.value)
