"""What `openssl enc` puts around ciphertext is named, and still decrypted as it is."""

import base64
import subprocess

import pytest

from support import SAMPLES

KEY, IV = bytes(range(32)).hex(), bytes(range(15, -1, -1)).hex()
SALTED = {
    "cbc": (
        "6A4C0DC2AEA93D9248C02A2B4EB425753778DE9BE6BC9BEE9141629D466E8A93",
        "166DFC2EA3F2B25CB64D2A1BFA54772F",
    ),
    "ctr": (
        "5F351A6495792E5F797EBCD68D7A47E5069067A46B59E3EB50AEFEADF2C52D51",
        "EE397B1351C402784DAC74486BC5A8EB",
    ),
}


def dec(mode, key=KEY, iv=IV):
    return ["dec", "--mode", mode, "--key", key, "--iv", iv]


def advised(line, file):
    """What the command in the line's last backticks makes of the file."""
    command = line.split("`")[-2]
    return subprocess.check_output(command, shell=True, input=file.read_bytes())


@pytest.mark.parametrize(
    ("name", "words", "status", "named"),
    [
        ("openssl-salted-cbc.bin", dec("cbc", *SALTED["cbc"]), 0, "Salted__"),
        ("openssl-salted-ctr.bin", dec("ctr", *SALTED["ctr"]), 0, "Salted__"),
        ("openssl-base64-ctr.txt", dec("ctr"), 0, "base64"),
        ("openssl-base64-cbc.txt", dec("cbc"), 2, "base64"),
    ],
)
def test_one_line_names_it_and_its_advice_works(tool, name, words, status, named):
    file = SAMPLES / name
    for done in (tool.run(*words, "-i", file), tool.run(*words, data=file.read_bytes())):
        (line,) = done.stderr.decode().splitlines()
        assert (done.returncode, named in line, "truncated" in line) == (status, True, False)
        assert tool.output(*words, data=advised(line, file)) == b"Sixteen byte msg" * 2


@pytest.mark.parametrize(
    ("mode", "data", "status", "named"),
    [
        ("cbc", (SAMPLES / "openssl-salted-cbc.bin").read_bytes(), 2, "Salted__"),
        ("gcm", base64.b64encode(bytes(range(99))), 1, "looks like base64;"),
        ("ctr", base64.encodebytes(b"Salted__" + bytes(99)), 0, "base64 of a Salted__"),
        ("ctr", bytes(range(99)).hex().encode(), 0, "hex"),
        ("ctr", base64.b64encode(bytes(range(99))).decode().encode("utf-16"), 0, "base64"),
        ("ctr", base64.b64encode(bytes(range(99))).decode().encode("utf-8-sig"), 0, "base64"),
        ("ctr", base64.urlsafe_b64encode(bytes(range(255, 0, -1))), 0, "base64"),
        ("ctr", b"YQ==\n", 0, "base64"),
    ],
)
def test_other_modes_and_wrappings(tool, mode, data, status, named):
    done = tool.run(*dec(mode), data=data)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, named in line) == (status, True)


@pytest.mark.parametrize("start", [b"Salted__12345678", b"abcdefghijklmnop"])
def test_ciphertext_that_happens_to_start_so_decrypts_as_it_is(tool, openssl, start):
    assert tool.run(*dec("ctr"), data=start).stdout == openssl("ctr", KEY, IV, start, "-d")
    enc = ["enc", *dec("gcm")[1:]]
    plaintext = tool.output(*enc, data=start)[:16]
    sealed = tool.output(*enc, data=plaintext)
    assert sealed.startswith(start)
    assert tool.output(*dec("gcm"), data=sealed) == plaintext
