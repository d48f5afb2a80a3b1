"""Representations by coefficients in an orthonormal basis."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import fft

from ..errors import InputError
from ..inputs import as_count, as_number
from ..runtime.tiles import require_memory
from . import transforms
from .batch import without_gaps
from .representation import Representation, parameters
from .wavelets import WaveletStream, as_level

_MOST_MULTIPLIED, _LARGEST_BASIS = 128, 2**20  # a product with the basis beats a whole transform up to these sizes
_LEARNED_VALUES = 2**23
_LONGEST_DECOMPOSED = 1024
_SUM_ERROR = 2.0**-51  # for each term, of the difference of two sums of squares


class _Basis(Representation):
    """The first coefficients. A subclass gives the whole transform, or else sets `basis_`."""

    def _prepare(self, length: int) -> None:
        small = self.size <= min(_MOST_MULTIPLIED, self._most_size(length), _LARGEST_BASIS // length)
        self.basis_ = self._inverse(np.eye(self.size), length) if small else None

    def _forward(self, series: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _inverse(self, codes: np.ndarray, length: int) -> np.ndarray:
        raise NotImplementedError

    def _encode(self, series: np.ndarray) -> np.ndarray:
        return self._forward(series)[..., : self.size] if self.basis_ is None else _product(series, self.basis_.T)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return self._inverse(codes, self.n_features_in_) if self.basis_ is None else _product(codes, self.basis_)

    def _coordinates(self, codes: np.ndarray) -> np.ndarray:
        return codes.astype(float, copy=False)


def _product(stack: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(*stack.shape[:-1], -1)


class DFT(_Basis):
    """The first `size` real numbers of the unitary Fourier transform: the mean's term, then cosines and sines."""

    def _forward(self, series: np.ndarray) -> np.ndarray:
        return transforms.fourier(series)

    def _inverse(self, codes: np.ndarray, length: int) -> np.ndarray:
        return transforms.inverse_fourier(codes, length)


class DCT(_Basis):
    """The first coefficients of the orthonormal cosine transform (type II)."""

    def _forward(self, series: np.ndarray) -> np.ndarray:
        return fft.dct(series, norm="ortho")

    def _inverse(self, codes: np.ndarray, length: int) -> np.ndarray:
        return fft.idct(codes, n=length, norm="ortho")


class Chebyshev(_Basis):
    """Coefficients of the first Chebyshev polynomials, made orthonormal over the samples: a least-squares fit."""

    def _prepare(self, length: int) -> None:
        size = min(self.size, length)
        require_memory(32 * size * length, "use a smaller size")
        axes, triangle = np.linalg.qr(np.polynomial.chebyshev.chebvander(np.linspace(-1, 1, length), size - 1))
        self.basis_ = (axes * np.copysign(1, triangle.diagonal())).T


@parameters
class Wavelet(_Basis):
    """The coarsest coefficients of a periodised wavelet transform, in the order of `decompose`.

    wavelet: "haar", or any "db", "sym" or "coif" of PyWavelets.
    level: by default, the first at which the approximation fits in `size`, which needs the least padding.
    """

    wavelet: str = "haar"
    level: int | None = None

    def _prepare(self, length: int) -> None:
        transforms.orthogonal_wavelet(self.wavelet)
        fitting = max(math.ceil(math.log2(length / self.size)), 1)
        self.level_ = fitting if self.level is None else as_level(self.level, length)
        super()._prepare(length)

    def _most_size(self, length: int) -> int:
        return transforms.padded_length(length, self.level_)

    def _forward(self, series: np.ndarray) -> np.ndarray:
        return transforms.wavelet_transform(series, self.wavelet, self.level_)

    def _inverse(self, codes: np.ndarray, length: int) -> np.ndarray:
        return transforms.inverse_wavelet(codes, length, self.wavelet, self.level_)

    def transform_stream(self, chunks: Iterable[Any], length: int) -> np.ndarray:
        """`fit_transform` of one series of this length that comes in chunks, in memory that grows as log(length)."""
        if self.normalize:
            raise InputError("a stream cannot be normalised, as its mean and deviation are only known at its end")
        self._fit_length(as_count(length, "length", 1), 1)
        stream, coarsest = WaveletStream(self.wavelet, self.level_), self._most_size(length) >> self.level_
        wanted = 1 + max(math.ceil(math.log2(self.size / coarsest)), 0)
        kept = [stream.push(chunk)[:wanted] for chunk in chunks]
        if stream.samples != length:
            raise InputError(f"length is {length:,}, but the chunks hold {stream.samples:,} samples")
        bands = map(np.concatenate, zip(*kept, stream.finish(), strict=False))
        codes = np.concatenate(list(map(np.roll, bands, stream.offsets)))[: self.size]
        return codes if np.isfinite(codes).all() else np.full(self.size, np.nan)


class PCA(_Basis):
    """Coordinates along the leading singular vectors of the series that it is fitted to. They are not centred."""

    def _prepare(self, length: int) -> None:
        pass

    def _learn(self, series: np.ndarray) -> None:
        from sklearn.utils.extmath import randomized_svd

        rows = self._sample(series, _LEARNED_VALUES)
        rows /= max(abs(rows).max(), 1e-300)
        if rows.shape[1] <= _LONGEST_DECOMPOSED:
            self.basis_ = transforms.principal_axes(rows)[: self.size].copy()
        else:  # with fewer series than axes, rows of zeros let it make up the rest
            rows = np.pad(rows, [(0, max(self.size - len(rows), 0)), (0, 0)])
            self.basis_ = randomized_svd(rows, self.size, power_iteration_normalizer="QR", random_state=0)[2]


@parameters
class StreamingPCA(_Basis):
    """As `PCA`, learned from one series at a time by `partial_fit`, in the memory of the axes alone.

    forgetting: the weight that the past keeps at each series, from 0.5. Below 1, the axes follow a drift.
    """

    forgetting: float = 1.0

    def _prepare(self, length: int) -> None:
        as_number(self.forgetting, "forgetting", 0.5, 1)
        size = min(self.size, length)
        self.axes_, self.energies_ = fft.idct(np.eye(size), n=length, norm="ortho"), np.zeros(size)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one more series, or several in turn. Those with gaps are passed over."""
        if not hasattr(self, "n_features_in_"):
            return self.fit(X)
        self._learn(self._fitting(X, "X").reshape(-1, self.channels_, self.n_features_in_))
        return self

    def _learn(self, series: np.ndarray) -> None:
        from ..kernels.cpu.tracking import track

        for start in range(0, len(series), step := max(2**20 // series[0].size, 1)):
            rows = without_gaps(np.ascontiguousarray(series[start : start + step], float), bool(self.normalize))[0]
            track(rows.reshape(-1, series.shape[-1]), float(self.forgetting), self.axes_, self.energies_)
        axes, triangle = np.linalg.qr(self.axes_.T)  # they are only nearly orthonormal, which the bound cannot allow
        self.basis_ = (axes * np.copysign(1, triangle.diagonal())).T


@parameters
class BestCoefficients(Representation):
    """Each series' own strongest coefficients. A code is their values, their positions, and the norm of the others.

    basis: "dft", or a wavelet such as "haar" or "db4".
    """

    basis: str = "dft"

    @property
    def _width(self) -> int:
        return 2 * self.size + 1

    @property
    def _bound_bytes(self) -> int:
        return 32 * self.size

    def _prepare(self, length: int) -> None:
        import pywt

        wavelet = None if self.basis == "dft" else transforms.orthogonal_wavelet(self.basis)
        self.level_ = 0 if wavelet is None else max(pywt.dwt_max_level(length, wavelet), 1)

    def _most_size(self, length: int) -> int:
        return transforms.padded_length(length, self.level_)

    def _forward(self, series: np.ndarray) -> np.ndarray:
        return (
            transforms.wavelet_transform(series, self.basis, self.level_) if self.level_ else transforms.fourier(series)
        )

    def _encode(self, series: np.ndarray) -> np.ndarray:
        coefficients = self._forward(series)
        positions = np.sort(np.argpartition(abs(coefficients), -self.size)[..., -self.size :])
        values = np.take_along_axis(coefficients, positions, -1)
        np.put_along_axis(coefficients, positions, 0, -1)
        return np.concatenate([values, positions, np.sqrt(np.vecdot(coefficients, coefficients))[..., None]], axis=-1)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        length = self.n_features_in_
        coefficients = np.zeros((*codes.shape[:-1], self._most_size(length)))
        np.put_along_axis(coefficients, codes[..., self.size : -1].astype(int), codes[..., : self.size], -1)
        if self.level_:
            return transforms.inverse_wavelet(coefficients, length, self.basis, self.level_)
        return transforms.inverse_fourier(coefficients, length)

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Exact at the kept positions. Elsewhere, two vectors are at least as far apart as their norms."""
        coefficients = self._forward(queries)
        own, energy = (
            coefficients[:, codes[:, self.size : -1].astype(int)],
            np.vecdot(coefficients, coefficients)[:, None],
        )
        rest, error = energy - np.vecdot(own, own), _SUM_ERROR * coefficients.shape[1] * energy
        least, most = np.sqrt(np.maximum(rest - error, 0)), np.sqrt(np.maximum(rest + error, 0))
        own -= codes[:, : self.size]
        return np.vecdot(own, own) + np.square(np.clip(codes[:, -1], least, most) - codes[:, -1])
