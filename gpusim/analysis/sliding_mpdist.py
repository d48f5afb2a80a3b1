"""The MPdist from some windows of a recording to each of its windows."""

import math
from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np

from ..kernels import elements, quantiles
from ..kernels.layout import Array
from ..kernels.rounding import TOLERANCE
from ..kernels.sliding import moments
from ..profile.distance import to_distances
from ..profile.flats import FLAT_SCORE
from ..profile.join import held_bytes
from ..profile.series import count_in_windows, prepare
from ..runtime import tiles
from ..runtime.devices import Device, choose_backend
from .mpdist import quantile_rank

_CELLS = 2**17  # pairs of subwindows at a time, so that they stay in cache
_FEWEST_BLOCKS = 8  # in a tile, which also reads one more


class SlidingMpdist:
    """Subwindows are compared by a matrix product. In float64, centred ones lose less than the tolerance to it."""

    def __init__(
        self, device: Device, x: np.ndarray, window: int, subwindow: int, share: float, normalize: bool
    ) -> None:
        self.held_bytes = held_bytes(len(x), 0, 1)
        tiles.require_memory(self.held_bytes)
        self._rows = window - subwindow + 1  # subwindows in a window
        # "auto" is the CPU: the steps have too few threads to fill a GPU.
        in_tiles = 3 * min((_FEWEST_BLOCKS + 1) * self._rows + 2**13, len(x)) * 8 * (subwindow + 2 * self._rows)
        backend = choose_backend(device, 0, len(x), in_tiles)
        self.backend, self.window, self._subwindow, self._normalize = backend, window, subwindow, normalize
        self._rank = quantile_rank(share, 2 * window, 2 * self._rows)
        (series,) = prepare(subwindow, x)
        self.gaps = count_in_windows(series.gaps, self._rows) > 0
        self.scale = 1.0 if normalize else series.scale  # of all distances here, so that their sums cannot overflow
        with backend.stream():
            self._samples = backend.upload(series.samples)
            self._offset, norm = moments(backend, self._samples[: len(x)], subwindow)
            norm = backend.download(norm)
            self.tolerance = TOLERANCE * (math.sqrt(subwindow) if normalize else float(np.median(norm)))
            gain = np.divide(1, norm, out=np.zeros(len(norm)), where=norm > 0) if normalize else np.ones(len(norm))
            self._gain, self._half = map(backend.upload, (gain, FLAT_SCORE * (norm > 0) if normalize else norm**2 / 2))

    def run(self, compute: Callable[..., Any], merge: Callable[..., None], candidates: int, more_bytes: int) -> None:
        """Over ranges of windows."""
        count, rows, held = len(self.gaps), self._rows, self.held_bytes + more_bytes
        bytes_each = 8 * (self._subwindow + 2 * rows + 3 * candidates)
        size = min(
            max(_FEWEST_BLOCKS * rows, 1024 * self.backend.tile_growth),
            tiles.affordable(self.backend, held, 2 * bytes_each),
        )
        tile_bytes = bytes_each * (min(size, count) + 2 * rows) + 32 * _CELLS
        tiles.require_memory(held + tile_bytes, "use a shorter window")
        job = tiles.Job("snippets", tiles.ranges(count, size), count, compute, merge, held, tile_bytes)
        tiles.run(job, self.backend, brief=count <= size)

    def distances(self, candidates: np.ndarray, part: range, stop: Event) -> np.ndarray:
        """Shaped (candidates, windows). Those of windows with gaps mean nothing."""
        backend, xp, rows = self.backend, self.backend.xp, self._rows
        columns, level_weight = len(part) + rows - 1, 0.0 if self._normalize else self._subwindow / 2
        others = self._vectors(backend.upload(np.arange(part.start, part.start + columns)))
        terms = [array[start:] for start in (0, part.start) for array in (self._samples, self._offset, self._half)]
        group = min(max(_CELLS * backend.tile_growth // (columns * rows), 1), len(candidates))
        products, ahead = xp.empty(group * rows * columns), xp.empty(group * rows * columns, np.int64)
        minima = products.view(np.int64), ahead, xp.empty(group * columns, np.int64)
        scores = xp.zeros((len(candidates), len(part)), np.int64)

        for first in range(0, len(candidates), group):
            if stop.is_set():
                break
            some = candidates[first : first + group]
            own = self._vectors(backend.upload((some[:, None] + np.arange(rows)).ravel()))
            xp.matmul(others, own.T, out=products[: len(own) * columns].reshape(columns, -1))
            shape, starts, blocks = (len(some), rows, columns), backend.upload(some), len(some) * -(-columns // rows)
            backend.each(quantiles.to_scores, len(some) * columns, *shape[:2], starts, *terms, level_weight, products)
            backend.each(quantiles.running_minima, blocks, *shape, *minima)
            backend.each(quantiles.select, blocks, *shape, self._rank, *minima, scores[first:].reshape(-1))
        found = backend.download(scores).view(np.float64)
        return to_distances(found if self._normalize else 2 * found, self._subwindow, self._normalize, 1.0)

    def _vectors(self, starts: Array) -> Array:
        """A row for each subwindow, centred; of unit length when normalising."""
        out, length = self.backend.xp.empty(len(starts) * self._subwindow), self._subwindow
        self.backend.each(
            elements.window_values, len(starts), self._samples, self._offset, self._gain, starts, length, length, 0, out
        )
        return out.reshape(len(starts), length)
