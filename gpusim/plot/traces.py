"""Drawing a series of any length as the least and the greatest value at each of a few thousand places."""

import bisect
from collections.abc import Callable
from typing import Any

import numpy as np

_BINS = 2500  # more than a figure is wide in pixels
_JUMP = 5  # usual steps in time; no line is drawn across more
_SAMPLES_AT_ONCE = 2**20


def envelope(values: np.ndarray, bins: int = _BINS) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first position, the least and the greatest finite value of each stretch; NaN where it has none."""
    size = -(-len(values) // bins)
    lows, highs = [], []
    for start in range(0, len(values), step := size * max(_SAMPLES_AT_ONCE // size, 1)):
        part = np.asarray(values[start : start + step], float)
        part, starts = np.where(np.isinf(part), np.nan, part), np.arange(0, len(part), size)
        lows.append(np.fmin.reduceat(part, starts))
        highs.append(np.fmax.reduceat(part, starts))
    return np.arange(0, len(values), size), np.concatenate(lows), np.concatenate(highs)


def trace(
    axes: Any, values: np.ndarray, x_of: Callable[[Any], np.ndarray], follow: bool = False, **style: Any
) -> Any:  # fmt: skip
    """follow: draw it afresh when the user zooms, so that detail appears."""

    def draw(first: int, stop: int) -> None:
        starts, lows, highs = envelope(values[first:stop])
        places = x_of(starts + first)
        steps = np.diff(places)
        jumps = 1 + np.flatnonzero(steps > _JUMP * np.median(steps)) if len(steps) else starts[:0]
        places, lows, highs = (np.insert(one.astype(float), jumps, np.nan) for one in (places, lows, highs))
        x, y = np.repeat(places, 2), np.column_stack([lows, highs])
        y[1::2] = y[1::2, ::-1]  # up and down in turn, so that no stroke leaves the envelope
        known = np.pad(~np.isnan(lows), 1)
        line.set_data(x, y.ravel())
        line.set_markevery(np.flatnonzero(np.repeat(known[1:-1] & ~known[:-2] & ~known[2:], 2)).tolist())

    def zoom(axes: Any) -> None:
        low, high = sorted(axes.get_xlim())
        first, stop = (bisect.bisect(range(len(values)), x, key=lambda at: x_of([at])[0]) for x in (low, high))
        draw(max(first - 1, 0), stop + 1)

    # The markers are for values that stand alone between gaps.
    (line,) = axes.plot([], [], **{"linewidth": 1.0, "marker": ".", "markersize": 2} | style)
    draw(0, len(values))
    axes.update_datalim(line.get_xydata())
    axes.autoscale_view()
    if follow:
        axes.callbacks.connect("xlim_changed", zoom)
    return line
