"""Taking a stream's profile on by a few samples, in one pass for each, where a sweep would start afresh."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels import late, sliding
from ..kernels.layout import PAD, UNMATCHED, Best, Windows
from ..runtime.devices import cpu_backend
from .distance import to_distances
from .nearest import Neighbors
from .request import Request
from .reserves import Reserves, dot_work, sweep_work
from .series import prepare

_SMALLEST, _LARGEST = 2.0**100, 2.0**440  # of a scaled sample; beyond these the series needs another scale
_LEAST_ROOM = 1024
# If more windows than 32 + history / 512 lose their neighbour at once, they are better swept.
_MOST_LOST, _SAMPLES_PER_LOSS = 32, 512
_CALL_WORK, _COLUMN_WORK, _SUMMED_WORK = 2**17, 20, 4  # of an offer, as in reserves.py; the last for each sample
_FEWEST_COUNTED = 8  # ticks
_MOST_SUMMED = 2**16  # products, beyond which dot products repay their start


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
        self.nearest, self.changed = Nearest(bars, neighbors, np.full(len(bars), np.inf)), np.empty(len(bars), np.int64)
        self.reserves, self._stale = Reserves(), list[int]()  # the windows whose `distances` are behind their scores
        self._work, self._ticks = 0, -1  # the first opens every diagonal, so it is not counted
        # By diagonal, the farthest first. With no bound on its error, each is opened at its first use.
        self.carried, self.errors = np.zeros(len(bars)), np.full(len(bars), np.inf)

    @property
    def kept(self) -> slice:
        """The windows."""
        return slice(self.first, self.stop - self.window + 1)

    def ticks_in_a_sweep(self) -> float:
        """How many would take as long as one sweep. On smooth data, a tick sums many pairs directly."""
        sweep = sweep_work(self.kept.stop - self.first, self.window)
        return sweep * self._ticks / self._work if self._ticks >= _FEWEST_COUNTED else math.inf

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
        if first > self.first and len(self._lost(first, old, first)) > _MOST_LOST + old // _SAMPLES_PER_LOSS:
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
            self._work, self._ticks = self._work * (self._ticks >= 0), self._ticks + 1
        if first > self.first:
            self._drop(first, stop)
        stale, self._stale = np.array(self._stale), []
        self.distances[stale] = to_distances(self.nearest.scores[stale], window, self.normalize, self.scale)
        self.first, self.stop, self.last_gap = first, stop, last_gap
        return True

    def _offer(self, i: int, first: int, stop: int, carried: np.ndarray, errors: np.ndarray, stepping: bool) -> None:
        count, summed = late.cpu("row").offer_row(
            self.windows, self.nearest, i, first, stop, carried, errors, stepping, stepping and self.mutual,
            self.window, self.exclusion, self.normalize, self.changed,
        )  # fmt: skip
        self._work += _CALL_WORK + _COLUMN_WORK * max(stop - first, 0) + _SUMMED_WORK * summed * (self.window + 64)
        self.changed[count] = i
        self._stale += self.changed[: count + 1].tolist()

    def _lost(self, first: int, end: int, horizon: int) -> np.ndarray:
        """The windows whose neighbour is before the horizon. As unsigned, the -1 of no neighbour is not."""
        return first + np.flatnonzero(self.nearest.neighbors[first:end].view(np.uint32) < horizon)

    def _drop(self, first: int, stop: int) -> None:
        """The windows that lose their neighbour search again. One with a reserve has little left to search."""
        end, nearest = stop - self.window + 1, self.nearest
        self.errors[: self.room - (end - 1 - first)] = np.inf  # these diagonals are no longer carried
        if len(lost := self._lost(first, end, first)) and first > self.reserves.horizon:
            self._renew_reserves(first, end)
        horizon, seen, reserves = self.reserves.horizon, self.reserves.seen, self.reserves.columns
        for i in lost.tolist():
            nearest.bars[i], nearest.neighbors[i], nearest.scores[i] = UNMATCHED, -1, np.inf
            self._stale.append(i)
            if i not in reserves:
                self._search(i, horizon, end)
                reserves[i] = int(nearest.neighbors[i])
            else:
                self._search(i, max(reserves[i], 0), reserves[i] + 1)
                self._search(i, seen, end)
            self._search(i, first, horizon)

    def _renew_reserves(self, first: int, end: int) -> None:
        self.reserves = reserves = Reserves.ahead_of(first, end, self.window)
        if reserves.horizon > first:
            samples, direction = self.samples[first : end + self.window - 1], "both" if self.mutual else "left"
            request = Request(samples, None, self.window, self.normalize, self.exclusion, "cpu", direction)
            reserves.find_together(request, first, self._lost(first, end, reserves.horizon))

    def _search(self, i: int, first: int, stop: int) -> None:
        """Offer window i those of these columns that are in its direction."""
        window, count = self.window, (stop if self.mutual else min(stop, i)) - first
        if count <= 0:
            return
        dots, errors = np.zeros(count + PAD), np.empty(count + PAD)
        errors.fill(np.inf)  # so that each pair is summed directly
        if count * (window + 64) > _MOST_SUMMED:
            samples, own = self.windows.samples[first : first + count + window - 1], self.windows.samples[i:][:window]
            centred, self._work = samples - own[0], self._work + dot_work(count, window)
            dots[:count] = sliding.dot(cpu_backend(), own - own[0] - self.windows.offset[i], centred)
            size = max(centred.max(), 0) - min(centred.min(), 0)
            errors.fill(sliding.dot_error(window) * size * math.sqrt(len(samples)) * self.windows.norm[i])
        self._offer(i, first, first + count, dots, errors, stepping=False)
