"""Cutting up and merging the best neighbours so far, on the host."""

import numpy as np

from ..kernels.layout import PAD, SETTLED, Best


def part_of(best: Best, windows: slice | np.ndarray) -> Best:
    """A copy for some windows, with its own padding."""

    def cut(array: np.ndarray, fill: float) -> np.ndarray:
        some = array[..., windows]
        copy = np.empty((*some.shape[:-1], some.shape[-1] + PAD), array.dtype)
        copy[..., :-PAD], copy[..., -PAD:] = some, fill
        return copy

    bars = cut(best.bars, np.nan)
    taken = cut(best.taken, -1) if len(best.taken) else np.empty((0, bars.shape[1]), np.int32)
    return Best(bars, cut(best.neighbors, -1), taken, cut(best.places, 0))


def is_searching(best: Best) -> np.ndarray:
    """For each window, whether a better neighbour would matter."""
    return best.bar[:-PAD] > SETTLED


def keep_better(best: Best, first: int, found: Best, window: int) -> None:
    """Merge in what was found for the windows from `first` on. All arrays are on the host."""
    from ..kernels.cpu.best import merge  # late, as it loads numba

    merge(best, first, found, len(found.places) - PAD, window)


def put_back(best: Best, windows: np.ndarray, part: Best, columns: slice | np.ndarray) -> None:
    """Overwrite some windows with these columns of a part."""
    best.bars[:, windows], best.neighbors[:, windows] = part.bars[:, columns], part.neighbors[:, columns]


Changes = list[np.ndarray]  # the windows that have new neighbours, with their bars and neighbours


def changes_in(found: Best, started: Best) -> Changes:
    """Most tiles change few windows, so this is far less to send or to save."""
    windows = np.flatnonzero(((found.neighbors != started.neighbors) | (found.bars < started.bars)).any(axis=0))
    return [windows.astype(np.int32), found.bars[:, windows], found.neighbors[:, windows]]


def with_changes(started: Best, changes: Changes) -> Best:
    """In place."""
    windows, bars, neighbors = changes
    started.bars[:, windows], started.neighbors[:, windows] = bars, neighbors
    return started
