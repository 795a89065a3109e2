import hashlib
import json
import platform
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

import aeslab_report
from aeslab.errors import InputError, UnavailableError
from aeslab.machine import local_machine
from aeslab.machine.descriptors import Descriptors
from aeslab.machine.processes import capture
from aeslab.settings import Profile
from aeslab.subjects import MESSAGE, Workload, create_subject, openssl, why_not
from aeslab.subjects.libcrypto import find_installation, mask_environment
from aeslab.timing.timed_loop import timed_loop
from support import aeslab, hardware_backends, refusal
from support.runs import run_suites


@pytest.fixture(autouse=True)
def _needs_openssl(require_tool):
    require_tool("openssl")


def subject(name, **profile):
    return create_subject(name, Profile(**profile))


def stream(name, pattern="text", length=200_000):
    chosen = subject(name)
    key, iv = bytes(range(chosen.cipher.key_bytes)), b"\xff" * chosen.cipher.iv_bytes
    return capture(chosen.stream_command(key, iv, pattern, length), timeout=60).stdout


@pytest.mark.parametrize("mode", ["cbc", "ctr", "ecb", "gcm"])
@pytest.mark.parametrize("variant", ["openssl", "openssl-table"])
def test_streams_equal_our_own(mode, variant):
    for pattern in ("text", "bit-flip"):
        ours = stream(f"aes-256-{mode}@table", pattern)
        assert len(ours) == 200_000
        assert stream(f"aes-256-{mode}@{variant}", pattern) == ours


@pytest.mark.parametrize("cipher", ["chacha20", "camellia-256-cbc"])
def test_streams_equal_the_openssl_program(cipher):
    text = (MESSAGE * 5000)[:200_000]
    command = ["openssl", "enc", f"-{cipher}", "-nopad", "-K", bytes(range(32)).hex()]
    done = subprocess.run([*command, "-iv", "ff" * 16], input=text, capture_output=True, check=True)
    assert stream(f"{cipher}@openssl") == done.stdout


def test_an_inherited_mask_changes_no_label(tmp_path):
    names = [f"aes-256-cbc@openssl{variant}" for variant in ("", "-simd", "-table")]
    options = [word for name in names for word in ("--subject", name)]
    masks = {"OPENSSL_ia32cap": "0", "OPENSSL_armcap": "0"}
    aeslab("run", "--profile=smoke", "--only=identity", *options, "--out", tmp_path, env=masks)
    described = json.loads((tmp_path / "manifest.json").read_text())["subjects"]
    plain, simd, table = (described[name] for name in names)
    assert (simd["role"], table["role"]) == ("simd", "table")
    assert (plain["role"] == "hardware") == bool(hardware_backends())
    assert plain["mask"] is None
    library = find_installation(None, local_machine()).library
    assert plain["library_sha256"] == hashlib.sha256(library.read_bytes()).hexdigest()
    assert str(library.parent) not in json.dumps(described)
    if plain["traced"] and hardware_backends():
        assert plain["traced"]["aes_rounds"] >= 16 * 14
        assert simd["traced"]["aes_rounds"] == 0 < simd["traced"]["byte_shuffles"]
        assert table["traced"] == {
            "aes_rounds": 0,
            "aes_bits": 0,
            "byte_shuffles": 0,
            "carryless_multiplies": 0,
        }


def test_the_speed_command_carries_only_its_own_mask(monkeypatch):
    monkeypatch.setenv("OPENSSL_ia32cap", "0")
    plain, masked = (
        subject(f"aes128@{variant}").openssl_speed_command(Workload(16), 1)
        for variant in ("openssl", "openssl-table")
    )
    assert "OPENSSL_ia32cap" not in plain.environment()
    assert masked.argv[-2:] == ("-evp", "aes-128-cbc")
    assert masked.env == mask_environment("openssl-table", platform.machine())


def test_arm_masks_replace_the_capabilities():
    assert mask_environment("openssl-simd", "aarch64")["OPENSSL_armcap"] == "1"
    assert mask_environment("openssl-table", "aarch64")["OPENSSL_armcap"] == "0"
    with pytest.raises(UnavailableError, match="not riscv64"):
        mask_environment("openssl-table", "riscv64")


def test_the_role_is_what_the_trace_shows():
    no_aes = SimpleNamespace(descriptors=Descriptors("x86_64", "table", (), ()))
    vectors = {"aes_rounds": 0, "aes_bits": 0, "byte_shuffles": 900}
    assert openssl.proved_role("openssl", "aes-128-cbc", vectors, no_aes) == "simd"
    with pytest.raises(UnavailableError, match="with vector code, not lookup tables"):
        openssl.proved_role("openssl-table", "aes-128-cbc", vectors, no_aes)
    assert openssl.proved_role("openssl", "aes-128-cbc", {}, no_aes) == "other"
    assert subject("chacha20@openssl").role == "other"


@pytest.mark.parametrize(
    ("version", "expected"),
    [((1, 1, 1), False), ((3, 0, 15), False), ((3, 0, 16), True), ((4, 0, 0), True)],
)
def test_which_versions_time_whole_messages(version, expected):
    assert openssl.times_whole_messages(version) == expected


def check_ciphers(folder, names):
    for name in names:
        for direction in ("encrypt", "decrypt"):
            command = subject(name).bench_command(Workload(48, direction))
            with timed_loop(command, cycles=False) as loop:
                assert loop.run(0.001)[0].bytes % 48 == 0
    settings = {"avalanche": {"trials": 400, "message_bytes": 64}, "identity": {"bytes": 70_000}}
    run_suites(folder, "identity", "avalanche", subjects=names, **settings)
    study = aeslab_report.load(folder)
    assert set(study["identity"]["subject"]) == set(names)
    avalanche = study["avalanche"]
    assert set(avalanche["subject"]) == set(names)
    assert avalanche.loc[avalanche["verdict"] != "pass", "subject"].tolist() == []


def test_each_kind_of_cipher_meets_its_own_expectation(tmp_path):
    modes = ("ofb", "cfb", "cfb1", "cfb8", "ccm", "ocb", "xts")
    ciphers = ["chacha20", "chacha20-poly1305", "des-ede3-cbc", *(f"aes-128-{m}" for m in modes)]
    check_ciphers(tmp_path, [f"{cipher}@openssl" for cipher in ciphers])


@pytest.mark.slow
def test_every_listed_cipher_works_or_is_refused_with_a_reason(tmp_path):
    names, reasons = set(), []
    for cipher in sorted(find_installation(None, local_machine()).cipher_names()):
        try:
            names.add(subject(f"{cipher}@openssl").name)
        except InputError as error:
            reasons.append(str(error))
    assert [r for r in reasons if "cannot be a subject" not in r and "not provide" not in r] == []
    assert len(names) > 50
    check_ciphers(tmp_path, sorted(names))


def test_sizes_that_a_mode_cannot_take_are_refused():
    cbc = subject("aes-256-cbc@openssl")
    ccm, chacha = subject("aes-128-ccm@openssl"), subject("chacha20@openssl")
    assert "16-byte blocks" in why_not(cbc.bench_command, Workload(17)).reason
    assert "at most" in why_not(ccm.bench_command, Workload(1 << 24)).reason
    assert why_not(chacha.bench_command, Workload(17)) is None
    done = capture(cbc.engine.command("bench", "--size", 17), timeout=60, check=False)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"multiple of 16" in done.stderr


def test_batches_equal_our_own():
    generator = np.random.default_rng(1)
    rows = [generator.integers(0, 256, (50, size), dtype=np.uint8) for size in (16, 12, 37)]
    theirs = subject("aes-128-gcm@openssl").encrypt(*rows)
    assert (theirs == subject("aes-128-gcm@table").encrypt(*rows)).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--subject", "chacha2@openssl"], "did you mean chacha20"),
        (["--subject", "chacha20"], "chacha20@openssl"),
        (["--subject", "aes-128-wrap@openssl"], "wraps keys"),
        (["--subject", "chacha20@openssl-table"], "selects AES code"),
        (["--subject", "$(reboot)@openssl"], "unknown subject"),
        (["--subject", "chacha20@openssl", "--openssl", "/no/such"], "is not a program"),
    ],
)
def test_bad_subjects_get_one_line(tmp_path, options, cause):
    assert cause in refusal("run", "--only", "identity", "--out", tmp_path / "run", *options)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("echo OpenSSL 3.0.0", "linked statically"),
        ("echo LibreSSL 3.8.2", "is not OpenSSL"),
        ("echo OpenSSL 1.0.2u", "too old"),
    ],
)
def test_an_unusable_program_is_named_for_what_it_is(tmp_path, body, cause):
    with pytest.raises(UnavailableError, match=cause):
        subject("chacha20@openssl", openssl=script(tmp_path, body))


def test_the_library_is_found_behind_a_wrapper(tmp_path):
    wrapper = script(tmp_path, 'exec openssl "$@"')
    assert (
        find_installation(wrapper, local_machine()).library
        == find_installation(None, local_machine()).library
    )


def script(folder, body):
    path = folder / "my openssl; $x"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize("whole_messages", [True, False])
def test_ocb_and_xts_are_timed_at_a_size_that_ends_within_a_block(
    tmp_path, monkeypatch, whole_messages
):
    monkeypatch.setattr(openssl, "times_whole_messages", lambda version: whole_messages)
    names = ["aes-128-ocb@openssl", "aes-128-xts@openssl"]
    speed = {"sizes": [100], "directions": ["encrypt", "decrypt"]}
    table = aeslab_report.load(run_suites(tmp_path, "speed", subjects=names, speed=speed))["speed"]
    assert len(table.query("size_bytes == 100 and mb_per_s > 0 and threads == 1")) == 4
    assert why_not(subject("aes-128-xts@openssl").bench_command, Workload(15))
