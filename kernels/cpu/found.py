"""Keeping each query's nearest series in a heap, with the farthest on top. Runs on the host for every device."""

import math

from ..layout import Array
from ..lists import Barred, Found
from ..rounding import SCORE_GAP
from .jit import helper, kernel


@helper
def is_after(distance: float, number: int, other_distance: float, other_number: int) -> bool:
    return (distance > other_distance) | ((distance == other_distance) & (number > other_number))


@helper
def _sink(distances: Array, numbers: Array, top: int, count: int, distance: float, number: int) -> None:
    """Replace the top of the heap that starts at `top`."""
    place = 0
    while 2 * place + 1 < count:
        left, right = top + 2 * place + 1, top + min(2 * place + 2, count - 1)
        far = left + is_after(distances[right], numbers[right], distances[left], numbers[left])
        if not is_after(distances[far], numbers[far], distance, number):
            break
        distances[top + place], numbers[top + place] = distances[far], numbers[far]
        place = far - top
    distances[top + place], numbers[top + place] = distance, number


@helper
def _rise(distances: Array, numbers: Array, top: int, place: int, distance: float, number: int) -> None:
    while place > 0:
        parent = top + (place - 1) // 2
        if not is_after(distance, number, distances[parent], numbers[parent]):
            break
        distances[top + place], numbers[top + place] = distances[parent], numbers[parent]
        place = parent - top
    distances[top + place], numbers[top + place] = distance, number


@helper
def _lower_bar(found: Found, query: int, farthest: float) -> None:
    """To just under the farthest neighbour, so that series which tie with it need no refining."""
    found.bars[query] = min(found.bars[query], farthest * (1 - SCORE_GAP))


@helper
def offer(found: Found, query: int, distance: float, number: int) -> None:
    top, count = found.starts[query], found.counts[query]
    room = found.starts[query + 1] - top
    if count < room:
        _rise(found.distances, found.numbers, top, count, distance, number)
    elif found.nearest and is_after(found.distances[top], found.numbers[top], distance, number):
        _sink(found.distances, found.numbers, top, room, distance, number)
    found.counts[query] = min(count + 1, room) if found.nearest else count + 1
    if found.nearest and count + 1 >= room:
        _lower_bar(found, query, found.distances[top])


@helper
def is_barred(barred: Barred, query: int, position: int) -> bool:
    return position == barred.own[query] or (len(barred.removed) > 0 and barred.removed[position])


@kernel
def offer_all(found: Found, pairs: Array, distances: Array) -> None:
    """Offer each (query, number). The neighbours that are kept do not depend on their order."""
    for i in range(len(pairs)):
        if distances[i] < math.inf:
            offer(found, pairs[i, 0], distances[i], pairs[i, 1])


@kernel
def sort(found: Found) -> None:
    """Turn each heap into a list, nearest first and then by number."""
    distances, numbers = found.distances, found.numbers
    for query in range(len(found.counts)):
        top = found.starts[query]
        for last in range(min(top + found.counts[query], found.starts[query + 1]) - 1, top, -1):
            distance, number = distances[last], numbers[last]
            distances[last], numbers[last] = distances[top], numbers[top]
            _sink(distances, numbers, top, last - top, distance, number)


@kernel
def merge(found: Found, first_query: int, part: Found, ids: Array) -> None:
    """Merge what some queries found in one part of an archive, under its ids if it has any. Both must be sorted."""
    distances, numbers = found.distances, found.numbers
    for source in range(len(part.counts)):
        query, first = first_query + source, part.starts[source]
        top, end = found.starts[query], found.starts[query + 1]
        old, new = top + found.counts[query] - 1, first + part.counts[source] - 1
        found.counts[query] = min(found.counts[query] + part.counts[source], end - top)
        while new >= first:  # from the back, dropping what has no room
            place, row = old + 1 + new - first, part.numbers[new]
            distance, number = part.distances[new], ids[row] if len(ids) else row
            if old >= top and is_after(distances[old], numbers[old], distance, number):
                distance, number = distances[old], numbers[old]
                old -= 1
            else:
                new -= 1
            if place < end:
                distances[place], numbers[place] = distance, number
        if found.nearest and found.counts[query] == end - top:
            _lower_bar(found, query, distances[end - 1])
