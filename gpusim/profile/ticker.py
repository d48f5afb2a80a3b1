"""Taking a stream's profile on by a few samples, in one pass for each, where a sweep would start afresh."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import sliding
from ..kernels.layout import PAD, UNMATCHED, Best, Windows
from ..runtime.devices import cpu_backend
from .distance import to_distances
from .nearest import Neighbors
from .series import prepare

_SMALLEST, _LARGEST = 2.0**100, 2.0**440  # of a scaled sample; beyond these the series needs another scale
_LEAST_ROOM = 1024
_MOST_LOST = 32  # windows that lose their neighbour at once; each costs a pass, so more are better swept


class Progress(NamedTuple):
    """How far a stream's search has come. Positions count from `start`."""

    start: int
    samples: np.ndarray
    scale: float
    best: Best  # flat windows take no part in it when normalising
    found: Neighbors  # with them


class Ticker:
    """For one neighbour, on the CPU, and when normalising, with no flat window. Its arrays grow in place."""

    def __init__(self, progress: Progress, window: int, normalize: bool, exclusion: int, mutual: bool) -> None:
        """mutual: earlier windows take later ones as neighbours too."""
        from ..kernels.cpu.row import Nearest

        self.window, self.normalize, self.exclusion, self.mutual = window, normalize, exclusion, mutual
        self.origin, self.first, self.stop = (
            progress.start,
            0,
            len(progress.samples),
        )  # the last two count from the first
        self.room = self.stop + max(self.stop // 4, _LEAST_ROOM)
        (series,), count = prepare(window, progress.samples), self.stop - window + 1
        described, self.scale = sliding.describe(cpu_backend(), series.samples, window), series.scale
        # Samples that were kept beside a far larger one may have lost digits, which count once that one has left.
        scaled = np.abs(progress.samples[np.isfinite(progress.samples) & (progress.samples != 0)]) * self.scale
        self.in_range = bool((scaled > _SMALLEST).all())
        self.last_gap = int(np.flatnonzero(~np.isfinite(progress.samples)).max(initial=-1))

        def grown(values: np.ndarray, fill: float = 0, skip: int = 0) -> np.ndarray:
            return np.pad(values, (skip, self.room + PAD - skip - len(values)), constant_values=fill)

        self.samples, self.distances = grown(progress.samples), grown(progress.found.distances[0], np.inf)
        steps = (grown(terms[: count - 1], skip=1) for terms in described[3:])
        self.windows = Windows(
            grown(series.samples[: self.stop]), *(grown(one[:count]) for one in described[1:3]), *steps
        )
        bars, neighbors = grown(progress.best.bar[:count], np.nan), grown(progress.best.neighbors[0, :count], -1)
        self.nearest, self.changed = Nearest(bars, neighbors, np.empty(len(bars))), np.empty(len(bars), np.int64)
        # By diagonal, the farthest first. With no bound on its error, each is opened at its first use.
        self.carried, self.errors = np.zeros(len(bars)), np.full(len(bars), np.inf)

    @property
    def kept(self) -> slice:
        """The windows."""
        return slice(self.first, self.stop - self.window + 1)

    def progress(self) -> Progress:
        bars, neighbors = self.nearest.bars[self.kept], self.nearest.neighbors[self.kept]
        neighbors = np.where(neighbors < 0, -1, neighbors - self.first)
        padded = np.pad(bars, (0, PAD), constant_values=np.nan), np.pad(neighbors, (0, PAD), constant_values=-1)
        best = Best(
            padded[0][None], padded[1][None], np.empty((0, len(bars) + PAD), np.int32), np.arange(len(bars) + PAD)
        )
        found = Neighbors(self.distances[None, self.kept], neighbors[None].astype(np.int64))
        return Progress(self.origin + self.first, self.samples[self.first : self.stop], self.scale, best, found)

    def advance(self, block: np.ndarray, start: int) -> bool:
        """Append the block, and drop what is before `start`. If it cannot, the profile is as it was."""
        old, first, stop, window = self.kept.stop, start - self.origin, self.stop + len(block), self.window
        if stop > self.room or first >= old or not self.in_range:
            return False
        if first > self.first and len(self._lost(first, old)) > _MOST_LOST:
            return False
        samples, last_gap, gappy = self.windows.samples, self.last_gap, []
        for t, value in enumerate(block.tolist(), self.stop):
            known = math.isfinite(value)
            if known and value and not _SMALLEST < abs(value * self.scale) < _LARGEST:
                return False
            samples[t : t + 2], last_gap = value * self.scale if known else samples[t - 1], last_gap if known else t
            gappy.append(last_gap > t - window)
        tail, new = sliding.describe(cpu_backend(), samples[old - 1 : stop + 1], window), slice(old, old + len(block))
        if self.normalize and not (tail.norm[1:].all() or all(gappy)):
            return False
        self.windows.offset[new], self.windows.norm[new] = tail.offset[1:], tail.norm[1:]
        self.windows.df[new], self.windows.dg[new] = tail.df[:-1], tail.dg[:-1]
        self.samples[self.stop : stop] = block

        for i, has_gap in enumerate(gappy, old):
            self.nearest.bars[i], slot = math.nan if has_gap else UNMATCHED, self.room - i + self.first
            self._offer(i, self.first, i - self.exclusion, self.carried[slot:], self.errors[slot:], stepping=True)
        if first > self.first:
            self._drop(first, stop)
        self.first, self.stop, self.last_gap = first, stop, last_gap
        return True

    def _offer(self, i: int, first: int, stop: int, carried: np.ndarray, errors: np.ndarray, stepping: bool) -> None:
        from ..kernels.cpu.row import offer_row

        count = offer_row(
            self.windows, self.nearest, i, first, stop, carried, errors, stepping, stepping and self.mutual,
            self.window, self.normalize, self.changed,
        )  # fmt: skip
        self.changed[count] = i
        changed = self.changed[: count + (self.nearest.neighbors[i] >= 0)]
        self.distances[changed] = to_distances(self.nearest.scores[changed], self.window, self.normalize, self.scale)

    def _lost(self, first: int, end: int) -> np.ndarray:
        """The windows whose neighbour is before `first`. As unsigned, the -1 of no neighbour is not."""
        return first + np.flatnonzero(self.nearest.neighbors[first:end].view(np.uint32) < first)

    def _drop(self, first: int, stop: int) -> None:
        """The windows that lose their neighbour search again, from dot products."""
        window, end, neighbors = self.window, stop - self.window + 1, self.nearest.neighbors
        self.errors[: self.room - (end - 1 - first)] = np.inf  # these diagonals are no longer carried
        samples = self.windows.samples[first:stop]
        for i in self._lost(first, end).tolist():
            centred = samples - self.windows.samples[i]
            query = centred[i - first :][:window] - self.windows.offset[i]
            dots = np.pad(sliding.dot(cpu_backend(), query, centred), (0, PAD))
            error = sliding.dot_error(window) * np.ptp(samples) * math.sqrt(len(samples)) * self.windows.norm[i]
            errors = np.full(len(dots), error)
            self.nearest.bars[i], neighbors[i], self.distances[i] = UNMATCHED, -1, np.inf
            self._offer(i, first, i - self.exclusion, dots, errors, stepping=False)
            if self.mutual and (later := i + self.exclusion + 1) < end:
                self._offer(i, later, end, dots[later - first :], errors[later - first :], stepping=False)
