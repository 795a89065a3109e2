import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeslab.errors import InputError
from aeslab.run.profile import (
    built_in_profiles,
    load_profile,
    parse_assignment,
    profile_from_json,
    profile_to_json,
)
from support import SAMPLES

CLEAN = 'extends = "smoke"\nseed = 7\n\n[avalanche]\ntrials = 500\nmessage_bytes = 64\n'


def load(tmp_path, content, **overrides):
    file = tmp_path / "mine.toml"
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_profile(str(file), overrides)


def test_a_file_overrides_the_profile_that_it_extends(tmp_path):
    profile = load(tmp_path, CLEAN)
    assert (profile.name, profile.seed) == ("mine", 7)
    assert profile.suites["avalanche"].trials == 500
    assert profile.suites["distribution"].bytes == 10_000_000


def test_a_file_extends_quick_unless_it_says_otherwise(tmp_path):
    assert load(tmp_path, "seed = 7").suites == load_profile("quick").suites


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.upper().encode(),
        CLEAN.replace("message_bytes", "message-bytes").encode(),
        f"# Büro\n{CLEAN}".encode("cp1252"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[avalanche]\ntrails = 5", "'trails'; did you mean trials"),
        ("[avalanch]\ntrials = 500", "'avalanch'; did you mean avalanche"),
        ('[avalanche]\ntrials = "many"', "avalanche.trials: expected int, got str"),
        ("[avalanche]\ntrials = 1000000000000", "avalanche.trials: expected int <= 10000000"),
        ("avalanche = 3", "must be a table"),
        ("seed = -1", "seed: expected int >= 0"),
        ("seed = 1\nSEED = 2", "given twice"),
        ("seed = = 1", "line 1"),
        ('extends = "mine.toml"', "circle"),
        ('extends = "papr"', "did you mean paper"),
        ("\0\1\2\3\0\0", "not a text file"),
        ("#" * 1_000_001, "larger than the limit"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_paths_are_relative_to_the_file(tmp_path):
    assert load(tmp_path, 'openssl = "bin/openssl"').openssl == tmp_path / "bin/openssl"


def test_new_subjects_replace_each_suites_own(tmp_path):
    own = '[avalanche]\nsubjects = ["aes-128-ctr@table"]'
    assert load(tmp_path, own).suites["avalanche"].subjects == ("aes-128-ctr@table",)
    replaced = load(tmp_path, own, subjects=["aes-192-cbc@table"])
    assert replaced.suites["avalanche"].subjects is None
    assert replaced.subjects_chosen


@pytest.mark.parametrize("name", built_in_profiles())
def test_a_profile_survives_the_manifest(name):
    profile = load_profile(name)
    assert profile_from_json(profile_to_json(profile)) == profile


def test_assignments():
    assert parse_assignment("speed.sizes=[16, 64]") == {"speed": {"sizes": [16, 64]}}
    assert parse_assignment("energy.meter=rapl") == {"energy": {"meter": "rapl"}}


KEYS = st.sampled_from(sorted({*profile_to_json(load_profile("paper")), "trials", "bytes", "x"}))
VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text("a1 .-/~µ\0\n\u2028\ud800", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_settings_load_or_are_refused_in_one_line(overrides):
    try:
        assert load_profile("smoke", overrides).name == "smoke"
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ((SAMPLES / "profile-empty-extends.toml").read_bytes(), "'extends' is empty"),
        ((SAMPLES / "profile-nbsp.toml").read_bytes(), r"U\+00A0, no-break space"),
        ("seed = 7\nextends = “smoke”\n", "line 2.*left double quotation mark"),
        ("seed\u200b = 7\n", "zero width space"),
        ('openssl = ""\n', "'openssl' is empty"),
        ('[ciphers.a]\nlibrary = "a"\nmode = "gcm"\n', "mode: 'gcm' is not one of cbc, cfb,"),
        ('[speed]\ndirections = ["up"]\n', "'up' is not one of decrypt, encrypt$"),
        ("[cycles]\nkey_bits = [512]\n", "512 is not one of 128, 192, 256$"),
    ],
)
def test_a_slip_is_named(tmp_path, content, wanted):
    with pytest.raises(InputError, match=wanted):
        load(tmp_path, content)
