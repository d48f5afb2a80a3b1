"""The screen. Each lane follows one diagonal, and the running sums stay in registers.

Loading columns is what takes the time, so each load serves two rows, LANES apart. The upper row meets
the columns on the far half of a strip's diagonals, and the lower row on the near half.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from ..layout import Array, Cores, Grid, Levels
from ..rounding import DRIFT_STEPS
from .jit import OPTIONS, has_wide_vectors, helper, kernel
from .simd import Vector, at, bits, fma, load, lowest_bit, maximum, minimum, spread

LANES = 64 if has_wide_vectors() else 32  # as many as leave two sums in registers; one bit each in a word
STRIP = 2 * LANES
_ALL = -1 if LANES == 64 else 2**LANES - 1


@helper
def _swamped(passed: Array, first: int, step: int, grid: Grid) -> bool:
    """Whether every lane has passed for a while. A spike's slack does that, and fresh sums end it."""
    since = step - DRIFT_STEPS - grid.segments // 8
    if since < first:
        return False
    return (passed[0, step - 1] & passed[0, since]) == _ALL or (passed[1, step - 1] & passed[1, since]) == _ALL


@helper
def _step_cores(
    rows: Cores, limits: Array, i: int, bound: Vector, limit: Vector, norm: Vector, df: Vector, dg: Vector
) -> tuple[int, Vector]:
    row_limit = at(limits, i)
    passed = bits(bound > minimum(row_limit, limit) * norm * at(rows.norm, i))
    return passed if row_limit == row_limit else 0, fma(at(rows.dg, i), df, fma(at(rows.df, i), dg, bound))


def _scan_cores(
    rows: Any,
    columns: Any,
    row_limits: Array,
    column_limits: Array,
    grid: Grid,
    i: int,
    j: int,
    first: int,
    steps: int,
    passed: Array,
) -> int:
    # The sums never fall below the true covariance: each rounding error is added before it happens.
    upper_entry, lower_entry, entry = at(rows.first, i), at(rows.first, i + LANES), load(columns.first, j, LANES)
    upper, lower = entry * upper_entry, entry * lower_entry
    for k in range(grid.segments - 1):
        upper_entry += at(rows.rise, i + k * grid.stride)
        lower_entry += at(rows.rise, i + k * grid.stride + LANES)
        entry += load(columns.rise, j + k * grid.stride, LANES)
        upper, lower = fma(upper_entry, entry, upper), fma(lower_entry, entry, lower)
    error = load(columns.opening, j, LANES)
    upper = minimum(fma(at(rows.opening, i), error, upper), np.inf)  # an overflow may have left NaN
    lower = minimum(fma(at(rows.opening, i + LANES), error, lower), np.inf)

    for step in range(first, steps):
        if step % DRIFT_STEPS == 0:
            if _swamped(passed, first, step, grid):
                return step
            error = load(columns.drift, j, LANES)
            upper, lower = fma(at(rows.drift, i), error, upper), fma(at(rows.drift, i + LANES), error, lower)
        limit, norm = load(column_limits, j, LANES), load(columns.norm, j, LANES)
        df, dg = load(columns.df, j, LANES), load(columns.dg, j, LANES)
        passed[0, step], upper = _step_cores(rows, row_limits, i, upper, limit, norm, df, dg)
        passed[1, step], lower = _step_cores(rows, row_limits, i + LANES, lower, limit, norm, df, dg)
        i += grid.stride
        j += grid.stride
    return steps


@helper
def _enter(bound: Vector, apart: Vector, keep: float) -> Vector:
    return fma(apart * keep, apart, bound)


@helper
def _step_levels(
    rows: Levels, limits: Array, i: int, span: int, keep: float, bound: Vector, limit: Vector, old: Vector, new: Vector
) -> tuple[int, Vector]:
    row_limit = at(limits, i)
    passed = bits(bound < maximum(row_limit, limit))
    bound = _enter(_enter(bound, old - at(rows.level, i), -1.0), new - at(rows.level, i + span), keep)
    return passed if row_limit == row_limit else 0, bound


def _scan_levels(
    rows: Any,
    columns: Any,
    row_limits: Array,
    column_limits: Array,
    grid: Grid,
    i: int,
    j: int,
    first: int,
    steps: int,
    passed: Array,
) -> int:
    # The sums never exceed the squared distance: squares enter discounted and leave in full.
    keep, span = grid.keep, grid.segments * grid.stride
    upper = lower = spread(at(rows.level, i), LANES) * 0.0  # zeros in the precision of the levels
    for k in range(grid.segments):
        new = load(columns.level, j + k * grid.stride, LANES)
        upper = _enter(upper, new - at(rows.level, i + k * grid.stride), keep)
        lower = _enter(lower, new - at(rows.level, i + k * grid.stride + LANES), keep)

    for step in range(first, steps):
        if step % DRIFT_STEPS == 0 and _swamped(passed, first, step, grid):
            return step
        limit = load(column_limits, j, LANES)
        old, new = load(columns.level, j, LANES), load(columns.level, j + span, LANES)
        passed[0, step], upper = _step_levels(rows, row_limits, i, span, keep, upper, limit, old, new)
        passed[1, step], lower = _step_levels(rows, row_limits, i + LANES, span, keep, lower, limit, old, new)
        i += grid.stride
        j += grid.stride
    return steps


def _scan(*arguments: Any) -> Any:
    """Start sums at (i, j), which is step `first`, and follow them. Returns the step at which they were given up.

    Bit l of passed[r, step] is set where the block of row r and lane l passes.
    """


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
    return 3 * LANES * (grid.steps // (grid.bridge + 2) + 1)


@kernel
def screen(
    rows: Cores | Levels,
    columns: Cores | Levels,
    row_limits: Array,
    column_limits: Array,
    grid: Grid,
    strips: Array,
    piece: int,
    pieces: int,
    passed: Array,
    open_runs: Array,
    runs: Array,
) -> tuple[int, int]:
    """Screen one strip of one band after another, from `piece` on, while `runs` has room for the worst.

    Returns the next piece and the number of runs. `passed` (2, steps) and `open_runs` (LANES) are scratch.
    """
    count = 0
    while piece < pieces and count + most_runs(grid) <= len(runs):
        i = piece // len(strips) * grid.steps * grid.stride
        # No lower row comes as high as the first LANES rows, so there an upper row does the near half too.
        for near in range(1 if i else 2):
            j = i + strips[piece % len(strips)] + (0 if near else LANES)
            height = min(LANES if near else grid.steps * grid.stride, grid.rows - i, grid.columns - j)
            steps = -(-height // grid.stride)
            step = 0
            while step < steps:
                moved = step * grid.stride
                step = _scan(rows, columns, row_limits, column_limits, grid, i + moved, j + moved, step, steps, passed)
            for row in range(1 if near else 2):
                count = _append_runs(passed[row, :step], grid, i + row * LANES, j, open_runs, runs, count)
        piece += 1
    return piece, count
