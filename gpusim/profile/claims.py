"""Choosing windows greedily: best first, and clear of those chosen before."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

_BATCH = 1024


class Claims:
    """The starts that would overlap a stretch that has been reported."""

    def __init__(self, count: int, window: int) -> None:
        self.blocked, self.window = np.zeros(count, bool), window

    def claim(self, start: int, length: int) -> None:
        self.blocked[max(start - self.window + 1, 0) : start + length] = True

    def free(self, starts: np.ndarray, ranks: np.ndarray) -> Iterator[int]:
        """Those of `starts` that are still free when their turn comes: by rising rank, and in order among equals."""
        size = _BATCH
        while len(starts):  # few are usually wanted, so the rest are not sorted
            now = ranks <= (np.partition(ranks, size)[size] if len(ranks) > size else np.inf)
            ranked = starts[now][np.argsort(ranks[now], kind="stable")]
            for first in range(0, len(ranked), _BATCH):
                batch = ranked[first : first + _BATCH]
                yield from (start for start in batch[~self.blocked[batch]].tolist() if not self.blocked[start])
            left = ~(now | self.blocked[starts])
            starts, ranks, size = starts[left], ranks[left], 4 * size

    def take(self, starts: np.ndarray, ranks: np.ndarray) -> Iterator[int]:
        for start in self.free(starts, ranks):
            self.claim(start, self.window)
            yield start


def spaced(starts: np.ndarray, distances: np.ndarray, spacing: int, k: int | None) -> np.ndarray:
    """Which of some windows are chosen, best first. Their starts rise, and may be far apart."""
    places = np.zeros(len(starts), np.int64)
    np.minimum(starts[1:] - starts[:-1], spacing).cumsum(out=places[1:])
    claims = Claims(int(places[-1]) + 1 if len(places) else 0, spacing)
    return places.searchsorted(list(islice(claims.take(places, distances), k and min(k, len(starts)))))
