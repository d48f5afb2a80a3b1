"""Per-element steps, as plain functions that both numba.njit and numba.cuda compile.

Each takes the element's number first, and calls nothing but `math`. None may be built with fastmath.
"""

import math

from .layout import SETTLED, Array
from .rounding import (
    LARGEST_CORE,
    NORM_FLOOR,
    SMALLEST_CORE,
    TRUST_NORMALIZED,
    TRUST_RAW,
    UNDERFLOW,
    UNIT32,
)


def moments(item: int, x: Array, stride: int, inverse: Array, offset: Array, norm: Array) -> None:
    """Offset and norm of the `length` windows x[i::stride][:length] that share one pivot sample.

    Each window is a part up to the pivot joined to a part after it. Both parts only ever grow, so
    no spike is subtracted from a sum, and all terms are differences, so no level costs digits.
    `inverse[k]` is 1 / k, for k up to `length`.
    """
    length = len(inverse) - 1
    base = item // stride * length * stride + item % stride
    count = min(length, (len(norm) - base + stride - 1) // stride)
    if count <= 0:
        return
    pivot = x[base + (length - 1) * stride]

    total = lost = squares = 0.0
    last_varied = -1
    for size in range(length):
        t = length - 1 - size
        i = base + t * stride
        value = x[i] - pivot
        if value != 0 and last_varied < 0:
            last_varied = t
        squares += (value - (total + lost) * inverse[size]) ** 2 * (size * inverse[size + 1])
        grown = total + value
        added = grown - total
        lost += (total - (grown - added)) + (value - added)
        total = grown
        if t < count:
            offset[i], norm[i] = total + lost, squares

    total = lost = squares = 0.0
    for t in range(count):
        i = base + t * stride
        apart = offset[i] * inverse[length - t] - (total + lost) * inverse[t]
        joined = norm[i] + squares + apart * apart * (t * (length - t) * inverse[length])
        offset[i] = (offset[i] + (total + lost)) * inverse[length] - (x[i] - pivot)
        norm[i] = math.sqrt(joined)
        if joined < 2.0**-900 and t <= last_varied:  # the squares underflowed
            joined = 0.0
            for k in range(length):
                joined += ((x[i + k * stride] - x[i] - offset[i]) * 2.0**600) ** 2
            norm[i] = math.sqrt(joined) * 2.0**-600
        if t + 1 < count:
            value = x[i + length * stride] - pivot
            if value != 0:
                last_varied = length
            squares += (value - (total + lost) * inverse[t]) ** 2 * (t * inverse[t + 1])
            grown = total + value
            added = grown - total
            lost += (total - (grown - added)) + (value - added)
            total = grown


def step_terms(
    i: int, leaving: Array, next_first: Array, entering: Array, offset: Array, next_offset: Array,
    df: Array, dg: Array,
) -> None:  # fmt: skip
    df[i] = (entering[i] - leaving[i]) / 2
    dg[i] = (entering[i] - next_first[i] - next_offset[i]) - offset[i]


def distance_to_level(i: int, x: Array, offset: Array, norm: Array, level: float, root: float, out: Array) -> None:
    """Bound the norm of window i less `level`; `root` is the root of its length."""
    out[i] = norm[i] + root * abs(x[i] - level + offset[i])


def core_terms(
    i: int, offset: Array, norm: Array, df: Array, dg: Array, reach: Array, scale: float, root_stride: float,
    opening_error: float, first32: Array, opening32: Array, df32: Array, dg32: Array, norm32: Array,
    weight: Array,
) -> None:  # fmt: skip
    """Round a core's terms to float32, and weigh the rounding error that its step can cause."""
    blur = reach[i] * scale * root_stride * 2.0**-50  # the error of the segment sums themselves
    size = norm[i] * scale + 16 / UNIT32 * blur + SMALLEST_CORE
    f, g = df[i] * scale, dg[i] * scale
    if not max(size, abs(f), abs(g)) < LARGEST_CORE:
        size, f, g = math.inf, 0.0, 0.0  # every block after this one passes, to the end of its band
    first32[i] = -offset[i] * scale
    opening32[i] = size * opening_error
    df32[i], dg32[i] = f, g
    norm32[i] = min(max((norm[i] * scale - blur) * (1 - 8 * UNIT32), NORM_FLOOR), LARGEST_CORE)
    weight[i] = 1.02 * UNIT32 * (4 * size * size + 8 * f * f + 2 * g * g)


def rises(i: int, entry: Array, next_entry: Array, scale: float, rise: Array) -> None:
    rise[i] = (next_entry[i] - entry[i]) * scale


def levels(i: int, sums: Array, scale: float, level: Array) -> None:
    level[i] = min(max(sums[i] * scale, -LARGEST_CORE), LARGEST_CORE)  # clipping only shortens distances


def normalized_room(i: int, score: Array, norm: Array, unit: float, room: Array) -> None:
    """The squared part of window i that a better neighbour may leave unexplained."""
    best = score[i]
    value = best * (2 - best) * (norm[i] * unit) ** 2 * (1 + 16 * UNIT32) + 2.0**-120
    if best >= 1:
        value = math.inf
    if best == SETTLED:
        value = -1.0
    room[i] = value


def cosine_limits(i: int, room: Array, norm: Array, limit: Array) -> None:
    """The cosine with core i that a partner's core must exceed."""
    left = 1 - room[i] * 1.0 / (norm[i] * 1.0) ** 2
    value = math.sqrt(abs(left)) * (1 - 8 * UNIT32)
    if left <= 0:
        value = -math.inf
    if room[i] < 0:
        value = math.inf
    limit[i] = value


def raw_room(i: int, score: Array, reach: Array, unit: float, room: Array) -> None:
    """The squared distance between float32 levels that a better neighbour of window i stays under."""
    best = score[i]
    value = ((math.sqrt(abs(best)) + 3 * UNIT32 * reach[i]) * unit) ** 2 * (1 + 16 * UNIT32) + 2.0**-100
    if best == SETTLED:
        value = -math.inf
    room[i] = value


def normalized_scores(i: int, dot: Array, norm: Array, dot_error: float, error: float, score: Array) -> None:
    """Scores from dot products with a centred unit query; -1 where rounding could matter."""
    value = 0.5  # a flat window is the zero vector
    if norm[i] > 0:
        value = 1 - dot[i] / norm[i]
        if not ((dot_error + UNDERFLOW) / norm[i] + error) ** 2 <= TRUST_NORMALIZED * value:
            value = -1.0
    score[i] = value


def raw_scores(
    i: int, dot: Array, x: Array, offset: Array, norm: Array, query_first: float, query_offset: float,
    query_norm: float, length: int, dot_error: float, error: float, score: Array,
) -> None:  # fmt: skip
    """Like `normalized_scores`, for squared distances."""
    squares = norm[i] ** 2 + query_norm**2
    shift = (x[i] - query_first) + (offset[i] - query_offset)
    value = squares - 2 * query_norm * dot[i] + length * shift * shift
    score[i] = value if 2 * query_norm * dot_error + error * squares <= TRUST_RAW * value else -1.0
