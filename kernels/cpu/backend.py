"""The CPU back end."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..layout import Array, Best, Channels, Cores, Grid, Levels, Ranking, Windows, Zone
from ..lists import BLOCK, Encoded, Found, Lists, Queries, Route, Rows, Search
from . import channels, dot, elastic, encode, envelopes, pairlist, peak, refine, scan, screen
from .jit import has_wide_vectors, looped
from .route import route
from .rows import collect, scratch_row, standardize
from .simd import aligned_empty


@dataclass
class CpuBackend:
    name: str = "cpu"
    xp: Any = np
    max_workers: int = sys.maxsize
    strip: int = screen.STRIP
    min_tile: int = 8192
    max_tile: int = 65536
    wave_cells: int = 2**28
    first_wave: int = 1
    refine_cost: float = 22.0 if has_wide_vectors() else 12.0  # wide vectors speed the screen most
    screen_setup: int = 2**17
    screens_in_float64: bool = True
    longest_direct_query: int = 256
    multiplies_in_float32: bool = True
    tile_growth: int = 1
    queue: int = 8192  # runs in a batch
    scan_work: int = 2**34  # products of bytes between two looks at the interrupt flag

    def stream(self) -> AbstractContextManager[object]:
        return nullcontext()

    def free_bytes(self) -> float:
        return math.inf

    def upload(self, array: np.ndarray) -> Array:
        return array

    def adopt(self, array: Any) -> Array:
        return np.asarray(array)

    def download(self, array: Array) -> np.ndarray:
        return array

    def each(self, step: Callable[..., None], count: int, *arguments: Any) -> None:
        looped(step)(count, *arguments)

    def screen(
        self, rows: Cores | Levels, columns: Cores | Levels, row_limits: Array, column_limits: Array,
        grid: Grid, strips: np.ndarray,
    ) -> Iterator[Array]:  # fmt: skip
        runs = np.empty((self.queue + screen.most_runs(grid), 3), np.int32)
        scratch = np.empty((2, grid.steps), np.int64), np.empty(screen.LANES, np.int64)
        piece, pieces = 0, grid.bands * len(strips)
        while piece < pieces:
            piece, count = screen.screen(
                rows, columns, row_limits, column_limits, grid, strips, piece, pieces, *scratch, runs
            )
            yield runs[:count]

    def refine(
        self, rows: Windows, columns: Windows, row_best: Best, column_best: Best, runs: Array,
        window: int, normalize: bool, zone: Zone,
    ) -> None:  # fmt: skip
        refine.refine(rows, columns, row_best, column_best, runs, window, normalize, zone)

    def join_channels(
        self, rows: Channels, columns: Channels, row_best: Best, column_best: Best, strips: np.ndarray,
        window: int, normalize: bool, ranking: Ranking,
    ) -> None:  # fmt: skip
        scratch = channels.Scratch(*aligned_empty((5, len(row_best.bars) * channels.LANES), np.float64))
        diagonals = (strips[:, None] + np.arange(0, self.strip, channels.LANES)).ravel()
        channels.join_channels(rows, columns, row_best, column_best, diagonals, window, normalize, ranking, scratch)

    def scores(self, rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool) -> Array:
        out = np.empty(len(pairs))
        refine.scores(rows, columns, pairs, window, normalize, out)
        return out

    def dot(self, query: Array, samples: Array) -> Array:
        out = np.empty(len(samples) - len(query) + 1)
        dot.dot(query, samples, out)
        return out

    def standardize(
        self, rows: Rows, positions: np.ndarray, centre: Array, scale: float, dtype: Any
    ) -> tuple[Array, Array]:
        out, sizes = aligned_empty((len(positions), rows.width), dtype), np.empty(len(positions))
        standardize(rows, positions, centre, scale, scratch_row(rows), out, sizes)
        return out, sizes

    def encode(self, features: Array, sizes: Array, ends: np.ndarray) -> Encoded:
        out = Encoded.empty(np, len(features), features.shape[1], len(ends))
        encode.encode(features, sizes, ends, np.empty(BLOCK), np.empty(BLOCK), out)
        return out

    def place(self, lists: Lists, rows: Rows, with_rows: bool) -> tuple[Lists, Rows]:
        return lists, rows

    def route(self, lists: Lists, queries: Queries, drift: float, ranked: int, out: Route) -> None:
        route(lists, queries.features, queries.sizes, drift, np.empty(ranked, np.int64), np.empty(ranked), out)

    def search(self, search: Search, on_host: Lists, found: Found) -> Iterator[None]:
        scratch = scan.Scratch.empty(search, found)
        step = block = 0
        while step < (len(search.route.waves) - 1) * len(on_host.sizes):
            step, block = scan.scan(search, found, scratch, step, block, self.scan_work)
            yield

    def collect(self, rows: Rows, positions: np.ndarray, origin: np.ndarray, scale: float) -> tuple[Array, np.ndarray]:
        return collect(rows, positions, origin, scale, np.float32)[:2]

    multiply_add = staticmethod(peak.multiply_add)
    matrix_totals = staticmethod(elastic.matrix_totals)
    listed_totals = staticmethod(elastic.listed_totals)
    envelope = staticmethod(envelopes.envelope)
    bound_totals = staticmethod(envelopes.bound_totals)
    screen_means = staticmethod(pairlist.screen_means)

    def keep(self, pairs: Array, totals: Array, limits: Array) -> Array:
        return pairs[: pairlist.keep(pairs, totals, limits)]

    def renumber(self, pairs: Array, columns: int) -> np.ndarray:
        used = np.empty(columns, np.int64)
        return used[: pairlist.renumber(pairs, np.zeros(columns, np.int32), used)]
