"""The float64 refine. Lanes are consecutive pairs of one diagonal, joined by a running sum."""

from ..layout import SETTLED, Array, Best, Windows, Zone
from ..rounding import ROOT_GAP, SCORE_GAP, STEP_ERROR, UNDERFLOW, norm_error, sum_error
from .best import LANES, offer
from .jit import helper, kernel
from .simd import (
    Vector,
    absolute,
    at,
    bits,
    first_lanes,
    fma,
    load,
    lowest_bit,
    maximum,
    neither_nan,
    outside,
    root,
    running_sum,
    shift_up,
    spread,
    spread_last,
    total,
    where,
    with_lane,
)

SUM_LANES = 16  # enough independent sums to hide the latency of an addition

helper(norm_error)
helper(sum_error)


@helper
def direct_score(rows: Windows, columns: Windows, i: int, j: int, window: int, normalize: bool) -> float:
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
def opening_error(score: float, window: int, normalize: bool) -> float:
    """Bound the error of a covariance over its norms, or of a raw score, that starts from a direct score."""
    return sum_error(window) * score + (norm_error(window) * (1 + 2 * score) if normalize else 0.0)


@helper
def step_size(row_df: Vector, column_df: Vector, row_norm: Vector, column_norm: Vector) -> Vector:
    """A step from these windows errs by at most STEP_ERROR times this. The df are magnitudes."""
    return fma(row_df, fma(4.0, column_df, column_norm), fma(column_df, row_norm, column_norm * row_norm * (1 / 64)))


@helper
def bar_for(score: Vector, normalize: bool) -> Vector:
    if not normalize:
        return score * (1 - SCORE_GAP)
    if not bits(score < (SCORE_GAP / ROOT_GAP) ** 2):  # the usual case, which needs no root
        return score - SCORE_GAP
    lowered = maximum(0.0, root(maximum(0.0, score)) - ROOT_GAP)
    return maximum(score - SCORE_GAP, lowered * lowered)


@helper
def _walk(
    rows: Windows,
    columns: Windows,
    row_best: Best,
    column_best: Best,
    i: int,
    j: int,
    stop: int,
    window: int,
    normalize: bool,
    zone: Zone,
) -> int:
    """Follow a diagonal from (i, j) until row `stop`, or until rounding matters. Returns the next row."""
    scale_error = norm_error(window)
    start = direct_score(rows, columns, i, j, window, normalize)
    size = at(rows.norm, i) * at(columns.norm, j) if normalize else 1.0
    carried = spread((1 - start) * size if normalize else start, LANES)  # a covariance, or a score
    carried_error = spread(opening_error(start, window, normalize) * size, LANES)

    while i < stop:
        # The score is `excess / scale`; division waits until a pair looks promising.
        if normalize:
            row_df, column_df = load(rows.df, i, LANES), load(columns.df, j, LANES)
            row_norm, column_norm = load(rows.norm, i, LANES), load(columns.norm, j, LANES)
            change = running_sum(fma(row_df, load(columns.dg, j, LANES), column_df * load(rows.dg, i, LANES)))
            scale = row_norm * column_norm
            excess = scale - (carried + shift_up(change))
            sizes = step_size(absolute(row_df), absolute(column_df), row_norm, column_norm)
            drift = fma(STEP_ERROR, running_sum(sizes), carried_error + UNDERFLOW)
            error = fma(scale_error, scale, drift)
        else:
            entering = load(rows.samples, i + window, LANES) - load(columns.samples, j + window, LANES)
            leaving = load(rows.samples, i, LANES) - load(columns.samples, j, LANES)
            change = running_sum(entering * entering - leaving * leaving)
            scale = spread(1.0, LANES)
            excess = carried + shift_up(change)
            error = drift = fma(STEP_ERROR, running_sum(fma(entering, entering, absolute(excess))), carried_error)

        row_bar, column_bar = load(row_best.bars, i, LANES), load(column_best.bars, j, LANES)
        promising = neither_nan(row_bar, column_bar) & (excess - error < maximum(row_bar, column_bar) * scale)
        if bits(promising):
            row_place, column_place = load(row_best.places, i, LANES), load(column_best.places, j, LANES)
            promising = promising & outside(column_place, row_place, zone.before, zone.after)
            least, most = maximum(0.0, (excess - error) / scale), (excess + error) / scale
            bar = bar_for(most, normalize)
            # A pair may set a bar only if its own score is surely not under that bar.
            doubtful = left = bits(promising) & ~bits(bar <= least)
            while left:
                lane = lowest_bit(left)
                left &= left - 1
                exact = direct_score(rows, columns, i + lane, j + lane, window, normalize)
                least, most = with_lane(least, lane, exact), with_lane(most, lane, exact)
                bar = bar_for(most, normalize)
            bar = where(bar > 0.0, bar, SETTLED)
            offer(row_best, i, bar, column_place, promising & (least < row_bar), window)
            # The two may share windows, so the first offer may have lowered these bars.
            offer(column_best, j, bar, row_place, promising & (least < load(column_best.bars, j, LANES)), window)
            if doubtful:
                return i + LANES

        carried += spread_last(change)
        carried_error = spread_last(drift)
        i += LANES
        j += LANES
    return i


@kernel
def refine(
    rows: Windows, columns: Windows, row_best: Best, column_best: Best, runs: Array, window: int, normalize: bool,
    zone: Zone,
) -> None:  # fmt: skip
    for run in range(len(runs)):
        i, diagonal = runs[run, 0] + 0, runs[run, 1] - runs[run, 0]
        stop = i + runs[run, 2]
        while i < stop:
            i = _walk(rows, columns, row_best, column_best, i, i + diagonal, stop, window, normalize, zone)


@kernel
def scores(rows: Windows, columns: Windows, pairs: Array, window: int, normalize: bool, out: Array) -> None:
    for pair in range(len(pairs)):
        out[pair] = direct_score(rows, columns, pairs[pair, 0], pairs[pair, 1], window, normalize)
