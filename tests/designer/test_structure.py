"""Published and planted flaws are found, and each witness holds outside aeslab too."""

import hashlib
import subprocess

import pytest

from aeslab_report import load
from aeslab_runs.structure import Witness
from support import aeslab, refusal
from support.blocks import HASHED, in_c, in_python, speck_in_c, write_profile
from support.plugins import toy_cipher
from support.runs import run_suites

SMALL = {"keys": 4096, "round_trips": 256}


def examined(folder, *subjects, seed=1, structure=None, **ciphers):
    settings = {"subjects": subjects, "ciphers": ciphers, "structure": structure or {}}
    run_suites(folder / f"run-{seed}", "structure", seed=seed, budget_seconds=1e6, **settings)
    study = load(folder / f"run-{seed}")
    assert not study.problems
    assert not [*study.hosts["test"].run.failures()]
    return study["structure"]


def found(table):
    return {row["check"]: row for row in table.to_dict("records") if row["verdict"] == "found"}


def openssl(cipher, key, iv, plaintext):
    words = ["openssl", "enc", f"-{cipher}", "-provider=legacy", "-provider=default", "-nopad"]
    words += ["-K", key, *(["-iv", iv] if iv else [])]
    return subprocess.run(
        words, input=bytes.fromhex(plaintext), capture_output=True, check=True
    ).stdout


def test_teas_equivalent_keys(tmp_path):
    vector = {"key": "00" * 16, "plaintext": "00" * 8, "ciphertext": "41ea3a0a94baa940"}
    tea = in_c(tmp_path, "TEA", rounds=32) | {"vectors": [vector]}
    (flaw,) = found(examined(tmp_path, "tea", tea=tea)).values()
    assert flaw["check"] == "equivalent-keys"
    assert "bits 0 and 32; 64 and 96" in flaw["evidence"]
    first, second = Witness.from_text(flaw["witness"]).calls
    assert int(first.key, 16) ^ int(second.key, 16) == 1 << 127 | 1 << 95
    assert (first.plaintext, first.output) == (second.plaintext, second.output)


@pytest.mark.parametrize("cipher", ["des-ecb", "des-cbc", "des-ofb"])
def test_the_parity_bits_and_complementation_of_des(require_tool, tmp_path, cipher):
    require_tool("openssl")
    flaws = found(examined(tmp_path, f"{cipher}@openssl", structure=SMALL))
    assert set(flaws) == {"unused-key-bits", "complementation"}
    assert "(7, 15, 23, 31, 39, 47, 55 and 63)" in flaws["unused-key-bits"]["evidence"]
    witness = Witness.from_text(flaws["complementation"]["witness"])
    first, second = (openssl(cipher, c.key, c.iv, c.plaintext) for c in witness.calls)
    assert int(witness.calls[0].key, 16) ^ int(witness.calls[1].key, 16) == 2**64 - 1
    assert bytes(~byte & 0xFF for byte in first[:8]) == second[:8]


def rc4_second_byte(key):
    state, j = list(range(256)), 0
    for i in range(256):
        j = (j + state[i] + key[i % len(key)]) % 256
        state[i], state[j] = state[j], state[i]
    j = 0
    for i in (1, 2):
        j = (j + state[i]) % 256
        state[i], state[j] = state[j], state[i]
    return state[(state[2] + state[j]) % 256]


def test_rc4s_second_byte(require_tool, tmp_path):
    require_tool("openssl")
    flaws = found(examined(tmp_path, "rc4@openssl", structure={"keys": 1 << 15}))
    assert set(flaws) == {"biased-byte"}
    tally = Witness.from_text(flaws["biased-byte"]["witness"]).tally
    assert (tally.position, tally.value) == (1, 0)
    assert tally.count / tally.keys == pytest.approx(2 / 256, rel=0.2)
    keys = hashlib.shake_256(tally.seed.encode()).digest(16 * tally.keys)
    assert tally.count == sum(
        not rc4_second_byte(keys[at : at + 16]) for at in range(0, len(keys), 16)
    )
    assert "It holds." in aeslab("replay", tmp_path / "run-1", status=1).stdout


@pytest.mark.parametrize(
    ("subject", "part"), [("toy", "plaintext"), ("toy-cbc", "plaintext and IV")]
)
def test_an_affine_cipher(tmp_path, subject, part):
    flaws = found(examined(tmp_path, subject, structure=SMALL, toy=in_c(tmp_path, "AFFINE")))
    assert flaws["affine"]["evidence"] == f"its output is an affine function of the {part}"


def test_an_affine_cipher_in_ctr_shows_in_its_iv(tmp_path):
    flaws = found(examined(tmp_path, "toy-ctr", structure=SMALL, toy=in_c(tmp_path, "AFFINE")))
    assert flaws["affine"]["evidence"].endswith("are affine in the IV")


@pytest.mark.parametrize(
    ("old", "new", "check", "said"),
    [
        (
            "key=key",
            "key=key[:15]",
            "unused-key-bits",
            "8 of its 128 key bits have no effect (120,",
        ),
        (".digest()", ".digest()[:7] + bytes([key[0] & key[1]])", "biased-bit", "output bit"),
        (".digest()", ".digest()[:7] + block[:1]", "affine", "32 of its first 256 output bits"),
        ("(block + ", "(bytes([block[0] & 127]) + block[1:] + ", "collision", "(bits 0)"),
        # Only where two bits of the key differ.
        (
            "key=key",
            "key=bytes([key[0] & 252 | min(key[0] & 3, 2)]) + key[1:]",
            "equivalent-keys",
            "(bits 7)",
        ),
    ],
)
def test_a_planted_flaw(tmp_path, old, new, check, said):
    toy = in_python(tmp_path, HASHED.replace(old, new))
    assert said in found(examined(tmp_path, "toy", structure=SMALL, toy=toy))[check]["evidence"]


@pytest.mark.parametrize("fault", ["NONE", "RUNNING_SUM"])
def test_in_an_unknown_mode_only_more_than_a_keystream_counts_as_affine(tmp_path, fault):
    toy = toy_cipher(tmp_path, fault, "-DNO_DECRYPTION") | {"mode": "other"}
    table = examined(tmp_path, "toy", structure=SMALL, toy=toy).set_index("check")
    assert ("function of the plaintext" in table.loc["affine", "evidence"]) == (fault != "NONE")


def test_iv_bits_with_no_effect(tmp_path):
    flaws = found(examined(tmp_path, "toy", structure=SMALL, toy=toy_cipher(tmp_path, "SHORT_IV")))
    assert "8 of its 64 IV bits have no effect (56," in flaws["unused-iv-bits"]["evidence"]


def test_a_decryption_that_is_seldom_wrong_and_the_replay_after_it_is_mended(tmp_path):
    flaws = found(examined(tmp_path, "toy", toy=in_c(tmp_path, "RARELY_WRONG")))
    assert set(flaws) == {"decryption"}
    (call,) = Witness.from_text(flaws["decryption"]["witness"]).calls
    done = aeslab("replay", tmp_path / "run-1", status=1)
    assert call.plaintext in done.stdout
    assert call.output in done.stdout
    mended = write_profile(tmp_path, toy=in_c(tmp_path))
    assert (
        "0 of 1 witnesses hold" in aeslab("replay", tmp_path / "run-1", "--profile", mended).stdout
    )


def test_a_short_key_is_no_bias(tmp_path):
    table = examined(
        tmp_path, "toy", structure=SMALL, toy=in_python(tmp_path, HASHED) | {"key_bytes": 1}
    )
    assert not found(table)
    assert table.set_index("check").loc["biased-bit", "trials"] == 256


def sound_ciphers(folder, seeds, *more):
    speck = speck_in_c(folder)
    subjects = "aes-128-cbc", "chacha20@openssl", "camellia-128-ctr@openssl", "speck", *more
    for seed in seeds:
        table = examined(folder, *subjects, seed=seed, speck=speck)
        assert len(table) == 9 * len(subjects)
        assert not found(table)
    return table


def test_nothing_is_found_in_sound_ciphers_in_any_mode(require_tool, tmp_path):
    require_tool("openssl")
    ours = [f"aes-256-{mode}" for mode in ("ecb", "ctr", "gcm", "gcm-siv")]
    others = [f"aes-128-{mode}@openssl" for mode in ("cfb", "cfb8", "ofb", "xts", "ccm", "ocb")]
    table = sound_ciphers(tmp_path, [1], *ours, *others, "speck-ctr")
    unfit = table[table["verdict"] == "not-applicable"]
    assert set(unfit["check"]) == {"unused-iv-bits"}
    assert len(unfit) == 2


@pytest.mark.slow
def test_nothing_is_found_in_sound_ciphers_over_50_seeds(require_tool, tmp_path):
    require_tool("openssl")
    sound_ciphers(tmp_path, range(50))


def test_the_libraries_profile_examines_the_ciphers_that_it_times(tmp_path):
    packets = {"ciphers": ["aes-256-gcm"], "libraries": []}
    study = load(run_suites(tmp_path, "structure", profile="libraries", packets=packets))
    assert {name.partition("@")[0] for name in study["structure"]["subject"]} == {"aes-256-gcm"}


def test_a_run_without_the_suite_cannot_be_replayed(tmp_path):
    run_suites(tmp_path, "identity")
    assert "no result of the structure suite" in refusal("replay", tmp_path)
