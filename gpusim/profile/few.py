"""The top few motifs or discords, without the whole profile. Seeds say where to look, and never decide."""

import math
from itertools import islice

import numpy as np

from ..kernels.layout import PAD, SETTLED, Best
from .claims import Claims
from .findings import Layer, Motifs
from .nearest import Search
from .request import Request
from .seed import coarsening, seed

_SEEDED_SHARE = 0.1  # of the windows, in the search for a motif's threshold
_SEEDS_EACH = 4  # for a motif: a pair shows up twice, and many seeds will be occurrences of a better motif


def is_worthwhile(search: Search) -> bool:
    return search.join.k == 1 and not search.admits_flats and coarsening(search.backend, search.join) > 0


def pick_motifs(motifs: Motifs, request: Request, search: Search) -> None:
    """Only pairs under one threshold are looked for. If those give too few motifs, the windows still free go on."""
    barred, bounds = search.barred(search.join.own), _seed(search, _SEEDED_SHARE)[1]
    threshold, left = _last_pick(bounds, _SEEDS_EACH * (motifs.k + 2), request.window), ~barred
    if threshold < math.inf:
        found = search.nearest(within=threshold)
        motifs.pick([request.layer(found, 0, barred, None)])
        left &= motifs.free(request.window) & (found.indices[0] < 0)
    if len(motifs.rows) < motifs.k and left.any():
        motifs.pick([request.layer(search.nearest(left), 0, barred, None)])


def discord_layer(k: int, request: Request, search: Search, annotation: np.ndarray | None) -> Layer:
    """The part of the profile that holds the top k discords.

    No window is farther from its neighbour than from its seed. So a window needs no search if its seed is nearer
    than the k-th discord among the windows that have had one.
    """
    barred, (seeds, bounds) = search.barred(search.join.own), _seed(search, 1.0)
    weights = 1.0 if annotation is None else np.where(barred, 1.0, annotation)
    ranks, left = -bounds * weights, ~barred
    layer = request.layer(search.measure(np.full((1, request.count), -1)), 0, barred, annotation)
    threshold = _last_pick(ranks, 2 * k + 2, request.window)
    while (wanted := left & (ranks <= threshold)).any():
        best = seeds._replace(bars=seeds.bars.copy())
        best.bars[:, np.flatnonzero(~wanted & ~barred)] = SETTLED
        search.improve(best, wanted)
        found = search.measure(np.where(wanted, best.neighbors[:, :-PAD], -1))
        layer.distances[wanted], layer.indices[wanted] = found.distances[0, wanted], found.indices[0, wanted]
        left &= ~wanted
        threshold = _last_pick(-layer.distances * weights, k, request.window)
    return layer


def _seed(search: Search, share: float) -> tuple[Best, np.ndarray]:
    """Seeds, and how far each window is from its own; inf where it has none."""
    best = search.join.own.unsearched()
    seed(search.backend, search.join, best, search.partner(best), share)
    return best, search.to_distances(np.where(best.neighbors[0] < 0, np.inf, np.maximum(best.bar, 0))[:-PAD])


def _last_pick(ranks: np.ndarray, count: int, window: int) -> float:
    """The rank of the last of so many greedy picks among the finite ranks; inf if there are fewer."""
    starts = np.flatnonzero(np.isfinite(ranks))
    picks = list(islice(Claims(len(ranks), window).take(starts, ranks[starts]), min(count, len(starts))))
    return float(ranks[picks[-1]]) if len(picks) == count else math.inf
