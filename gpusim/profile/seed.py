"""Good first neighbours, from the same join at a lower resolution.

Seeds only make the screen's limits tight from the start. The answer does not depend on them.
"""

from dataclasses import replace
from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import PAD, SETTLED, UNMATCHED, Best
from ..runtime import tiles
from .best import Changes, is_searching, keep_better, part_of, with_changes
from .join import Join, Side, tile_bytes_each
from .series import Series, padded
from .sweep import fetch, start_from, sweep

_COARSE_WINDOW = 16
_CLOSEST_SHARE = 0.1
_LEAST_FACTOR = 4
_FEWEST_WINDOWS = 8192
_MOST_MATCHES = 2  # coarse ones for each window, when several neighbours are wanted
_SHIFTS = 4  # diagonals tried on each side of a coarse match


def seed(backend: Backend, join: Join, own_best: Best, other_best: Best, closest_only: bool = False) -> None:
    """Give neighbours to the windows that are searching, or quickly to a few that look closest, where that pays."""
    factor = coarsening(backend, join)
    if not factor:
        return
    coarse = _coarsen(backend, join, factor, 2 * backend.min_tile if closest_only else None)
    own = _coarse_best(coarse.own, own_best, factor)
    other = own if own_best is other_best else _coarse_best(coarse.other, other_best, factor)
    seed(backend, coarse, own, other)
    sweep(backend, coarse, own, other, "seeding")
    if closest_only and (matched := own.neighbors[0] >= 0).any():
        own.neighbors[:, own.bar > np.quantile(own.bar[matched], _CLOSEST_SHARE, method="lower")] = -1
    _plant(backend, join, own_best, own, factor)
    if own is not other:
        _plant(backend, join.swapped(), other_best, other, factor)


def coarsening(backend: Backend, join: Join) -> int:
    """How many samples make a coarse one; 0 where seeds would not pay."""
    factor = max(join.window // _COARSE_WINDOW, _LEAST_FACTOR)
    shortest = min(len(join.own), len(join.other))
    fewest = max(min(backend.min_tile, _FEWEST_WINDOWS), 4 * factor)
    return factor if join.window >= 8 * factor and shortest >= fewest else 0


def _coarsen(backend: Backend, join: Join, factor: int, most: int | None) -> Join:
    """Of all windows, or of only so many coarse ones from the start."""
    window = join.window // factor

    def shrink(side: Side) -> Side:
        count = min(len(side) // factor, most or len(side))
        means = side.samples[: (count + window - 1) * factor].reshape(-1, factor).mean(axis=1)
        series = Series(padded(means), side.absent[: count * factor : factor], 1.0)
        return Side.load(backend, series, window, skip_flat=join.normalize)

    own = shrink(join.own)
    other = own if join.is_self else shrink(join.other)
    return replace(
        join, own=own, other=other, window=window, exclusion=-(-join.exclusion // factor) if join.is_self else -1
    )


def _coarse_best(side: Side, best: Best, factor: int) -> Best:
    some = slice(0, len(side) * factor, factor)
    searching = is_searching(best)[: some.stop].reshape(-1, factor).any(axis=1)
    coarse = side.unsearched(np.where(searching, UNMATCHED, SETTLED), min(len(best.bars), _MOST_MATCHES))
    return coarse._replace(taken=part_of(best, some).taken // factor)


def _plant(backend: Backend, join: Join, best: Best, coarse: Best, factor: int) -> None:
    """Refine the diagonals around each coarse match."""
    if coarse.neighbors.max() < 0:
        return
    with backend.stream():
        offering = start_from(backend, join.other.unsearched(SETTLED))

    def compute(backend: Backend, tile: tuple[range, Best], stop: Event) -> Changes:
        rows, found = tile[0], start_from(backend, tile[1])
        windows = join.own.windows.part(rows.start, rows.stop, join.window)
        for neighbors in coarse.neighbors[::-1, :-PAD]:
            runs = backend.upload(_runs_around(join, rows, neighbors, factor))
            backend.refine(windows, join.other.windows, found, offering, runs, join.window, join.normalize, join.zone)
        return fetch(backend, found, tile[1])

    def merge(tile: tuple[range, Best], changes: Changes) -> None:
        keep_better(best, tile[0].start, with_changes(tile[1], changes), join.window)

    count, bytes_each = min((len(coarse.places) - PAD + 1) * factor, len(join.own)), tile_bytes_each(best)
    size = min(backend.max_tile // 4, tiles.affordable(backend, join.held_bytes, bytes_each))
    size = max(size // factor, 1) * factor
    parts = ((n, (rows, part_of(best, slice(rows.start, rows.stop)))) for n, rows in tiles.ranges(count, size))
    # A saved tile holds only what beat these seeds, which another processor might not plant alike.
    job = tiles.Job("seeding", parts, count, compute, merge, join.held_bytes, bytes_each * size, saved=True)
    tiles.run(job, backend, brief=count <= size)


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
    runs = np.stack([starts, starts + diagonals, stops - starts], axis=-1, dtype=np.int32)
    return runs.swapaxes(0, 1)[allowed.T]
