"""Good first neighbours, from the same join at a lower resolution.

Seeds only make the screen's limits tight from the start. The answer does not depend on them.
"""

from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import Best
from ..runtime import tiles
from .join import BYTES_PER_TILE_WINDOW, Join, Side, with_padding
from .series import Series, padded
from .sweep import fetch, keep_better, start_from

_COARSE_WINDOW = 16
_LEAST_FACTOR = 4
_FEWEST_WINDOWS = 8192
_SHIFTS = 4  # diagonals tried on each side of a coarse match


def coarsening(backend: Backend, join: Join) -> int:
    """How many samples make a coarse one; 0 where seeds would not pay."""
    factor = max(join.window // _COARSE_WINDOW, _LEAST_FACTOR)
    shortest = min(len(join.own), len(join.other))
    fewest = max(min(backend.min_tile, _FEWEST_WINDOWS), 4 * factor)
    return factor if join.window >= 8 * factor and shortest >= fewest else 0


def coarsen(backend: Backend, join: Join, factor: int) -> Join:
    window = join.window // factor

    def shrink(side: Side) -> Side:
        count = len(side) // factor
        means = side.samples[: (count + window - 1) * factor].reshape(-1, factor).mean(axis=1)
        series = Series(padded(means), side.absent[: count * factor : factor], 1.0)
        return Side.load(backend, series, window, skip_flat=join.normalize)

    own = shrink(join.own)
    other = own if join.is_self else shrink(join.other)
    return Join(own, other, window, join.normalize, -(-join.exclusion // factor))


def plant(backend: Backend, join: Join, best: Best, coarse_neighbors: np.ndarray, factor: int) -> None:
    """Refine the diagonals around each coarse match."""
    with backend.stream():
        offering = start_from(backend, join.other.first_bars(searching=False), 0)

    def compute(backend: Backend, rows: range, stop: Event) -> Best:
        runs = _runs_around(join, rows, coarse_neighbors, factor)
        found = start_from(backend, with_padding(unseeded[rows.start : rows.stop]), rows.start)
        windows = join.own.windows.part(rows.start, rows.stop, join.window)
        backend.refine(windows, join.other.windows, found, offering, backend.upload(runs), join.window, join.normalize)
        return fetch(backend, found, len(rows))

    unseeded = join.own.first_bars(searching=True)
    size = min(backend.max_tile // 4, tiles.affordable(backend, join.held_bytes, BYTES_PER_TILE_WINDOW))
    size = max(size // factor, 1) * factor
    job = tiles.Job(
        "seeding", tiles.ranges(len(join.own), size), len(join.own), compute,
        lambda rows, found: keep_better(best, found), join.held_bytes, BYTES_PER_TILE_WINDOW * size,
    )  # fmt: skip
    tiles.run(job, backend, brief=len(join.own) <= size)


def _runs_around(join: Join, rows: range, coarse_neighbors: np.ndarray, factor: int) -> np.ndarray:
    """Runs that follow each stretch of coarse matches on one diagonal, with rows counted from `rows.start`."""
    neighbors = coarse_neighbors[rows.start // factor : rows.stop // factor]
    coarse_rows = np.flatnonzero(neighbors >= 0)
    diagonals = (neighbors[coarse_rows] - coarse_rows) * factor
    ends = np.flatnonzero(np.diff(diagonals, prepend=diagonals[:1] - 1, append=diagonals[-1:] + 1))
    firsts, lasts = ends[:-1], ends[1:] - 1

    shifts = np.arange(0, factor // 2 + 1, max(factor // (2 * _SHIFTS), 1))
    diagonals = diagonals[firsts] + np.concatenate([shifts, -shifts[1:]])[:, None]
    starts = np.maximum(np.maximum((coarse_rows[firsts] - 1) * factor, 0), -diagonals)
    stops = np.minimum(np.minimum((coarse_rows[lasts] + 2) * factor, len(rows)), len(join.other) - diagonals)
    allowed = starts < stops
    if join.is_self:
        allowed &= abs(diagonals - rows.start) > join.exclusion
    runs = np.stack([starts, starts + diagonals, stops - starts], axis=-1, dtype=np.int32)
    return runs.swapaxes(0, 1)[allowed.T]
