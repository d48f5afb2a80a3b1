"""The profile of several channels, in float64. Each lane follows one diagonal, with a running sum for each channel.

A sum is opened, or opened afresh, only when a pair looks promising and the sum's error could matter.
"""

import math
from typing import NamedTuple

from ..layout import SETTLED, Array, Best, Channels, Ranking
from ..rounding import CHANNEL_GAP, CHANNEL_SHRINK, STEP_ERROR, UNOPENED, norm_error
from .jit import helper, kernel
from .refine import direct_score, opening_error
from .simd import (
    Vector,
    absolute,
    at,
    bits,
    fma,
    lane_of,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    overwrite,
    root,
    spread,
    store,
    where,
)

LANES = 32


class Scratch(NamedTuple):
    """Each holds LANES values for each channel."""

    carried: Array  # a covariance, or a score
    carried_error: Array
    least: Array  # never above the score
    error: Array
    totals: Array  # of the roots of `least` in ranked order, up to this one


@helper
def _step(
    rows: Channels, columns: Channels, i: int, j: int, window: int, normalize: bool, held: Vector, error: Vector
) -> tuple[Vector, Vector]:
    """From the pair (i, j) to the next."""
    x, y = rows.windows, columns.windows
    if normalize:
        change = fma(at(x.df, i), load(y.dg, j, LANES), load(y.df, j, LANES) * at(x.dg, i))
        return held + change, fma(at(rows.weight, i), load(columns.weight, j, LANES), error)
    entering = load(y.samples, j + window, LANES) - at(x.samples, i + window)
    leaving = load(y.samples, j, LANES) - at(x.samples, i)
    return held + (entering * entering - leaving * leaving), fma(
        STEP_ERROR, fma(entering, entering, absolute(held)), error
    )


@helper
def _insert(totals: Array, place: int, least: Vector, ranking: Ranking) -> None:
    """Sort a channel's distance in among those before it."""
    value = root(least) * ranking.sign
    for earlier in range(ranking.fixed * LANES, place, LANES):
        held = load(totals, earlier, LANES)
        overwrite(totals, earlier, minimum(held, value))
        value = maximum(held, value)
    store(totals, place, value)


@helper
def _add_up(totals: Array, ranking: Ranking, row_best: Best, column_best: Best, i: int, j: int) -> int:
    """Turn sorted distances into totals. Returns the lanes in which one is under a bar."""
    total, promising = spread(0.0, LANES), 0
    for place in range(0, len(totals), LANES):
        total = fma(load(totals, place, LANES), ranking.sign, total)
        store(totals, place, total)
        promising |= bits(total < maximum(at(row_best.bars, i), load(column_best.bars, j, LANES)))
        i += len(row_best.places)
        j += len(column_best.places)
    return promising


@helper
def _reopen(
    rows: Channels, columns: Channels, i: int, j: int, lanes: int, window: int, normalize: bool, scratch: Scratch
) -> bool:
    """Sum directly each score of these lanes that is in doubt. Returns whether there was one."""
    any_doubt = False
    for place in range(0, len(scratch.least), LANES):
        least, error = load(scratch.least, place, LANES), load(scratch.error, place, LANES)
        left = lanes & ~bits(error * error <= least * CHANNEL_GAP**2 if normalize else error <= least * CHANNEL_GAP)
        left &= bits(absolute(load(columns.base, j, LANES) + at(rows.base, i)) < math.inf)
        while left:
            lane = lowest_bit(left)
            left &= left - 1
            exact = direct_score(rows.windows, columns.windows, i, j + lane, window, normalize)
            size = at(rows.windows.norm, i) * at(columns.windows.norm, j + lane) if normalize else 1.0
            scratch.carried[place + lane] = (1 - exact) * size if normalize else exact
            scratch.carried_error[place + lane] = opening_error(exact, window, normalize) * size
            scratch.least[place + lane], any_doubt = exact, True
        i += rows.pitch
        j += columns.pitch
    return any_doubt


@helper
def _offer(totals: Array, row_best: Best, column_best: Best, i: int, j: int, normalize: bool) -> None:
    row_place, column_places = at(row_best.places, i), load(column_best.places, j, LANES)
    for level in range(len(row_best.bars)):
        total = load(totals, level * LANES, LANES)
        bar = total * CHANNEL_SHRINK - (CHANNEL_GAP * (level + 1) if normalize else 0.0)
        bar = where(bar > 0.0, bar, SETTLED)
        place = j + level * len(column_best.places)
        held = load(column_best.bars, place, LANES)
        if bits(total < held):
            overwrite(column_best.bars, place, where(total < held, bar, held))
            overwrite(
                column_best.neighbors, place, where(total < held, row_place, load(column_best.neighbors, place, LANES))
            )
        if bits(total < row_best.bars[level, i]):
            # By total: bars tie near 0, where a lane that was not promising may hold only a loose bound.
            lane = lowest_bit(bits(total <= -largest(0.0 - total)))
            row_best.bars[level, i], row_best.neighbors[level, i] = lane_of(bar, lane), lane_of(column_places, lane)


@kernel
def join_channels(
    rows: Channels, columns: Channels, row_best: Best, column_best: Best, diagonals: Array, window: int,
    normalize: bool, ranking: Ranking, scratch: Scratch,
) -> None:  # fmt: skip
    """Follow LANES diagonals from each of those given."""
    scale_error, totals = norm_error(window), scratch.totals
    for diagonal in diagonals:
        for place in range(len(totals)):
            scratch.carried[place], scratch.carried_error[place] = 0.0, UNOPENED
        for row in range(min(rows.length, columns.length - diagonal)):
            i, j = row, row + diagonal
            for place in range(0, len(totals), LANES):
                held, error = load(scratch.carried, place, LANES), load(scratch.carried_error, place, LANES)
                if row:
                    held, error = _step(rows, columns, i - 1, j - 1, window, normalize, held, error)
                    store(scratch.carried, place, held)
                    store(scratch.carried_error, place, error)
                if normalize:
                    scale = load(columns.inverse, j, LANES) * at(rows.inverse, i)
                    held, error = 0.0 - held * scale, fma(error, scale, scale_error)
                least = maximum(load(columns.base, j, LANES) + at(rows.base, i) + held - error, 0.0)
                store(scratch.least, place, least)
                store(scratch.error, place, error)
                _insert(totals, place, least, ranking)
                i += rows.pitch
                j += columns.pitch

            promising = _add_up(totals, ranking, row_best, column_best, row, row + diagonal)
            if promising:
                if _reopen(rows, columns, row, row + diagonal, promising, window, normalize, scratch):
                    for place in range(0, len(totals), LANES):
                        _insert(totals, place, load(scratch.least, place, LANES), ranking)
                    _add_up(totals, ranking, row_best, column_best, row, row + diagonal)
                _offer(totals, row_best, column_best, row, row + diagonal, normalize)
