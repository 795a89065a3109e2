"""Each command of the probe with each engine, against the `openssl` program and a Python model."""

import csv
import ctypes.util
import random
import statistics
import struct
import subprocess

import pytest
from Crypto.Cipher import AES

from support import ROOT, missing
from support.plugins import compile_plugin

CHUNK = 65536
KEY, IV = bytes(range(16)), bytes(range(0xF0, 0x100))
SIZES = ["--key-bytes=16", "--iv-bytes=16", "--block-bytes=1"]
ENGINES = ["builtin", "openssl", "plugin", "command"]


def command_of(*words):
    return ["--engine=command", *(f"--word={word}" for word in words), *SIZES]


def toy_stream(key, iv, data):
    """support/plugin.c."""
    state = 0
    for byte in key + iv:
        state = (state * 257 + byte) % 2**64
    out = bytearray()
    for byte in data:
        state = (state * 6364136223846793005 + 1) % 2**64
        out.append(byte ^ state >> 56)
    return bytes(out)


@pytest.fixture(scope="module")
def enc(require_tool):
    program = require_tool("openssl")

    def run(name, key, iv, data):
        command = [program, "enc", f"-{name}", "-nopad", "-K", key.hex()]
        command += ["-iv", iv.hex()] if iv else []
        return subprocess.run(command, input=data, capture_output=True, check=True).stdout

    return run


@pytest.fixture(scope="module")
def libcrypto():
    library = ctypes.util.find_library("crypto") or missing("libcrypto is not installed")
    return ["--engine", "openssl", "--library", library, "--cipher"]


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")

    def options(fault="NONE"):
        library = folder / f"{fault}.so"
        if not library.exists():
            compile_plugin(ROOT / "tests/support/plugin.c", library, f"-DFAULT={fault}")
        return ["--engine", "plugin", "--library", library, *SIZES]

    return options


@pytest.fixture(params=ENGINES)
def engine(request, libcrypto, plugin, enc):
    """The options of a stream cipher with a 16-byte key and IV, and its independent model."""
    if request.param == "plugin":
        return plugin(), toy_stream
    options = {
        "builtin": ["--mode", "ctr"],
        "openssl": [*libcrypto, "aes-128-ctr"],
        "command": command_of("openssl", "enc", "-aes-128-ctr", "-K", "{key}", "-iv", "{iv}"),
    }
    return options[request.param], lambda *inputs: enc("aes-128-ctr", *inputs)


def with_key_size(options):
    return [*options, "--key-bits", 128] if "--mode" in options else options


def rows(output):
    return list(csv.DictReader(output.decode().splitlines()))


def test_engines(probe):
    assert probe.json("engines")[:4] == ENGINES


def test_describe(probe, libcrypto, plugin):
    gcm = {"name": "aes-128-gcm", "mode": "gcm", "key_bytes": 16, "iv_bytes": 12, "block_bytes": 1}
    gcm |= {"tag_bytes": 16, "decrypts": True, "continues": False}
    assert probe.json("describe", "--mode=gcm", "--key-bits=128").items() >= gcm.items()
    described = probe.json("describe", *libcrypto, "id-aes128-GCM")
    facts = described.pop("facts")
    assert described == gcm
    assert (facts["version"].split()[0], facts["legacy"]) == ("OpenSSL", "0")
    assert "capabilities" in facts
    unknown = {"name": "", "mode": "", "key_bytes": 16, "iv_bytes": 16, "block_bytes": 1}
    unknown |= {"tag_bytes": 0, "continues": True, "facts": {}}
    assert probe.json("describe", *plugin()) == unknown | {"decrypts": True}
    assert probe.json("describe", *command_of("cat")) == unknown | {"decrypts": False}


def test_batch(probe, engine):
    options, model = engine
    records = [[random.Random(i + size).randbytes(size) for size in (16, 16, 37)] for i in (0, 99)]
    round_trip = [] if "--engine=command" in options else ["--round-trip"]
    words = ["batch", "--size", 37, *round_trip, *with_key_size(options)]
    output = probe.output(*words, data=b"".join(map(b"".join, records)))
    assert output == b"".join(model(*record) for record in records)


def test_batch_with_fewer_rounds(probe):
    """Under a zero key, round key 1 is 62636363 four times, and the S-box maps 00 to 63."""
    words = ["batch", "--mode=ecb", "--key-bits=128", "--rounds=1", "--size=16"]
    assert probe.output(*words, data=bytes(32 * 20_000)).hex() == "01000000" * 4 * 20_000


@pytest.mark.parametrize("mode", ["ccm", "ocb", "siv", "xts"])
def test_a_session_takes_one_message_after_another(probe, libcrypto, mode):
    options = [*libcrypto, f"aes-128-{mode}"]
    described = probe.json("describe", *options)
    assert not described["continues"]
    key, iv = bytes(range(described["key_bytes"])), bytes(described["iv_bytes"] - 1)
    ivs = [iv + bytes([last]) for last in (0, 1)]
    records = b"".join(key + each + bytes(CHUNK) for each in ivs)
    batch = probe.output("batch", *options, "--size", CHUNK, "--round-trip", data=records)
    assert batch[:CHUNK] != batch[CHUNK:]
    assert probe.output("stream", *options, "--key", key.hex(), "--bytes", 2 * CHUNK) == batch


@pytest.mark.parametrize("size", [1, 100])
def test_ocb_ends_within_a_block(probe, libcrypto, size):
    nonce, text = bytes(range(12)), bytes(range(size))
    options = [*libcrypto, "aes-128-ocb", "--size", size]
    sealed = probe.output("batch", *options, "--round-trip", data=KEY + nonce + text)
    assert sealed == AES.new(KEY, AES.MODE_OCB, nonce).encrypt_and_digest(text)[0]


def test_stream(probe, engine):
    options, model = engine
    words = ["stream", "--key", KEY.hex(), "--iv", IV.hex(), "--bytes", CHUNK + 7, *options]
    counter = b"".join(number.to_bytes(16, "big") for number in range(CHUNK // 16 + 1))
    assert probe.output(*words, "--input=counter") == model(KEY, IV, counter[: CHUNK + 7])


def test_a_stream_of_whole_messages_counts_the_nonce_up(probe, libcrypto, enc):
    """GCM's ciphertext is that of CTR from counter 2."""
    counters = [(nonce << 32 | 2).to_bytes(16, "big") for nonce in (0xFF, 0x100)]
    expected = b"".join(enc("aes-128-ctr", KEY, counter, bytes(CHUNK)) for counter in counters)
    words = ["stream", "--key", KEY.hex(), "--iv", counters[0][:12].hex(), "--bytes", 2 * CHUNK]
    assert probe.output(*words, "--mode=gcm") == expected
    assert probe.output(*words, *libcrypto, "aes-128-gcm") == expected


def test_a_closed_pipe_ends_a_stream_quietly(probe, engine):
    command = [probe.path, "stream", "--key", KEY.hex(), *engine[0]]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert len(process.stdout.read(300_000)) == 300_000
        process.stdout.close()
        assert process.wait() == 0


def test_words_may_be_empty_or_look_like_options(probe):
    script = 'cat >/dev/null; printf "%s|%s|%.4s" "$@"'
    options = command_of("sh", "-c", script, "sh", "", "--help", "{iv}")
    assert probe.output("batch", "--size=12", *options, data=KEY + IV + bytes(12)) == (
        b"|--help|f0f1"
    )


@pytest.mark.parametrize("variant", ["--misalign=3", "--restart", "--key-schedule=inside"])
def test_bench(probe, engine, variant):
    words = ["bench", "--size=48", "--seconds=0.001", variant, *with_key_size(engine[0])]
    row = rows(probe.output(*words))[0]
    assert (row["direction"], row["key_bits"], row["size_bytes"]) == ("encrypt", "128", "48")
    assert int(row["bytes"]) % 48 == 0 < int(row["bytes"])


@pytest.mark.parametrize("name", ["aes-128-gcm", "aes-128-ccm", "chacha20-poly1305"])
def test_bench_opens_valid_messages(probe, libcrypto, name):
    words = ["bench", *libcrypto, name, "--decrypt", "--restart", "--seconds=0.001"]
    assert rows(probe.output(*words))[0]["direction"] == "decrypt"


@pytest.mark.parametrize("subcommand", ["bench", "packets"])
def test_a_timed_library_finds_the_heap_elsewhere_in_each_process(probe, tmp_path, subcommand):
    source, log = tmp_path / "where.c", tmp_path / "offsets"
    source.write_text(f"""#include "{ROOT}/tests/support/planted.c"
        __attribute__((constructor)) static void note(void) {{
            size_t offset = (size_t)malloc(20000) % 4096;
            FILE *log = fopen("{log}", "a");
            fprintf(log, "%zu\\n", offset);
            fclose(log);
        }}""")
    library = compile_plugin(source, tmp_path / "where.so", "-include", "stdio.h", "-pthread")
    options = ["--engine=plugin", f"--library={library}", "--tag-bytes=16", "--iv-bytes=12"]
    for _ in range(12):
        probe.output(subcommand, *options, *SIZES[::2], "--size=16", "--seconds=0.001")
    assert len(set(log.read_text().split())) > 3


def test_bench_counts_the_cpu_time_of_a_command(probe):
    """The command works until it has used 20 ms, however long the scheduler makes that."""
    spend = "1 while (times)[0] + (times)[1] < 0.02; local $/; print <STDIN>"
    words = ["bench", "--size=16", "--seconds=0.001", *command_of("perl", "-e", spend)]
    assert float(rows(probe.output(*words))[0]["cpu_seconds"]) > 0.019


def test_trace_and_count(probe, libcrypto, plugin):
    traced = probe.json("trace", "--mode=cbc", "--backend=table", "--size=32")
    if not traced:
        pytest.skip("ptrace cannot single-step here")
    assert traced == {"aes_rounds": 0, "aes_bits": 0, "byte_shuffles": 0, "carryless_multiplies": 0}
    assert probe.json("trace", *plugin(), "--size=32")["aes_rounds"] == 0
    counts = [rows(probe.output("count", *plugin(), "--size", size))[0] for size in (1, 2, 3)]
    one, two, three = (int(count["instructions"]) for count in counts)
    assert three - two == two - one > 0
    if rows(probe.output("count", "--mode=cbc", "--size=16"))[0]["backend"] != "table":
        assert probe.json("trace", "--mode=cbc", "--size=32")["aes_rounds"] == 2 * 14
        assert probe.json("trace", *libcrypto, "aes-128-cbc", "--size=32")["aes_rounds"] == 2 * 10


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_leakage(probe, plugin, cache):
    """The planted delay follows a key bit, so it splits the random class alone in two."""
    for options in (["--mode=gcm"], ["--mode=cbc"], plugin()):
        words = ["leakage", "--size=16", "--seed=01", "--cache", cache, "--planted-leak=20000"]
        output = probe.output(*words, "--samples=512", "--milliseconds=600000", *options)
        *results, rate = struct.unpack("=512Id", output)
        fixed, varied = ([word >> 1 for word in results if word & 1 == kind] for kind in (0, 1))
        assert (len(fixed), len(varied), rate > 0) == (256, 256, True)
        low, _, high = statistics.quantiles(varied)
        assert high > 2 * low


def test_the_commands_shared_with_aestool(probe, aestool):
    for words in (["selftest"], ["stream", "--mode=gcm-siv", "--key", KEY.hex(), "--bytes=99"]):
        assert probe.output(*words) == subprocess.check_output([aestool, *words])
    assert "backends" in probe.json("bound", "--json")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("describe --engine fast", "--engine must be one of builtin, openssl"),
        ("describe", "--mode is required"),
        ("describe --mode ghash", "--mode must be one of"),
        ("describe --mode cbc --key-bits 128 --rounds 11", "from 1 to 10"),
        ("describe --mode cbc --cipher aes", "builtin engine takes no --cipher"),
        ("describe --engine plugin --library x --rounds 2", "plugin engine takes no --rounds"),
        ("describe --engine plugin", "--library is required"),
        ("describe --engine plugin --library /absent.so", "cannot load the plug-in"),
        ("describe --engine plugin --library libc.so.6", "does not export aeslab_plugin_start"),
        ("describe --engine openssl --library /absent.so --cipher x", "cannot load the library"),
        ("describe --engine command", "--word is required"),
        ("batch --mode cbc --size 17", "multiple of 16"),
        ("batch --mode cbc --size 16", "the last record has 50 of its 64 bytes"),
        ("batch --engine command --word absent --size 1", "cannot start absent"),
        ("stream --engine command --word cat --key 00", "the key must be 16 bytes"),
        ("bench --engine command --word cat --decrypt", "can only encrypt"),
        ("bench --engine command --word cat --key-schedule on-the-fly", "builtin engine"),
        ("bench --mode cbc --rounds 2", "no option --rounds"),
        ("leakage --mode cbc --size 16", "--seed is required"),
    ],
)
def test_bad_input(probe, words, cause):
    assert cause in probe.refusal(*words.split(), data=bytes(50))


def test_an_absent_cipher_has_its_own_status(probe, libcrypto):
    assert "no cipher 'aes-7'" in probe.refusal("describe", *libcrypto, "aes-7", status=3)


def test_a_faulty_cipher_is_named(probe, plugin):
    faults = {
        "returned 15 bytes for 16": plugin("SHORT"),
        "wrote past the end": plugin("OVERRUN"),
        "does not give the plaintext back": [*plugin("ONE_WAY"), "--round-trip"],
        "exited with status 1": command_of("false"),
        "wrote 0 bytes for 16": command_of("true"),
        "wrote more than": command_of("yes"),
    }
    for cause, options in faults.items():
        done = probe.run("batch", "--size=16", *options, data=KEY + IV + KEY)
        assert done.returncode == 1
        assert cause in done.stderr.decode().splitlines()[0]
