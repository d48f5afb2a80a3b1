"""Slow, obvious answers for what is built on profiles. No gpusim code."""

import math

import numpy as np

from tests import oracle


def matrix(x, m, other=None, normalize=True, exclusion=None, direction="both", allowed=None, include_flat=True):
    """The distance of every pair, with inf for those that are not compared."""
    distances = oracle.distance_matrix(x, m, other, normalize, exclusion)
    rows, columns = np.indices(distances.shape)
    distances[{"both": rows < 0, "left": columns > rows, "right": columns < rows}[direction]] = np.inf
    if allowed is not None:
        distances[~allowed[rows] | (other is None and ~allowed[columns])] = np.inf
    if not include_flat:
        distances[oracle.flat_windows(x, m)] = np.inf
        distances[:, oracle.flat_windows(x if other is None else other, m)] = np.inf
    return distances


def tolerance(x, start, m, normalize):
    window = np.asarray(x)[start : start + m]
    return oracle.absolute_tolerance(window, normalize) if np.isfinite(window).all() else 0


def check_rows(distances, indices, truth, x, m, normalize=True, separate=False):
    """Each of a window's neighbours must be the nearest of those that the nearer ones leave."""
    assert distances.shape == indices.shape and len(distances) == len(truth)
    assert (distances.dtype, indices.dtype) == (np.float64, np.int64)
    spacing = m if separate else 1
    for i, row in enumerate(truth.copy()):
        found = list(zip(np.atleast_1d(distances[i]), np.atleast_1d(indices[i]), strict=True))
        assert found == sorted(found)
        for distance, index in found:
            try:
                oracle.check_row(distance, index, row, tolerance(x, i, m, normalize))
            except AssertionError as error:
                raise AssertionError(f"row {i}: {error}") from None
            row[max(index - spacing + 1, 0) : (index + spacing) * (index >= 0)] = np.inf


def discords(nearest, m, k, weights=1):
    ranks, starts = np.where(np.isfinite(nearest), np.nan_to_num(nearest) * weights, -1), []
    while len(starts) < k and ranks.max() >= 0:
        starts.append(int(ranks.argmax()))
        ranks[max(starts[-1] - m + 1, 0) : starts[-1] + m] = -1
    return starts


def channel_means(x, m, normalize=True, include=(), farthest=False, **options):
    """Shaped (channels, windows, windows): the mean over each pair's first 1, 2, ... channels."""
    each = np.array([matrix(channel, m, normalize=normalize, **options) for channel in x])
    rest = np.sort(np.delete(each, list(include), axis=0), axis=0)
    ranked = np.concatenate([each[list(include)], rest[::-1] if farthest else rest])
    return ranked.cumsum(axis=0) / np.arange(1, len(x) + 1)[:, None, None]


def mpdist(x, other, m, share=0.05, normalize=True):
    pairs = oracle.distance_matrix(x, m, other, normalize)
    nearest = np.sort(np.concatenate([pairs.min(axis=0), pairs.min(axis=1)]))
    nearest = nearest[np.isfinite(nearest)]
    return nearest[min(math.ceil(share * (len(x) + len(other))), len(nearest) - 1)]


def chain(truth, start):
    links = [start]
    while np.isfinite(later := truth[links[-1], links[-1] + 1 :]).any():
        right = links[-1] + 1 + int(later.argmin())
        if truth[right, :right].argmin() != links[-1]:
            break
        links.append(right)
    return links
