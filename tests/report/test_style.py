"""Subjects and hosts can be told apart, also without colour, and numbers can be read."""

import re

import pytest

from aeslab_report.content import Figure
from aeslab_report.phrasing import significant, with_interval
from aeslab_report.render.figures import draw
from aeslab_report.render.labels import Labels
from aeslab_report.style import look_of
from support.reports import study_with

BACK_ENDS = ("table", "aesni", "vaes256", "vaes512", "openssl", "openssl-table")
CIPHERS = [f"aes-{bits}-{mode}" for bits in (256, 128) for mode in ("cbc", "ctr", "gcm")]


def looks(folder, subjects):
    study = study_with(folder, {"any": [{"subject": subject} for subject in subjects]})
    return {subject: look_of(study, subject) for subject in subjects}


def test_a_few_subjects_each_have_a_marker_of_their_own(tmp_path):
    subjects = ["aes-256-cbc@table", "aes-256-cbc@aesni", "aes-128-gcm@aesni"]
    others = ["chacha20@openssl", "camellia-128-cbc@openssl", "mine@plugin", "aes-256-cbc@openssl"]
    found = looks(tmp_path, subjects + others)
    assert len({look.marker for look in found.values()}) == 7
    assert len({look.colour for look in found.values()}) == 6


def test_many_subjects_differ_in_greyscale(tmp_path):
    found = looks(tmp_path, [f"{cipher}@{name}" for cipher in CIPHERS for name in BACK_ENDS])
    assert len({(look.marker, look.dashes) for look in found.values()}) == len(found)
    for part in (*(f"{cipher}@" for cipher in CIPHERS), "@aesni", "@table"):
        markers = [look.marker for subject, look in found.items() if part in subject]
        assert len(set(markers)) == len(markers)
    assert len({look.colour for subject, look in found.items() if "@aesni" in subject}) == 1


@pytest.mark.parametrize("limits", [(200, 8000), (210, 290), (1, 1e5)])
def test_a_log_axis_has_at_least_two_labels(limits):
    figure = Figure("key", "", lambda c: c.subplots().set(xscale="log", xlim=limits, yticks=[]))
    assert len(re.findall(r">[\d,]+</text>", draw(figure, Labels([])))) >= 2


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((4.1234, 4.0512, 4.1987), "4.12 (4.05 to 4.20)"),
        ((6312, 5480, 7210), "6,300 (5,500 to 7,200)"),
        ((3.2, 0.04, 190), "3 (0.04 to 190)"),
        ((0.001, -0.42, 0.42), "0.0 (−0.4 to 0.4)"),
    ],
)
def test_digits_are_no_finer_than_the_interval(interval, text):
    assert with_interval(*interval) == text


def test_rounding_up_adds_no_digit():
    assert [significant(each, 2) for each in (0.0996, 9.97, 0.0994)] == ["0.10", "10", "0.099"]
