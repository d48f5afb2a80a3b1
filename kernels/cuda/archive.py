"""Launchers for archive search. The GPU filters and refines; the host hands out visits and keeps the neighbours."""

import ctypes
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cpu.found import offer_all
from ..cpu.rows import count_damaged
from ..layout import Array
from ..lists import BLOCK, DAMAGED, FIRST_STAGE, REFINED, Encoded, Found, Lists, Rows, Search
from .sources import TEAM, WARPS, Variant

if TYPE_CHECKING:
    from .backend import CudaBackend

_PIECE_BLOCKS = 32  # of series, for one thread block
_GROWTH = 8  # of the part of its nearest list that a query has seen, from one round to the next
_CODE_BYTES = 2**26  # of all visits in a launch


def measure(
    backend: "CudaBackend", rows: Rows, pairs: np.ndarray, centres: Array, scale: float | None = None
) -> tuple[Array, Array]:
    """The distance of each (row of `centres`, series) and, given a scale, the scaled difference."""
    xp, width = backend.xp, rows.width
    sizes, out = xp.empty(len(pairs)), xp.empty((1 if scale is None else len(pairs), width))
    streamed = isinstance(rows.data, np.ndarray)
    step = max(backend.pinned_bytes // rows.row_bytes if streamed else len(pairs), 1)
    for start in range(0, len(pairs), step):
        some, data = pairs[start : start + step].astype(np.int32), rows.data
        if streamed:
            positions, some[:, 1] = np.unique(some[:, 1], return_inverse=True)
            data = _gather(backend, rows, positions)
        backend.launch(
            Variant("measure_rows", rows.normalize), -(-len(some) // WARPS), data, rows.kind, rows.channels,
            rows.length, backend.upload(some), len(some), centres, width, sizes[start:], int(scale is not None),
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
    route, longest = job.route, int(np.diff(on_host.first_blocks).max(initial=0))
    for wave, (least, most) in enumerate(pairwise(route.waves)):
        due = (route.ranks >= least) & (route.ranks < most) & (route.bounds < found.bars)
        if route.approximate and most == route.waves[-1]:
            due &= np.isinf(found.bars)
        visits = np.argwhere(due)
        # Bars only fall between launches, so a query starts on a few blocks, and refines all of those.
        seeding = found.nearest and wave == 0
        start, stop = 0, -(-2 * int(np.diff(found.starts).max()) // BLOCK) if seeding else longest
        while start < longest:
            yield from _visit(backend, job, on_host, found, visits, range(start, min(stop, longest)))
            start, stop = stop, stop * _GROWTH


def _visit(
    backend: "CudaBackend", job: Search, on_host: Lists, found: Found, visits: np.ndarray, blocks: range
) -> Iterator[None]:
    """Filter and refine these blocks of each (list, query), in as many launches as the limits call for."""
    features, waiting = int(on_host.ends[-1]), [(visits, blocks)]
    capacity = max(backend.queue, BLOCK)  # one block of one visit always fits, so splitting must end
    while waiting:
        visits, blocks = waiting.pop()
        lengths = np.minimum(np.diff(on_host.first_blocks)[visits[:, 0]], blocks.stop) - blocks.start
        needed = (lengths > 0) & (job.route.bounds[visits[:, 0], visits[:, 1]] < found.bars[visits[:, 1]])
        visits, lengths = visits[needed], lengths[needed]
        if len(visits) == 0:
            continue
        load = max(len(visits) * features / _CODE_BYTES, int(lengths.sum()) * BLOCK * features / backend.sift_work)
        if load <= 1 or lengths.sum() == 1:
            queue, counters = _sift(
                backend, job, found.bars, visits, _pieces(on_host, visits, lengths, blocks), capacity
            )
            load = counters[0] / capacity
            if load <= 1:
                found.tally[FIRST_STAGE:] += counters[1:]
                _refine(backend, job, found, backend.download(queue[: counters[0]]))
                yield
                continue
        parts = int(1.5 * load) + 1
        if len(visits) > 1:
            waiting += [(some, blocks) for some in np.array_split(visits, min(parts, len(visits)))[::-1]]
        else:
            size = max(int(lengths[0]) // parts, 1)
            waiting += [(visits, blocks[first : first + size]) for first in range(0, lengths[0], size)[::-1]]


def _pieces(on_host: Lists, visits: np.ndarray, lengths: np.ndarray, blocks: range) -> np.ndarray:
    """A row for each thread block: its first visit, how many, and its first and last block of series."""
    numbers = visits[:, 0]
    teams = np.flatnonzero((np.arange(len(numbers)) - np.searchsorted(numbers, numbers)) % TEAM == 0)
    members, counts = np.diff(teams, append=len(numbers)), -(-lengths[teams] // _PIECE_BLOCKS)
    origins = on_host.first_blocks[numbers[teams]] + blocks.start
    pieces = np.repeat(np.column_stack([teams, members, origins, origins + lengths[teams]]), counts, axis=0)
    pieces[:, 2] += _PIECE_BLOCKS * (np.arange(len(pieces)) - np.repeat(counts.cumsum() - counts, counts))
    pieces[:, 3] = np.minimum(pieces[:, 3], pieces[:, 2] + _PIECE_BLOCKS)
    return pieces.astype(np.int32)


def _sift(
    backend: "CudaBackend", job: Search, bars: np.ndarray, visits: np.ndarray, pieces: np.ndarray, capacity: int
) -> tuple[Array, list[int]]:
    xp, lists, count, stages = backend.xp, job.lists, len(visits), len(job.lists.ends)
    placed = backend.upload(visits.astype(np.int32, order="C"))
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


def _refine(backend: "CudaBackend", job: Search, found: Found, pairs: np.ndarray) -> None:
    if isinstance(job.rows.data, np.ndarray):
        pairs = pairs[np.argsort(pairs[:, 1])]  # so that each series crosses the bus once
        found.tally[DAMAGED] += count_damaged(job.rows, np.unique(pairs[:, 1]).astype(np.int64))
    distances = backend.download(measure(backend, job.rows, pairs, job.queries.values)[1])
    near = distances < found.bars[pairs[:, 0]]
    offer_all(found, job.barred, pairs[near], distances[near])
    found.tally[REFINED] += len(pairs)
