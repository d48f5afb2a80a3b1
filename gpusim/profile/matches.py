"""One query's best matches that do not overlap, kept as windows stream past."""

import math

import numpy as np

from ..kernels.rounding import SCORE_GAP
from .claims import spaced


class Matches:
    """Holds every window under a bar, which only falls.

    A greedy pick blocks at most one of k windows that are 2 * window - 1 apart. So the k-th pick is no farther than
    the farthest of them, and no farther window can matter.
    """

    def __init__(self, window: int, k: int | None, bar: float) -> None:
        self.window, self.k, self.bar = window, k, bar
        self._starts, self._distances = [np.empty(0, np.int64)], [np.empty(0)]
        self.count = self._sorted = 0

    def add(self, starts: np.ndarray, distances: np.ndarray) -> None:
        """Starts must rise, also from one call to the next."""
        under = distances < self.bar
        self._starts.append(starts[under])
        self._distances.append(distances[under])
        self.count += len(self._starts[-1])
        if self.k is not None and self.count > 1.25 * self._sorted:  # so that sorting costs little for each window
            self._lower_bar()

    def reached(self) -> float:
        """A distance that the k-th match is sure to be within."""
        distances = self._pick(2 * self.window - 1)[0]
        return float(distances[-1]) if len(distances) == self.k else math.inf

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        return self._pick(self.window)

    def _lower_bar(self) -> None:
        farthest = self.reached()
        near = self._distances[0] <= farthest
        self._starts, self._distances = [self._starts[0][near]], [self._distances[0][near]]
        self.count = self._sorted = len(self._starts[0])
        self.bar = min(self.bar, farthest * (1 - SCORE_GAP))  # so that ties need no measuring

    def _pick(self, spacing: int) -> tuple[np.ndarray, np.ndarray]:
        self._starts, self._distances = [starts := np.concatenate(self._starts)], [np.concatenate(self._distances)]
        picks = spaced(starts, self._distances[0], spacing, self.k)
        return self._distances[0][picks], starts[picks]


def worth_keeping(distances: np.ndarray, window: int, k: int | None, bar: float) -> np.ndarray:
    """Those of some adjacent windows that can matter. A pick reaches at most 2 stretches of 2 * window or more."""
    if k is not None and len(distances) > 8 * k * window:
        stretch = max(2 * window, len(distances) // (64 * k))
        least = np.minimum.reduceat(distances, np.arange(0, len(distances), stretch))
        bar = min(bar, math.nextafter(np.partition(least, 2 * k - 2)[2 * k - 2], math.inf))
    return np.flatnonzero(distances < bar)
