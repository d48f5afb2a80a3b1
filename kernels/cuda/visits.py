"""Handing out the visits of a wave to a GPU's thread blocks. Runs on the host."""

from ..cpu.jit import kernel
from ..cpu.route import is_due
from ..layout import Array
from ..lists import Route
from .sources import TEAM

_PIECE_BLOCKS = 32  # of series, for one thread block


@kernel
def list_visits(route: Route, wave: int, bars: Array, out: Array) -> int:
    """Fill `out` with (list, query), in order, and return how many there are."""
    count = 0
    for number in range(len(route.ranks)):
        for query in range(len(bars)):
            out[count, 0], out[count, 1] = number, query
            count += is_due(route, wave, number, query, bars[query])
    return count


@kernel
def keep_needed(
    visits: Array, bounds: Array, bars: Array, first_blocks: Array, start: int, stop: int, out: Array
) -> tuple[int, int]:
    """Copy the visits that blocks `start` to `stop` of their list matter to. Counts them, and their blocks."""
    count = blocks = 0
    for i in range(len(visits)):
        number, query = visits[i, 0], visits[i, 1]
        length = min(first_blocks[number + 1] - first_blocks[number], stop) - start
        if length > 0 and bounds[number, query] < bars[query]:
            out[count, 0], out[count, 1] = number, query
            count, blocks = count + 1, blocks + length
    return count, blocks


@kernel
def cut_pieces(visits: Array, first_blocks: Array, start: int, stop: int, out: Array) -> int:
    """Count the pieces, and write those that fit: the first visit, how many, and the first and last block of series."""
    count = first = 0
    while first < len(visits):
        number, team = visits[first, 0], 1
        while team < TEAM and first + team < len(visits) and visits[first + team, 0] == number:
            team += 1
        last = min(first_blocks[number + 1], first_blocks[number] + stop)
        for block in range(first_blocks[number] + start, last, _PIECE_BLOCKS):
            if count < len(out):
                out[count, 0], out[count, 1], out[count, 2] = first, team, block
                out[count, 3] = min(block + _PIECE_BLOCKS, last)
            count += 1
        first += team
    return count
