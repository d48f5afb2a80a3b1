"""Snippets: the few stretches that best stand for a whole recording."""

from threading import Event
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_number, as_series
from ..kernels.backend import Backend
from ..profile.request import LEAST_WINDOW, as_window
from ..runtime.blas import one_blas_thread
from ..runtime.devices import Device
from ..runtime.settings import current
from ..series.clock import Length, as_samples
from ..series.timed import clock_of, with_times
from .mpdist import SHARE
from .sliding_mpdist import SlidingMpdist

if TYPE_CHECKING:
    import pandas as pd


def snippets(
    x: Any, window: Length, k: int = 3, *, subwindow: Length | None = None, share: float = SHARE,
    normalize: bool = True, device: Device = "auto",
) -> "pd.DataFrame":  # fmt: skip
    """Up to k windows that together are nearest to all others by MPdist: start, window, distance, fraction, ranges.

    Candidates start at multiples of the window, and each pick lowers the total distance most. `distance` is the mean
    from every window to the nearest snippet so far. `fraction` is the share of all windows that are nearest to this
    snippet, and `ranges` lists their starts as (first, stop). Windows with gaps take no part.

    subwindow: the length of the patterns that MPdist compares. The default is half the window. With the whole window
        it is the Euclidean distance, and a snippet then stands only for windows that are in phase with it.
    share: as in `mpdist`.
    """
    import pandas as pd

    clock = clock_of(x, "x")
    x, window, k = as_series(x, "x"), as_window(window, clock), as_count(k, "k", 1)
    half = max(-(-window // 2), LEAST_WINDOW)
    subwindow = as_samples(half if subwindow is None else subwindow, clock, "subwindow", LEAST_WINDOW)
    if subwindow > window:
        raise InputError(f"subwindow must be at most the window of {window:,}, not {subwindow:,}")
    if 2 * window > len(x):
        raise InputError(f"x has {len(x):,} samples, fewer than two windows of {window:,}; use a shorter window")
    measure = SlidingMpdist(device, x, window, subwindow, as_number(share, "share", 0, 1), bool(normalize))
    with one_blas_thread():
        starts, means, owners = _pick(measure, k)

    edges = np.flatnonzero(np.diff(owners, prepend=-2, append=-2))
    runs = np.column_stack([edges[:-1], edges[1:]])
    ranges = (list(map(tuple, runs[owners[edges[:-1]] == number].tolist())) for number in range(len(starts)))
    fractions = np.bincount(owners[owners >= 0], minlength=len(starts)) / max(int(np.count_nonzero(owners >= 0)), 1)
    table = {"start": np.array(starts, np.int64), "window": window, "distance": np.array(means), "fraction": fractions}
    return with_times(pd.DataFrame(table | {"ranges": np.fromiter(ranges, object)}), clock)


def _pick(measure: SlidingMpdist, k: int) -> tuple[list[int], list[float], np.ndarray]:
    """The snippets, the mean distance after each, and the number of each window's nearest snippet or -1."""
    candidates = np.arange(0, len(measure.gaps), measure.window)
    candidates = candidates[~measure.gaps[candidates]]
    nearest, owners = np.where(measure.gaps, 0.0, np.inf), np.full(len(measure.gaps), -1)
    # All distances are kept if they fit well in the budget, and are otherwise computed again for each pick.
    kept: dict[int, np.ndarray] = {}
    kept_bytes = 8 * len(candidates) * len(nearest)
    kept_bytes *= k > 1 and measure.held_bytes + kept_bytes < current().memory // 2

    def change_with_each(backend: Backend, part: range, stop: Event) -> tuple[np.ndarray, np.ndarray]:
        distances = kept[part.start] if part.start in kept else measure.distances(candidates, part, stop)
        held = nearest[part.start : part.stop]
        changes = np.minimum(distances, held)
        return distances, (changes - held if starts else changes).sum(axis=1)

    def add(part: range, result: tuple[np.ndarray, np.ndarray]) -> None:
        totals[:] += result[1]
        if kept_bytes:
            kept[part.start] = result[0]

    def with_pick(backend: Backend, part: range, stop: Event) -> np.ndarray:
        return kept[part.start][pick] if kept else measure.distances(candidates[[pick]], part, stop)[0]

    def assign(part: range, distances: np.ndarray) -> None:
        some = slice(part.start, part.stop)
        owners[some][distances < nearest[some]] = len(starts)
        nearest[some] = np.minimum(nearest[some], distances)

    starts: list[int] = []
    means: list[float] = []
    for _ in range(min(k, len(candidates))):
        totals = np.zeros(len(candidates))
        measure.run(change_with_each, add, len(candidates), kept_bytes)
        pick = int(totals.argmin())
        if starts and -totals[pick] <= measure.tolerance * len(nearest):
            break
        measure.run(with_pick, assign, len(candidates), kept_bytes)
        starts.append(int(candidates[pick]))
        means.append(nearest.sum() / np.count_nonzero(~measure.gaps) / measure.scale)
    return starts, means, owners
