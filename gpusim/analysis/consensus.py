"""The consensus motif: the window that has a close match in every one of many recordings."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..inputs import as_series, require_fit
from ..kernels.rounding import TOLERANCE
from ..profile.join import Join, held_bytes, load_sides
from ..profile.nearest import Search
from ..profile.request import as_window
from ..runtime.arrays import as_one
from ..runtime.devices import Device, choose_backend
from ..runtime.tiles import require_memory
from ..series.clock import Clock, Length
from ..series.timed import clock_of, compare_rates, times_in

if TYPE_CHECKING:
    import pandas as pd

_TIE = 1 + TOLERANCE


class _Candidates(NamedTuple):
    """Windows of one recording, with the largest and the total distance to their matches so far."""

    starts: np.ndarray
    radii: np.ndarray
    totals: np.ndarray

    def only(self, some: Any) -> "_Candidates":
        return _Candidates(*(array[some] for array in self))


def consensus_motif(
    recordings: Sequence[Any], window: Length, *, normalize: bool = True, device: Device = "auto"
) -> "pd.DataFrame":
    """The window whose farthest match is nearest, and then its match in each other recording.

    The columns are recording, start, distance and window; the largest distance is the motif's radius. Of windows with
    the same radius, the one with the least total distance wins. Flat windows count as gaps, and the table is empty
    if a recording has nothing else.

    recordings: two or more, of any lengths: a list, the rows of an array, or the columns of a table.
    """
    import pandas as pd

    series, clocks = _as_recordings(recordings)
    window, normalize = as_window(window, clocks[0]), bool(normalize)
    for number, values in enumerate(series):
        require_fit(window, "window", values, f"recording {number}")
    samples = sum(map(len, series))
    require_memory(held_bytes(samples, 0, 1), "pass fewer or shorter recordings")
    backend = choose_backend(device, samples**2 / len(series), samples)
    sides, scale = load_sides(backend, series, window, normalize, skip_flat=True)

    def searches(own: int) -> dict[int, Search]:
        others = [*range(own + 1, len(sides)), *range(own)]
        return {
            other: Search(backend, Join(sides[own], sides[other], window, normalize, -1), scale) for other in others
        }

    rows = []
    if not any(side.absent.all() for side in sides):
        own, start = _most_central([list(searches(own).values()) for own in range(len(sides))])
        matches = {other: search.nearest(sides[own].mask([start])) for other, search in sorted(searches(own).items())}
        rows = [(own, start, 0.0), *((n, one.indices[0, start], one.distances[0, start]) for n, one in matches.items())]
    kinds = [("recording", np.int64), ("start", np.int64), ("distance", float)]
    table = pd.DataFrame(np.array(rows, kinds)).assign(window=window)
    times = times_in(clocks, table["recording"].to_numpy(), table["start"].to_numpy())
    return table if times is None else table.assign(time=times)


def _most_central(searches: list[list[Search]]) -> tuple[int, int]:
    """The recording and the start. Each recording has a search in each of the others."""
    starts = [np.flatnonzero(~own[0].join.own.absent) for own in searches]
    everyone = [_Candidates(some, np.zeros(len(some)), np.zeros(len(some))) for some in starts]
    first = _narrow(searches[0][:1], everyone[0], math.inf)
    likeliest = _narrow(searches[0][1:], first.only([first.radii.argmin()]), math.inf)
    radius, survivors = likeliest.radii[0], [(0, likeliest)]
    for own, left in enumerate([first, *everyone[1:]]):
        survivors.append((own, left := _narrow(searches[own][own == 0 :], left, radius * _TIE)))
        radius = left.radii.min(initial=radius)

    ties = []
    for own, left in survivors:
        if len(tied := np.flatnonzero(left.radii <= radius * _TIE)):
            ties.append((left.totals[tied].min(), own, int(left.starts[tied[left.totals[tied].argmin()]])))
    return min(ties)[1:]


def _narrow(searches: list[Search], left: _Candidates, radius: float) -> _Candidates:
    """Those of the windows that have a match within the radius in every search."""
    for search in searches:
        if len((left := left.only(left.radii <= radius)).starts):
            distances = search.nearest(search.join.own.mask(left.starts), radius).distances[0, left.starts]
            left = _Candidates(left.starts, np.maximum(left.radii, distances), left.totals + distances)
    return left.only(left.radii <= radius)


def _as_recordings(recordings: Any) -> tuple[list[np.ndarray], list[Clock | None]]:
    shared = clock_of(recordings, "recordings")
    if hasattr(recordings, "columns"):
        recordings = as_one(recordings, "recordings")
    listed = list(recordings) if np.iterable(recordings) else []
    if len(listed) < 2 or not np.iterable(listed[0]):
        raise InputError("a consensus needs two or more recordings; pass a list of them")
    compare_rates(*(clocks := [shared or clock_of(values, "recording") for values in listed]))
    return [as_series(values, f"recording {number}") for number, values in enumerate(listed)], clocks
