"""A library that must not be called is skipped or refused, and one that misbehaves fails alone."""

import json
import subprocess

import pytest

import aeslab_report
from aeslab.errors import AeslabError, UnavailableError
from aeslab.machine import local_machine
from aeslab.settings import Profile
from aeslab.subjects import create_subject, installed
from aeslab_runs import read_run
from support import aeslab, refusal
from support.plugins import compile_plugin

CHACHA = "chacha20-poly1305"
BRIEFLY = ["--profile=smoke", "--only=packets", f'--set=packets.ciphers=["{CHACHA}"]']


def from_source(folder, text, name="libodd.so"):
    (folder / "odd.c").write_text(text)
    return compile_plugin(folder / "odd.c", folder / name)


def for_another_cpu(library):
    code = bytearray(library.read_bytes())
    code[18:20] = (243).to_bytes(2, "little")
    library.write_bytes(code)
    return library


@pytest.fixture
def unusable(fake, tmp_path):
    """Makes libsodium.so.23 with the named defect."""
    name = "lib/libsodium.so.23"

    def text():
        (path := fake(name=name)).write_text("INPUT(libsodium.so.23)\n")
        return path

    return lambda defect: {
        "version": lambda: fake('VERSION="2.0.0"', name=name),
        "symbol": lambda: fake("LACKS_OPEN", name=name),
        "architecture": lambda: for_another_cpu(fake(name=name)),
        "text": text,
    }[defect]()


DEFECTS = {
    "version": "it is libsodium 2.0.0, and aeslab knows only the interface of version 1",
    "symbol": "lacks the symbol crypto_aead_chacha20poly1305_ietf_decrypt_detached",
    "architecture": "it is built for riscv64, and this host is",
    "text": "it is not a shared library",
}


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_named_library_is_refused_with_the_reason(unusable, tmp_path, defect):
    named = f"--library=mine={unusable(defect)}"
    assert DEFECTS[defect] in refusal("run", *BRIEFLY, named, "--out", tmp_path / "run")
    assert DEFECTS[defect] in refusal("doctor", named)
    assert not (tmp_path / "run/manifest.json").exists()


@pytest.mark.parametrize("defect", DEFECTS)
def test_a_found_library_is_skipped_with_the_reason(unusable, monkeypatch, defect):
    monkeypatch.setattr(installed, "_files", lambda *_: [[str(unusable(defect))]])
    with pytest.raises(UnavailableError, match=DEFECTS[defect]):
        create_subject(f"{CHACHA}@libsodium", Profile())


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "int nettle_version_major() { return 4; } int nettle_version_minor() { return 0; }",
            "Nettle 4.0",
        ),
        ("int imb_get_version() { return 0x30000; }", "ipsec-mb 3.0.0"),
        ("int mbedtls_version_get_number() { return 0x05000000; }", "Mbed TLS 5.0.0"),
        ("int tf_psa_crypto_version_get_number() { return 0x02000000; }", "TF-PSA-Crypto 2.0.0"),
        ('char *wolfSSL_lib_version() { return "6.0.0"; }', "wolfSSL 6.0.0"),
        ('char *gcry_check_version() { return "2.0"; }', "libgcrypt 2.0"),
        ('char *OpenSSL_version() { return "OpenSSL 5.0.0"; }', "OpenSSL 5.0.0"),
        (
            'char *OpenSSL_version() { return "LibreSSL 4.1"; } void EVP_AEAD_CTX_seal() {}',
            "LibreSSL 4.1",
        ),
    ],
)
def test_no_engine_guesses_at_an_unknown_version(tmp_path, source, message):
    with pytest.raises(UnavailableError, match=f"it is {message}, and aeslab knows only"):
        installed.identify(str(from_source(tmp_path, source)), local_machine())


def test_other_mistakes_in_naming_a_library(fake, tmp_path):
    good, odd = fake(), from_source(tmp_path, "int odd;")
    wrapper = fake("PLUGIN", name="libwrapper.so")
    for words, message in {
        (f"x={tmp_path}/absent.so",): "No such file",
        (f"x={tmp_path}",): "it is not a file",
        (f"x={odd}",): "lacks the version symbol of every library",
        (f"x={wrapper}",): "it only links to the library with the ciphers",
        (f"nettle={good}",): "it is libsodium 1.0.99, not Nettle",
        (f"aesni={good}",): "'aesni' is taken",
        (f"openssl={good}",): "'openssl' is taken",
        (f"a b={good}",): "must be up to 32 letters",
        (str(good),): "takes NAME=PATH",
        (f"x={good}", f"X={odd}"): "given to two files",
    }.items():
        assert message in refusal("doctor", *(f"--library={word}" for word in words))


def test_the_loaders_path_comes_first_but_not_for_another_cpu(fake, tmp_path):
    def version(*folders):
        env = {"LD_LIBRARY_PATH": ":".join(str(tmp_path / each) for each in folders)}
        found = json.loads(aeslab("doctor", "--profile=smoke", "--json", env=env).stdout)
        return next(each for each in found["libraries"] if each["name"] == "libsodium")["version"]

    for_another_cpu(fake(name="foreign/libsodium.so.23"))
    fake('VERSION="1.0.7"', name="own/libsodium.so.9")
    fake('VERSION="1.0.8"', name="own/libsodium.so.10")
    fake('VERSION="2.0.0"', name="own/libsodium.so.11")
    assert version("foreign", "own") == "libsodium 1.0.8"


def test_doctor_names_the_package_of_what_is_absent(monkeypatch, capsys):
    from aeslab.cli import main

    monkeypatch.setattr(installed, "_files", lambda *_: [])
    assert main(["doctor", "--profile=smoke"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "wolfssl no wolfSSL is not installed fix: install it" in printed
    assert "apt install libwolfssl35" in printed


@pytest.mark.parametrize("name", installed.KNOWN)
def test_each_package_is_debians(require_tool, request, name):
    request.getfixturevalue("installed")(name)
    known = installed.KNOWN[name]
    files = subprocess.check_output([require_tool("dpkg"), "-L", known.package], text=True)
    assert any(f"/{stem}.so" in files for stem in known.stems)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("DIES_AT_LOAD", "as it was loaded: the library crashed with signal 4"),
        ("CRASH", "the cipher crashed with signal 11"),
        ("WRONG_TAG", "wrong tag for known answer 1"),
        ("WRONG_WHEN_LONG", "its tag for 1,420 bytes is not that of chacha20-poly1305"),
        ("HALF_TAG", "it accepted a forged tag"),
        ("IGNORES_AAD", "it accepted a forged byte of associated data"),
        ("OVERRUN", "wrote past the end of its output"),
        ("CHATTY", "must neither print"),
    ],
)
def test_the_self_test_finds_each_fault(fake, fault, cause):
    profile = Profile(libraries={"mine": fake(f"FAULT={fault}")})
    with pytest.raises(AeslabError, match=cause):
        create_subject(f"{CHACHA}@mine", profile).self_test()


def test_a_faulty_library_fails_alone_and_is_reported(fake, tmp_path):
    faults = {"good": "NONE", "dead": "DIES_AT_LOAD", "crash": "CRASH", "odd": "WRONG_AT_333"}
    words = [f"--library={n}={fake(f'FAULT={f}', name=f'{n}.so')}" for n, f in faults.items()]
    words += [f"--set=packets.libraries={json.dumps([*faults])}", "--set=packets.sizes=[333]"]
    done = aeslab("run", *BRIEFLY, *words, "--out", tmp_path / "run", status=1)
    failed = {failure.subject for _, failure in read_run(tmp_path / "run").failures()}
    assert failed == {f"{CHACHA}@{name}" for name in ("dead", "crash", "odd")}
    study = aeslab_report.load(tmp_path / "run")
    assert set(study["packets"]["subject"]) == {f"{CHACHA}@good"}
    rows = study.rows("choice", job="packets").set_index("subject")
    assert rows["advice"].to_dict() == {f"{CHACHA}@good": "use"} | dict.fromkeys(failed, "avoid")
    assert "its tag for 333 bytes" in rows.loc[f"{CHACHA}@odd", "reason"]
    assert "(failed its self-test)" in " ".join(done.stdout.split())
