"""Flat windows in a normalised profile.

A flat window normalises to zero, so its score is 0 with another flat one and 1/2 with all others.
The sweep leaves them out, as they have no direction to screen by; this rule puts them back.
"""

import numpy as np

from ..kernels.layout import PAD, SETTLED, UNMATCHED, Best
from .best import keep_better, part_of, put_back
from .join import Join

FLAT_SCORE = 0.5


def admit_flats(join: Join, best: Best, wanted: np.ndarray | bool = True) -> None:
    """Offer the pairs that hold a flat window to the wanted windows of the join's own side."""
    own, other = join.own, join.other
    if not join.has_flats:
        return
    best.bars[:, np.flatnonzero(own.flat & wanted)] = UNMATCHED
    _offer(join, best, own.flat, other.flat, SETTLED)
    _offer(join, best, own.flat, ~other.absent, FLAT_SCORE)
    _offer(join, best, ~own.absent, other.flat, FLAT_SCORE)


def _offer(join: Join, best: Best, takers: np.ndarray, partners: np.ndarray, bar: float) -> None:
    """All partners tie, so the first few after each stretch that a window must avoid will do."""
    rows, places = np.flatnonzero(takers & (bar < best.bar[:-PAD])), np.flatnonzero(partners)
    if not (len(rows) and len(places)):
        return
    part, (before, after) = part_of(best, rows), join.zone
    offered = part._replace(bars=np.full_like(part.bars, np.nan), neighbors=part.neighbors.copy())
    for first in np.vstack([0 * rows, rows + after + 1, part.taken[:, :-PAD].astype(np.int64) + join.window]):
        neighbors = places.take(places.searchsorted(first) + np.arange(len(best.bars))[:, None], mode="clip")
        offered.neighbors[:, :-PAD] = neighbors
        offered.bars[:, :-PAD] = np.where((neighbors < rows - before) | (neighbors > rows + after), bar, np.nan)
        keep_better(part, 0, offered, join.window)
    put_back(best, rows, part, slice(-PAD))
