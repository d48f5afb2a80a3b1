"""Representations by segments: their means, lines, end points, symbols or ranges."""

import math
from dataclasses import field
from typing import Any

import numpy as np
from scipy import ndimage, special

from ..errors import InputError
from ..inputs import as_count
from ..series.band import Band, band_at, check_band
from .representation import Representation, parameters
from .symbols import as_symbol_count
from .transforms import even_edges

_SUM_ERROR = 2.0**-50  # of a fit from running sums, times the squared length, the root of the size, and the peak


def _reduced(series: np.ndarray, edges: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
    """Over each segment. The edges are the same for all series, or each one's own."""
    firsts = np.arange(0, series.size, series.shape[-1]).reshape(*series.shape[:-1], 1) + edges[..., :-1]
    return operation.reduceat(series.ravel(), firsts.ravel()).reshape(firsts.shape)


def _spread(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each segment's value at each of its samples."""
    return np.repeat(values, np.broadcast_to(np.diff(edges), values.shape).ravel()).reshape(*values.shape[:-1], -1)


def _middles(edges: np.ndarray) -> np.ndarray:
    return (edges[..., :-1] + edges[..., 1:] - 1) / 2


def _from_middles(edges: np.ndarray) -> np.ndarray:
    return np.arange(edges.max()) - _spread(_middles(edges), edges)


def _leverage(edges: np.ndarray) -> np.ndarray:
    """The sum of the squared times from each segment's middle; or for one sample, a number to divide its 0 by."""
    counts = np.diff(edges).astype(float)
    return np.maximum(counts * (counts**2 - 1) / 12, 0.5)


def _means(series: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return _reduced(series, edges) / np.diff(edges)


def _with_start(ends: np.ndarray) -> np.ndarray:
    return np.concatenate([np.zeros((*ends.shape[:-1], 1), np.int64), ends.astype(np.int64)], axis=-1)


def _own_edges(series: np.ndarray, count: int, linear: bool = False, jointly: bool = False) -> np.ndarray:
    from ..kernels.cpu.segments import best_edges

    alone = series if jointly else series.reshape(-1, 1, series.shape[-1])
    return best_edges(alone, even_edges(series.shape[-1], count), linear).reshape(len(series), -1, count + 1)


def _segment_sums(queries: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of every query over the segments of every code."""
    return np.diff(np.cumsum(np.pad(queries, [(0, 0), (1, 0)]), axis=1)[:, edges])


def _less_rounding(squares: np.ndarray, centred: np.ndarray, size: int) -> np.ndarray:
    error = _SUM_ERROR * centred.shape[1] ** 2 * math.sqrt(size) * abs(centred).max(axis=1, keepdims=True)
    return np.square(np.maximum(np.sqrt(squares) - error, 0))


class PAA(Representation):
    """The means of `size` segments, whose lengths differ by at most one."""

    def _prepare(self, length: int) -> None:
        self.edges_ = even_edges(length, min(self.size, length))

    def _encode(self, series: np.ndarray) -> np.ndarray:
        return _means(series, self.edges_)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return _spread(codes.astype(float), self.edges_)

    def _coordinates(self, codes: np.ndarray) -> np.ndarray:
        return codes * np.sqrt(np.diff(self.edges_))


@parameters
class SAX(PAA):
    """PAA as symbols from 0 to `alphabet` - 1, or -1 for a series with a gap. It normalises by default.

    quantiles: "gaussian" cuts where normal values are equally likely, and "data" where the fitted means are.
    """

    alphabet: int = 8
    quantiles: str = "gaussian"
    normalize: bool = field(default=True, kw_only=True)

    _missing = -1

    @property
    def storage(self) -> float:
        return self.size * math.ceil(math.log2(self.alphabet)) / 32

    @property
    def _bound_bytes(self) -> int:
        return 32 * self.size

    def words(self, codes: Any) -> Any:
        """As texts of the letters a to z, with ? for a gap."""
        if self.alphabet > 26:
            raise InputError(f"words need an alphabet of at most 26, not {self.alphabet}")
        self._as_codes(codes)
        letters = np.array(list("abcdefghijklmnopqrstuvwxyz?"))[np.asarray(codes, int)]
        return np.ascontiguousarray(letters).view(f"U{self.size}")[..., 0][()]

    def _learn(self, series: np.ndarray) -> None:
        alphabet = as_symbol_count(as_count(self.alphabet, "alphabet", 2), "alphabet") or 0
        if self.quantiles not in ("gaussian", "data"):
            raise InputError(f"quantiles must be 'gaussian' or 'data', not {self.quantiles!r}")
        shares = np.arange(1, 2 * alphabet) / (2 * alphabet)
        data = self.quantiles == "data"
        marks = np.quantile(super()._encode(self._sample(series, 2**23)), shares) if data else special.ndtri(shares)
        self.levels_, self.breakpoints_ = marks[::2], marks[1::2]

    def _encode(self, series: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.breakpoints_, super()._encode(series), "right").astype(np.int16)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return super()._decode(self.levels_[codes.astype(int)])

    def _coordinates(self, codes: np.ndarray) -> np.ndarray:
        return super()._coordinates(self.levels_[codes.astype(int)])

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        means, cuts = super()._encode(queries)[:, None], np.r_[-np.inf, self.breakpoints_, np.inf]
        nearest = np.clip(means, cuts[codes.astype(int)], cuts[codes.astype(int) + 1])
        return np.square(means - nearest) @ np.diff(self.edges_).astype(float)


@parameters
class APCA(Representation):
    """The means of segments whose lengths suit each series; never a worse fit than PAA's. A code is means, then ends.

    levels: let the segments share so many different means (k/h-segmentation).
    """

    levels: int | None = None

    _weight = 96

    @property
    def _width(self) -> int:
        return 2 * self.size

    @property
    def _bound_bytes(self) -> int:
        return 48 * self.size

    def _prepare(self, length: int) -> None:
        if self.levels is not None and as_count(self.levels, "levels", 1) > self.size:
            raise InputError(f"levels is {self.levels}, but {self.size} segments have at most as many")

    def _encode(self, series: np.ndarray) -> np.ndarray:
        edges = _own_edges(series, self.size)
        means = _means(series, edges)
        if self.levels is not None:  # once the fit is sorted, near levels are segments again
            ordered = np.sort(_spread(means, edges))
            firsts = np.take_along_axis(ordered, _own_edges(ordered, self.levels)[..., 1:-1], -1)
            groups = (means[..., None] >= firsts[..., None, :]).sum(axis=-1)
            groups += self.levels * np.arange(groups[..., 0].size).reshape(*groups.shape[:-1], 1)
            sums, counts = (np.bincount(groups.ravel(), (np.diff(edges) * one).ravel())[groups] for one in (means, 1))
            means = sums / counts
        return np.concatenate([means, edges[..., 1:]], axis=-1)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return _spread(codes[..., : self.size], _with_start(codes[..., self.size :]))

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The query is projected as each series was: on its segments, or on the sets of them that share a level."""
        means, edges, centred = codes[:, : self.size], _with_start(codes[:, self.size :]), queries - queries[:, :1]
        counts = np.diff(edges)
        excess = _segment_sums(centred, edges) - (means - queries[:, :1, None]) * counts
        shared = counts
        if self.levels is not None:
            same = (means[:, :, None] == means[:, None]).astype(float)
            excess, shared = (excess.swapaxes(0, 1) @ same).swapaxes(0, 1), np.vecdot(same, counts[:, None])
        return _less_rounding(np.vecdot(np.square(excess / shared), counts), centred, self.size)


@parameters
class PLA(Representation):
    """A least-squares line for each segment. A code is their means, their slopes and, if they are adaptive, their ends.

    adaptive: join segments bottom-up to suit each series. Otherwise they are those of PAA.
    """

    adaptive: bool = True

    _weight = 96

    @property
    def _width(self) -> int:
        return (3 if self.adaptive else 2) * self.size

    @property
    def _bound_bytes(self) -> int:
        return 64 * self.size if self.adaptive else 32

    def _parts(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means, slopes, ends = np.split(codes, [self.size, 2 * self.size], axis=-1)
        return means, slopes, _with_start(ends) if self.adaptive else even_edges(self.n_features_in_, self.size)

    def _encode(self, series: np.ndarray) -> np.ndarray:
        edges = _own_edges(series, self.size, linear=True) if self.adaptive else even_edges(series.shape[-1], self.size)
        slopes = _reduced(series * _from_middles(edges), edges) / _leverage(edges)
        return np.concatenate([_means(series, edges), slopes, edges[..., 1:]][: 2 + bool(self.adaptive)], axis=-1)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        means, slopes, edges = self._parts(codes)
        return _spread(means, edges) + _spread(slopes, edges) * _from_middles(edges)

    def _coordinates(self, codes: np.ndarray) -> np.ndarray:
        edges = self._parts(codes)[2]
        return self._decode(codes) if self.adaptive else codes * np.sqrt(np.r_[np.diff(edges), _leverage(edges)])

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        if not self.adaptive:
            return super()._squared_bounds(queries, codes)
        (means, slopes, edges), centred = self._parts(codes), queries - queries[:, :1]
        counts, leverage, sums = np.diff(edges), _leverage(edges), _segment_sums(centred, edges)
        moments = _segment_sums(centred * np.arange(queries.shape[1]), edges) - sums * _middles(edges)
        squares = np.vecdot(np.square(sums / counts - (means - queries[:, :1, None])), counts)
        return _less_rounding(squares + np.vecdot(np.square(moments / leverage - slopes), leverage), centred, self.size)


class ImportantPoints(Representation):
    """The two ends, and then each time the point farthest above or below the line between its kept neighbours.

    A code is their values and then their positions.
    """

    has_bound = False
    _least_size = 2
    _weight = 96

    @property
    def _width(self) -> int:
        return 2 * self.size

    def _encode(self, series: np.ndarray) -> np.ndarray:
        from ..kernels.cpu.segments import important_points

        positions = important_points(series.reshape(-1, series.shape[-1]), self.size).reshape(*series.shape[:-1], -1)
        return np.concatenate([np.take_along_axis(series, positions, -1), positions], axis=-1)

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        values, positions = np.split(codes.reshape(-1, self._width), 2, axis=1)
        times = np.arange(len(values) * self.n_features_in_).reshape(*codes.shape[:-1], -1)
        return np.interp(times, (positions + times[..., 0].reshape(-1, 1)).ravel(), values.ravel())


@parameters
class BoundingBoxes(Representation):
    """Boxes that hold a trajectory of one or more channels. A channel's code is their lows, highs and shared ends.

    band: its lower bound is on DTW with this band, in which the channels share one path. 0 is Euclidean distance.
    """

    band: Band = 0

    _weight = 96

    @property
    def _width(self) -> int:
        return 3 * self.size

    @property
    def _bound_bytes(self) -> int:
        return 24 * self.n_features_in_

    def _prepare(self, length: int) -> None:
        check_band(self.band)
        self.reach_ = band_at(self.band, length)

    def _encode(self, series: np.ndarray) -> np.ndarray:
        edges = _own_edges(series, self.size, jointly=True).repeat(series.shape[1], axis=1)
        return np.concatenate([*(_reduced(series, edges, end) for end in (np.minimum, np.maximum)), edges[..., 1:]], -1)

    def _sides(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lows, highs, ends = np.split(codes, 3, axis=-1)
        return _spread(lows, _with_start(ends)), _spread(highs, _with_start(ends))

    def _decode(self, codes: np.ndarray) -> np.ndarray:
        return np.add(*self._sides(codes)) / 2

    def _squared_bounds(self, queries: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Every sample of the query is paired with one that lies in a box within the band."""
        (lows, highs), width = self._sides(codes), 2 * self.reach_ + 1
        lows, highs = ndimage.minimum_filter1d(lows, width), ndimage.maximum_filter1d(highs, width)
        outside = queries[:, None] - np.clip(queries[:, None], lows, highs)
        return np.vecdot(outside, outside)
