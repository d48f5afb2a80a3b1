"""Visit every pair of windows of several channels, tile by tile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event

import numpy as np

from ..kernels import elements
from ..kernels.backend import Backend
from ..kernels.layout import PAD, SETTLED, UNMATCHED, Best, Channels, Ranking
from ..kernels.sliding import describe
from ..runtime import tiles
from ..runtime.checkpoint import identify
from . import plan
from .best import Changes, part_of, with_changes
from .flats import FLAT_SCORE
from .join import Join
from .sweep import fetch, start_from

_BYTES_PER_TILE_WINDOW = 120  # in each channel
_SMALLER_TILES = 16  # than a screen's, as every pair costs far more


@dataclass(frozen=True)
class Span:
    """Consecutive windows of all channels, with their neighbours when the tile started."""

    windows: range
    samples: np.ndarray  # (channels, time), with padding
    bases: np.ndarray  # (channels, windows)
    best: Best

    def part(self, some: range, window: int) -> "Span":
        samples, own = self.samples[:, some.start : some.stop + window + PAD], slice(some.start, some.stop)
        return Span(self.windows[own], np.ascontiguousarray(samples), self.bases[:, own], part_of(self.best, own))


@dataclass(frozen=True)
class Tile:
    rows: Span
    columns: Span
    diagonals: range
    window: int
    normalize: bool
    ranking: Ranking


def sweep_channels(backend: Backend, joins: list[Join], ranking: Ranking, forgiving: bool) -> np.ndarray:
    """The neighbours for each count of channels, from the self-join of each channel.

    forgiving: a channel in which a window has a gap counts as 0 for that window, but as inf for its partners.
        That never holds for a fixed channel, which comes before any inf that would rule a partner out.
    """
    identify([join.own.samples for join in joins], joins[0].exclusion, ranking, forgiving)
    absent = np.array([join.own.absent for join in joins])
    partial = absent.any(axis=0) & ~absent.all(axis=0) & ~absent[: ranking.fixed].any(axis=0) & forgiving
    best, bases = joins[0].own.unsearched(k=len(joins)), np.where(absent, np.inf, 0)
    best.bars[:, :-PAD] = np.where(partial | absent.all(axis=0), SETTLED, UNMATCHED)
    _sweep(backend, joins, ranking, (bases, best), (bases, best))
    if partial.any():  # their distances differ by direction, so they take a sweep to each side
        best.bars[:, :-PAD] = np.where(partial, UNMATCHED, SETTLED)
        offering = bases, best._replace(bars=np.minimum(best.bars, SETTLED))
        _sweep(backend, joins, ranking, (-bases, best), offering)
        _sweep(backend, joins, ranking, offering, (-bases, best))
    return best.neighbors[:, :-PAD]


def _sweep(
    backend: Backend,
    joins: list[Join],
    ranking: Ranking,
    rows: tuple[np.ndarray, Best],
    columns: tuple[np.ndarray, Best],
) -> None:
    """Rows are the earlier window of each pair. Each side is the bases of `Channels`, and the neighbours."""
    join, count = joins[0], len(joins[0].own)
    window, held, bytes_each = join.window, len(joins) * join.held_bytes, len(joins) * _BYTES_PER_TILE_WINDOW
    whole = plan.Area(range(count), range(join.exclusion + 1, count), range(count))
    share = whole.pairs // (plan.TILES_EACH * tiles.count_workers(backend))
    smallest, largest = backend.min_tile // _SMALLER_TILES, tiles.affordable(backend, held, bytes_each) // 3
    height, width = plan.tile_shape(backend, share, count, window, smallest, largest)

    def span(windows: range, bases: np.ndarray, best: Best) -> Span:
        some = slice(windows.start, windows.stop)
        samples = np.array([one.own.samples[some.start : some.stop + window + PAD] for one in joins])
        return Span(windows, samples, bases[:, some], part_of(best, some))

    def make_tiles() -> Iterator[tuple[int, Tile]]:
        for area in plan.cut(whole, height, width):
            spans = span(area.rows, *rows), span(area.columns, *columns)
            if any((one.best.bars > SETTLED).any() for one in spans):
                yield area.pairs, Tile(*spans, range(len(area.diagonals)), window, join.normalize, ranking)

    def merge(tile: Tile, found: list[Changes]) -> None:
        for own, changes, best in zip((tile.rows, tile.columns), found, (rows[1], columns[1]), strict=True):
            some, part = np.s_[:, own.windows.start : own.windows.stop], with_changes(own.best, changes)
            better = part.bars[:, :-PAD] < best.bars[some]
            np.copyto(best.bars[some], part.bars[:, :-PAD], where=better)
            np.copyto(best.neighbors[some], part.neighbors[:, :-PAD], where=better)

    tile_bytes = bytes_each * (min(2 * height + width, 2 * count) + 2 * (window + PAD))
    job = tiles.Job(
        "profile of channels", make_tiles(), whole.pairs, search_tile, merge, held, tile_bytes, split_tile, saved=True,
        portable=True, optional=True,
    )  # fmt: skip
    tiles.run(job, backend, brief=count <= smallest)


def split_tile(tile: Tile) -> list[Tile]:
    rows, columns, window = tile.rows, tile.columns, tile.window
    return [
        replace(
            tile, rows=rows.part(area.rows, window), columns=columns.part(area.columns, window),
            diagonals=range(len(area.diagonals)),
        )
        for area in plan.quarters(plan.Area(range(len(rows.windows)), tile.diagonals, range(len(columns.windows))))
    ]  # fmt: skip


def search_tile(backend: Backend, tile: Tile, stop: Event) -> list[Changes]:
    spans, channels = (tile.rows, tile.columns), len(tile.rows.samples)
    sides = [_load(backend, span, tile.window, tile.normalize) for span in spans]
    bests = [start_from(backend, span.best) for span in spans]
    work = len(tile.rows.windows) * channels * (channels + 8)  # of a diagonal; sorting grows with the square
    for strips in plan.waves(backend, tile.diagonals, work, seeded=False):
        if not stop.is_set():
            backend.join_channels(
                sides[0], sides[1], bests[0], bests[1], strips, tile.window, tile.normalize, tile.ranking
            )
    return [fetch(backend, best, span.best) for best, span in zip(bests, spans, strict=True)]


def _load(backend: Backend, span: Span, window: int, normalize: bool) -> Channels:
    """With the channels end to end. The windows that straddle two of them take no part."""
    windows = describe(backend, backend.upload(span.samples.ravel()), window)
    base, count = np.full(span.samples.shape, np.inf), len(windows.norm)
    base[:, : len(span.windows)] = span.bases
    terms = backend.upload(base.ravel()), backend.xp.empty(count), backend.xp.empty(count)
    backend.each(elements.channel_terms, count, windows.norm, windows.df, FLAT_SCORE * normalize, *terms)
    return Channels(windows, terms[1], terms[0], terms[2], span.samples.shape[1], len(span.windows))
