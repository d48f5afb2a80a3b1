"""The nearest neighbours of the windows of a join: seed, sweep, then measure each winner afresh."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import PAD, SETTLED, UNMATCHED, Best
from ..runtime import tiles
from .best import part_of, put_back
from .distance import to_distances, to_score
from .flats import FLAT_SCORE, admit_flats
from .join import Join, Side
from .plan import TILES_EACH
from .seed import seed
from .series import covered
from .sweep import sweep

_BYTES_PER_PAIR = 64
_GATHER_BELOW = 0.7  # of the pairs of the whole join
_FEW_TILES, _GATHERED_TILES = 3, 2  # for a worker, where bars start out low and where rows are few
_SAMPLED_STRETCHES, _SAMPLED_SHARE = 8, 1 / 24
_WORTH_A_SAMPLE = 2**27  # pairs
_LABEL = "matrix profile"


class Neighbors(NamedTuple):
    """Shaped (k, windows), nearest first; inf and -1 where there are too few."""

    distances: np.ndarray
    indices: np.ndarray

    @classmethod
    def none(cls, count: int) -> "Neighbors":
        return cls(np.full((1, count), np.inf), np.full((1, count), -1))


@dataclass(frozen=True)
class Search:
    """A join on its device."""

    backend: Backend
    join: Join
    scale: float  # of the samples
    separate: bool = False  # a window's neighbours must start a window apart
    admits_flats: bool = False

    def nearest(self, wanted: np.ndarray | None = None, within: float = math.inf) -> Neighbors:
        """Of all windows, or only of the wanted ones. Looking only within some distance spares most of the work."""
        join = self.join
        limit = min(to_score(within, join.window, join.normalize, self.scale), UNMATCHED)
        bar = limit if wanted is None else np.where(wanted, limit, SETTLED)
        taken = np.empty((0, len(join.own) + PAD), np.int32)
        while len(taken) < join.k:
            best = join.own.unsearched(bar, 1 if self.separate else join.k)._replace(taken=taken)
            self.improve(best, wanted)
            if self.admits_flats:
                admit_flats(join, best, True if wanted is None else wanted)
            if self.separate and best.neighbors.max() < 0:  # nor will later rounds find any
                best = join.own.unsearched(k=join.k - len(taken))
            taken = np.concatenate([taken, best.neighbors]) if len(taken) else best.neighbors
        return self.measure(taken[:, :-PAD])

    def both_ways(self) -> tuple[Best, Best]:
        """From one sweep: the neighbours of the join's own side, and of the other."""
        join = self.join
        own, other = join.own.unsearched(k=join.k), join.other.unsearched(k=join.k)
        seed(self.backend, join, own, other)
        sweep(self.backend, join, own, other, _LABEL)
        if self.admits_flats:
            admit_flats(join, own)
            admit_flats(join.swapped(), other)
        return own, other

    def barred(self, side: Side) -> np.ndarray:
        """The windows that take no part."""
        return side.absent & ~side.flat if self.admits_flats else side.absent

    def partner(self, best: Best) -> Best:
        """What the other side holds while only the own side is searching."""
        join = self.join
        return best if join.is_self and join.direction == "both" else join.other.unsearched(SETTLED)

    def improve(
        self,
        best: Best,
        wanted: np.ndarray | None = None,
        partner: Best | None = None,
        after_tile: Callable[[], None] = lambda: None,
    ) -> None:
        """Offer each wanted window all of its pairs. The other side's `partner`, if given, is offered them too.

        `after_tile` may lower bars.
        """
        backend, join = self.backend, self.join
        wanted = None if wanted is None else wanted & ~join.own.absent
        if wanted is not None and (own := self._gathered(wanted)):
            self._improve_gathered(own, best, partner or join.other.unsearched(SETTLED))
        elif wanted is None or wanted.any():
            partner = partner or self.partner(best)
            if unmatched := UNMATCHED in best.bar:
                seed(backend, join, best, partner)
            sweep(backend, join, best, partner, _LABEL, TILES_EACH if unmatched else _FEW_TILES, after_tile)

    def swapped(self) -> "Search":
        return replace(self, join=self.join.swapped())

    def sampled(self) -> "Search":
        """The search among only a few stretches of the other side."""
        other, window = self.join.other, self.join.window
        length = max(int(_SAMPLED_SHARE * len(other) / _SAMPLED_STRETCHES), window) + window - 1
        firsts = np.arange(0, len(other), max(len(other) // _SAMPLED_STRETCHES, length))
        picks = (firsts[:, None] + np.arange(length)).ravel()
        sample = other.gather(self.backend, picks[picks < len(other) + window - 1], ~other.absent, window)
        return replace(self, join=replace(self.join, other=sample))

    def to_distances(self, scores: np.ndarray) -> np.ndarray:
        return to_distances(scores, self.join.window, self.join.normalize, self.scale)

    def distances(self, neighbors: np.ndarray) -> np.ndarray:
        """To the neighbours in any number of rows, summed directly; inf for -1."""
        return self.to_distances(measure(self.backend, self.join, neighbors))

    def measure(self, neighbors: np.ndarray) -> Neighbors:
        distances = self.distances(neighbors)
        if len(neighbors) > 1:
            order = np.lexsort((neighbors, distances), axis=0)
            distances, neighbors = (np.take_along_axis(array, order, axis=0) for array in (distances, neighbors))
        return Neighbors(distances, neighbors.astype(np.int64))

    def _improve_gathered(self, own: Side, best: Best, partner: Best) -> None:
        part, rows = part_of(best, own.places[:-PAD]), np.flatnonzero(~own.absent)
        part.bars[:, np.flatnonzero(own.absent)] = np.nan
        if len(own) * len(self.join.other) > _WORTH_A_SAMPLE and UNMATCHED in part.bar:  # low bars allow a long stride
            sample = replace(self.sampled().join, own=own)
            sweep(self.backend, sample, part, sample.other.unsearched(SETTLED), "seeding", 1)
        sweep(self.backend, replace(self.join, own=own), part, partner, _LABEL, _GATHERED_TILES)
        put_back(best, own.places[rows], part, rows)

    def _gathered(self, wanted: np.ndarray) -> Side | None:
        """The wanted windows as a short series, if they are few enough for that to pay."""
        join = self.join
        picks = np.flatnonzero(covered(wanted, join.window))
        if not 0 < len(picks) - join.window + 1 < _GATHER_BELOW * len(join.own) / (1 + join.is_self):
            return None
        return join.own.gather(self.backend, picks, wanted, join.window)


def measure(backend: Backend, join: Join, neighbors: np.ndarray) -> np.ndarray:
    """The directly summed score of each window and its neighbour; inf where it has none."""
    scores, listed = np.full(neighbors.size, np.inf), neighbors.ravel()
    has_flats = join.normalize and join.has_flats

    def compute(backend: Backend, part: range, stop: Event) -> tuple[np.ndarray, np.ndarray]:
        places = part.start + np.flatnonzero(listed[part.start : part.stop] >= 0)
        pairs = np.empty((len(places), 2), np.int32)
        pairs[:, 0], pairs[:, 1] = places if len(neighbors) == 1 else places % neighbors.shape[1], listed[places]
        found = backend.scores(join.own.windows, join.other.windows, backend.upload(pairs), join.window, join.normalize)
        found = backend.download(found)
        if has_flats:  # where one is flat, the sum is only nearly a half
            found[join.own.flat[pairs[:, 0]] != join.other.flat[pairs[:, 1]]] = FLAT_SCORE
        return places, found

    def merge(part: range, result: tuple[np.ndarray, np.ndarray]) -> None:
        scores[result[0]] = result[1]

    largest = min(backend.max_tile, tiles.affordable(backend, join.held_bytes, _BYTES_PER_PAIR))
    size = min(backend.wave_cells // 16 // join.window + 1, largest)
    parts = tiles.ranges(len(scores), size)
    job = tiles.Job(
        "measuring", parts, len(scores), compute, merge, join.held_bytes, _BYTES_PER_PAIR * size, tiles.halves
    )
    tiles.run(job, backend, brief=int(np.count_nonzero(listed >= 0)) <= size)
    return scores.reshape(neighbors.shape)
