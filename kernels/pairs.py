"""The arrays that distances between whole series, and their bounds, run on.

Each measure is the cheapest path through a band of a table, with a row for each sample of one series
and a column for each sample of the other:

    DTW     cell = min(up, left, diagonal) + squared difference    outside the band or the table: inf
    RANGES  the same, with the squared gap between two ranges      inf
    LCSS    cell = min(up, left, diagonal - 1 if they match)       0

A cell (i, j) is in the band if  -band - max(a - b, 0) <= j - i <= band + max(b - a, 0),  for lengths a and b.
A pair's *total* is its last cell, or a bound that is at most that. Lists of *pairs* are int32 (row, column).
"""

from typing import NamedTuple

import numpy as np

from .layout import Array

EUCLIDEAN, DTW, LCSS, RANGES = range(4)

# Bounds from envelopes: LB_Keogh; LB_Improved or reversed LB_Keogh, whichever is larger; and for LCSS, less
# the number of a column's samples that are in reach of a match.
KEOGH, IMPROVED, REACHABLE = range(3)


class Collection(NamedTuple):
    values: Array  # float32 or float64, in one dimension. A series holds each of its channels in turn.
    starts: Array  # int64 (series,)
    lengths: Array  # int64 (series,)
    bands: Array  # int64 (series,): a pair has the larger of its two
    channels: int  # for RANGES, the least values of a channel and its greatest count as two


class Measure(NamedTuple):
    kind: int
    epsilon: float = 0.0


class Envelope(NamedTuple):
    lower: Array  # (series, channels, length)
    upper: Array


class Envelopes(NamedTuple):
    """All that a bound reads. Only IMPROVED reads the last two."""

    of_rows: Envelope  # at each sample of a column
    inner: Envelope  # at each sample of a row: the least of its upper envelope in reach, and the greatest of its lower
    reach: tuple[int, int]  # the least and the greatest j - i that they allow for


class Means(NamedTuple):
    """The means of segments of series."""

    blocks: Array  # float32 (blocks, channels * segments, BLOCK)
    series: int


class SlidingMeans(NamedTuple):
    """The same for each window w of a recording: (sums[c, w + segment * size] - levels[c, w]) * gains[c, w].

    A window with a gap has a NaN among its levels. One whose means cannot be trusted has a negative gain.
    """

    sums: Array  # float64 (channels, samples - size + 1)
    levels: Array  # float64 (channels, windows)
    gains: Array
    size: int

    @property
    def series(self) -> int:
        return self.levels.shape[1]


class Corridor(NamedTuple):
    """The means of segments of each query's envelope, with each channel's most telling segment first."""

    lower: Array  # float32 (queries, channels * segments)
    upper: Array
    order: Array  # int32, likewise: channel * segments + segment


def reach(band: int, a: tuple[int, int], b: tuple[int, int]) -> tuple[int, int]:
    """The least and the greatest j - i in the band of any pair whose lengths are within these spans."""
    return max(-band - max(a[1] - b[0], 0), 1 - a[1]), min(band + max(b[1] - a[0], 0), b[1] - 1)


def every_pair(rows: int, columns: int) -> np.ndarray:
    """By column."""
    pairs = np.empty((columns, rows, 2), np.int32)
    pairs[..., 0], pairs[..., 1] = np.arange(rows), np.arange(columns)[:, None]
    return pairs.reshape(-1, 2)
