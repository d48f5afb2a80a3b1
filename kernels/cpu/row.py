"""One window against a range of others, from covariances that are carried from the window before. Lanes are columns."""

from typing import NamedTuple

from ..layout import SETTLED, Array, Windows
from ..rounding import STEP_ERROR, UNDERFLOW, norm_error
from .best import LANES
from .jit import helper, kernel
from .refine import bar_for, direct_score, opening_error, step_size
from .simd import absolute, at, bits, first_lanes, fma, largest, load, lowest_bit, maximum, neither_nan, spread, store


class Nearest(NamedTuple):
    """For each window, as in `Best` with one neighbour."""

    bars: Array
    neighbors: Array
    scores: Array  # directly summed


@helper
def _take(nearest: Nearest, i: int, j: int, score: float, normalize: bool) -> None:
    bar = largest(bar_for(spread(score, LANES), normalize))
    nearest.bars[i], nearest.neighbors[i], nearest.scores[i] = bar if bar > 0 else SETTLED, j, score


@kernel
def offer_row(
    windows: Windows, nearest: Nearest, i: int, first: int, stop: int, carried: Array, errors: Array, stepping: bool,
    mutual: bool, window: int, exclusion: int, normalize: bool, changed: Array,
) -> tuple[int, int]:  # fmt: skip
    """Offer the columns outside its exclusion zone to window i, and if `mutual`, it to them.

    It lists those that took it. It returns their number, and that of the pairs that it summed directly.

    windows: their df and dg are of the step *into* each.
    carried, errors: from column `first` on, with padding: the covariances, and bounds on their errors. If `stepping`,
        they are of the pairs one before, and are brought up to date.
    """
    row_df, row_dg = (at(windows.df, i), at(windows.dg, i)) if stepping else (0.0, 0.0)
    row_norm, scale_error, count, summed = at(windows.norm, i), 2 * norm_error(window), 0, 0
    for j in range(first, stop, LANES):
        df, norm = load(windows.df, j, LANES), load(windows.norm, j, LANES)
        covariance, error = load(carried, j - first, LANES), load(errors, j - first, LANES)
        if stepping:
            covariance += fma(load(windows.dg, j, LANES), row_df, df * row_dg)
            # A step changes a norm by at most 2 |df|.
            df, own = absolute(df), abs(row_df)
            error += fma(step_size(own, df, row_norm + 2 * own, fma(df, 2.0, norm)), STEP_ERROR, UNDERFLOW)
            store(carried, j - first, covariance)
            store(errors, j - first, error)

        # The score is at least `excess / scale`.
        if normalize:
            scale = norm * row_norm
            excess = scale * (1 - scale_error) - covariance - error
        else:
            shift = (load(windows.samples, j, LANES) - at(windows.samples, i)) + (
                load(windows.offset, j, LANES) - at(windows.offset, i)
            )
            scale, squares = spread(1.0, LANES), fma(norm, norm, row_norm * row_norm) * (1 - 2 * scale_error)
            excess = fma(shift * shift, window * (1 - 2.0**-36), squares) - (covariance + error) * 2.0
        row_bar, column_bar = spread(nearest.bars[i], LANES), load(nearest.bars, j, LANES)
        bar = maximum(row_bar, column_bar) if mutual else row_bar
        left = bits(neither_nan(row_bar, column_bar) & (excess < bar * scale) & first_lanes(stop - j, LANES))
        while left:
            column = j + lowest_bit(left)
            left &= left - 1
            if abs(column - i) <= exclusion:
                continue
            summed += 1
            score, size = direct_score(windows, windows, i, column, window, True), row_norm * at(windows.norm, column)
            carried[column - first], errors[column - first] = (
                (1 - score) * size,
                opening_error(score, window, True) * size,
            )
            score = score if normalize else direct_score(windows, windows, i, column, window, False)
            if score < nearest.bars[i]:
                _take(nearest, i, column, score, normalize)
            if mutual and score < nearest.bars[column]:
                _take(nearest, column, i, score, normalize)
                changed[count] = column
                count += 1
    return count, summed
