"""DFT, PAA, wavelet and PCA features. Each is a linear map that never lengthens a vector, so that the
distance between the features of two series never exceeds the distance between the series."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .transforms import even_edges, fourier, inverse_fourier, inverse_wavelet, principal_axes, wavelet_transform

WAVELET = "db2"
_FULL_PCA = 512  # the longest series whose whole covariance is decomposed
_SHRINK = 1 - 2.0**-36  # covers the rounding of a basis that is meant to be orthonormal


@dataclass(frozen=True)
class Projection:
    kind: str
    basis: np.ndarray  # (features, channels * length), the most telling feature first

    @classmethod
    def fit(cls, kind: str, sample: np.ndarray, count: int) -> "Projection":
        """The `count` features that keep most of a centred sample of shape (series, channels, length)."""
        count = min(count, sample.shape[1] * sample.shape[2])
        return cls(kind, _SHRINK * KINDS[kind](sample, count).reshape(count, -1))

    def transform(self, series: np.ndarray) -> np.ndarray:
        return series.reshape(len(series), -1) @ self.basis.T.astype(series.dtype)


def _strongest(coefficients: np.ndarray, count: int) -> np.ndarray:
    """For each of the coefficients with most energy, a set of coefficients in which it alone is 1."""
    energy = np.square(coefficients).sum(axis=0, dtype=np.float64)
    chosen = np.zeros((count, energy.size))
    chosen[np.arange(count), np.argsort(-energy, axis=None, kind="stable")[:count]] = 1
    return chosen.reshape(count, *energy.shape)


def _dft(sample: np.ndarray, count: int) -> np.ndarray:
    return inverse_fourier(_strongest(fourier(sample), count), sample.shape[-1])


def _paa(sample: np.ndarray, count: int) -> np.ndarray:
    size = sample.shape[1] * sample.shape[2]
    # Stepping by the golden ratio spreads the first few segments over the whole series.
    order = np.argsort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1)
    edges = even_edges(size, count)
    inside = (np.arange(size) >= edges[order, None]) & (np.arange(size) < edges[order + 1, None])
    return inside / np.sqrt(inside.sum(axis=1, keepdims=True))


def _wavelet(sample: np.ndarray, count: int) -> np.ndarray:
    import pywt

    level = pywt.dwt_max_level(sample.shape[-1], WAVELET)
    chosen = _strongest(wavelet_transform(sample, WAVELET, level), count)
    return inverse_wavelet(chosen, sample.shape[-1], WAVELET, level)


def _pca(sample: np.ndarray, count: int) -> np.ndarray:
    flat = sample.reshape(len(sample), -1)
    if flat.shape[1] <= _FULL_PCA:
        return principal_axes(flat)[:count]
    # One step of subspace iteration from the strongest frequencies.
    start = _dft(sample, count).reshape(count, -1).astype(flat.dtype)
    span = np.linalg.qr((flat.T @ (flat @ start.T)).astype(np.float64)).Q
    return principal_axes(flat @ span.astype(flat.dtype)) @ span.T


KINDS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {"dft": _dft, "paa": _paa, "wavelet": _wavelet, "pca": _pca}
