"""DFT, PAA, wavelet and PCA features. Each is a linear map that never lengthens a vector, so that the
distance between the features of two series never exceeds the distance between the series."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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
    length = sample.shape[-1]
    paired = slice(1, (length + 1) // 2)  # frequencies that have a sine as well as a cosine
    weights = np.ones(length // 2 + 1)
    weights[paired] = np.sqrt(2)
    spectra = np.fft.rfft(sample, norm="ortho") * weights.astype(sample.dtype)
    chosen = _strongest(np.concatenate([spectra.real, spectra.imag[..., paired]], axis=-1), count)
    spectra = chosen[..., : len(weights)].astype(complex)
    spectra[..., paired] += 1j * chosen[..., len(weights) :]
    return np.fft.irfft(spectra / weights, length, norm="ortho")


def _paa(sample: np.ndarray, count: int) -> np.ndarray:
    size = sample.shape[1] * sample.shape[2]
    # Stepping by the golden ratio spreads the first few segments over the whole series.
    order = np.argsort(np.arange(count) * (np.sqrt(5) - 1) / 2 % 1)
    inside = np.arange(size) * count // size == order[:, None]
    return inside / np.sqrt(inside.sum(axis=1, keepdims=True))


def _wavelet(sample: np.ndarray, count: int) -> np.ndarray:
    import pywt

    # The periodised transform is orthonormal only on a multiple of 2^level, so series are padded with zeros.
    length = sample.shape[-1]
    level = pywt.dwt_max_level(length, WAVELET)
    extended = np.pad(sample, [(0, 0), (0, 0), (0, -length % 2**level)])
    bands = pywt.wavedec(extended, WAVELET, "periodization", level)
    chosen = _strongest(np.concatenate(bands, axis=-1), count)
    bands = np.split(chosen, np.cumsum([band.shape[-1] for band in bands[:-1]], dtype=int), axis=-1)
    return pywt.waverec(bands, WAVELET, "periodization")[..., :length]


def _pca(sample: np.ndarray, count: int) -> np.ndarray:
    flat = sample.reshape(len(sample), -1)
    if flat.shape[1] <= _FULL_PCA:
        return _principal_axes(flat)[:count]
    # One step of subspace iteration from the strongest frequencies.
    start = _dft(sample, count).reshape(count, -1).astype(flat.dtype)
    span = np.linalg.qr((flat.T @ (flat @ start.T)).astype(np.float64)).Q
    return _principal_axes(flat @ span.astype(flat.dtype)) @ span.T


def _principal_axes(flat: np.ndarray) -> np.ndarray:
    return np.linalg.eigh((flat.T @ flat).astype(np.float64)).eigenvectors.T[::-1]


KINDS: dict[str, Callable[[np.ndarray, int], np.ndarray]] = {"dft": _dft, "paa": _paa, "wavelet": _wavelet, "pca": _pca}
