"""Regime changes (FLUSS): the places that few arcs from a window to its neighbour cross."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..inputs import as_count
from ..runtime.devices import Device
from ..series.clock import Clock, Length, as_samples
from .claims import Claims
from .request import Request

_MARGIN = 5  # windows


class _Regimes(NamedTuple):
    boundaries: np.ndarray  # rising starts of each regime after the first; fewer than asked for if no more show
    curve: np.ndarray  # for each window, the arcs that cross it as a share of those that chance would give, up to 1


class Regimes(_Regimes):
    times: Any = None  # of the boundaries, if the series has times


def regimes(
    x: Any, window: Length, k: int = 2, *, margin: Length | None = None, normalize: bool = True, device: Device = "auto"
) -> Regimes:
    """Cut x into k regimes. Take about one cycle as the window. A flat stretch of `margin` windows is a regime.

    margin: the least distance of a boundary from another and from the ends. The default is 5 windows.
    """
    request = Request.of(x, window, normalize=normalize, device=device)
    k, margin = check_regimes(k, margin, request)
    search = request.open(include_flat=False)
    return regimes_of(search.nearest().indices[0], search.join.own.flat, k, margin, request.clock)


def check_regimes(k: Any, margin: Any, request: Request) -> tuple[int, int]:
    margin = _MARGIN * request.window if margin is None else as_samples(margin, request.clock, "margin", 1)
    return as_count(k, "k", 1), margin


def regimes_of(indices: np.ndarray, flat: np.ndarray, k: int, margin: int, clock: Clock | None) -> Regimes:
    """Flat windows have no neighbour here. They tie with all others, so their arcs could run anywhere."""
    count, starts = len(indices), np.flatnonzero(indices >= 0)
    ends = np.sort([starts, indices[starts]], axis=0)
    crossing = np.cumsum(np.bincount(ends[0], minlength=count) - np.bincount(ends[1], minlength=count))
    before = np.cumsum((indices >= 0) | flat, dtype=float)  # without gaps, so that those do not look like boundaries
    expected = 2 * before * (before[-1] - before) / max(before[-1], 1)
    curve = np.minimum(np.divide(crossing, expected, out=np.ones(count), where=expected > 0), 1)
    runs = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    curve[runs[runs[:, 1] - runs[:, 0] >= margin] - [0, 1]] = 0  # arcs pass over a flat run if its two sides are alike
    curve[(before <= margin) | (before > before[-1] - margin)] = 1

    dips = np.flatnonzero((curve < 1) & ~(np.roll(flat, 1) & np.roll(flat, -1)))
    boundaries = islice(Claims(count, margin).take(dips, curve[dips]), min(k - 1, count))
    found = Regimes(np.sort(np.fromiter(boundaries, np.int64)), curve)
    found.times = clock and clock.at(found.boundaries)
    return found
