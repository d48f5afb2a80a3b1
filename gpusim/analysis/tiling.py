"""Cutting a matrix of pairs into tiles of about equal work, though series differ in length."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import padded
from ..runtime.settings import current
from ..runtime.tiles import count_workers, ranges

Tile = tuple[range, range]

LANES = 32  # columns that a back end works on together
BRIEF_CELLS = 2**23  # which take less time than starting threads
_QUANTILES = 16


class Side(NamedTuple):
    lengths: np.ndarray  # rising
    bands: np.ndarray

    def sample(self) -> "Side":
        step = -(-len(self.lengths) // _QUANTILES)
        return Side(self.lengths[step // 2 :: step], self.bands[step // 2 :: step])


class Tiling(NamedTuple):
    rows: Side
    columns: Side
    channels: int
    symmetric: bool

    def cells(self, rows: Side, columns: Side) -> np.ndarray:
        """About how many each pair has."""
        a, b = rows.lengths[:, None], columns.lengths
        return self.channels * a * np.minimum(2 * np.maximum(rows.bands[:, None], columns.bands) + 1 + abs(a - b), b)

    def typical_cells(self) -> float:
        return float(self.cells(self.rows.sample(), self.columns.sample()).mean())

    def cut(self, backend: Backend, typical: float, held_bytes: int) -> tuple[Iterator[tuple[int, Tile]], int, int]:
        """The tiles with their numbers of pairs, the sum of those, and the most in one."""
        rows, columns, workers = len(self.rows.lengths), len(self.columns.lengths), count_workers(backend)
        most = max(min(2**18 * backend.tile_growth, (current().memory - held_bytes) // workers // 48), LANES)
        work = min(backend.wave_cells, max(typical * rows * columns / (8 * workers), BRIEF_CELLS))
        wanted = int(min(work / typical, most))
        # Narrow tiles waste least beside the diagonal.
        width = padded(max(wanted // rows, math.isqrt(wanted) // 4, 1), LANES)

        def tiles() -> Iterator[tuple[int, Tile]]:
            for across, span in ranges(columns, width):
                longest = Side(*(values[span.stop - 1 : span.stop] for values in self.columns))
                stop = span.stop if self.symmetric else rows
                done, top = np.cumsum(self.cells(self.rows, longest)[:stop] * float(across)), 0
                while top < stop:
                    bottom = min(int(np.searchsorted(done, done[top] + work)), top + max(most // across, 1))
                    yield (bottom - top) * across, (range(top, bottom), span)
                    top = bottom

        total = sum(across * (span.stop if self.symmetric else rows) for across, span in ranges(columns, width))
        return tiles(), total, min(max(most, width), rows * columns)
