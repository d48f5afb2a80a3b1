"""Short series on top of each other."""

from typing import Any

import numpy as np
from matplotlib.transforms import offset_copy

from ..series.recording import Recording
from .canvas import channel_label, within_window
from .traces import trace


def overlay(
    axes: Any, x: Recording, shapes: list[np.ndarray], styles: list[dict[str, Any]], channels: list[int]
) -> list[Any]:  # fmt: skip
    """Each shape is (channels, length), and channels are drawn one below the other. It gives a line for each."""
    places = within_window(axes, x.clock, max(shape.shape[1] for shape in shapes))
    everything = np.hstack(shapes)
    lows, highs = (np.nan_to_num(end.reduce(everything, axis=1)) for end in (np.fmin, np.fmax))
    shifts = np.concatenate([[0], np.cumsum(1.1 * (lows[:-1] - highs[1:]))])
    lines = [
        [trace(axes, values + shift, places.take, **style) for values, shift in zip(shape, shifts, strict=True)][-1]
        for shape, style in zip(shapes, styles, strict=True)
    ]
    if len(x.channels) > 1:
        axes.set_yticks(shifts + (lows + highs) / 2, [channel_label(x, channel) for channel in channels])
    axes.margins(x=0)
    return lines


def legend_below(axes: Any, lines: list[Any], columns: int = 1) -> None:
    below = offset_copy(axes.transAxes, axes.get_figure(root=True), y=-28, units="points")
    style = {"fontsize": 8, "frameon": False, "markerscale": 0, "borderaxespad": 0, "labelspacing": 0.2}
    axes.legend(handles=lines, loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=below, ncols=columns, **style)
