"""The float32 screen. Each lane follows one diagonal; a strip's running sums stay in registers."""

from typing import Any

import numpy as np
from numba.extending import overload

from ..layout import Array, Cores, Grid, Levels
from ..rounding import DRIFT_STEPS, raw_keep
from .jit import OPTIONS, helper, kernel
from .simd import at, bits, fma, load, lowest_bit, maximum, minimum, spread

STRIP = 64  # one bit each in a word

helper(raw_keep)


def _scan_cores(
    rows: Any, columns: Any, row_limits: Array, column_limits: Array, grid: Grid, i: int, j: int, passed: Array
) -> None:
    # `bound` never falls below the true covariance: each rounding error is added before it happens.
    row_entry, column_entry = at(rows.first, i), load(columns.first, j, STRIP)
    bound = column_entry * row_entry
    for k in range(grid.segments - 1):
        row_entry += at(rows.rise, i + k * grid.stride)
        column_entry += load(columns.rise, j + k * grid.stride, STRIP)
        bound = fma(row_entry, column_entry, bound)
    bound = minimum(fma(at(rows.opening, i), load(columns.opening, j, STRIP), bound), np.inf)

    for step in range(len(passed)):
        if step % DRIFT_STEPS == 0:
            bound = fma(at(rows.drift, i), load(columns.drift, j, STRIP), bound)
        row_limit = at(row_limits, i)
        limit = minimum(row_limit, load(column_limits, j, STRIP))
        word = bits(bound > limit * load(columns.norm, j, STRIP) * at(rows.norm, i))
        passed[step] = word if row_limit == row_limit else 0
        bound = fma(at(rows.df, i), load(columns.dg, j, STRIP), bound)
        bound = fma(at(rows.dg, i), load(columns.df, j, STRIP), bound)
        i += grid.stride
        j += grid.stride


def _scan_levels(
    rows: Any, columns: Any, row_limits: Array, column_limits: Array, grid: Grid, i: int, j: int, passed: Array
) -> None:
    # `bound` never exceeds the squared distance: squares enter discounted and leave in full.
    keep, span = raw_keep(grid.segments), grid.segments * grid.stride
    bound = spread(np.float32(0), STRIP)
    for k in range(grid.segments):
        entering = load(columns.level, j + k * grid.stride, STRIP) - at(rows.level, i + k * grid.stride)
        bound = fma(entering * keep, entering, bound)

    for step in range(len(passed)):
        row_limit = at(row_limits, i)
        word = bits(bound < maximum(row_limit, load(column_limits, j, STRIP)))
        passed[step] = word if row_limit == row_limit else 0
        leaving = load(columns.level, j, STRIP) - at(rows.level, i)
        bound = fma(leaving * -1.0, leaving, bound)
        entering = load(columns.level, j + span, STRIP) - at(rows.level, i + span)
        bound = fma(entering * keep, entering, bound)
        i += grid.stride
        j += grid.stride


def _scan(*arguments: Any) -> None:
    """Set bit l of passed[t] where the block at (i, j + l), moved t steps on, passes."""


@overload(_scan, jit_options=OPTIONS, strict=False)
def _choose_scan(rows: Any, *others: Any) -> Any:
    return _scan_cores if rows.instance_class is Cores else _scan_levels


@helper
def _append_runs(passed: Array, grid: Grid, i: int, j: int, open_runs: Array, runs: Array, count: int) -> int:
    """Turn each lane's passing blocks into runs. `open_runs[lane]` is its latest run's place in `runs`."""
    before = seen = 0
    for step in range(len(passed) + 1):
        word = passed[step] if step < len(passed) else 0
        changed = word ^ before
        row = i + step * grid.stride
        while changed:
            lane = lowest_bit(changed)
            changed &= changed - 1
            run = open_runs[lane]
            if before >> lane & 1:
                runs[run, 2] = row - runs[run, 0]
            elif not seen >> lane & 1 or row - runs[run, 0] - runs[run, 2] > grid.bridge * grid.stride:
                runs[count, 0], runs[count, 1] = row, row - i + j + lane
                open_runs[lane] = count
                count += 1
        before = word
        seen |= word
    return count


@helper
def most_runs(grid: Grid) -> int:
    """How many runs one strip can give in one band."""
    return STRIP * (grid.steps // (grid.bridge + 2) + 1)


@kernel
def screen(
    rows: Cores | Levels, columns: Cores | Levels, row_limits: Array, column_limits: Array, grid: Grid,
    strips: Array, piece: int, pieces: int, scratch: Array, runs: Array,
) -> tuple[int, int]:  # fmt: skip
    """Screen one strip of one band after another, from `piece` on, while `runs` has room for the worst.

    Returns the next piece and the number of runs. `scratch` holds STRIP + grid.steps words.
    """
    count = 0
    while piece < pieces and count + most_runs(grid) <= len(runs):
        i = piece // len(strips) * grid.steps * grid.stride
        j = i + strips[piece % len(strips)]
        steps = min(grid.steps, -(-min(grid.rows - i, grid.columns - j) // grid.stride))
        if steps > 0:
            passed = scratch[STRIP : STRIP + steps]
            _scan(rows, columns, row_limits, column_limits, grid, i, j, passed)
            count = _append_runs(passed, grid, i, j, scratch, runs, count)
        piece += 1
    return piece, count
