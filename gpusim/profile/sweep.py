"""Visit every pair of a join, tile by tile: screen in float32, refine what passes in float64."""

from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

import numpy as np

from ..kernels.backend import Backend
from ..kernels.bounds import Bound, Frame, make_grid
from ..kernels.layout import Best, Windows
from ..runtime import tiles
from . import plan
from .join import BYTES_PER_TILE_WINDOW, Join, Side, with_padding


@dataclass(frozen=True)
class Span:
    """Consecutive windows of one side, with their best scores when the tile started."""

    origin: int
    count: int
    samples: np.ndarray
    windows: Windows
    scores: np.ndarray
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
    own = join.own, best.score
    if join.is_self:
        triangles = [(own, own, join.exclusion + 1)]
    else:  # the pairs below the main diagonal are those above it with the sides swapped
        other = join.other, join.other.first_scores(searching=False)
        triangles = [(own, other, 0), (other, own, 1)]
    wholes = [
        plan.Area(range(len(rows)), range(first, len(columns)), range(len(columns)))
        for (rows, _), (columns, _), first in triangles
    ]
    height, width = plan.tile_shape(backend, wholes, join.window, tiles.count_workers(backend))

    def span(side: Side, scores: np.ndarray, start: int, stop: int) -> Span:
        windows = side.windows.part(start, stop, join.window)
        samples = side.samples[start : stop + join.window - 1]
        return Span(start, stop - start, samples, windows, with_padding(scores[start:stop]), side is join.own)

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
    tiles.run(job, backend)


def search_tile(backend: Backend, tile: Tile, stop: Event) -> list[Best]:
    spans, window, normalize = tile.spans, tile.window, tile.normalize
    # Raw distances compare levels across the two sides, so those must share a frame.
    frames = [Frame.fit(span.samples if normalize else spans[0].samples) for span in spans]
    sides = [(spans[side].samples, spans[side].scores, frames[side]) for side in (0, -1)]
    stride = plan.choose_stride(backend, tile.pairs, sides, window, normalize)
    grid = make_grid(tile.height, spans[-1].count, window, stride)
    bounds = [
        Bound(backend, span.windows, window, grid, frame, normalize) for span, frame in zip(spans, frames, strict=True)
    ]
    bests = [start_from(backend, span.scores, span.origin) for span in spans]

    # New limits cost about as much as refining this many runs, so they wait until more were refined.
    patience = 32 * sum(span.count for span in spans) // (window + 200)
    refined = patience
    for strips in plan.waves(backend, tile.diagonals, tile.height):
        if refined >= patience:
            limits, refined = [bound.limits(best.score) for bound, best in zip(bounds, bests, strict=True)], 0
        for runs in backend.screen(bounds[0].cores, bounds[-1].cores, limits[0], limits[-1], grid, strips):
            if stop.is_set():
                return []
            backend.refine(spans[0].windows, spans[-1].windows, bests[0], bests[-1], runs, window, normalize)
            refined += len(runs)
    return [fetch(backend, best, span.count) for best, span in zip(bests, spans, strict=True) if span.searching]


def start_from(backend: Backend, scores: np.ndarray, origin: int) -> Best:
    """Put a tile's own copy of padded scores on the device."""
    return Best(backend.upload(scores), backend.xp.empty(len(scores), np.int64), origin)


def fetch(backend: Backend, best: Best, count: int) -> Best:
    return Best(backend.download(best.score[:count]), backend.download(best.neighbor[:count]), best.origin)


def keep_better(best: Best, found: Best) -> None:
    """Merge a tile's result. Only scores that the tile improved can win, and those have a neighbour."""
    part = slice(found.origin, found.origin + len(found.score))
    better = found.score < best.score[part]
    np.copyto(best.score[part], found.score, where=better)
    np.copyto(best.neighbor[part], found.neighbor, where=better)
