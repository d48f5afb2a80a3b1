"""The arrays that kernels exchange, on any device.

A *score* orders pairs of windows: 1 - correlation when normalising, else the squared distance.
A window's *bar* is the score that a pair must get under to replace its neighbour.
"""

import sys
from typing import Any, NamedTuple

Array = Any  # a NumPy or CuPy array

# Entries after the last window, so that vector loads and whole blocks never need a bounds check.
PAD = 256
MAX_STRIDE = 64
PEAK_GROUP = 768  # the values of a block in peak.cu, and whole vectors on a CPU
MAX_CHANNELS = 64  # of a profile; a GPU keeps a bit for each in one word

# Special bars. NaN marks a window that takes no part. All are finite, so 0 * bar is 0.
UNMATCHED = sys.float_info.max
SETTLED = -sys.float_info.max  # may be a neighbour, but needs no better neighbour itself


class Windows(NamedTuple):
    """Every window of a series. A step from window i to i + 1 adds df·dg' + dg·df' to a covariance."""

    samples: Array
    offset: Array  # mean minus first sample: unlike the mean, it keeps its digits on a large level
    norm: Array  # of the centred window; exactly 0 when the window is flat
    df: Array
    dg: Array

    def part(self, start: int, stop: int, window: int) -> "Windows":
        end = stop + PAD
        return Windows(self.samples[start : end + window], *(array[start:end] for array in self[1:]))


class Best(NamedTuple):
    """The k best neighbours so far of some windows, one in each column, followed by PAD columns with NaN bars."""

    bars: Array  # (k, windows): what each neighbour would set the bar to, the farthest first
    neighbors: Array  # int32 places, or -1
    taken: Array  # int32 (any number, windows): a neighbour must start at least a window away from these places
    places: Array  # int32: where each window starts in the whole of its own series

    @property
    def bar(self) -> Array:
        return self.bars[0]


class Zone(NamedTuple):
    """The places around a window's own at which it takes no neighbour. There are none if both are -1."""

    before: int
    after: int


class Channels(NamedTuple):
    """The same windows of several channels, which lie `pitch` apart in each array.

    A base of inf puts a channel infinitely far from all others. One of -inf puts it at 0, even from those.
    """

    windows: Windows
    inverse: Array  # of the norm; 0 for a window that is flat or takes no part
    base: Array  # a score is the two bases less the correlation, or plus the squared distance
    weight: Array  # a product of two of these bounds the rounding error of a step
    pitch: int
    length: int  # how many windows


class Ranking(NamedTuple):
    """The order in which a pair's channels are added up."""

    fixed: int  # so many come first, as they stand
    sign: float  # the others follow with the nearest first if this is 1, and with the farthest first if it is -1


class Cores(NamedTuple):
    """Rounded terms of the normalised screen, for the block of windows that starts at each position."""

    first: Array  # the centred core's first entry
    rise: Array  # from one entry to the next
    opening: Array  # a product of two of these bounds the rounding error of a new covariance
    df: Array
    dg: Array
    drift: Array  # a product of two of these bounds the rounding error of the next DRIFT_STEPS steps
    norm: Array  # never above the true norm, but for a floor that `drift` pays for


class Levels(NamedTuple):
    """Rounded terms of the raw screen: the sum of the segment that starts each block's core."""

    level: Array


class Grid(NamedTuple):
    """How a screen cuts its rows and columns into blocks, and its rows into bands."""

    rows: int
    columns: int
    stride: int  # windows in a block
    segments: int  # entries in a core
    steps: int  # blocks in a band; every band starts its running sums afresh
    bridge: int  # passing blocks with at most this many between them are refined as one run
    keep: float  # the share of each square that the raw screen adds; the rest pays for its rounding

    @property
    def bands(self) -> int:
        return -(-self.rows // (self.steps * self.stride))
