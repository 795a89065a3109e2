"""Our tests against sts-2.1.2's output, and against plain statements of the formulas."""

import math
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from aeslab.batteries.nist import Parameters
from aeslab.batteries.nist import tester as testers
from aeslab.batteries.nist.library import library
from aeslab.batteries.nist.parameters import templates
from aeslab.batteries.nist.spectral import SpectralTest, plan_for
from aeslab_runs.nist import columns_of
from support.nist import golden_case, p_values_of, random_bytes, read_p_values

CASES = "alternating ctr-100 ctr-a e ecb-repeat odd prime raw-2 short zeros"


def unpack(data, bits):
    return np.unpackbits(np.frombuffer(data, np.uint8), count=bits).astype(np.int64)


def windows(bits, width):
    return np.lib.stride_tricks.sliding_window_view(bits, width) @ (1 << np.arange(width)[::-1])


@pytest.mark.parametrize("name", CASES.split())
def test_every_p_value_of_the_reference_is_matched(name, shared, require_tool, tmp_path):
    require_tool("openssl")
    case, path = golden_case(shared, name, tmp_path)
    expected = read_p_values(shared / "nist/golden" / name / "pvalues.csv", case["sequences"])
    found = p_values_of(path.read_bytes(), case["sequences"], bits=case["bits_per_sequence"])
    written = ~np.isnan(expected)
    assert np.abs(np.nan_to_num(found) - expected)[written].max() < 1e-6
    assert np.nanmin(found) >= 0
    assert np.nanmax(found) <= 1


@pytest.mark.parametrize("bits", [100, 4096, 4099, 5005, 6561, 20014, 65536, 100_003, 10**6])
@pytest.mark.parametrize("kind", ["random", "biased", "periodic"])
def test_the_spectral_count_is_that_of_a_double_precision_transform(bits, kind):
    size = bits // 8 + 1
    spectral = SpectralTest(bits)
    for seed in range(3 if bits > 10**5 else 25):
        data = np.frombuffer(random_bytes(size, seed), np.uint8)
        data = {"random": data, "biased": data | 0x11, "periodic": np.resize(data[:45], size)}[kind]
        moduli = np.abs(np.fft.rfft(2.0 * unpack(data, bits) - 1))[: bits // 2]
        expected = np.count_nonzero(moduli < math.sqrt(2.995732274 * bits))
        assert spectral.count_low_bins(data.tobytes()) == expected


@pytest.mark.parametrize("bits", [10**6, 100_003])
def test_single_precision_errs_by_well_under_its_tolerance(bits):
    signs = 2.0 * unpack(random_bytes(bits // 8 + 1), bits) - 1
    plan, exact = plan_for(bits), np.abs(np.fft.fft(signs))
    found = np.abs(plan.transform(signs.astype(np.float32)))
    wanted = exact[plan.bin_at(np.arange(found.size))]
    near_threshold = np.abs(wanted / math.sqrt(3 * bits) - 1) < 0.1
    assert np.abs(found - wanted)[near_threshold].max() < plan.tolerance * exact.max() / 3


@pytest.mark.parametrize("bits", [5003, 70_000])
def test_a_single_bin_is_exact(bits):
    data = random_bytes(bits // 8 + 1)
    exact = np.abs(np.fft.fft(2.0 * unpack(data, bits) - 1))
    for index in (0, 1, 1234, bits - 1):
        assert library().nist_bin_modulus(data, bits, index) == pytest.approx(exact[index], 1e-11)


def linear_complexity(block):
    connection, previous, length, seen = 1, 2, 0, 0
    for step, bit in enumerate(block.tolist()):
        seen = seen << 1 | bit
        if (connection & seen).bit_count() % 2:
            before, connection = connection, connection ^ previous
            if 2 * length <= step:
                length, previous = step + 1 - length, before
        previous <<= 1
    return length


@settings(max_examples=25)
@given(block=st.integers(8, 200), blocks=st.integers(13, 300), rare=st.booleans())
def test_linear_complexity_at_any_block_length(block, blocks, rare):
    bits = (np.random.default_rng(block).random(block * blocks) < 0.5).reshape(blocks, block)
    if rare:
        bits[0], bits[1], bits[2] = 0, 1, np.arange(block) == block - 1
    lengths = np.array([linear_complexity(row) for row in bits])
    deviations = (block + 1) // 2 - lengths if block % 2 else lengths - block // 2
    counts = np.bincount(np.clip(deviations, -3, 3) + 3, minlength=7)
    expected = blocks * np.array([0.01047, 0.03125, 0.125, 0.5, 0.25, 0.0625, 0.020833])
    data = np.packbits(bits).tobytes() + bytes(4)
    found = p_values_of(data, 1, bits=bits.size, linear_complexity=block)
    chi_square = ((counts - expected) ** 2 / expected).sum()
    assert found[0, -1] == pytest.approx(special.chdtrc(6, chi_square))


@settings(max_examples=40)
@given(
    size=st.integers(200, 5000),
    block=st.integers(2, 200),
    template=st.integers(2, 11),
    entropy=st.integers(1, 8),
    serial=st.integers(3, 12),
)
def test_the_window_tests_with_any_parameters(size, block, template, entropy, serial):
    data = random_bytes(size // 8 + 4, size)
    bits = unpack(data, size)
    sizes = {"non_overlapping": template, "approximate_entropy": entropy, "serial": serial}
    (found,) = p_values_of(data, 1, bits=size, block_frequency=block, **sizes)

    def shares(width):
        return np.unique(windows(np.resize(bits, size + width - 1), width), return_counts=True)[1]

    psi = [2**m / size * (shares(m) ** 2).sum() for m in (serial, serial - 1, serial - 2)]
    statistics = np.maximum([psi[0] - psi[1], psi[0] - 2 * psi[1] + psi[2]], 0)
    expected = special.chdtrc([2 ** (serial - 1), 2 ** (serial - 2)], statistics)
    assert found[columns_of("Serial")] == pytest.approx(expected)

    phi = [-special.entr(shares(m) / size).sum() for m in (entropy, entropy + 1)]
    expected = special.chdtrc(2**entropy, 2 * size * (math.log(2) - phi[0] + phi[1]))
    assert found[columns_of("ApproximateEntropy")] == pytest.approx([expected])

    means = bits[: size // block * block].reshape(-1, block).mean(axis=1)
    expected = special.chdtrc(means.size, 4 * block * ((means - 0.5) ** 2).sum())
    assert found[columns_of("BlockFrequency")] == pytest.approx([expected])

    length, words = size // 8, list(templates(template))
    parts = bits[: 8 * length].reshape(8, length)
    counts = np.array([np.bincount(windows(p, template), minlength=2**template) for p in parts])
    mean = (length - template + 1) / 2**template
    variance = length * (2.0**-template - (2 * template - 1) / 4**template)
    expected = special.chdtrc(8, ((counts[:, words] - mean) ** 2).sum(axis=0) / variance)
    rows = found[columns_of("NonOverlappingTemplate")]
    assert rows[: len(words)] == pytest.approx(expected)
    assert np.isnan(rows[len(words) :]).all()


@pytest.mark.parametrize("byte", [b"\x00", b"\xff", b"\x55", b"\xf0"])
@pytest.mark.parametrize("bits", [100, 127, 1031, 400_001])
def test_degenerate_input_gives_probabilities(byte, bits):
    found = p_values_of(byte * (bits // 8 + 4), 1, bits=bits)
    assert np.all((found >= 0) & (found <= 1) | np.isnan(found))
    assert not np.isnan(found[0, :5][[0, 2, 3, 4]]).any()


def test_threads_may_share_a_tester():
    tester = testers.Tester(Parameters(bits=200_000))
    batches = [[random_bytes(25_000, seed)] for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(tester.p_values, batches))
    np.testing.assert_array_equal(together, [tester.p_values(batch) for batch in batches])


def test_parameters_beyond_the_limits_never_reach_the_c_code():
    with pytest.raises(msgspec.ValidationError):
        testers.Tester(Parameters(serial=40))
    with pytest.raises(ValueError, match="shorter"):
        testers.Tester(Parameters()).p_values([b"abc"])
