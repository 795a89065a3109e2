"""Each installed library, and the second implementations, against PyCryptodome."""

import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from Crypto.Cipher import AES, ChaCha20_Poly1305

from aeslab.errors import UnavailableError
from aeslab.machine import local_machine
from aeslab.settings import Profile
from aeslab.subjects import Workload, create_subject, standard, why_not
from aeslab.subjects.base import Message, random_messages
from aeslab.subjects.installed import KNOWN, file_hash
from aeslab.subjects.known_answers import KNOWN_ANSWERS
from support import ROOT, hardware_backends

MODES = {
    "openssl": "gcm ccm chacha20-poly1305 xts cbc ctr",
    "libgcrypt": "gcm ccm gcm-siv chacha20-poly1305 xts cbc ctr",
    "nettle": "gcm ccm chacha20-poly1305 xts cbc ctr",
    "mbedtls": "gcm ccm chacha20-poly1305 cbc ctr",
    "wolfssl": "gcm ccm chacha20-poly1305 xts cbc ctr",
    "libsodium": "chacha20-poly1305",
    "ipsec-mb": "gcm ccm chacha20-poly1305 cbc ctr",
}
WHOLE = [n for n, c in standard.ciphers(local_machine()).items() if c.takes_whole_messages]


def peer(cipher, message):
    key, nonce, aad, text = message
    if cipher == "chacha20-poly1305":
        sealer = ChaCha20_Poly1305.new(key=key, nonce=nonce)
    else:
        sealer = AES.new(key, getattr(AES, f"MODE_{cipher[8:].upper()}"), nonce=nonce)
    sealer.update(aad)
    return b"".join(sealer.encrypt_and_digest(text))


@pytest.mark.parametrize("cipher", WHOLE)
def test_the_second_implementations_give_the_published_answers(cipher):
    ((key, iv, text, sealed, aad),) = KNOWN_ANSWERS[cipher]
    assert standard.seal(cipher, (Message(key, iv, aad, text),), local_machine()) == [sealed]


@pytest.mark.parametrize("cipher", ["aes-128-ccm", "aes-256-ccm", "chacha20-poly1305"])
def test_the_second_implementations_agree_with_a_third(cipher):
    machine = local_machine()
    messages = random_messages(standard.ciphers(machine)[cipher], [1, 63, 64, 65, 333, 70_000])
    assert standard.seal(cipher, messages, machine) == [peer(cipher, each) for each in messages]


@pytest.mark.parametrize("name", KNOWN)
def test_every_cipher_of_a_library_passes_its_self_test(installed, name):
    library = installed(name)
    assert set(MODES[name].split()) <= {each.removeprefix("aes-256-") for each in library.ciphers}
    for cipher in library.ciphers:
        subject = create_subject(f"{cipher}@{name}", Profile())
        subject.self_test()
        assert subject.cipher == standard.ciphers(local_machine())[cipher]
        if subject.cipher.tag_bytes and "siv" not in cipher:
            messages = random_messages(subject.cipher, [37, 2000])
            assert subject.seal(messages) == [peer(cipher, each) for each in messages]


@pytest.mark.parametrize("name", ["libgcrypt", "nettle", "mbedtls", "wolfssl", "ipsec-mb"])
@pytest.mark.parametrize("low_bytes", [4, 8, 16])
def test_a_counter_carries_through_all_of_its_bytes(installed, name, low_bytes):
    installed(name)
    key, counter = bytes(range(32)), bytes(16 - low_bytes) + b"\xff" * (low_bytes - 1) + b"\xfd"
    rows = [np.frombuffer(each, np.uint8)[None] for each in (key, counter, bytes(100_001))]
    got = create_subject(f"aes-256-ctr@{name}", Profile()).encrypt(*rows).tobytes()
    assert got == AES.new(key, AES.MODE_CTR, nonce=b"", initial_value=counter).encrypt(
        bytes(100_001)
    )


@pytest.mark.parametrize("name", ["libgcrypt", "nettle", "wolfssl"])
def test_the_manifest_says_what_ran(installed, name):
    library = installed(name)
    described = create_subject(f"aes-256-gcm@{name}", Profile()).describe()
    assert described["library_sha256"] == file_hash(Path(library.path))
    assert described["version"].startswith(KNOWN[name].title)
    if platform.machine() == "x86_64" and hardware_backends():
        code = subprocess.check_output(["objdump", "-d", library.path])
        assert described["aes_instructions"] == (b"aesenc" in code)


def test_what_a_library_cannot_do_is_a_reason_and_not_a_failure(installed):
    installed("ipsec-mb")
    with pytest.raises(UnavailableError, match="@ipsec-mb does not provide aes-256-xts"):
        create_subject("aes-256-xts@ipsec-mb", Profile())
    ccm = create_subject("aes-128-ccm@ipsec-mb", Profile())
    ccm.check_sealing([65_534])
    assert "at most 65,534 bytes" in why_not(ccm.bench_command, Workload(65_535)).reason
    assert "a stream's are longer" in ccm.why_no_stream()


@pytest.mark.parametrize("name", KNOWN)
def test_each_plain_loop_builds_and_opens_its_own_messages(
    installed, require_headers, name, tmp_path
):
    library = installed(name)
    source = require_headers(ROOT / f"benchmarks/plain/{library.engine}.c")
    flags = ["-O2", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, source, library.path, "-o", tmp_path / "loop"], check=True)
    printed = subprocess.check_output([tmp_path / "loop", "chacha20-poly1305", "64"], text=True)
    assert [line.split()[0] for line in printed.splitlines()] == ["encrypt", "decrypt"]


@pytest.mark.slow
@pytest.mark.newest
def test_the_newest_versions_pass_too(require_tool, tmp_path):
    prefix, packages = tmp_path / "prefix", ["openssl=4", "libgcrypt=1.12", "mbedtls=4"]
    command = [require_tool("micromamba"), "create", "-qy", "-p", prefix, "-c", "conda-forge"]
    subprocess.run([*command, *packages], check=True)
    files = {"new-openssl": "libcrypto.so", "new-gcrypt": "libgcrypt.so", "psa": "libmbedcrypto.so"}
    profile = Profile(libraries={name: prefix / "lib" / file for name, file in files.items()})
    versions = []
    for name in files:
        for cipher in ("aes-256-gcm", "aes-128-ccm", "chacha20-poly1305", "aes-128-cbc"):
            subject = create_subject(f"{cipher}@{name}", profile)
            subject.self_test()
        versions.append(subject.describe()["version"][:10])
    assert versions == ["OpenSSL 4.", "libgcrypt ", "Mbed TLS 4"]
    # Its context keeps the associated data of the message before.
    create_subject("aes-256-gcm-siv@new-openssl", profile).self_test()
