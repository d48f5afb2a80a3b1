"""The float64 refine. Lanes are consecutive pairs of one diagonal, joined by a running sum."""

from ..layout import SETTLED, Array, Best, Windows
from ..rounding import NEGLIGIBLE, STEP_ERROR, TRUST_NORMALIZED, TRUST_RAW, UNDERFLOW, direct_error
from .jit import helper, kernel
from .simd import (
    Vector,
    absolute,
    at,
    bits,
    count_from,
    first_lanes,
    fma,
    load,
    lowest_bit,
    maximum,
    neither_nan,
    running_sum,
    shift_up,
    spread,
    spread_last,
    store,
    total,
    where,
    with_lane,
)

LANES = 8
SUM_LANES = 16  # enough independent sums to hide the latency of an addition

helper(direct_error)


@helper
def _direct_score(rows: Windows, columns: Windows, i: int, j: int, window: int, normalize: bool) -> float:
    """Sum squared differences, which stays accurate however close the windows are."""
    x, y = rows.samples, columns.samples
    sums = spread(0.0, SUM_LANES)
    if not normalize:
        for k in range(0, window, SUM_LANES):
            apart = load(x, i + k, SUM_LANES) - load(y, j + k, SUM_LANES)
            if k + SUM_LANES > window:
                apart = where(first_lanes(window - k, SUM_LANES), apart, 0.0)
            sums = fma(apart, apart, sums)
        return total(sums)

    x_norm, y_norm = at(rows.norm, i), at(columns.norm, j)
    x_scale, y_scale = 1 / x_norm if x_norm else 0.0, 1 / y_norm if y_norm else 0.0
    x_first, y_first = at(x, i), at(y, j)
    shift = at(columns.offset, j) * y_scale - at(rows.offset, i) * x_scale
    for k in range(0, window, SUM_LANES):
        # Unfused, so that swapping the windows changes only the sign and equal windows give 0.
        apart = (load(x, i + k, SUM_LANES) - x_first) * x_scale - (load(y, j + k, SUM_LANES) - y_first) * y_scale
        apart += shift
        if k + SUM_LANES > window:
            apart = where(first_lanes(window - k, SUM_LANES), apart, 0.0)
        sums = fma(apart, apart, sums)
    return total(sums) / 2


@helper
def _offer(best: Best, i: int, other: Best, j: int, score: Vector, offered: Vector, negligible: float) -> None:
    held = load(best.score, i, LANES)
    better = offered & (score < held)
    store(best.score, i, where(better, where(score > negligible, score, SETTLED), held))
    store(best.neighbor, i, where(better, count_from(other.origin + j, LANES), load(best.neighbor, i, LANES)))


@helper
def _walk(
    rows: Windows, columns: Windows, row_best: Best, column_best: Best, i: int, j: int, stop: int,
    window: int, normalize: bool,
) -> int:  # fmt: skip
    """Follow a diagonal from (i, j) until row `stop`, or until rounding matters. Returns the next row."""
    fresh_error = direct_error(window)
    start = _direct_score(rows, columns, i, j, window, normalize)
    size = at(rows.norm, i) * at(columns.norm, j) if normalize else start
    carried = spread((1 - start) * size if normalize else start, LANES)  # a covariance, or a score
    carried_error = spread(fresh_error * size, LANES)

    while i < stop:
        # The score is `excess / scale`; division waits until a pair looks promising.
        if normalize:
            row_df, column_df = load(rows.df, i, LANES), load(columns.df, j, LANES)
            row_norm, column_norm = load(rows.norm, i, LANES), load(columns.norm, j, LANES)
            change = running_sum(fma(row_df, load(columns.dg, j, LANES), column_df * load(rows.dg, i, LANES)))
            scale = row_norm * column_norm
            excess = scale - (carried + shift_up(change))
            sizes = fma(2.0, absolute(row_df), row_norm) * fma(2.0, absolute(column_df), column_norm)
            drift = fma(STEP_ERROR, running_sum(sizes), carried_error + UNDERFLOW)
            error = fma(fresh_error, scale, drift)
        else:
            entering = load(rows.samples, i + window, LANES) - load(columns.samples, j + window, LANES)
            leaving = load(rows.samples, i, LANES) - load(columns.samples, j, LANES)
            change = running_sum(entering * entering - leaving * leaving)
            scale = spread(1.0, LANES)
            excess = carried + shift_up(change)
            error = drift = fma(STEP_ERROR, running_sum(fma(entering, entering, absolute(excess))), carried_error)

        row_score, column_score = load(row_best.score, i, LANES), load(column_best.score, j, LANES)
        promising = neither_nan(row_score, column_score) & (excess - error < maximum(row_score, column_score) * scale)
        if bits(promising):
            score = excess / scale
            error = error / scale
            trusted = error * error <= score * TRUST_NORMALIZED if normalize else error <= score * TRUST_RAW
            doubtful = left = bits(promising) & ~bits(trusted & (score < 4.0 if normalize else promising))
            while left:
                lane = lowest_bit(left)
                left &= left - 1
                score = with_lane(score, lane, _direct_score(rows, columns, i + lane, j + lane, window, normalize))
            negligible = NEGLIGIBLE if normalize else 0.0
            _offer(row_best, i, column_best, j, score, promising, negligible)
            _offer(column_best, j, row_best, i, score, promising, negligible)
            if doubtful:
                return i + LANES

        carried += spread_last(change)
        carried_error = spread_last(drift)
        i += LANES
        j += LANES
    return i


@kernel
def refine(
    rows: Windows, columns: Windows, row_best: Best, column_best: Best, runs: Array, window: int, normalize: bool
) -> None:
    for run in range(len(runs)):
        i, diagonal = runs[run, 0] + 0, runs[run, 1] - runs[run, 0]
        stop = i + runs[run, 2]
        while i < stop:
            i = _walk(rows, columns, row_best, column_best, i, i + diagonal, stop, window, normalize)


@kernel
def scores(rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool, out: Array) -> None:
    for pair in range(len(pairs)):
        out[pair] = _direct_score(rows, columns, pairs[pair, 0], pairs[pair, 1], window, normalize)
