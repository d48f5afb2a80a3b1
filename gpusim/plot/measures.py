"""Pictures of tables of measures."""

from typing import Any

import numpy as np
from matplotlib import colormaps

from ..analysis.describing import rhythm
from ..analysis.describing.dependence import KINDS
from ..errors import InputError
from .canvas import FAINT, INK, TimeAxis, as_recording, channel_label, colour, literal, new_figure, tidy
from .traces import trace

DEPENDENCE_HEIGHT, BURSTS_HEIGHT, SPREAD_HEIGHT = 3.2, 2.2, 4.5
_MOST_SHADED = 200


def _require_columns(table: Any, names: list[str], source: str) -> None:
    if not (set(names) <= set(getattr(table, "columns", ())) and len(table)):
        raise InputError(f"table must be one from {source}, with some rows")


def tightness(table: Any, *, figure: Any = None) -> Any:
    """A table of `gpusim.representations.compare`: each representation's tightness and retained energy, by storage."""
    _require_columns(table, ["representation", "storage", "tightness", "retained_energy"], "representations.compare")
    grids = [
        table.pivot_table(name, "representation", "storage", dropna=False) for name in ("tightness", "retained_energy")
    ]
    order = grids[0].fillna(0).mean(axis=1).sort_values().index
    figure, shades = new_figure(figure, 1.2 + 0.28 * len(order)), np.linspace(0.85, 0, len(grids[0].columns))
    titles = "Tightness: the lower bound over the true distance", "Retained energy"
    for axes, grid, title in zip(figure.subplots(1, 2, sharey=True), grids, titles, strict=True):
        grid, places = grid.loc[order], np.arange(len(order))
        axes.hlines(places, 0, 1, color=FAINT, linewidth=0.4)
        for storage, shade in zip(grid.columns, shades, strict=True):
            axes.scatter(
                grid[storage], places, 40, [colormaps["viridis"](shade)], label=f"{storage:,} numbers", zorder=3
            )
        axes.set_yticks(places, [literal(name) for name in order])
        axes.set_xlim(-0.02, 1.02)
        tidy(axes, title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=8, fontsize=8, frameon=False)
    return figure


def dependence(table: Any, *, figure: Any = None) -> Any:
    """A table of `gpusim.measures.dependence`: the three correlations by lag; for many series, their medians."""
    _require_columns(table, ["lag", *KINDS], "measures.dependence")
    curves, axes = (
        table.groupby("lag")[list(KINDS)].median(),
        (figure := new_figure(figure, DEPENDENCE_HEIGHT)).subplots(),
    )
    axes.axhline(0, color=INK, linewidth=0.5)
    for number, kind in enumerate(KINDS):
        axes.plot(curves.index, curves[kind], ".-", markersize=3, color=colour(number), label=kind)
    axes.legend(fontsize=8, frameon=False, ncols=3)
    axes.set_xlabel("lag (samples)")
    tidy(axes, "Correlation by lag" + " (medians)" * (len(curves) < len(table)))
    return figure


def bursts(x: Any, table: Any = None, *, figure: Any = None) -> Any:
    """One channel, with the highest of its bursts shaded. table: from `gpusim.measures.bursts`."""
    x, axes = as_recording(x), (figure := new_figure(figure, BURSTS_HEIGHT)).subplots()
    if len(x.channels) > 1:
        raise InputError(f"x has {len(x.channels)} channels; pass one")
    table, time = rhythm.bursts(x) if table is None else table, TimeAxis(x)
    if not {"start", "stop", "height"} <= set(getattr(table, "columns", ())):
        raise InputError("table must be one from measures.bursts")
    time.label(axes)
    trace(axes, x.values.ravel(), time, follow=True, color=INK, linewidth=0.6)
    for ends in table.nlargest(_MOST_SHADED, "height")[["start", "stop"]].to_numpy():
        axes.axvspan(*time(ends), color=colour(0), alpha=0.4, linewidth=1)
    tidy(axes, f"{len(table):,} burst(s)", channel_label(x, 0))
    return figure


def spread(table: Any, figure: Any) -> None:
    """How some columns of a table of `describe` are spread over the series."""
    names = "period", "bursts", "permutation_entropy", "entropy_rate", "lag_r2", "maximal"
    for axes, name in zip(figure.subplots(2, 3).flat, names, strict=True):
        counts, edges = np.histogram(table[name].dropna().round(9), 30)
        axes.stairs(counts, edges, fill=True, color=colour(1))
        tidy(axes, name.replace("_", " "), "series")
