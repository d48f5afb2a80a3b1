"""MPdist: two recordings are near if they share enough patterns, in any order."""

import math
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_number
from ..kernels.layout import PAD
from ..profile.request import Request
from ..runtime.devices import Device
from ..series.clock import Length

SHARE = 0.05


def mpdist(
    x: Any, other: Any, window: Length, share: float = SHARE, *, normalize: bool = True, device: Device = "auto"
) -> float:
    """A low quantile of the distances from each window of either recording to its nearest in the other.

    share: the quantile's rank, as a share of the samples of both. If gaps leave too few distances, it is the largest.
    """
    share, request = as_number(share, "share", 0, 1), Request.of(x, window, other, normalize=normalize, device=device)
    if request.other is None:
        raise InputError("mpdist compares two recordings, but other is None")
    search = request.open(include_flat=True)
    ways = zip((search, search.swapped()), search.both_ways(), strict=True)
    distances = np.concatenate([way.measure(best.neighbors[:, :-PAD]).distances[0] for way, best in ways])
    distances = distances[np.isfinite(distances)]
    rank = quantile_rank(share, len(request.x) + len(request.other), len(distances))
    return float(np.partition(distances, rank)[rank]) if len(distances) else math.inf


def quantile_rank(share: float, samples: int, distances: int) -> int:
    return min(math.ceil(share * samples), distances - 1)
