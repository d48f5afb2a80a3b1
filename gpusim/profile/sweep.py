"""Visit every pair of a join, tile by tile: screen in float32, refine what passes in float64."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.bounds import Bound, Frame, make_grid
from ..kernels.layout import UNMATCHED, Array, Best, Grid, Windows
from ..runtime import tiles
from . import plan
from .join import BYTES_PER_TILE_WINDOW, Join, Side, with_padding


@dataclass(frozen=True)
class Span:
    """Consecutive windows of one side, with their bars when the tile started."""

    origin: int
    count: int
    samples: np.ndarray
    windows: Windows
    bars: np.ndarray
    searching: bool


@dataclass(frozen=True)
class Tile:
    """All that a worker needs. Where rows and columns overlap, one span holds both."""

    spans: list[Span]  # the rows' first, the columns' last
    height: int
    diagonals: range  # column minus row, each counted from its span's origin
    pairs: int
    window: int
    normalize: bool


def sweep(backend: Backend, join: Join, best: Best, label: str) -> None:
    """Improve `best` until it holds every window's nearest neighbour."""
    own = join.own, best.bar
    if join.is_self:
        triangles = [(own, own, join.exclusion + 1)]
    else:  # the pairs below the main diagonal are those above it with the sides swapped
        other = join.other, join.other.first_bars(searching=False)
        triangles = [(own, other, 0), (other, own, 1)]
    wholes = [
        plan.Area(range(len(rows)), range(first, len(columns)), range(len(columns)))
        for (rows, _), (columns, _), first in triangles
    ]
    largest = tiles.affordable(backend, join.held_bytes, BYTES_PER_TILE_WINDOW) // 3  # a tile spans three edges
    height, width = plan.tile_shape(backend, wholes, join.window, tiles.count_workers(backend), largest)

    def span(side: Side, bars: np.ndarray, start: int, stop: int) -> Span:
        windows = side.windows.part(start, stop, join.window)
        samples = side.samples[start : stop + join.window - 1]
        return Span(start, stop - start, samples, windows, with_padding(bars[start:stop]), side is join.own)

    def make_tiles() -> Iterator[tuple[int, Tile]]:
        for (rows, columns, _), whole in zip(triangles, wholes, strict=True):
            for area in plan.cut(whole, height, width):
                if join.is_self and area.columns.start <= area.rows.stop:
                    spans = [span(*rows, area.rows.start, area.columns.stop)]
                    diagonals = area.diagonals
                else:
                    spans = [
                        span(*rows, area.rows.start, area.rows.stop),
                        span(*columns, area.columns.start, area.columns.stop),
                    ]
                    diagonals = range(len(area.diagonals))
                yield area.pairs, Tile(spans, len(area.rows), diagonals, area.pairs, join.window, join.normalize)

    def merge(tile: Tile, found: list[Best]) -> None:
        for part in found:
            keep_better(best, part)

    windows = min(2 * height + width, len(join.own) + len(join.other)) + 8 * join.window
    pairs = sum(whole.pairs for whole in wholes)
    job = tiles.Job(label, make_tiles(), pairs, search_tile, merge, join.held_bytes, BYTES_PER_TILE_WINDOW * windows)
    tiles.run(job, backend, brief=pairs <= backend.min_tile**2 // 2)


def search_tile(backend: Backend, tile: Tile, stop: Event) -> list[Best]:
    spans, window, normalize = tile.spans, tile.window, tile.normalize
    # Raw distances compare levels across the two sides, so those must share a frame.
    frames = [Frame.fit(span.samples if normalize else spans[0].samples) for span in spans]
    sides = [(spans[side].samples, spans[side].bars, frames[side]) for side in (0, -1)]
    stride = plan.choose_stride(backend, tile.pairs, sides, window, normalize)
    bests = [start_from(backend, span.bars, span.origin) for span in spans]

    def refine(runs: Array) -> None:
        backend.refine(spans[0].windows, spans[-1].windows, bests[0], bests[-1], runs, window, normalize)

    seeded = not any(UNMATCHED in span.bars for span in spans)
    if not seeded:
        refine(backend.upload(plan.scattered_runs(tile.height, tile.diagonals, spans[-1].count)))

    def prepare(precision: np.dtype) -> tuple[Grid, list[Bound]]:
        grid = make_grid(tile.height, spans[-1].count, window, stride, precision)
        framed = zip(spans, frames, strict=True)
        return grid, [Bound(backend, span.windows, window, grid, frame, normalize, precision) for span, frame in framed]

    grid, bounds = prepare(np.dtype(np.float32))
    may_widen = backend.screens_in_float64 and tile.pairs >= plan.FEWEST_FLOAT64_PAIRS
    # New limits cost about as much as refining this many runs, so they wait until more were refined.
    unseen_runs = patience = 32 * sum(span.count for span in spans) // (window + 200)
    for wave, strips in enumerate(plan.waves(backend, tile.diagonals, tile.height, seeded)):
        if unseen_runs >= patience:
            limits, unseen_runs = [bound.limits(best.bar) for bound, best in zip(bounds, bests, strict=True)], 0
        refined = 0
        for runs in backend.screen(bounds[0].cores, bounds[-1].cores, limits[0], limits[-1], grid, strips):
            if stop.is_set():
                return []
            refine(runs)
            unseen_runs += len(runs)
            refined += int(runs[:, 2].sum()) if may_widen else 0
        share = refined / (tile.pairs * len(strips) * backend.strip / len(tile.diagonals))
        if may_widen and plan.wants_float64(wave, share, stride):
            grid, bounds = prepare(np.dtype(np.float64))
            may_widen, unseen_runs = False, patience
    return [fetch(backend, best, span.count) for best, span in zip(bests, spans, strict=True) if span.searching]


def start_from(backend: Backend, bars: np.ndarray, origin: int) -> Best:
    """Put a copy of padded bars on the device. The tile stays as it was, so it can be run again."""
    return Best(backend.upload(bars.copy()), backend.xp.empty(len(bars), np.int64), origin)


def fetch(backend: Backend, best: Best, count: int) -> Best:
    return Best(backend.download(best.bar[:count]), backend.download(best.neighbor[:count]), best.origin)


def keep_better(best: Best, found: Best) -> None:
    """Merge a tile's result. Only bars that the tile improved can win, and those have a neighbour."""
    part = slice(found.origin, found.origin + len(found.bar))
    better = found.bar < best.bar[part]
    np.copyto(best.bar[part], found.bar, where=better)
    np.copyto(best.neighbor[part], found.neighbor, where=better)
