"""What `enc` and `dec` write."""

import gzip
import random
import re
import stat

import pytest

KEY = bytes(range(32)).hex()
IV = "f0f1f2f3f4f5f6f7ffffffffffffff00"  # CTR carries past 64 bits within 4 KiB
NONCE = IV[:24]
CHUNK = 131072  # what aestool reads at a time
LENGTHS = [0, 1, 15, 16, 17, 1000, CHUNK - 17, CHUNK - 16, CHUNK, CHUNK + 1, 2 * CHUNK + 16]


def message(length):
    return random.Random(length).randbytes(length)


def options(mode, key=KEY):
    iv = {"ecb": [], "cbc": ["--iv", IV], "ctr": ["--iv", IV]}.get(mode, ["--iv", NONCE])
    return ["--mode", mode, "--key", key, *iv]


@pytest.mark.parametrize("mode", ["cbc", "ctr", "ecb"])
@pytest.mark.parametrize("bits", [128, 192, 256])
def test_output_is_that_of_openssl(tool, openssl, backends, mode, bits):
    key = KEY[: bits // 4]
    for length in LENGTHS:
        plain = message(length)
        expected = openssl(mode, key, IV, plain)
        for backend in backends:
            chosen = [*options(mode, key), "--backend", backend]
            assert tool.output("enc", *chosen, data=plain) == expected, (backend, length)
            assert tool.output("dec", *chosen, data=expected) == plain, (backend, length)


@pytest.mark.parametrize("length", [0, 32, CHUNK])
def test_no_pad_is_that_of_openssl(tool, openssl, length):
    expected = openssl("cbc", KEY, IV, message(length), "-nopad")
    assert tool.output("enc", *options("cbc"), "--no-pad", data=message(length)) == expected
    assert tool.output("dec", *options("cbc"), "--no-pad", data=expected) == message(length)


@pytest.mark.parametrize("mode", ["cbc", "ctr", "ecb", "gcm", "gcm-siv"])
def test_files_and_pipes_agree(tool, tmp_path, mode):
    plain, sealed, opened = (tmp_path / name for name in ("a plain", "sealed", "opened"))
    for length in LENGTHS:
        plain.write_bytes(message(length))
        tool.output("enc", *options(mode), "-i", plain, "-o", sealed)
        tool.output("dec", *options(mode), "-i", sealed, "-o", opened)
        assert sealed.read_bytes() == tool.output("enc", *options(mode), data=message(length))
        assert opened.read_bytes() == message(length)
        assert tool.output("dec", *options(mode), "-i", sealed) == message(length)
        assert tool.output("dec", *options(mode), data=sealed.read_bytes()) == message(length)
    assert len(list(tmp_path.iterdir())) == 3


def test_long_gcm_is_counter_mode_from_two(tool, openssl):
    plain = message(2 * CHUNK + 5)
    sealed = tool.output("enc", *options("gcm"), data=plain)
    assert sealed[:-16] == openssl("ctr", KEY, NONCE + "00000002", plain)


def records(text):
    for paragraph in text.replace("\r", "").split("\n\n"):
        record = dict(re.findall(r"^(\w+) = ?(\w*)$", paragraph, re.MULTILINE))
        if len(record.get("Tag", "")) == 32:
            yield record


def test_published_tags(tool, shared):
    gcm = gzip.decompress((shared / "vectors/GCM/gcmEncryptExtIV256.rsp.gz").read_bytes())
    siv = (shared / "vectors/GCM-SIV/counter-wrap.rsp").read_text()
    cases = [("gcm", record) for record in list(records(gcm.decode()))[::15]]
    cases += [("gcm-siv", record) for record in records(siv)]
    assert len(cases) == 77
    for mode, record in cases:
        chosen = ["--mode", mode, "--key", record["Key"], "--iv", record["IV"]]
        chosen += ["--aad", record["AAD"]]
        plain, sealed = bytes.fromhex(record["PT"]), bytes.fromhex(record["CT"] + record["Tag"])
        assert tool.output("enc", *chosen, data=plain) == sealed
        assert tool.output("dec", *chosen, data=sealed) == plain


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("text", [KEY, KEY.upper() + "\r\n", f" {KEY[:32]}\n{KEY[32:]}\n\n"])
def test_key_files_as_people_save_them(tool, openssl, tmp_path, encoding, text):
    (tmp_path / "key").write_bytes(text.encode(encoding))
    sealed = tool.output("enc", "--mode=ecb", "--key-file", tmp_path / "key", data=b"text")
    assert sealed == openssl("ecb", KEY, IV, b"text")


def test_replacing_a_file_keeps_its_link_and_permissions(tool, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_bytes(b"old")
    target.chmod(0o600)
    link.symlink_to(target)
    tool.output("enc", *options("cbc"), "-o", link, data=b"text")
    assert link.is_symlink()
    assert len(target.read_bytes()) == 16
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_redirected_input_starts_where_it_stands(tool, tmp_path):
    (tmp_path / "plain").write_bytes(b"header" + message(5000))
    with (tmp_path / "plain").open("rb", buffering=0) as source:
        source.seek(6)
        sealed = tool.output("enc", *options("gcm-siv"), stdin=source)
    assert tool.output("dec", *options("gcm-siv"), data=sealed) == message(5000)
