"""Choosing where to cut series into segments, in about n log n steps; important points may take n for each."""

import math
from typing import NamedTuple

import numpy as np

from ..layout import Array
from .jit import helper, kernel

_POLISHES = 2


class Chain(NamedTuple):
    """Linked positions of one series, with a tournament that keeps the one with the least key at `tree[1]`."""

    before: Array
    after: Array
    keys: Array
    tree: Array

    @classmethod
    def empty(cls, length: int) -> "Chain":
        before, after = np.empty((2, length + 1), np.int64)
        return cls(before, after, np.empty(length + 1), np.empty(2 * length + 2, np.int64))


@helper
def _play(chain: Chain, node: int) -> None:
    left, right = chain.tree[2 * node], chain.tree[2 * node + 1]
    chain.tree[node] = left if chain.keys[left] <= chain.keys[right] else right


@helper
def _play_all(chain: Chain) -> None:
    count = len(chain.keys)
    for position in range(count):
        chain.tree[count + position] = position
    for node in range(count - 1, 0, -1):
        _play(chain, node)


@helper
def _set_key(chain: Chain, position: int, key: float) -> None:
    chain.keys[position], node = key, (len(chain.keys) + position) >> 1
    while node:
        _play(chain, node)
        node >>= 1


@helper
def _gain(sums: Array, linear: bool, start: int, stop: int) -> float:
    """The energy that a level, or a line, explains in each channel. `sums` are running ones of x and of t x."""
    count, gain = float(stop - start), 0.0
    for c in range(sums.shape[1]):
        total = sums[stop, c, 0] - sums[start, c, 0]
        gain += total * total / count
        if linear and count > 1:
            moment = sums[stop, c, 1] - sums[start, c, 1] - total * (start + stop - 1) / 2
            gain += 12 * moment * moment / (count * (count * count - 1))
    return gain


@helper
def _split_gain(sums: Array, linear: bool, start: int, cut: int, stop: int) -> float:
    return _gain(sums, linear, start, cut) + _gain(sums, linear, cut, stop)


@helper
def _worth(sums: Array, linear: bool, chain: Chain, cut: int) -> float:
    if cut == 0 or cut == len(sums) - 1:
        return math.inf
    start, stop = chain.before[cut], chain.after[cut]
    return _split_gain(sums, linear, start, cut, stop) - _gain(sums, linear, start, stop)


@helper
def _total_gain(sums: Array, linear: bool, edges: Array) -> float:
    gain = 0.0
    for s in range(len(edges) - 1):
        gain += _gain(sums, linear, edges[s], edges[s + 1])
    return gain


def best_edges(series: np.ndarray, even: np.ndarray, linear: bool) -> np.ndarray:
    """For each series of (series, channels, length), as many edges as `even` has, which fit it at least as well."""
    count, channels, length = series.shape
    out = np.empty((count, len(even)), np.int64)
    _best_edges(series, even, linear, np.zeros((length + 1, channels, 2)), Chain.empty(length), out)
    return out


@kernel
def _best_edges(series: Array, even: Array, linear: bool, sums: Array, chain: Chain, out: Array) -> None:
    """Drop the cut that is worth least until few enough are left, and then move each to its best place."""
    length = series.shape[2]
    for number in range(len(series)):
        x, edges = series[number], out[number]
        for t in range(length):
            for c in range(len(x)):
                value = x[c, t] - x[c, 0]
                sums[t + 1, c, 0], sums[t + 1, c, 1] = sums[t, c, 0] + value, sums[t, c, 1] + t * value
        for cut in range(length + 1):
            chain.before[cut], chain.after[cut] = cut - 1, cut + 1
            chain.keys[cut] = _worth(sums, linear, chain, cut)
        _play_all(chain)
        for _ in range(length + 1 - len(even)):
            cut = chain.tree[1]
            start, stop = chain.before[cut], chain.after[cut]
            chain.after[start], chain.before[stop] = stop, start
            _set_key(chain, cut, math.inf)
            _set_key(chain, start, _worth(sums, linear, chain, start))
            _set_key(chain, stop, _worth(sums, linear, chain, stop))
        _list_links(chain, edges)

        if _total_gain(sums, linear, even) > _total_gain(sums, linear, edges):
            for s in range(len(even)):
                edges[s] = even[s]
        for _ in range(_POLISHES):
            for s in range(1, len(edges) - 1):
                best = _split_gain(sums, linear, edges[s - 1], edges[s], edges[s + 1])
                for cut in range(edges[s - 1] + 1, edges[s + 1]):
                    gain = _split_gain(sums, linear, edges[s - 1], cut, edges[s + 1])
                    if gain > best:
                        best, edges[s] = gain, cut


@helper
def _list_links(chain: Chain, out: Array) -> None:
    out[0] = 0
    for s in range(1, len(out)):
        out[s] = chain.after[out[s - 1]]


@helper
def _link(x: Array, chain: Chain, start: int, stop: int) -> None:
    """Join two kept points. `before[start]` becomes the point between them that is farthest from their line."""
    slope, farthest = (x[stop] - x[start]) / (stop - start), -math.inf
    for t in range(start + 1, stop):
        apart = abs(x[t] - x[start] - slope * (t - start))
        # On a straight stretch the middle is taken, or the time would be quadratic.
        if apart > farthest or (apart == farthest and 2 * t <= start + stop):
            farthest, chain.before[start] = apart, t
    chain.after[start] = stop
    _set_key(chain, start, -farthest)


def important_points(rows: np.ndarray, count: int) -> np.ndarray:
    """The rising positions of at least two points in each row."""
    out = np.empty((len(rows), count), np.int64)
    _important_points(rows, Chain.empty(rows.shape[1]), out)
    return out


@kernel
def _important_points(rows: Array, chain: Chain, out: Array) -> None:
    for number in range(len(rows)):
        x = rows[number]
        chain.keys[:] = math.inf
        _play_all(chain)
        _link(x, chain, 0, len(x) - 1)
        for _ in range(out.shape[1] - 2):
            start = chain.tree[1]
            point, stop = chain.before[start], chain.after[start]
            _link(x, chain, start, point)
            _link(x, chain, point, stop)
        _list_links(chain, out[number])
