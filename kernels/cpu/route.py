"""Bounding and ranking the lists for each query."""

import math

from ..layout import Array
from ..lists import GROUP, Lists, Route
from ..rounding import FARTHEST_QUERY, SCORE_GAP
from .jit import helper, kernel
from .simd import absolute, load, maximum, total


@helper
def is_due(route: Route, wave: int, number: int, query: int, bar: float) -> bool:
    """Whether a query visits a list in this wave."""
    optional = route.approximate and wave == len(route.waves) - 2
    ranked = route.waves[wave] <= route.ranks[number, query] < route.waves[wave + 1]
    return ranked and route.bounds[number, query] < bar and not (optional and bar < math.inf)


@kernel
def route(lists: Lists, features: Array, sizes: Array, drift: float, nearest: Array, gaps: Array, out: Route) -> None:
    """`nearest` and `gaps` are scratch, with room for the lists that get a rank of their own."""
    ranked = len(nearest)
    for query in range(len(sizes)):
        own, count = load(features[query], 0, GROUP), 0
        for number in range(len(lists.units)):
            unit, box = lists.units[number], lists.boxes[number]
            apart = (own - load(lists.anchors[number], 0, GROUP)) * (1 / unit)
            outside = maximum(absolute(apart - load(box, 0, GROUP)) - load(box, GROUP, GROUP), 0.0)
            bound = min(math.sqrt(total(outside * outside)), FARTHEST_QUERY) * unit * (1 - SCORE_GAP / 4)
            bound -= drift * sizes[query]
            out.bounds[number, query] = math.inf if math.isnan(sizes[query]) else max(bound, 0.0)
            out.ranks[number, query] = ranked

            gap, place = math.sqrt(total(apart * apart)) * unit, count
            while place > 0 and gaps[place - 1] > gap:
                if place < ranked:
                    nearest[place], gaps[place] = nearest[place - 1], gaps[place - 1]
                place -= 1
            if place < ranked:
                nearest[place], gaps[place] = number, gap
                count = min(count + 1, ranked)
        for rank in range(count):
            out.ranks[nearest[rank], query] = rank
