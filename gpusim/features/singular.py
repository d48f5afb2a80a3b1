"""Singular spectrum analysis."""

from typing import Any

import numpy as np
from scipy.signal import fftconvolve

from ..errors import InputError
from ..inputs import as_count
from .representation import Representation, parameters

_USUAL_WINDOW, _LONGEST_WINDOW = 64, 4096


@parameters
class SingularSpectrum(Representation):
    """PCA over each series' own sliding windows. It parts trend, cycles and noise, and does not compress.

    A code holds, for each component, its axis and then its score in each window.
    window: by default 64 samples, or half of a shorter series.
    """

    size: int = 4
    window: int | None = None

    has_bound = False

    @property
    def _width(self) -> int:
        return self.size * (self.n_features_in_ + 1)

    @property
    def _weight(self) -> int:  # type: ignore[override]
        return 64 * self.size + 32 * self.window_**2 // self.n_features_in_

    def components(self, codes: Any) -> np.ndarray:
        """The parts of the reconstruction, strongest first, shaped (..., size, length)."""
        return self._from_codes(self._parts, codes).reshape(*np.shape(codes)[:-1], self.size, -1)

    def _prepare(self, length: int) -> None:
        usual = min(_USUAL_WINDOW, (length + 1) // 2)
        self.window_ = usual if self.window is None else as_count(self.window, "window", 1)
        if self.window_ > (most := min(length, _LONGEST_WINDOW)):
            raise InputError(f"window is {self.window_:,}, and the limit for these series is {most:,}")

    def _most_size(self, length: int) -> int:
        return self.window_

    def _encode(self, series: np.ndarray) -> np.ndarray:
        window, count = self.window_, series.shape[-1] - self.window_ + 1
        x = series / np.maximum(abs(series).max(axis=-1, keepdims=True), 1e-300)
        products = np.zeros((*x.shape[:-1], window, window))
        products[..., 0, :] = fftconvolve(x, x[..., count - 1 :: -1], "valid", axes=-1)
        for a in range(window - 1):  # down a diagonal, each sum of products follows from the one before
            change = x[..., count + a, None] * x[..., count + a :] - x[..., a, None] * x[..., a : window - 1]
            products[..., a + 1, a + 1 :] = products[..., a, a:-1] + change
        axes = np.linalg.eigh(products, "U").eigenvectors[..., ::-1][..., : self.size].swapaxes(-1, -2)
        scores = fftconvolve(series[..., None, :], axes[..., ::-1], axes=-1)[..., window - 1 : series.shape[-1]]
        return np.concatenate([axes, scores], axis=-1).reshape(*series.shape[:-1], -1)

    def _parts(self, codes: np.ndarray) -> np.ndarray:
        """Each sample is the mean of what the windows that hold it make of it."""
        axes, scores = np.split(codes.reshape(*codes.shape[:-1], self.size, -1), [self.window_], axis=-1)
        counts = np.arange(1, self.n_features_in_ + 1)
        counts = np.minimum(np.minimum(counts, counts[::-1]), min(self.window_, scores.shape[-1]))
        return fftconvolve(scores, axes, axes=-1) / counts

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._parts(codes).sum(axis=-2)
