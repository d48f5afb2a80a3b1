"""Launchers for archive search. The GPU filters and refines; the host hands out visits and keeps the neighbours."""

import ctypes
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cpu.found import offer_all
from ..cpu.rows import count_damaged
from ..layout import Array
from ..lists import BLOCK, DAMAGED, FIRST_STAGE, REFINED, Encoded, Found, Lists, Rows, Search
from .sources import WARPS, Variant
from .visits import cut_pieces, keep_needed, list_visits

if TYPE_CHECKING:
    from .backend import CudaBackend

_GROWTH = 8  # of the part of a list that a query has seen, from one round to the next
_CODE_BYTES = 2**25  # of all visits in a launch
_REFINED_VALUES = 2**30  # in a launch, which keeps it short on a card with slow float64


def measure(
    backend: "CudaBackend", rows: Rows, pairs: Array, centres: Array, scale: float | None = None
) -> tuple[Array, Array]:
    """The distance of each int32 (row of `centres`, series) and, given a scale, the scaled difference.

    The pairs must be where the series are: on the GPU, or on the host.
    """
    xp, width = backend.xp, rows.width
    sizes, out = xp.empty(len(pairs)), xp.empty((1 if scale is None else len(pairs), width))
    step = max(backend.pinned_bytes // rows.row_bytes if rows.on_host else len(pairs), 1)
    for start in range(0, len(pairs), step):
        some, data = pairs[start : start + step], rows.data
        if rows.on_host:
            some = some.copy()
            positions, some[:, 1] = np.unique(some[:, 1], return_inverse=True)
            some, data = backend.upload(some), _gather(backend, rows, positions)
        backend.launch(
            Variant("measure_rows", rows.normalize), -(-len(some) // WARPS), data, rows.kind, rows.channels,
            rows.length, some, len(some), centres, width, sizes[start:], int(scale is not None),
            np.float64(scale or 0), out if scale is None else out[start:],
        )  # fmt: skip
    return out, sizes


def _gather(backend: "CudaBackend", rows: Rows, positions: np.ndarray) -> Array:
    """Copy series to the GPU through pinned memory. Other workers' streams run meanwhile."""
    size = len(positions) * rows.row_bytes
    pinned = np.frombuffer(backend.xp.cuda.alloc_pinned_memory(size), np.uint8, size)
    # Any mode but "raise" writes straight into `out`.
    rows.data.reshape(-1, rows.row_bytes).take(positions, 0, pinned.reshape(len(positions), -1), mode="clip")
    data, stream = backend.xp.empty(size, np.uint8), backend.xp.cuda.get_current_stream()
    data.set(pinned, stream)
    stream.synchronize()  # before the pinned memory returns to its pool
    return data


def encode(backend: "CudaBackend", features: Array, sizes: Array, ends: np.ndarray) -> Encoded:
    out = Encoded.empty(backend.xp, len(features), int(ends[-1]), len(ends))
    blocks = -(-len(out.words) // WARPS)
    backend.launch(
        Variant("encode_blocks"), blocks, features, sizes, len(features), backend.upload(ends), len(ends), *out
    )
    return out


def place(backend: "CudaBackend", lists: Lists, rows: Rows, with_rows: bool) -> tuple[Lists, Rows]:
    xp, firsts = backend.xp, lists.first_blocks.tolist()
    block_words = BLOCK * (int(lists.ends[-1]) // 4 + len(lists.ends))
    words, positions = xp.empty(firsts[-1] * block_words, np.int32), xp.empty(firsts[-1] * BLOCK, np.int32)
    for number, (first, last) in enumerate(pairwise(firsts)):
        own_words = _at(lists.words[number], ctypes.c_int32, (last - first) * block_words)
        own_positions = _at(lists.positions[number], ctypes.c_int64, (last - first) * BLOCK)
        words[first * block_words : last * block_words].set(own_words)
        positions[first * BLOCK : last * BLOCK].set(own_positions.astype(np.int32))
    if with_rows:
        data = xp.empty(len(rows.data), np.uint8)
        data.set(rows.data)  # unlike `upload`, this makes no pinned copy of the whole
        rows = rows._replace(data=data)
    return Lists._make([*map(backend.upload, lists[:-2]), words, positions]), rows


def _at(address: int, kind: Any, count: int) -> np.ndarray:
    return np.ctypeslib.as_array(ctypes.cast(int(address), ctypes.POINTER(kind)), (count,))


def search(backend: "CudaBackend", job: Search, on_host: Lists, found: Found) -> Iterator[None]:
    longest, waves = int(np.diff(on_host.first_blocks).max(initial=0)), len(job.route.waves) - 1
    seed_blocks = -(-2 * int(np.diff(found.starts).max()) // BLOCK)
    everyone = np.empty((job.route.ranks.size + 1, 2), np.int32)
    for wave in range(waves):
        visits = everyone[: list_visits(job.route, wave, found.bars, everyone)]
        # Bars only fall between launches, so while they are loose, a query starts on a few blocks of each list.
        loose = found.nearest and (wave < waves - 1 or np.isinf(found.bars[visits[:, 1]]).any())
        start, stop = 0, seed_blocks * _GROWTH**wave if loose else longest
        while start < longest and len(visits):
            yield from _visit(backend, job, on_host, found, visits, range(start, min(stop, longest)))
            start, stop = stop, stop * _GROWTH


def _visit(
    backend: "CudaBackend", job: Search, on_host: Lists, found: Found, visits: np.ndarray, blocks: range
) -> Iterator[None]:
    """Filter and refine these blocks of each (list, query), in as many launches as the limits call for."""
    features, firsts, waiting = int(on_host.ends[-1]), on_host.first_blocks, [(visits, blocks)]
    # One block of one visit always fits, so splitting must end.
    capacity = max(min(backend.queue, _REFINED_VALUES // job.rows.width), BLOCK)
    while waiting:
        offered, blocks = waiting.pop()
        visits = np.empty_like(offered)
        count, work = keep_needed(offered, job.route.bounds, found.bars, firsts, blocks.start, blocks.stop, visits)
        visits = visits[:count]
        if count == 0:
            continue
        load = max(count * features / _CODE_BYTES, work * BLOCK * features / backend.sift_work)
        if load <= 1 or work == 1:
            cut = partial(cut_pieces, visits, firsts, blocks.start, blocks.stop)
            cut(pieces := np.empty((cut(np.empty((0, 4), np.int32)), 4), np.int32))
            queue, counters = _sift(backend, job, found.bars, visits, pieces, capacity)
            load = counters[0] / capacity
            if load <= 1:
                found.tally[FIRST_STAGE:] += counters[1:]
                _refine(backend, job, found, queue[: counters[0]])
                yield
                continue
        parts = int(1.5 * load) + 1
        if count > 1:
            waiting += [(some, blocks) for some in np.array_split(visits, min(parts, count))[::-1]]
        else:
            size = max(work // parts, 1)
            waiting += [(visits, blocks[first : first + size]) for first in range(0, work, size)[::-1]]


def _sift(
    backend: "CudaBackend", job: Search, bars: np.ndarray, visits: np.ndarray, pieces: np.ndarray, capacity: int
) -> tuple[Array, list[int]]:
    xp, lists, count, stages = backend.xp, job.lists, len(visits), len(job.lists.ends)
    placed = backend.upload(visits)
    codes, terms = xp.empty((count, lists.anchors.shape[1] // 4), np.int32), xp.empty((count, stages, 3), np.float32)
    backend.launch(
        Variant("aim_visits"), -(-count // WARPS), placed, count, backend.upload(bars), *job.queries, job.rows.width,
        np.float64(job.drift), lists.ends, stages, lists.units, lists.centres, lists.anchors, lists.radii,
        lists.tails, codes, terms,
    )  # fmt: skip
    queue, counters = xp.empty((capacity, 2), np.int32), xp.zeros(1 + stages, np.uint64)
    backend.launch(
        Variant("sift_blocks"), len(pieces), backend.upload(pieces), placed, codes, terms, lists.ends, stages,
        lists.words, lists.positions, lists.scales, lists.errors, queue, capacity, counters,
    )  # fmt: skip
    return queue, backend.download(counters).tolist()


def _refine(backend: "CudaBackend", job: Search, found: Found, queue: Array) -> None:
    pairs = backend.download(queue)
    if job.rows.on_host:
        queue = pairs = pairs[np.argsort(pairs[:, 1])]  # so that each series crosses the bus once
        found.tally[DAMAGED] += count_damaged(job.rows, np.unique(pairs[:, 1]).astype(np.int64))
    distances = backend.download(measure(backend, job.rows, queue, job.queries.values)[1])
    offer_all(found, job.barred, pairs, distances, found.bars.copy())
    found.tally[REFINED] += len(pairs)
