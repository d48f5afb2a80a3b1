"""What every representation can do."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import base
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError
from ..inputs import as_count, as_numbers
from .batch import as_batch, each_row, in_tiles, of_one_length, without_gaps

parameters = dataclass(eq=False, repr=False)  # scikit-learn compares estimators by identity, and prints them itself
_SHRINK = 1 - 2.0**-33  # PyWavelets' filters are orthonormal to only 11 digits


@parameters
class Representation(base.TransformerMixin, base.BaseEstimator):
    """A short code for each series, and a scikit-learn transformer.

    Series are shaped (length,), (series, length) or (series, channels, length), and codes take the place of the last
    axis. The code of a series with a gap is NaN. A subclass works on float64 (series, channels, length) with no gaps.

    size: the coefficients, segments or points that it keeps of each channel.
    normalize: first bring each channel to mean 0 and standard deviation 1.
    """

    size: int = 16
    normalize: bool = field(default=False, kw_only=True)

    has_bound: ClassVar[bool] = True
    _missing: ClassVar[float] = np.nan
    _least_size: ClassVar[int] = 1
    _weight: ClassVar[int] = 48  # bytes for each sample

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the length, and whatever else the representation takes from the data."""
        values = _as_series(X, "X")
        self._fit_length(values.shape[-1], _stacked(values).shape[1])
        self._learn(_stacked(values))
        return self

    def transform(self, X: Any) -> np.ndarray:
        def encode(series: np.ndarray, gaps: np.ndarray) -> np.ndarray:
            codes = self._encode(series)
            codes[gaps] = self._missing
            return codes

        values = self._fitting(X, "X")
        return self._each(encode, values).reshape(*values.shape[:-1], -1)

    def reconstruct(self, codes: Any) -> np.ndarray:
        """The series that codes stand for; normalised, if they were."""
        return self._from_codes(self._decode, codes)

    def inverse_transform(self, codes: Any) -> np.ndarray:
        """scikit-learn's name for `reconstruct`."""
        return self.reconstruct(codes)

    def coordinates(self, codes: Any) -> np.ndarray:
        """Points whose Euclidean distances are about those of the series, for k-means and the like."""
        return self._from_codes(self._coordinates, codes)

    def retained_energy(self, X: Any) -> Any:
        """For each series, 1 less the squared error of its reconstruction over its own sum of squares."""

        def retained(series: np.ndarray, gaps: np.ndarray) -> np.ndarray:
            peaks = np.maximum(abs(series).max(axis=(1, 2), keepdims=True), 1e-300)
            with np.errstate(over="ignore", under="ignore"):
                parts = series - self._decode(self._encode(series)), series
                error, energy = (np.square(part / peaks).sum(axis=(1, 2)) for part in parts)
            return np.where(gaps, np.nan, 1 - np.divide(error, energy, out=np.zeros(len(error)), where=energy > 0))

        values = self._fitting(X, "X")
        return self._each(retained, values)[0 if values.ndim == 1 else slice(None)]

    def lower_bound(self, queries: Any, codes: Any) -> Any:
        """A row for each whole query and a column for each code, as `pairwise` has, and never above its distances.

        It is inf where either has a gap.
        """
        if not self.has_bound:
            raise InputError(f"{type(self).__name__} gives no lower bound")
        values, (stored, missing, single) = self._fitting(queries, "queries"), self._as_codes(codes)
        whole = stored[~missing]

        def bounds(series: np.ndarray, gaps: np.ndarray) -> np.ndarray:
            out = np.full((len(series), len(stored)), np.inf)
            if len(whole):
                squares = sum(self._squared_bounds(series[:, c], whole[:, c]) for c in range(series.shape[1]))
                out[:, ~missing] = np.sqrt(squares) * _SHRINK
            out[gaps] = np.inf
            return out

        out = self._each(bounds, values, self._bound_bytes * len(stored))
        return out[0 if values.ndim == 1 else slice(None), 0 if single else slice(None)]

    @property
    def storage(self) -> float:
        """The 32-bit numbers that the code of one channel takes."""
        return self._width

    @property
    def _width(self) -> int:
        """Of a code."""
        return self.size

    @property
    def _bound_bytes(self) -> int:
        """For each pair."""
        return 32

    def _most_size(self, length: int) -> int:
        return length

    def _prepare(self, length: int) -> None:
        """Check the other parameters, and work out what depends on the length alone."""

    def _learn(self, series: np.ndarray) -> None:
        """These are as they were given."""

    def _encode(self, series: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _coordinates(self, codes: np.ndarray) -> np.ndarray:
        return self._decode(codes)

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For one channel. This one is right where the coordinates are those of an orthogonal projection."""
        from scipy.spatial.distance import cdist

        return cdist(self._coordinates(self._encode(queries[:, None]))[:, 0], self._coordinates(codes), "sqeuclidean")

    def _fit_length(self, length: int, channels: int) -> None:
        as_count(self.size, "size", self._least_size)
        self._prepare(length)
        if self.size > (most := self._most_size(length)):
            raise InputError(f"size is {self.size:,}, but series of length {length:,} allow at most {most:,}")
        self.n_features_in_, self.channels_ = length, channels

    def _sample(self, series: np.ndarray, most: int) -> np.ndarray:
        """Up to about so many values, as rows with no gaps, from all over the series."""
        count = min(max(most // series[0].size, 4 * self.size), len(series))
        chosen = np.sort(np.random.default_rng(0).choice(len(series), count, replace=False))
        rows, gaps = without_gaps(np.ascontiguousarray(series[chosen], float), bool(self.normalize))
        if gaps.all():
            raise InputError("the series of X have gaps, which leaves nothing to learn from")
        return rows[~gaps].reshape(-1, series.shape[-1])

    def _fitting(self, X: Any, name: str) -> np.ndarray:
        check_is_fitted(self)
        values = _as_series(X, name)
        if _stacked(values).shape[1:] != (self.channels_, self.n_features_in_):
            raise InputError(
                f"{name} has shape {values.shape}, but {type(self).__name__} was fitted to series of "
                f"{self.channels_} channel(s) and length {self.n_features_in_:,}"
            )
        return values

    def _each(
        self, function: Callable[[np.ndarray, np.ndarray], np.ndarray], values: np.ndarray, more_bytes: int = 0
    ) -> np.ndarray:  # fmt: skip
        series = _stacked(values)

        def some(rows: np.ndarray) -> np.ndarray:
            return function(*without_gaps(rows.reshape(-1, *series.shape[1:]), bool(self.normalize)))

        return each_row(some, series.reshape(len(series), -1), self._weight + more_bytes / series[0].size)

    def _as_codes(self, codes: Any) -> tuple[np.ndarray, np.ndarray, bool]:
        """Stacked, which are missing, and whether it was a single one."""
        check_is_fitted(self)
        array = as_numbers(codes, "codes")
        if array.ndim > 3 or array.size == 0 or _stacked(array).shape[1:] != (self.channels_, self._width):
            raise InputError(f"codes has shape {array.shape}, so it is not from this {type(self).__name__}'s transform")
        missing = (np.isnan(array) | (array == self._missing)).reshape(len(_stacked(array)), -1).any(axis=1)
        return _stacked(array), missing, array.ndim == 1

    def _from_codes(self, function: Callable[[np.ndarray], np.ndarray], codes: Any) -> np.ndarray:
        stored, missing, _ = self._as_codes(codes)
        stand_in = self._encode(np.zeros((1, self.channels_, self.n_features_in_))) if missing.any() else 0

        def some(part: slice) -> np.ndarray:
            out = function(np.where(missing[part, None, None], stand_in, stored[part]))
            out[missing[part]] = np.nan
            return out

        out = in_tiles(some, len(stored), self._weight * self.channels_ * self.n_features_in_)
        return out.reshape(*np.shape(codes)[:-1], -1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags


def _as_series(X: Any, name: str) -> np.ndarray:
    return of_one_length(as_batch(X, name), name, "a representation")


def _stacked(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values) if values.ndim > 1 else 1, -1, values.shape[-1])
