"""Per-element steps, as plain functions that both numba.njit and numba.cuda compile.

Each takes the element's number first, and calls nothing but `math`. None may be built with fastmath.
"""

import math

from .layout import SETTLED, Array
from .rounding import (
    FARTHEST_LEVEL,
    LARGEST_CORE,
    LARGEST_VALUE,
    SMALLEST_CORE,
    STEP_ERROR,
    TILT,
    TRUST_NORMALIZED,
    TRUST_RAW,
    UNDERFLOW,
)

INDEX = 2**62 - 1  # masking with it tells the compiler that an index is not negative
SUMMED_TOGETHER = 512


def moments(item: int, x: Array, stride: int, inverse: Array, offset: Array, norm: Array) -> None:
    """Offset and norm of the `length` windows x[i::stride][:length] that share one pivot sample.

    Each window is a part up to the pivot joined to a part after it. Both parts only ever grow, so
    no spike is subtracted from a sum, and all terms are differences, so no level costs digits.
    `inverse[k]` is 1 / k, for k up to `length`.
    """

    def add(total: float, lost: float, value: float) -> tuple[float, float]:
        grown = total + value
        added = grown - total
        return grown, lost + ((total - (grown - added)) + (value - added))  # what rounding dropped, exactly

    length = len(inverse) - 1
    base = item // stride * length * stride + item % stride
    count = min(length, (len(norm) - base + stride - 1) // stride)
    if count <= 0:
        return
    pivot = x[base + (length - 1) * stride]

    total = lost = squares = lost_squares = 0.0
    last_varied = -1
    for size in range(length):
        t = length - 1 - size
        i = base + t * stride
        value = x[i] - pivot
        if value != 0 and last_varied < 0:
            last_varied = t
        square = (value - (total + lost) * inverse[size]) ** 2 * (size * inverse[size + 1])
        squares, lost_squares = add(squares, lost_squares, square)
        total, lost = add(total, lost, value)
        if t < count:
            offset[i], norm[i] = total + lost, squares + lost_squares

    total = lost = squares = lost_squares = 0.0
    for t in range(count):
        i = base + t * stride
        apart = offset[i] * inverse[length - t] - (total + lost) * inverse[t]
        joined = norm[i] + (squares + lost_squares) + apart * apart * (t * (length - t) * inverse[length])
        offset[i] = (offset[i] + (total + lost)) * inverse[length] - (x[i] - pivot)
        norm[i] = math.sqrt(joined)
        if joined < 2.0**-900 and t <= last_varied:  # the squares underflowed
            joined = rest = 0.0
            for k in range(length):
                joined, rest = add(joined, rest, ((x[i + k * stride] - x[i] - offset[i]) * 2.0**600) ** 2)
            norm[i] = math.sqrt(joined + rest) * 2.0**-600
        if t + 1 < count:
            value = x[i + length * stride] - pivot
            if value != 0:
                last_varied = length
            square = (value - (total + lost) * inverse[t]) ** 2 * (t * inverse[t + 1])
            squares, lost_squares = add(squares, lost_squares, square)
            total, lost = add(total, lost, value)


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
    i: int,
    offset: Array,
    norm: Array,
    df: Array,
    dg: Array,
    reach: Array,
    scale: float,
    root_stride: float,
    unit: float,
    shrink: float,
    opening_error: float,
    first: Array,
    opening: Array,
    rounded_df: Array,
    rounded_dg: Array,
    low_norm: Array,
    weight: Array,
) -> None:
    """Round a core's terms for the screen, and weigh the error that its step can cause there."""
    length = norm[i] * scale
    blur = reach[i] * scale * root_stride * 2.0**-50  # the error of the segment sums themselves
    if blur <= TILT * length:
        blur = 0.0
    size = length + 16 / unit * blur + SMALLEST_CORE
    f, g = df[i] * scale, dg[i] * scale
    if not max(size, abs(f), abs(g)) < LARGEST_CORE:
        size, f, g = math.inf, 0.0, 0.0  # every block after this one passes, to the end of its band
    first[i] = -offset[i] * scale
    opening[i] = size * opening_error
    rounded_df[i], rounded_dg[i] = f, g
    floor = unit * SMALLEST_CORE / 4  # above 0, so that an infinite limit stays one; `weight` pays for it
    low_norm[i] = min(max((length - blur) * shrink, floor), LARGEST_CORE)
    weight[i] = 1.02 * unit * (4 * size * size + 10 * f * f + 2.5 * g * g)


def rises(i: int, entry: Array, next_entry: Array, scale: float, rise: Array) -> None:
    rise[i] = (next_entry[i] - entry[i]) * scale


def levels(i: int, sums: Array, scale: float, level: Array) -> None:
    level[i] = min(max(sums[i] * scale, -LARGEST_CORE), LARGEST_CORE)  # clipping only shortens distances


def normalized_room(i: int, bar: Array, norm: Array, scale: float, room: Array) -> None:
    """The squared part of window i that a better neighbour may leave unexplained."""
    value = bar[i] * (2 - bar[i]) * (norm[i] * scale) ** 2 * (1 + 2.0**-20) + 2.0**-120
    if bar[i] >= 1:
        value = math.inf
    if bar[i] == SETTLED:
        value = -1.0
    room[i] = value


def cosine_limits(i: int, room: Array, norm: Array, unit: float, limit: Array) -> None:
    """The cosine with core i that a partner's core must exceed."""
    sine_squared = room[i] * 1.0 / (norm[i] * 1.0) ** 2  # * 1.0 widens to float64
    cosine = math.sqrt(abs(1 - sine_squared)) * (1 - 8 * unit) - 2.1 * TILT * math.sqrt(abs(sine_squared))
    if sine_squared >= 1 or cosine <= 0:
        cosine = -math.inf
    if room[i] < 0:
        cosine = math.inf
    limit[i] = cosine


def raw_room(i: int, bar: Array, reach: Array, scale: float, unit: float, room: Array) -> None:
    """The squared distance between rounded levels that a better neighbour of window i stays under."""
    value = ((math.sqrt(abs(bar[i])) + 3 * unit * reach[i]) * scale) ** 2 * (1 + 16 * unit) + 2.0**-100
    if bar[i] == SETTLED:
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


def summed_scores(item: int, query: Array, x: Array, score: Array) -> None:
    """The squared distances of SUMMED_TOGETHER windows."""
    own, first = score[item * SUMMED_TOGETHER : (item + 1) * SUMMED_TOGETHER], item * SUMMED_TOGETHER
    for i in range(len(own)):
        own[i] = 0.0
    for k in range(len(query)):
        part, value = x[first + k :], query[k]
        for i in range(len(own)):
            own[i] += (part[i] - value) ** 2


def channel_terms(i: int, norm: Array, df: Array, half: float, base: Array, inverse: Array, weight: Array) -> None:
    """See `Channels`. `base` starts as 0 or an infinity, and gains `half` where a window is not flat."""
    inverse[i] = 0.0
    if norm[i] > 0 and base[i] == 0:
        inverse[i], base[i] = 1 / norm[i], half
    weight[i] = (norm[i] / 4 + 4 * abs(df[i])) * math.sqrt(STEP_ERROR) + math.sqrt(UNDERFLOW)


def segment_ranges(
    item: int, values: Array, starts: Array, lengths: Array, channels: int, size: int, out_starts: Array, out: Array
) -> None:
    """The least of each segment of one channel of a series, then the greatest. The last takes what is left over."""
    number, c = item // channels, item % channels
    length = lengths[number]
    count = length // size
    first, place = starts[number] + c * length, out_starts[number] + 2 * c * count
    for segment in range(count):
        low = high = values[first + segment * size]
        for i in range(segment * size + 1, length if segment == count - 1 else segment * size + size):
            value = values[first + i]
            low, high = (value if value < low else low), (value if value > high else high)
        out[place + segment], out[place + count + segment] = low, high


def segment_means(item: int, values: Array, starts: Array, channels: int, length: int, size: int, out: Array) -> None:
    """Of each whole segment of one channel of a series."""
    count, first = length // size, starts[item // channels] + item % channels * length
    for segment in range(count):
        total = 0.0
        for i in range(size):
            total += values[first + segment * size + i]
        out[item * count + segment] = total / size


def window_terms(
    item: int, x: Array, length: int, size: int, offset: Array, gain: Array, level: Array, sum_gain: Array, risky: Array
) -> None:
    """What normalises the samples, and the sums of `size` samples, of the windows that share one pivot; NaN for a gap.

    It is several times as fast as `moments`, and errs by 4 length² roundings: sums are of differences from the
    pivot, whose squares add up to at most length + 1 times the centred ones. `risky[item]` is set if squares may
    have left the range of float64.
    """
    base = item * length
    count, part = min(length, len(offset) - base), x[base:]
    pivot, sums, squares, later_sums, later_squares = (
        part[length - 1],
        offset[base:],
        gain[base:],
        level[base:],
        sum_gain[base:],
    )
    before = before_squared = after = after_squared = 0.0
    for t in range(length - 1, count - 1, -1):
        value = part[t & INDEX] - pivot
        before, before_squared = before + value, before_squared + value * value
    for t in range(count):  # both ways at once, so that neither waits for its sums
        back = (count - 1 - t) & INDEX
        value, later = part[back] - pivot, part[(length - 1 + t) & INDEX] - pivot
        before, before_squared = before + value, before_squared + value * value
        after, after_squared = after + later, after_squared + later * later
        sums[back], squares[back], later_sums[t], later_squares[t] = before, before_squared, after, after_squared

    share, faint, loud = 1 / length, 0, 0
    for t in range(count):
        mean, total = (sums[t] + later_sums[t]) * share, squares[t] + later_squares[t]
        factor = 0.0 if total == 0 else 1 / math.sqrt(total * share - mean * mean)
        faint, loud = faint + (total < 2.0**-900), loud + (total > 2.0**900)
        sums[t], squares[t], later_sums[t] = mean - (part[t] - pivot), factor, (pivot + mean) * size
        later_squares[t] = -1.0 if abs(pivot + mean) * factor > FARTHEST_LEVEL else factor * (1 / size)
    risk = loud > 0 or abs(pivot) > LARGEST_VALUE
    for t in range(count + length - 1 if faint else 0):  # flat windows are no risk
        risk |= 0 < abs(part[t] - pivot) < 2.0**-440
    risky[item] = risk


def window_values(
    item: int, x: Array, offset: Array, gain: Array, starts: Array, length: int, step: int, place: int, out: Array
) -> None:
    """One channel of a window, normalised."""
    start = starts[item]
    part, own = x[start:], out[place + item * step :]
    first, shift, factor = x[start], offset[start], gain[start]
    for i in range(length):
        own[i] = (part[i] - first - shift) * factor


def raw_window_values(
    item: int, x: Array, origin: float, scale: float, starts: Array, length: int, step: int, place: int, out: Array
) -> None:
    part, own = x[starts[item] :], out[place + item * step :]
    for i in range(length):
        own[i] = (part[i] - origin) * scale
