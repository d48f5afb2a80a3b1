"""A query's view of one list: its features as bytes, and the limit that a series' sum must stay under.

The sum of a series is |x|² - 2 q·x, over the rounded features read so far. With e the error of its block,
it can be under the bar only if  sum < limit + (slope + e) e.  docs/exactness.md has the proof.
"""

import math
from typing import NamedTuple

import numpy as np

from ..layout import Array
from ..lists import GROUP, Lists, Queries
from ..rounding import CODE_SUM_ERROR, FARTHEST_QUERY, LEAST_LENGTH, LEAST_REACH, UNIT64
from .byte_products import SIGNED_WORDS, signed_words
from .encode import code_scale
from .jit import helper
from .rows import squared_distance
from .simd import (
    absolute,
    at,
    convert,
    fma,
    largest,
    load,
    maximum,
    rounded,
    spread,
    store,
    total,
)


class Aims(NamedTuple):
    """A row for each query that visits the list, and a column for each stage unless noted."""

    queries: Array  # int64; one column
    floors: Array  # one column: no series of the list is nearer
    drifts: Array  # one column: the error of the features before rounding
    codes: Array  # int32; SIGNED_WORDS columns for each four features
    biases: Array  # int32: cancels the 128 in the series' bytes
    factors: Array  # float32: -2 times the value of a code
    errors: Array  # of the rounded features
    coded: Array  # what the limit loses, seen from the rounded features
    exact: Array  # and seen from the exact ones
    limits: Array  # float32
    slopes: Array  # float32

    @classmethod
    def empty(cls, count: int, lists: Lists) -> "Aims":
        shape = count, len(lists.ends)
        factors, limits, slopes = np.empty((3, *shape), np.float32)
        return cls(
            np.empty(count, np.int64), np.empty(count), np.empty(count),
            np.empty((count, lists.ends[-1] // 4 * SIGNED_WORDS), np.int32), np.empty(shape, np.int32), factors,
            np.empty(shape), np.empty(shape), np.empty(shape), limits, slopes,
        )  # fmt: skip


@helper
def aim(
    lists: Lists, number: int, queries: Queries, query: int, bar: float, drift: float, aims: Aims, visit: int
) -> bool:
    """Fill a row of `aims`, unless the whole list is too far away."""
    unit, radius = lists.units[number], lists.radii[number]
    inverse, error = 1 / unit, (lists.centres.shape[1] + 64) * UNIT64
    whole = squared_distance(queries.values[query], lists.centres[number], inverse)
    reach = math.sqrt(whole)
    aims.floors[visit] = max(min(reach, 2.0**500) * (1 - error) - radius - LEAST_REACH, 0.0) * unit
    if aims.floors[visit] >= bar:
        return False
    drift = drift * (2 * queries.sizes[query] * inverse + reach) + LEAST_LENGTH
    aims.queries[visit], aims.drifts[visit] = query, drift
    if not reach + drift < FARTHEST_QUERY:
        aims.drifts[visit], inverse, whole = math.inf, 0.0, 0.0

    features, anchor, zero = queries.features[query], lists.anchors[number], spread(0.0, GROUP)
    coded = missed = exact = zero
    start = 0
    for stage, end in enumerate(lists.ends):
        peaks = sums = zero
        for i in range(start, end, GROUP):
            peaks = maximum(absolute(load(features, i, GROUP) - load(anchor, i, GROUP)), peaks)
        scale = code_scale(largest(peaks) * inverse)
        steps = 1.0 / np.float64(scale)
        for i in range(start, end, GROUP):
            values = (load(features, i, GROUP) - load(anchor, i, GROUP)) * inverse
            codes = rounded(values * steps)
            store(aims.codes[visit], i // 4 * SIGNED_WORDS, signed_words(convert(codes, np.int16)))
            kept = codes * scale
            miss = values - kept
            coded, missed, exact = fma(kept, kept, coded), fma(miss, miss, missed), fma(values, values, exact)
            sums += codes
        start = end

        kept_norm, miss_norm, exact_norm = total(coded), math.sqrt(total(missed)), total(exact)
        own_tail = math.sqrt(max(whole * (1 - 4 * error) - (math.sqrt(exact_norm) + drift) ** 2, 0.0))
        unread = max(own_tail - lists.tails[number, stage], 0.0) ** 2
        slack = CODE_SUM_ERROR * min(kept_norm, 4 * math.sqrt(kept_norm) * radius) + 8 * error * whole
        aims.biases[visit, stage], aims.factors[visit, stage] = -128 * np.int64(total(sums)), -2 * scale
        aims.errors[visit, stage] = miss_norm
        aims.coded[visit, stage] = kept_norm + unread - slack
        aims.exact[visit, stage] = exact_norm + unread - slack - 2 * miss_norm * radius
    set_limits(aims, visit, bar / unit)
    return True


@helper
def set_limits(aims: Aims, visit: int, bar: float) -> None:
    """For a bar in the list's unit."""
    reach = bar * (1 + 8 * UNIT64) + aims.drifts[visit]
    for stage in range(aims.limits.shape[1]):
        wider = reach + aims.errors[visit, stage]
        limit = min(wider * wider - aims.coded[visit, stage], reach * reach - aims.exact[visit, stage])
        usable = reach < 4 * FARTHEST_QUERY
        aims.limits[visit, stage] = limit + CODE_SUM_ERROR * abs(limit) if usable else math.inf
        aims.slopes[visit, stage] = 2 * (1 + CODE_SUM_ERROR) * wider if usable else 0.0


@helper
def threshold(aims: Aims, place: int, error: np.float32) -> np.float32:
    """`place` counts through the visits, and the stages of each."""
    return at(aims.limits, place) + (at(aims.slopes, place) + error) * error
