"""Keeping each window's k best neighbours. Lanes are consecutive windows."""

from ..layout import Best
from .jit import helper, kernel
from .simd import Vector, bits, load, outside, store, where

LANES = 8


@helper
def offer(best: Best, i: int, bar: Vector, neighbor: Vector, better: Vector, window: int) -> None:
    """In the `better` lanes, the neighbour takes the place of the farthest, unless it is held already or taken."""
    # Threads share a side that only offers neighbours. Even an empty masked store to it would be slow.
    if not bits(better):
        return
    width = len(best.places)
    for row in range(len(best.taken)):
        better = better & outside(neighbor, load(best.taken, i + row * width, LANES), window - 1, window - 1)
    for row in range(len(best.neighbors) if len(best.neighbors) > 1 else 0):  # a lone one may replace itself
        better = better & outside(neighbor, load(best.neighbors, i + row * width, LANES), 0, 0)

    held, held_neighbor = load(best.bars, i, LANES), load(best.neighbors, i, LANES)
    for _ in range(len(best.bars) - 1):
        nearer, nearer_neighbor = load(best.bars, i + width, LANES), load(best.neighbors, i + width, LANES)
        passed = better & (bar < nearer)
        store(best.bars, i, where(passed, nearer, where(better, bar, held)))
        store(best.neighbors, i, where(passed, nearer_neighbor, where(better, neighbor, held_neighbor)))
        if not bits(passed):
            return
        i, better, held, held_neighbor = i + width, passed, nearer, nearer_neighbor
    store(best.bars, i, where(better, bar, held))
    store(best.neighbors, i, where(better, neighbor, held_neighbor))


@kernel
def merge(best: Best, first: int, found: Best, count: int, window: int) -> None:
    """Offer the neighbours of the first `count` windows of `found` to the windows of `best` from `first` on."""
    for i in range(0, count, LANES):
        for row in range(len(found.bars) - 1, -1, -1):
            place = i + row * len(found.places)
            bar = load(found.bars, place, LANES)
            better = bar < load(best.bars, first + i, LANES)
            offer(best, first + i, bar, load(found.neighbors, place, LANES), better, window)
