"""Chains: patterns that drift, so that each link is like the next but the first may be unlike the last."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count
from ..kernels.layout import PAD
from ..profile.claims import Claims
from ..profile.request import Request
from ..runtime.devices import Device
from ..series.clock import Length, as_position
from ..series.timed import with_times

if TYPE_CHECKING:
    import pandas as pd


def chains(
    x: Any, window: Length, k: int = 1, *, anchor: Any = None, normalize: bool = True,
    exclusion: Length | None = None, include_flat: bool = False, device: Device = "auto",
) -> "pd.DataFrame":  # fmt: skip
    """The k longest chains: start, length, window, links.

    Two windows are linked if the later is the earlier's nearest neighbour to the right, and the earlier is the
    later's nearest to the left. A chain has at least two links, and none that overlaps a longer chain's.

    anchor: give only the chain that starts at this window, which may be that window alone.
    """
    import pandas as pd

    k = as_count(k, "k", 1)
    request = Request.of(x, window, normalize=normalize, exclusion=exclusion, direction="right", device=device)
    if anchor is not None and (anchor := as_position(anchor, request.clock, "anchor")) >= request.count:
        raise InputError(f"anchor must be the start of a window, which is below {request.count:,}, not {anchor:,}")
    right, left = (best.neighbors[0, :-PAD] for best in request.open(include_flat).both_ways())
    following = np.where((right >= 0) & (left[right] == np.arange(len(right))), right, -1)

    found = _longest(following, k, request.window) if anchor is None else [_follow(following, anchor)]
    columns = {"start": [links[0] for links in found], "length": list(map(len, found))}
    table = pd.DataFrame(columns, dtype=np.int64).assign(window=request.window, links=np.fromiter(found, object))
    return with_times(table, request.clock)


def _follow(following: np.ndarray, start: int) -> list[int]:
    links = [start]
    while (link := following.item(links[-1])) >= 0:
        links.append(link)
    return links


def _longest(following: np.ndarray, k: int, window: int) -> list[list[int]]:
    lengths, ahead = np.ones(len(following), np.int64), following.copy()
    while len(going := np.flatnonzero(ahead >= 0)):  # each round doubles how far ahead a window has counted
        lengths[going], ahead[going] = lengths[going] + lengths[ahead[going]], ahead[ahead[going]]
    lengths[following[following >= 0]] = 0  # these are not the start of their chain
    starts, claims = np.flatnonzero(lengths > 1), Claims(len(following), window)

    found: list[list[int]] = []
    for start in claims.free(starts, -lengths[starts]):
        if not claims.blocked[links := _follow(following, start)].any():
            found.append(links)
            if len(found) == k:
                break
            for link in links:
                claims.claim(link, window)
    return found
