"""The nearest neighbour of every window of a join: seed, sweep, then measure each winner afresh."""

from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import PAD, Best
from ..runtime import tiles
from . import seed
from .join import Join
from .sweep import sweep

_BYTES_PER_PAIR = 64


def find_neighbors(backend: Backend, join: Join, label: str = "matrix profile") -> np.ndarray:
    """Each window's nearest neighbour, or -1."""
    best = Best(join.own.first_bars(searching=True), np.full(len(join.own) + PAD, -1), 0)
    if factor := seed.coarsening(backend, join):
        coarse_neighbors = find_neighbors(backend, seed.coarsen(backend, join, factor), "seeding")
        seed.plant(backend, join, best, coarse_neighbors, factor)
    sweep(backend, join, best, label)
    return best.neighbor[:-PAD]


def measure(backend: Backend, join: Join, neighbors: np.ndarray) -> np.ndarray:
    """The directly summed score of each window and its neighbour; inf where it has none."""
    scores = np.full(len(neighbors), np.inf)

    def compute(backend: Backend, part: range, stop: Event) -> tuple[np.ndarray, np.ndarray]:
        rows = part.start + np.flatnonzero(neighbors[part.start : part.stop] >= 0)
        pairs = np.empty((len(rows), 2), np.int32)
        pairs[:, 0], pairs[:, 1] = rows, neighbors[rows]
        found = backend.scores(join.own.windows, join.other.windows, backend.upload(pairs), join.window, join.normalize)
        return rows, backend.download(found)

    def merge(part: range, result: tuple[np.ndarray, np.ndarray]) -> None:
        scores[result[0]] = result[1]

    largest = min(backend.max_tile, tiles.affordable(backend, join.held_bytes, _BYTES_PER_PAIR))
    size = min(backend.wave_cells // 16 // join.window + 1, largest)
    parts = tiles.ranges(len(scores), size)
    job = tiles.Job("measuring", parts, len(scores), compute, merge, join.held_bytes, _BYTES_PER_PAIR * size)
    tiles.run(job, backend, brief=len(scores) <= size)
    return scores
