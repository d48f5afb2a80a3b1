"""A picture of why window lengths were suggested."""

from typing import Any

import numpy as np
from matplotlib import ticker

from ..profile.channel_search import as_channels
from ..profile.lengths import ladder_of, lag_differences
from ..series.clock import describe_window, unit_for
from ..series.timed import clock_of
from .canvas import FAINT, INK, colour, new_figure, tidy
from .traces import trace

HEIGHT = 3.2


def windows(x: Any, *, figure: Any = None) -> Any:
    """How much samples differ at each lag, with the periods that dips show and the lengths of `suggest_windows`."""
    channels, clock, figure = as_channels(x), clock_of(x), new_figure(figure, HEIGHT)
    ladder = ladder_of(differences := lag_differences(channels), channels.shape[1])
    curve, axes = (
        differences[: 3 * max(max(rung.window, rung.period) for rung in ladder)] / len(channels),
        figure.subplots(),
    )
    # Dense at short lags, where the scale is stretched.
    for first, stop in (0, 2000), (1999, len(curve)):
        if first < min(stop, len(curve)):
            trace(axes, curve[first:stop], lambda at, first=first: at + first + 1, color=INK)  # type: ignore[misc]
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(plain := ticker.StrMethodFormatter("{x:,g}"))
    axes.set(xlim=(1, len(curve)), xlabel="lag (samples)")

    lines = [axes.axvline(rung.window, color=FAINT, linestyle=":") for rung in ladder][:1]
    labels = [f"suggested windows: {', '.join(f'{rung.window}' for rung in ladder)}"]
    for number, (period, strength) in enumerate(
        sorted({(rung.period, rung.strength) for rung in ladder if rung.period})
    ):
        lines += axes.plot(period, curve[period - 1], "o", color=colour(number), markeredgecolor="white", markersize=8)
        labels.append(f"period of {describe_window(period, clock)}, strength {strength:.2f}")
    if clock and clock.rate:
        unit, size = unit_for(np.median([rung.window for rung in ladder]) / clock.rate)
        samples = size * clock.rate
        top = axes.secondary_xaxis("top", (lambda lag: lag / samples, lambda time: time * samples))
        top.xaxis.set_major_formatter(f"{plain.fmt} {unit}")
        top.tick_params(labelsize=8)
    axes.legend(lines, labels, fontsize=8, loc="best", framealpha=0.9, edgecolor="white")
    tidy(
        axes,
        "Evidence for the window: " + ("a dip is a period" if ladder[0].period else "no period shows"),
        "mean squared difference\n(in variances)",
    )
    return figure
