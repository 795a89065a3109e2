"""Seeded edits of valid input, through the same targets as `make fuzz`."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzz.targets import TARGETS

pytestmark = pytest.mark.filterwarnings("error")

AWKWARD = (
    *("", "-", "-1", "0", "inf", "nan", "1e308", "1e-320", "9" * 30, "9" * 5000, "x" * 5000),
    *("null", "true", "[]", "{}", "[[1]]", '"', "\\u0000", "\\ud800", "\n", "\0", "\ufeff", "²"),
    *("1979-05-27", "99:99", "0001-01-01T00:00:00", "9999-12-31T23:59:59", "~nobody-here", ".."),
)
NEW_WORDS = st.sampled_from([word.encode() for word in AWKWARD]) | st.binary(max_size=4)


def edited(seed, edits):
    words = re.split(rb"([\w.+-]+)", seed)
    for place, word in edits:
        words[place % len(words)] = word
    return b"".join(words)


@pytest.mark.parametrize("name", TARGETS)
@settings(max_examples=150)
@example(choice=0, edits=[])
@given(
    choice=st.integers(0, 99), edits=st.lists(st.tuples(st.integers(0, 999), NEW_WORDS), max_size=3)
)
def test_edited_input_is_read_soundly_or_refused(name, choice, edits):
    target = TARGETS[name]
    target.try_on(edited(target.seeds[choice % len(target.seeds)], edits))


@pytest.mark.parametrize("name", TARGETS)
def test_the_seeds_are_valid(name):
    assert TARGETS[name].seeds
    for seed in TARGETS[name].seeds:
        TARGETS[name].read(seed)
