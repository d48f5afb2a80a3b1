"""Launchers for archive search. The GPU routes, filters and refines; the host reads only counts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..cpu.rows import count_damaged
from ..layout import Array
from ..lists import BLOCK, DAMAGED, FIRST_STAGE, REFINED, Found, Lists, Queries, Route, Search
from .archive import measure
from .shortlist import Shortlist
from .sources import WARPS, Variant

if TYPE_CHECKING:
    from .backend import CudaBackend

_GROWTH = 8  # of the part of a list that a query has seen, from one round to the next
_CODE_BYTES = 2**25  # of all visits in a launch
_MOST_PIECES = 2**20
_REFINED_VALUES = 2**30  # in a launch, which keeps it short on a card with slow float64


class _Share(NamedTuple):
    """Of a wave."""

    lists: range
    queries: range
    blocks: range  # counted from the start of each list

    def cut(self, parts: int, on_host: Lists) -> list["_Share"]:
        """Along the first side that can be cut."""
        number = self.lists[0]
        length = int(on_host.first_blocks[number + 1] - on_host.first_blocks[number])
        share = self._replace(blocks=self.blocks[: length - self.blocks.start]) if len(self.lists) == 1 else self
        side, span = next((side, span) for side, span in enumerate(share) if len(span) > 1)
        size = max(len(span) // parts, 1)
        spans = (span[first : first + size] for first in range(0, len(span), size))
        return [_Share._make([*share[:side], part, *share[side + 1 :]]) for part in spans]


def route(backend: "CudaBackend", lists: Lists, queries: Queries, drift: float, ranked: int, out: Route) -> None:
    list_count, count = out.ranks.shape
    backend.launch(
        Variant("route_queries"), -(-count // WARPS), queries.features, queries.sizes, *queries.features.shape,
        np.float64(drift), lists.units, lists.anchors, lists.boxes, list_count, ranked,
        backend.xp.empty((count, list_count)), out.bounds, out.ranks,
    )  # fmt: skip


def search(backend: "CudaBackend", job: Search, on_host: Lists, found: Found) -> Iterator[None]:
    longest, last_wave = int(np.diff(on_host.first_blocks).max(initial=0)), len(job.route.waves) - 2
    seed_blocks = -(-2 * int(found.starts[1]) // BLOCK)
    shortlist, everyone = Shortlist(backend, job.barred, found), (range(len(on_host.sizes)), range(len(found.bars)))
    for wave in range(last_wave + 1):
        # Bars only fall between launches, so while they are loose, a query starts on a few blocks of each list.
        loose = found.nearest and (wave < last_wave or np.isinf(backend.download(shortlist.bars)).any())
        start, stop = 0, seed_blocks * _GROWTH**wave if loose else longest
        while start < longest:
            share = _Share(*everyone, range(start, min(stop, longest)))
            yield from _visit(backend, job, on_host, found, shortlist, wave, share)
            start, stop = stop, stop * _GROWTH
    shortlist.flush()


def _visit(
    backend: "CudaBackend", job: Search, on_host: Lists, found: Found, shortlist: Shortlist, wave: int, whole: _Share
) -> Iterator[None]:
    """Filter and refine, in as many launches as the limits call for."""
    xp, features, waiting = backend.xp, int(on_host.ends[-1]), [whole]
    # One block of one visit always fits, so cutting must end.
    capacity = max(min(backend.queue, _REFINED_VALUES // job.rows.width), BLOCK)
    most_work, most_visits = max(backend.sift_work // (BLOCK * features), 1), max(_CODE_BYTES // features, 1)
    visits, pieces = xp.empty((most_visits, 2), np.int32), xp.empty((_MOST_PIECES, 4), np.int32)
    ranks, optional = (
        job.route.waves[wave : wave + 2].tolist(),
        job.route.approximate and wave == len(job.route.waves) - 2,
    )
    while waiting:
        share, counters = waiting.pop(), xp.zeros(4 + len(on_host.ends), np.uint64)
        backend.launch(
            Variant("list_visits"), -(-len(share.lists) // WARPS), job.route.bounds, job.route.ranks, shortlist.bars,
            len(found.bars), job.lists.first_blocks, *ranks, int(optional),
            *(end for side in share for end in (side.start, side.stop)), visits, len(visits), pieces, len(pieces),
            counters,
        )  # fmt: skip
        count, piece_count, work = backend.download(counters).tolist()[:3]
        load = max(count / len(visits), piece_count / len(pieces), work / most_work)
        if 0 < load <= 1:
            queue = xp.empty((min(capacity, work * BLOCK), 2), np.int32)
            _sift(backend, job, shortlist.bars, visits[:count], pieces[:piece_count], queue, counters[3:])
            passed, *reached = backend.download(counters).tolist()[3:]
            if (load := passed / capacity) <= 1:
                found.tally[FIRST_STAGE:] += reached
                if passed:
                    _refine(backend, job, found, shortlist, queue[:passed].copy())  # which lets the queue go
                yield
        if load > 1:
            waiting += share.cut(int(1.5 * load) + 1, on_host)[::-1]


def _sift(
    backend: "CudaBackend", job: Search, bars: Array, visits: Array, pieces: Array, queue: Array, counters: Array
) -> None:
    xp, lists, count, stages = backend.xp, job.lists, len(visits), len(job.lists.ends)
    codes, terms = xp.empty((count, lists.anchors.shape[1] // 4), np.int32), xp.empty((count, stages, 3), np.float32)
    backend.launch(
        Variant("aim_visits"), -(-count // WARPS), visits, count, bars, *job.queries, job.rows.width,
        np.float64(job.drift), lists.ends, stages, lists.units, lists.centres, lists.anchors, lists.radii,
        lists.tails, codes, terms,
    )  # fmt: skip
    backend.launch(
        Variant("sift_blocks"), len(pieces), pieces, visits, codes, terms, lists.ends, stages, lists.words,
        lists.positions, lists.scales, lists.errors, queue, len(queue), counters,
    )  # fmt: skip


def _refine(backend: "CudaBackend", job: Search, found: Found, shortlist: Shortlist, queue: Array) -> None:
    pairs = queue
    if job.rows.on_host:
        pairs = backend.download(queue)
        pairs = pairs[np.argsort(pairs[:, 1])]  # so that each series crosses the bus once
        found.tally[DAMAGED] += count_damaged(job.rows, np.unique(pairs[:, 1]).astype(np.int64))
        queue.set(pairs)
    shortlist.offer(queue, measure(backend, job.rows, pairs, job.queries.values)[1])
    found.tally[REFINED] += len(pairs)
