"""Bad input gets one line that names the cause, and nothing is lost or left behind."""

import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

KEY = "00112233445566778899aabbccddeeff"
IV = "0f" * 16
CBC = f"--mode cbc --key {KEY} --iv {IV}"
TAGGED = [f"--mode {mode} --key {KEY} --iv {IV[:24]}" for mode in ("gcm", "gcm-siv")]

USAGE_ERRORS = [
    ("", "no command"),
    ("encrypt", "unknown command"),
    (f"enc --key {KEY}", "--mode is required"),
    (f"enc --mode xts --key {KEY}", "--mode must be one of"),
    (f"enc --mode cbc --iv {IV}", "--key or --key-file"),
    (f"enc {CBC} --key-file k", "--key or --key-file"),
    (f"enc {CBC} --key {KEY}", "given twice"),
    (f"enc --mode ecb --key {KEY[:-2]}", "not 30"),
    (f"enc --mode ecb --key {KEY}0", "not 33"),
    (f"enc --mode ecb --key {KEY[:-1]}g", "not a hex digit, at position 32"),
    (f"enc --mode ecb {KEY}", "belongs to no option"),
    (f"enc --mode gcm-siv --key {KEY}{KEY[:16]} --iv {IV[:24]}", "32 or 64"),
    (f"enc --mode cbc --key {KEY}", "--iv is required"),
    (f"dec --mode cbc --key {KEY} --iv {IV[:24]}", "IV must be 32 hex digits"),
    (f"enc --mode ctr --key {KEY} --iv 0x{IV[2:]}", "IV has a character"),
    (f"enc --mode gcm-siv --key {KEY} --iv {IV}", "IV must be 24 hex digits"),
    (f"enc --mode gcm --key {KEY} --iv=", "IV is empty"),
    (f"enc --mode gcm --key {KEY} --iv {IV * 65}", "limit of 1024"),
    (f"enc --mode ecb --key {KEY} --iv {IV}", "takes no IV"),
    (f"enc {TAGGED[0]} --aad abc", "odd number"),
    (f"enc {CBC} --aad 00", "--aad needs gcm"),
    (f"enc {CBC} --rounds 4", "no option --rounds"),
    (f"enc {CBC} --no-pad=1", "takes no value"),
    (f"enc {CBC} --backend", "needs a value"),
    (f"enc {CBC} --backend fast", "unknown back end (use table, aesni, vaes256, vaes512 or armv8)"),
    (f"enc {CBC} -i absent", "cannot read absent"),
    (f"enc {CBC} -i . -o out", "Is a directory"),
    (f"enc {CBC} -o absent/out", "cannot write absent/out"),
    (f"enc {CBC} -o .", "Is a directory"),
    ("enc --mode ecb --key-file /dev/zero", "limit of 1024"),
    ("enc --mode ecb --key-file -", "both come from standard input"),
    (f"stream {CBC} --rounds 0", "from 1 to 10"),
    (f"stream {CBC} --rounds 11", "from 1 to 10"),
    (f"stream {CBC} --bytes -1", "whole number"),
    (f"stream {CBC} --bytes 99999999999999999999", "whole number"),
    (f"stream {CBC} --input ones", "--input must be one of"),
    (f"stream {CBC} --input text --text=", "1 to 65536"),
    (f"stream {CBC} --text abc", "needs --input text"),
    ("bench --mode cbc --size 17", "multiple of 16"),
    ("bench --mode ctr --size 0", "--size must be"),
    ("bench --mode ctr --size 268435456 --streams 5", "1 GiB"),
    ("bench --mode ctr --size 16 --streams 1024 --threads 65", "limit of 65536"),
    ("bench --mode cbc --rounds 4", "no option --rounds"),
    ("bench --engine openssl", "no option --engine"),
    ("bench --mode cbc --key-bits 512", "--key-bits must be"),
    ("bench --mode gcm-siv --key-bits 192", "no 192-bit"),
    ("bench --mode polyval --decrypt", "cannot decrypt"),
    ("bench --mode cbc --decrypt --key-schedule on-the-fly", "last round key"),
    ("bench --mode gcm --key-schedule on-the-fly", "cbc, ctr or ecb"),
    ("bench --mode cbc --misalign 64", "from 0 to 63"),
    ("bench --mode cbc --threads 0", "from 1 to 1024"),
    ("bench --mode cbc --seconds nan", "--seconds must be"),
    ("bench --mode cbc --cpus 0,", "--cpus"),
    ("bench --mode cbc --cpus 99999", "affinity mask"),
    ("count --mode ctr --size 2000000", "limit"),
]


@pytest.mark.parametrize(("words", "cause"), USAGE_ERRORS, ids=lambda text: text[:40])
def test_usage_errors(tool, tmp_path, words, cause):
    line = tool.refusal(*words.split(), cwd=tmp_path)
    assert cause in line
    assert KEY[:16] not in line
    assert not list(tmp_path.iterdir())


def test_an_absent_back_end_is_never_replaced(tool, info):
    absent = [backend for backend in info["backends"] if not backend["available"]]
    assert absent
    for backend in absent:
        for words in (f"enc {CBC}", f"stream {CBC}", "bench --mode cbc", "selftest"):
            assert backend["reason"] in tool.refusal(*words.split(), "--backend", backend["name"])


def test_a_line_break_in_a_name_leaves_one_line(tool):
    assert "two?lines" in tool.refusal("enc", *CBC.split(), "-i", "two\nlines")


def test_a_raw_key_file_is_not_guessed_at(tool, tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(100, 132)))
    assert "hex digits" in tool.refusal("enc", "--mode", "ecb", "--key-file", tmp_path / "key")


def assert_refused_without_loss(tool, folder, words, data, cause, status=2):
    """From a file and from a pipe, to a new file and over an old one."""
    (folder / "in").write_bytes(data)
    (folder / "old").write_bytes(b"precious")
    for source in ("in", "-"):
        for target in ("new", "old"):
            arguments = [*words.split(), "-i", source, "-o", target]
            assert cause in tool.refusal(*arguments, data=data, cwd=folder, status=status)
    assert sorted(path.name for path in folder.iterdir()) == ["in", "old"]
    assert (folder / "old").read_bytes() == b"precious"


@pytest.mark.parametrize("last_block", [bytes(16), b"\x11" * 16, b"a" * 14 + b"\x01\x02"])
def test_bad_padding(tool, tmp_path, last_block):
    sealed = tool.output("enc", *CBC.split(), "--no-pad", data=bytes(400_000) + last_block)
    assert_refused_without_loss(tool, tmp_path, f"dec {CBC}", sealed, "bad padding")


@pytest.mark.parametrize("length", [0, 15, 17, 400_001])
def test_truncated_ciphertext(tool, tmp_path, length):
    assert_refused_without_loss(tool, tmp_path, f"dec {CBC}", bytes(length), "truncated")


def test_no_pad_needs_whole_blocks(tool, tmp_path):
    assert_refused_without_loss(tool, tmp_path, f"enc {CBC} --no-pad", bytes(17), "multiple of 16")


@pytest.mark.parametrize("mode", TAGGED)
def test_ciphertext_shorter_than_its_tag(tool, tmp_path, mode):
    assert_refused_without_loss(tool, tmp_path, f"dec {mode}", bytes(15), "truncated")


@pytest.mark.parametrize("mode", TAGGED)
@pytest.mark.parametrize("place", [0, 300_000, -1])
def test_a_wrong_tag_releases_nothing(tool, tmp_path, mode, place):
    sealed = bytearray(tool.output("enc", *mode.split(), data=bytes(400_000)))
    sealed[place] ^= 1
    assert_refused_without_loss(tool, tmp_path, f"dec {mode}", sealed, "tag", status=1)
    assert "tag" in tool.refusal("dec", *mode.split(), data=sealed, status=1)
    assert "tag" in tool.refusal("dec", *mode.split(), "-i", tmp_path / "in", status=1)


@pytest.mark.parametrize("mode", TAGGED)
@pytest.mark.parametrize("command", ["enc", "dec"])
def test_a_file_past_the_limit_is_refused_unread(tool, tmp_path, mode, command):
    with (tmp_path / "sparse").open("wb") as sparse:
        sparse.truncate(2**36 + 17)
    assert "limit" in tool.refusal(command, *mode.split(), "-i", tmp_path / "sparse", timeout=20)
    (tmp_path / "sparse").unlink()


@pytest.mark.parametrize("command", ["enc", "dec"])
def test_endless_gcm_siv_input_is_refused(tool, command):
    assert "64 MiB" in tool.refusal(command, *TAGGED[1].split(), "-i", "/dev/zero", timeout=60)


def test_input_and_key_are_never_overwritten(tool, tmp_path):
    file = tmp_path / "file"
    file.write_text(KEY)
    (tmp_path / "soft").symlink_to(file)
    (tmp_path / "hard").hardlink_to(file)
    for name in ("file", "soft", "hard"):
        target = ["-o", tmp_path / name]
        assert "same file" in tool.refusal("enc", *CBC.split(), "-i", file, *target)
        assert "same file" in tool.refusal("enc", "--mode", "ecb", "--key-file", file, *target)
    with file.open("ab") as appended:
        assert "same file" in tool.refusal("enc", *CBC.split(), "-i", file, stdout=appended)
    assert file.read_text() == KEY


def test_a_failed_write_leaves_no_file(tool, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    arguments = ["enc", *CBC.split(), "-o", tmp_path / "out"]
    assert "cannot write" in tool.refusal(*arguments, data=bytes(5000), preexec_fn=limit_files)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [f"enc {CBC}", f"stream {CBC}", "info"])
def test_a_full_disk_is_reported(tool, words):
    with Path("/dev/full").open("wb") as full:
        assert "No space" in tool.refusal(*words.split(), stdout=full)


def test_termination_leaves_no_file(tool, tmp_path):
    command = tool.command("enc", *CBC.split(), "-o", tmp_path / "out")
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert not list(tmp_path.iterdir())
