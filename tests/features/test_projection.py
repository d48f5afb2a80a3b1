import numpy as np
import pytest
import pywt

from gpusim.features.projection import KINDS, Projection
from tests import signals


def sample(shape, kind="walks"):
    return signals.archive(kind, 80, np.prod(shape)).reshape(-1, *shape).astype(np.float32)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 31), (1, 64), (1, 257), (3, 45), (1, 1001)])
@pytest.mark.parametrize("count", [1, 19, 300])
def test_no_vector_is_lengthened(kind, shape, count):
    for series in sample(shape), np.zeros((2, *shape), np.float32):
        basis = Projection.fit(kind, series, count).basis
        assert basis.shape == (min(count, np.prod(shape)), np.prod(shape))
        assert np.linalg.norm(basis, 2) < 1
        if kind != "wavelet" or shape == (1, 64):  # other lengths are padded
            np.testing.assert_allclose(basis @ basis.T, np.eye(len(basis)), atol=1e-10)


def features(kind, series, count):
    return Projection.fit(kind, series[None, None], count).transform(series[None])[0]


def test_features_are_what_their_names_say():
    t = np.arange(64)
    waves = 3 * np.cos(2 * np.pi * 5 * t / 64) + np.sin(2 * np.pi * 9 * t / 64)
    assert abs(features("dft", waves, 2)) == pytest.approx([3 * 32**0.5, 32**0.5])
    assert np.sort(features("paa", t * 1.0, 4)) == pytest.approx(4 * t.reshape(4, 16).mean(axis=1))
    coefficients = np.concatenate(pywt.wavedec(waves, "db2", "periodization"))
    assert abs(features("wavelet", waves, 5)) == pytest.approx(np.sort(abs(coefficients))[:-6:-1])


@pytest.mark.parametrize("length", [100, 900])
def test_pca_keeps_the_most(length):
    series = sample((1, length))
    kept = {kind: np.square(Projection.fit(kind, series, 8).transform(series)).sum() for kind in KINDS}
    assert max(kept, key=kept.get) == "pca"
    assert kept["pca"] > 0.99 * np.square(np.linalg.svd(series[:, 0]).S[:8]).sum()
