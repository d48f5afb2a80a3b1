"""The top few motifs or discords, without the whole profile. Seeds say where to look, and never decide."""

import math

import numpy as np

from ..kernels.layout import PAD, SETTLED, UNMATCHED, Best
from .claims import spaced
from .findings import Layer, Motifs
from .nearest import Neighbors, Search
from .request import Request
from .seed import coarsening, seed

_WINDOWS_EACH = 8  # under the threshold for each later motif, as many will be occurrences of an earlier one
_ROOM = 32  # times the length of the first suspects: a shorter series is searched whole sooner than in rounds


def is_worthwhile(search: Search) -> bool:
    return search.join.k == 1 and not search.admits_flats and coarsening(search.backend, search.join) > 0


def is_worthwhile_for_motifs(search: Search, annotation: np.ndarray | None) -> bool:
    """An annotation between 0 and 1 needs the largest distance, and so the whole profile."""
    long_enough = len(search.join.own) >= min(3 * search.backend.min_tile, 2**15)
    return long_enough and is_worthwhile(search) and (annotation is None or bool(np.isin(annotation, (0, 1)).all()))


def pick_motifs(motifs: Motifs, request: Request, search: Search) -> None:
    """Only pairs under a threshold are looked for. While they give too few, it rises for the windows still free."""
    barred = search.barred(search.join.own)
    left, caution = ~barred, 1
    while len(motifs.rows) < motifs.k and left.any():
        best, threshold = _closest(search, left, caution * (2 + _WINDOWS_EACH * (motifs.k - len(motifs.rows) - 1)))
        found = search.measure(best.neighbors[:, :-PAD])
        motifs.pick([request.layer(found, barred, None)])
        left &= motifs.free(request.window) & (found.indices[0] < 0) & (threshold < math.inf)
        caution *= 16


def _closest(search: Search, wanted: np.ndarray, count: int) -> tuple[Best, float]:
    """The neighbours under a threshold, which falls to the bar of the last of so many windows that do not overlap."""
    best, threshold = search.join.own.unsearched(np.where(wanted, UNMATCHED, SETTLED)), math.inf

    def lower() -> None:
        nonlocal threshold
        starts = np.flatnonzero(best.neighbors[0] >= 0)
        if (last := _last_pick(starts, best.bar[starts], count, search.join.window)) < threshold:
            threshold = last
            best.neighbors[0, starts[best.bar[starts] > threshold]] = -1
            np.minimum(best.bars, threshold, out=best.bars)

    seed(search.backend, search.join, best, search.partner(best), closest_only=True)
    lower()
    search.improve(best, wanted, after_tile=lower)
    return best, threshold


def discord_layer(k: int, request: Request, search: Search, annotation: np.ndarray | None) -> Layer:
    """The part of the profile that holds the top k discords."""
    suspects, count = _Suspects(k, request, search, annotation), 2 * k + 2
    suspects.settle(suspects.likeliest(count))
    # Many are left if their seeds are poor. But on noise or a short series, no better seed would pay.
    if suspects.exceed(2 * count) and request.count > max(2 * len(suspects), _ROOM * count * request.window):
        suspects.meet(suspects.starts, search.sampled())
        while True:  # a few exact searches raise the threshold, for as long as that clears most suspects
            before = len(suspects)
            suspects.settle(suspects.likeliest(count))
            count *= 2
            if 2 * len(suspects) > before or not suspects.exceed(count):
                break
    while len(suspects):
        suspects.settle(suspects.starts)
    return suspects.layer


class _Suspects:
    """The windows that have had no search, and may be among the top k discords.

    No window is farther from its neighbour than from any other window. So it is cleared once it has met one that is
    nearer than the k-th discord among the windows that have had their search. That threshold can also fall.
    """

    def __init__(self, k: int, request: Request, search: Search, annotation: np.ndarray | None) -> None:
        self._k, self._search, self._window = k, search, request.window
        barred = search.barred(search.join.own)
        self._unsearched = ~(barred | request.warming_up(barred))
        self.layer = request.layer(Neighbors.none(request.count), barred, annotation, discords=True)
        self._best = search.join.own.unsearched()
        seed(search.backend, search.join, self._best, search.partner(self._best))
        self._review()

    def __len__(self) -> int:
        return len(self.starts)

    def exceed(self, count: int) -> bool:
        """Whether so many of them do not overlap."""
        return _last_pick(self.starts, self.starts, count, self._window) < math.inf

    def likeliest(self, count: int) -> np.ndarray:
        """Those around the first so many by their bounds, and those with no bound."""
        bounded = np.isfinite(self._ranks)
        return self.starts[self._ranks <= _last_pick(self.starts[bounded], self._ranks[bounded], count, self._window)]

    def meet(self, starts: np.ndarray, partners: Search) -> None:
        self._improve(starts, partners)
        self._review()

    def settle(self, starts: np.ndarray) -> None:
        """Give these their search."""
        wanted = self._improve(starts, self._search)
        found = self._search.measure(np.where(wanted, self._best.neighbors[:, :-PAD], -1))
        self.layer.distances[starts], self.layer.indices[starts] = (array[0, starts] for array in found)
        self._unsearched[starts] = False
        self._review()

    def _improve(self, starts: np.ndarray, partners: Search) -> np.ndarray:
        wanted, bar = partners.join.own.mask(starts), self._best.bar[:-PAD]
        held = bar.copy()
        np.minimum(bar, SETTLED, out=bar, where=~wanted)
        partners.improve(self._best, wanted)
        np.copyto(bar, held, where=~wanted)
        return wanted

    def _review(self) -> None:
        layer, best, starts = self.layer, self._best, np.flatnonzero(self._unsearched)
        searched = np.flatnonzero(np.isfinite(layer.distances))
        threshold = _last_pick(searched, layer.discord_ranks(searched), self._k, self._window)
        scores = np.where(best.neighbors[0, starts] < 0, np.inf, np.maximum(best.bar[starts], 0))
        ranks = -self._search.to_distances(scores) * (1 if layer.annotation is None else layer.annotation[starts])
        self.starts, self._ranks = starts[ranks <= threshold], ranks[ranks <= threshold]


def _last_pick(starts: np.ndarray, ranks: np.ndarray, count: int, window: int) -> float:
    """The rank of the last of so many greedy picks; inf if there are fewer."""
    picks = spaced(starts, ranks, window, count)
    return float(ranks[picks[-1]]) if len(picks) == count else math.inf
