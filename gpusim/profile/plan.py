"""The planner, for every device: how a join is cut into tiles, and each tile's stride."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.bounds import Frame
from ..kernels.layout import MAX_STRIDE, PAD

TILES_EACH = 12  # for a worker: bars that fell in one tile only help those that start later
FEWEST_FLOAT64_PAIRS = 2**24  # a smaller tile would not repay a second set of cores
_FEWEST_SEGMENTS = 6  # shorter cores say too little about their windows
_SCATTERED = 32  # diagonals that give windows their first bars
_LONGEST_RUN = 4096
_SHORTEST_EDGE = 256


class Area(NamedTuple):
    """The pairs (i, i + d) for i in `rows` and d in `diagonals`, as far as they stay within `columns`."""

    rows: range
    diagonals: range
    columns: range

    @property
    def pairs(self) -> int:
        def ending_before(row: int) -> int:  # pairs of all rows from `row` on, were there no last row
            reach = max(self.columns.stop - row - self.diagonals.start, 0)
            beyond = max(reach - len(self.diagonals), 0)
            return (reach * (reach + 1) - beyond * (beyond + 1)) // 2

        return ending_before(self.rows.start) - ending_before(self.rows.stop)


def tile_shape(backend: Backend, pairs: int, rows: int, window: int, smallest: int, largest: int) -> tuple[int, int]:
    """Rows and diagonals of a tile of about so many pairs, but large enough to repay its set-up."""
    edge = max(math.isqrt(pairs), smallest, 2 * window)
    height, width = (min(size, backend.max_tile, largest) for size in (edge, max(edge, pairs // rows)))
    return _round_up(height, MAX_STRIDE), _round_up(width, backend.strip)


def cut(whole: Area, height: int, width: int) -> Iterator[Area]:
    """Tiles by distance from the main diagonal, so that every window soon has some neighbour."""
    for first in range(whole.diagonals.start, whole.diagonals.stop, width):
        last = min(first + width, whole.diagonals.stop)
        end = min(whole.rows.stop, whole.columns.stop - first)
        for top in range(0, end, height):
            bottom = min(top + height, end)
            columns = range(top + first, min(bottom + last - 1, whole.columns.stop))
            yield Area(range(top, bottom), range(first, last), columns)


def quarters(whole: Area) -> list[Area]:
    """Or fewer, where an edge is too short to halve."""
    return list(cut(whole, *(max(-(-len(edge) // 2), _SHORTEST_EDGE) for edge in whole[:2])))


def choose_stride(
    backend: Backend, pairs: int, sides: list[tuple[np.ndarray, np.ndarray, Frame]], window: int, normalize: bool
) -> int:
    """The cheapest stride, judged from a fixed sample of pairs. Each side is (samples, bars, frame)."""
    strides = [2**power for power in range(1, MAX_STRIDE.bit_length()) if window >> power > _FEWEST_SEGMENTS]
    if not strides or pairs < 2**15 * (window + 256):  # the survey would cost more than it could save
        return 1
    from ..kernels.cpu.survey import PLACES, Probes, pass_rate  # late, as it loads numba

    rows, columns = (
        Probes(samples, bars, (places * (len(bars) - PAD)).astype(np.int64), window, *frame)
        for (samples, bars, frame), places in zip(sides, PLACES, strict=True)
    )
    best, least = 1, 1.0  # with stride 1, hardly anything passes that is not an improvement
    for stride in reversed(strides):
        if 1 / stride >= least:
            break
        cost = 1 / stride + backend.refine_cost * pass_rate(rows, columns, stride, normalize)
        if cost < least:
            best, least = stride, cost
    return best


def is_worth_a_screen(backend: Backend, pairs: int, diagonals: range, window: int) -> bool:
    """Whether refining every pair would take longer than setting up a screen."""
    return pairs + len(diagonals) * (32 + window // 2) > backend.screen_setup


def whole_runs(height: int, diagonals: range, columns: int) -> np.ndarray:
    """Every diagonal of a tile, in scattered order so that bars fall early."""
    starts = _scattered(np.arange(diagonals.start, diagonals.stop))
    return np.stack([0 * starts, starts, np.minimum(columns - starts, height)], axis=1, dtype=np.int32)


def scattered_runs(height: int, diagonals: range, columns: int) -> np.ndarray:
    """A few diagonals across a tile. Until windows have some bar, all their pairs would pass the screen."""
    runs = [
        (row, row + diagonal, min(_LONGEST_RUN, height - row, columns - diagonal - row))
        for diagonal in diagonals[:: len(diagonals) // _SCATTERED + 1]
        for row in range(0, min(height, columns - diagonal), _LONGEST_RUN)
    ]
    return np.array(runs, np.int32)


def wants_float64(wave: int, refined: float, stride: int) -> bool:
    """Whether a tile should go on in float64, given the share of its last wave that was refined.

    Trends and spikes can leave float32 unable to tell pairs apart. The first waves pass much anyway.
    """
    return wave >= 2 and refined > max(0.2 / stride, 0.04)


def waves(backend: Backend, diagonals: range, height: int, seeded: bool) -> Iterator[np.ndarray]:
    """A tile's strips in growing batches, each spread over the whole tile.

    Bars fall fastest at first, and taking strips in order would lower them one diagonal at a time.
    """
    strips = _scattered(np.arange(diagonals.start, diagonals.stop, backend.strip))
    most = max(backend.wave_cells // (height * backend.strip), 1)
    size = min(backend.first_wave if seeded else 1, most)
    while len(strips):
        yield np.sort(strips[:size])
        strips, size = strips[size:], min(2 * size, most)


def _scattered(values: np.ndarray) -> np.ndarray:
    return values[np.argsort(np.arange(len(values)) * 0.6180339887 % 1)]


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
