"""What may be a faulty source or a mistake in saving is tested, with a warning."""

import numpy as np
import pytest

from support.bits import BITS, OCTETS, RAW, WORDS, biased, lines, npy, reader_of, refusal_of

SIGNS = 2 * BITS.astype(np.int8) - 1
DOUBTED = {
    "channel": (lambda: lines(f"1,{bit}" for bit in BITS), "'1' in column 1"),
    "flag": (lambda: "bit,valid\n" + lines(f"{bit},True" for bit in BITS), "in column 2"),
    "length": (lambda: RAW.hex(" ", 16).replace(" ", ",16\n"), "'16' in column 2"),
    "size": (lambda: lines(f"{octet},64" for octet in RAW), "'64' in column 2"),
    "label": (lambda: lines(f"ADC: {octet:03}" for octet in RAW), "'adc' in column 1"),
    "index in an array": (lambda: npy(np.c_[range(len(WORDS)), WORDS]), "count in column 1"),
    "signed chars": (lambda: "".join(f"{o:02x}" for o in OCTETS.view("i1").astype("u4")), "signed"),
    "%x": (lambda: "".join(f"{octet:x}" for octet in RAW), "%02x"),
    "raw signs": (SIGNS.tobytes, "only two different values"),
    "raw signs as floats": (SIGNS.astype(float).tobytes, "only two different values"),
    "0 and 255": (lambda: lines(BITS * 255), "only two different values"),
    "top half stuck": (lambda: npy(WORDS & 0xFFFF), "only 16 of the 32 bits"),
    "blanks": (lambda: " " * 2**21 + "0101", "blanks or more"),
}


@pytest.mark.parametrize("form", DOUBTED)
def test_a_possible_mistake_is_a_warning(form):
    make, cause = DOUBTED[form]
    assert cause in reader_of(make()).reading.doubt


def test_stuck_top_bits_are_left_out_in_silence_only_when_that_is_asked_for():
    content = (WORDS & 0xFFFF).tobytes()
    assert "stuck bits" in reader_of(content).reading.doubt
    assert "only 16 of the 32 bits" in reader_of(content, dtype="uint32").reading.doubt
    assert not reader_of(content, dtype="uint32", word_bits=16).reading.doubt


def test_good_or_merely_biased_data_gets_no_warning():
    tables = (BITS.astype(np.int64).reshape(-1, 8), OCTETS.astype(np.int64), WORDS.reshape(-1, 2))
    texts = [biased(share, 3000, seed).hex() for share in (0.4, 0.5, 0.6) for seed in range(30)]
    for content in (*map(npy, tables), lines(BITS.reshape(-1, 8)[:3000]), *texts):
        assert not reader_of(content).reading.doubt


def test_signs_are_refused_without_advice_that_would_condemn_them():
    for content in (npy(SIGNS), lines(SIGNS)):
        assert (message := refusal_of(content)).endswith("save them as 0 and 1")
        assert "--word-bits" not in message
