"""`stream`: its plaintext patterns, recovered with OpenSSL, and how it ends."""

import itertools
import subprocess

import pytest

KEY = bytes(range(32)).hex()
IV = "a5" * 16
CHUNK = 65536


@pytest.fixture
def plaintext(tool, openssl):
    def recover(length, *options, key=KEY):
        stream = tool.output("stream", "--mode", "ecb", "--key", key, "--bytes", length, *options)
        return openssl("ecb", key, IV, stream, "-d", "-nopad")

    return recover


def numbers(data):
    return [int.from_bytes(data[start : start + 16], "big") for start in range(0, len(data), 16)]


@pytest.mark.parametrize("mode", ["cbc", "ctr", "ecb"])
def test_one_message_of_any_exact_length(tool, openssl, backends, mode):
    expected = openssl(mode, KEY, IV, bytes(3 * CHUNK))
    for backend, length in itertools.product(backends, [0, 1, CHUNK, 2 * CHUNK + 7]):
        options = ["--mode", mode, "--key", KEY, "--iv", IV, "--backend", backend]
        assert tool.output("stream", *options, "--bytes", length) == expected[:length]


@pytest.mark.parametrize("mode", ["gcm", "gcm-siv"])
def test_tagged_modes_count_the_nonce_up(tool, mode):
    nonces = ["00" * 10 + ending for ending in ("00fe", "00ff", "0100")]
    options = ["--mode", mode, "--key", KEY, "--iv"]
    messages = [tool.output("enc", *options, nonce, data=bytes(CHUNK))[:-16] for nonce in nonces]
    assert tool.output("stream", *options, nonces[0], "--bytes", 3 * CHUNK) == b"".join(messages)


def test_counter(plaintext):
    assert numbers(plaintext(160_000, "--input", "counter")) == list(range(10_000))


def test_text(plaintext):
    fox = b"The quick brown fox jumps over the lazy dog.\n"
    assert plaintext(45 * 4096, "--input", "text") == fox * 4096
    assert plaintext(7 * 32768, "--input", "text", "--text", "$(é) %") == "$(é) %".encode() * 32768


def test_low_weight(plaintext):
    expected = []
    for weight in range(4):
        choices = itertools.combinations(range(128), weight)
        expected += sorted(sum(1 << bit for bit in bits) for bits in choices)
    expected.append(0b1111)
    assert numbers(plaintext(16 * len(expected), "--input", "low-weight")) == expected


def test_bit_flip(plaintext):
    blocks = numbers(plaintext(3 * CHUNK, "--input", "bit-flip"))
    firsts, seconds = blocks[::2], blocks[1::2]
    flips = [first ^ second for first, second in zip(firsts, seconds, strict=True)]
    assert flips == [1 << (127 - pair % 128) for pair in range(len(firsts))]
    assert len(set(firsts)) == len(firsts)
    assert sum(map(int.bit_count, firsts)) / len(firsts) == pytest.approx(64, abs=0.5)
    assert numbers(plaintext(16, "--input", "bit-flip", key="ff" * 32))[0] != firsts[0]


def test_one_round_has_no_mix_columns(tool, backends):
    """Under a zero key, round key 1 is 62636363 four times, and the S-box maps 00 to 63."""
    for backend in backends:
        options = ["--mode", "ecb", "--key", "00" * 16, "--backend", backend, "--bytes", 16]
        assert tool.output("stream", *options, "--rounds", 1).hex() == "01000000" * 4
        assert tool.output("stream", *options, "--rounds", 10) == tool.output("stream", *options)


def test_a_closed_pipe_ends_it_quietly(tool):
    command = tool.command("stream", "--mode", "cbc", "--key", KEY)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert len(process.stdout.read(5_000_000)) == 5_000_000
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")
