"""The arrays that archive search runs on. docs/exactness.md derives the bounds that they hold.

Series are grouped in *lists* around a centre, and a list is cut into *blocks* of 64. A series is kept
as the features of its difference from the centre, rounded to one byte each. Features are read in
*stages*, so that a block can be dropped after the first few.

A block is an array of 32-bit words. For each stage in turn it holds a word per series with the squared
norm of its rounded features (float32; inf where the block has no series), and then for each four
features a word per series with their four bytes, each 128 above its code. This is part of the stored format.
"""

from typing import NamedTuple

import numpy as np

from .layout import Array
from .ragged import Ragged

BLOCK = 64
GROUP = 16  # rows of numbers are padded with zeros to a multiple of this, and so are stages
LARGEST_CODE = 127
LONGEST_STAGE = 2**14  # each of 16 float32 lanes still adds up the squares of its codes exactly
NEAR_LISTS = 8  # that a query visits before the others

# Types in which raw series are kept, and read by kernels.
STORED_TYPES = tuple(map(np.dtype, ("<f4", "<f8", "<i2")))

# Columns of `Found.tally`, followed by the pairs that reached each stage.
REFINED, DAMAGED, FIRST_STAGE = range(3)


def padded(count: int, multiple: int = GROUP) -> int:
    return -(-count // multiple) * multiple


class Rows(NamedTuple):
    """Raw series, on the host or on a GPU."""

    data: Array  # their bytes, in one dimension
    kind: int  # a position in STORED_TYPES
    channels: int
    length: int
    normalize: bool
    checksums: np.ndarray  # uint32 for each series; empty where nothing but gpusim can change the data
    starts: np.ndarray  # `Ragged.starts` where lengths differ, and then `length` is the longest; or else empty

    @classmethod
    def of(cls, values: Array, normalize: bool, checksums: np.ndarray | None = None) -> "Rows":
        """From a `Ragged`, or a contiguous array of shape (series, length) or (series, channels, length)."""
        channels = values.shape[1] if len(values.shape) == 3 else 1
        if isinstance(values, Ragged):
            data, length, starts = values.flat.view(np.uint8), values.longest, read_only(values.starts)
        else:
            data, length, starts = values.reshape(-1).view(np.uint8), values.shape[-1], _NO_STARTS
        checksums = _NO_CHECKSUMS if checksums is None else read_only(checksums)
        data = read_only(data) if isinstance(data, np.ndarray) else data
        return cls(data, STORED_TYPES.index(values.dtype), channels, length, normalize, checksums, starts)

    def lengths(self, positions: np.ndarray) -> np.ndarray:
        if len(self.starts):
            return self.starts[positions + 1] - self.starts[positions]
        return np.full(len(positions), self.length)

    @property
    def width(self) -> int:
        return padded(self.channels * self.length)

    @property
    def on_host(self) -> bool:
        return isinstance(self.data, np.ndarray)

    @property
    def row_bytes(self) -> int:
        return self.channels * self.length * STORED_TYPES[self.kind].itemsize


def read_only(array: np.ndarray) -> np.ndarray:
    """numba would otherwise compile a kernel twice, for mapped files and for arrays in memory."""
    view = array.view(np.ndarray)
    view.flags.writeable = False
    return view


_NO_CHECKSUMS, _NO_STARTS = read_only(np.empty(0, np.uint32)), read_only(np.empty(0, np.int64))


class Lists(NamedTuple):
    """Errors, radii, tails and boxes are upper bounds, in each list's own unit."""

    ends: Array  # int64 (stages,): features read by the end of each stage
    sizes: Array  # int64 (lists,)
    first_blocks: Array  # int64 (lists + 1,)
    units: Array  # float64 (lists,): powers of two
    centres: Array  # float64 (lists, width)
    anchors: Array  # float64 (lists, features): of each centre less the origin
    radii: Array  # float64 (lists,)
    tails: Array  # float64 (lists, stages): the norm of all that is not yet read after each stage
    boxes: Array  # float64 (lists, 2, GROUP): the middle and half the width of the first features
    scales: Array  # float32 (blocks, stages): the value of a code of 1
    errors: Array  # float32 (blocks, stages): of the features read so far
    words: Array  # int64 (lists,): the address of each list's blocks. On a GPU, all the blocks themselves
    positions: Array  # likewise, of the row of each series, or -1: int64 on the host and int32 on a GPU


class Encoded(NamedTuple):
    """Blocks, and what was measured while rounding them, itself not yet widened for rounding."""

    words: Array  # int32 (blocks, words)
    scales: Array  # float32 (blocks, stages)
    squared_errors: Array  # float32 (blocks, stages): the largest in the block, of all stages so far
    squared_tails: Array  # float32 (blocks, stages): likewise
    extremes: Array  # float32 (blocks, 2, GROUP): the least and the greatest of the first features

    @classmethod
    def empty(cls, xp: Array, count: int, features: int, stages: int) -> "Encoded":
        blocks = -(-count // BLOCK)
        words = xp.empty((blocks, BLOCK * (features // 4 + stages)), np.int32)
        scales, errors, tails = (xp.empty((blocks, stages), np.float32) for _ in range(3))
        return cls(words, scales, errors, tails, xp.empty((blocks, 2, GROUP), np.float32))


class Queries(NamedTuple):
    values: Array  # float64 (queries, width): normalised if the index is
    features: Array  # float64 (queries, features): of the values less the origin
    sizes: Array  # float64 (queries,): the norm of the values less the origin


class Route(NamedTuple):
    """Which lists each query visits, and when."""

    bounds: Array  # float64 (lists, queries): no series of the list is nearer; inf for a query with a gap
    ranks: Array  # int32 (lists, queries): 0 for the nearest centre; the same for all but the nearest few
    waves: np.ndarray  # int64 (waves + 1,), on the host: wave w visits the ranks from waves[w] up to waves[w + 1]
    approximate: bool  # the last wave is only for queries that are still short of neighbours


class Found(NamedTuple):
    """The series found so far for each query. On the host."""

    bars: np.ndarray  # float64 (queries,): only distances under the bar matter
    starts: np.ndarray  # int64 (queries + 1,): each query's room in the two arrays below
    distances: np.ndarray
    numbers: np.ndarray  # int64 rows or ids
    counts: np.ndarray  # int64 (queries,): in a range search, this goes on past the room
    nearest: bool  # keep the nearest, and lower the bar once the room is full; or else keep all under the bar
    tally: np.ndarray  # int64

    @classmethod
    def empty(cls, bars: np.ndarray, room: int | np.ndarray, nearest: bool, stages: int = 0) -> "Found":
        starts = np.zeros(len(bars) + 1, np.int64)
        starts[1:] = room
        starts.cumsum(out=starts)
        distances, numbers = np.full(starts[-1], np.inf), np.full(starts[-1], -1)
        counts, tally = np.zeros(len(bars), np.int64), np.zeros(FIRST_STAGE + stages, np.int64)
        return cls(bars, starts, distances, numbers, counts, nearest, tally)


class Barred(NamedTuple):
    """Rows that may not be returned. On the host."""

    removed: np.ndarray  # bool for each row; empty if none is
    own: np.ndarray  # int64 for each query: its own row in a self-search, or -1


class Search(NamedTuple):
    """All that a back end is told about a search of one part of an archive."""

    lists: Lists
    rows: Rows
    queries: Queries
    route: Route
    barred: Barred
    drift: float  # the error of a query's features, relative to its size
