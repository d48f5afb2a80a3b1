import pickle

import numpy as np
import pytest
import pywt

import gpusim
from gpusim import representations as rep

X = np.random.default_rng(0).standard_normal((3, 101)).cumsum(axis=1)
FAMILIES = ["haar", "db2", "db3", "sym6", "coif3"]


def test_haar_as_averages_and_half_differences():
    np.testing.assert_allclose(np.concatenate(rep.decompose([9, 7, 3, 5], averages=True)), [6, 2, 1, -1])


@pytest.mark.parametrize("wavelet", FAMILIES)
def test_every_form_keeps_the_energy_at_an_odd_length(wavelet):
    energy = np.square(X).sum(axis=1)
    for form in np.hstack(rep.decompose(X, wavelet, 4)), rep.modwt(X, wavelet, 4), rep.best_basis(X, wavelet, 4)[0]:
        np.testing.assert_allclose(np.square(form).reshape(3, -1).sum(axis=1), energy)
    np.testing.assert_allclose(rep.multiresolution(X, wavelet, 4).sum(axis=1), X, atol=1e-9)


@pytest.mark.parametrize("wavelet", FAMILIES)
def test_modwt_shifts_with_the_series_and_agrees_with_pywavelets(wavelet):
    np.testing.assert_allclose(rep.modwt(np.roll(X, 5, -1), wavelet, 3), np.roll(rep.modwt(X, wavelet, 3), 5, -1))
    np.testing.assert_allclose(
        rep.modwt(X[0, :96], wavelet, 3), pywt.swt(X[0, :96], wavelet, 3, trim_approx=True, norm=True), atol=1e-12
    )


def test_the_best_basis_of_one_packet_is_that_packet():
    tree = pywt.WaveletPacket(np.zeros(64), "db2", "periodization", 4)
    tree.get_level(2)
    tree["da"] = np.eye(16)[5]
    coefficients, depths = rep.best_basis(tree.reconstruct(), "db2", 4)
    np.testing.assert_allclose(coefficients, np.eye(64)[32 + 5], atol=1e-12)
    assert depths.tolist() == [1] * 32 + [2] * 32


@pytest.mark.parametrize("wavelet", FAMILIES)
def test_streaming_equals_batch(wavelet):
    random = np.random.default_rng(0)
    for length in 2, 3, 17, 64, 101, 1000:
        x, level = random.standard_normal(length), int(random.integers(1, (length - 1).bit_length() + 1))
        chunks, stream = np.split(x, np.sort(random.integers(0, length, 6))), rep.WaveletStream(wavelet, level)
        bands = zip(*[stream.push(chunk) for chunk in chunks], stream.finish(), strict=True)
        for parts, offset, expected in zip(bands, stream.offsets, rep.decompose(x, wavelet, level), strict=True):
            np.testing.assert_allclose(np.roll(np.concatenate(parts), offset), expected, atol=1e-12)
        own = rep.Wavelet(int(random.integers(1, length + 1)), wavelet, random.choice([None, level]))
        np.testing.assert_allclose(own.transform_stream(chunks, length), own.fit_transform(x), atol=1e-9)


def test_a_stream_holds_little():
    stream = rep.WaveletStream("db4", 18)
    for _ in range(50):
        stream.push(np.ones(10_000))
    assert len(pickle.dumps(stream)) < 12_000


@pytest.mark.parametrize(
    ("arguments", "message"), [(["dmey"], "orthogonal"), (["bior2.2"], "orthogonal"), (["haar", 8], "at most 7")]
)
def test_refusals(arguments, message):
    with pytest.raises(gpusim.InputError, match=message):
        rep.decompose(X, *arguments)


def test_a_gap_spoils_only_its_series():
    x = np.where(np.arange(303).reshape(3, -1) == 5, np.nan, X)
    assert np.isnan(rep.modwt(x)).all(axis=(1, 2)).tolist() == [True, False, False]
