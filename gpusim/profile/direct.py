"""One query in a short plain array, where planning and tiling would take longer than measuring every window.

Each function gives None for anything else, and leaves it to the general way and its messages.
"""

import math
from typing import Any

import numpy as np

from ..inputs import are_plain
from ..kernels import late, pairs
from ..kernels.lists import GROUP, padded
from ..metrics.limits import radius_bar, radius_floor
from ..metrics.metric import Metric, band_of, count_cells, matrix_measure_of
from ..metrics.packed import to_distances
from ..runtime.settings import current

_MOST_PRODUCTS = 2**20
_MOST_CELLS = 2**21  # of all windows together
_WINDOW_CELLS = 64  # that take as long as setting up a window, and picking among them
_BYTES_PER_SAMPLE = 64
_MOST_MATCHES = 32


def dots(query: Any, x: Any) -> np.ndarray | None:
    if not (are_plain(query, x, 1) and 0 < (count := len(x) - len(query) + 1) * max(len(query), 16) <= _MOST_PRODUCTS):
        return None
    kernels, query, out = late.cpu("dot"), query.astype(np.float64), np.empty(count)
    kernels.dot(query, x.astype(np.float64), out)
    return out if kernels.is_sound(query, out) else None


def matches(
    query: Any, x: Any, k: int, metric: Metric, radius: float | None, normalize: bool
) -> list[np.ndarray] | None:  # fmt: skip
    """A row of distances and a row of starts."""
    if not (are_plain(query, x, 1) and 3 <= (length := len(query)) <= len(x) and k <= _MOST_MATCHES):
        return None
    count, kernels = len(x) - length + 1, late.cpu("direct")
    copied = count * padded(length + 1) * normalize
    if count * (count_cells(metric, length, length) + _WINDOW_CELLS) + copied > _MOST_CELLS:
        return None
    if 8 * copied + _BYTES_PER_SAMPLE * len(x) > current().memory // 2:
        return None
    pattern, samples, gappy = np.zeros((1, padded(length + 1))), np.zeros(len(x) + GROUP), np.zeros(count, bool)
    pattern[0, :length], samples[: len(x)] = query, x
    late.cpu("gaps").fill_gaps(samples[: len(x)], length, gappy)
    moderate = kernels.is_moderate(samples) and kernels.is_moderate(pattern[0])
    if not (moderate and kernels.standardize(pattern, 1, length, normalize)):
        return None

    distances = to_distances(metric, _totals(pattern[0], samples, count, length, metric, normalize), length)
    distances[gappy] = math.inf
    bar = math.inf if radius is None else radius_bar(radius, radius_floor(metric, length, normalize))
    found = [np.empty((1, k)), np.empty((1, k), np.int64)]
    kernels.pick_spaced(distances, length, bar, found[0][0], found[1][0])
    return found


def _totals(
    query: np.ndarray, samples: np.ndarray, count: int, length: int, metric: Metric, normalize: bool
) -> np.ndarray:  # fmt: skip
    step = len(query) if normalize else 1
    if normalize:
        late.cpu("direct").normalized_windows(samples, length, windows := np.empty((count, step)))
        samples = windows.ravel()
    shared = np.arange(0, count * step, step), np.full(count, length), np.full(count, band_of(metric, length)), 1
    measure = matrix_measure_of(metric)
    sides = pairs.Collection(query, *shared), pairs.Collection(samples, *shared)
    return late.cpu("elastic").matrix_totals(measure, *sides, range(1), range(count), (length, length))[0]
