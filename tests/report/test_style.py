"""Subjects and hosts can be told apart, also without colour."""

from aeslab_report.style import look_of, look_of_host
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


def test_twelve_hosts_differ_in_colour_and_in_marker(tmp_path):
    study = study_with(tmp_path, {}, hosts=list("abcdefghijkl"))
    found = [look_of_host(study, host) for host in study.hosts]
    assert len({look.colour for look in found}) == len({look.marker for look in found}) == 12
