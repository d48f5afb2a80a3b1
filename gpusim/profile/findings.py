"""Choosing motifs, discords and matches: greedily, best first, a window apart."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


class _Claims:
    """The starts that would overlap a window that has been reported."""

    def __init__(self, count: int, window: int) -> None:
        self.blocked, self._window = np.zeros(count, bool), window

    def claim(self, start: int) -> None:
        self.blocked[max(start - self._window + 1, 0) : start + self._window] = True

    def free(self, starts: np.ndarray) -> Iterator[int]:
        """Those of `starts` that are still free when their turn comes."""
        for first in range(0, len(starts), 1024):
            batch = starts[first : first + 1024]
            yield from (start for start in batch[~self.blocked[batch]].tolist() if not self.blocked[start])

    def take(self, starts: np.ndarray) -> Iterator[int]:
        for start in self.free(starts):
            self.claim(start)
            yield start


def spaced(starts: np.ndarray, distances: np.ndarray, spacing: int, k: int | None) -> np.ndarray:
    """Which of some windows are chosen, best first. Their starts rise, and may be far apart."""
    places = np.minimum(np.diff(starts, prepend=starts[:1]), spacing).cumsum()
    claims = _Claims(int(places[-1]) + 1 if len(places) else 0, spacing)
    chosen = islice(claims.take(places[np.argsort(distances, kind="stable")]), k and min(k, len(starts)))
    return places.searchsorted(list(chosen))


def top_motifs(
    distances: np.ndarray,
    indices: np.ndarray,
    window: int,
    k: int,
    radius: float | None,
    is_self: bool,
    distances_from: Callable[[int], np.ndarray],
    tolerance_at: Callable[[int], float],
) -> "pd.DataFrame":
    own = _Claims(len(distances), window)
    other = own if is_self else _Claims(indices.max() + 1, window)
    starts, occurrences = [], []
    # A window whose nearest neighbour is already claimed is a variant of that earlier motif.
    unclaimed = (start for start in own.free(_ranked(distances, indices >= 0)) if not other.blocked[indices[start]])
    for start in islice(unclaimed, min(k, len(distances))):
        neighbor = int(indices[start])
        own.claim(start)
        other.claim(neighbor)
        # The tolerance keeps rounding from deciding, above all among exact copies, where the radius is 0.
        reach = (2 * distances[start] if radius is None else radius) * (1 + 1e-6) + tolerance_at(start)
        pair = [start, neighbor] if is_self and distances[start] <= reach else [start]
        apart = distances_from(start)
        starts.append(start)
        occurrences.append(pair + list(own.take(_ranked(apart, np.isfinite(apart) & (apart <= reach)))))
    table = _table(starts, distances, indices, window)
    table["occurrences"] = np.fromiter(occurrences, object, len(occurrences))
    return table


def top_discords(distances: np.ndarray, indices: np.ndarray, window: int, k: int) -> "pd.DataFrame":
    starts = _Claims(len(distances), window).take(_ranked(-distances, indices >= 0))
    return _table(list(islice(starts, min(k, len(distances)))), distances, indices, window)


def _ranked(values: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """The eligible positions by rising value, and by position among equals."""
    positions = np.flatnonzero(eligible)
    return positions[np.argsort(values[positions], kind="stable")]


def _table(starts: list[int], distances: np.ndarray, indices: np.ndarray, window: int) -> "pd.DataFrame":
    import pandas as pd

    rows = np.array(starts, np.int64)
    return pd.DataFrame({"start": rows, "neighbor": indices[rows], "distance": distances[rows], "window": window})
