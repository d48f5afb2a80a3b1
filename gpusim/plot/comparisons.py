"""Pictures of a query with what was found for it, and of how two series line up."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection

from .. import bounds
from ..analysis.path import warping_path
from ..errors import InputError
from ..index.index import Index
from ..metrics.elastic import DTW, LCSS
from ..metrics.metric import Metric, band_of
from ..series.recording import Recording
from .canvas import (
    FAINT,
    INK,
    MOST_CHANNELS,
    TimeAxis,
    as_recording,
    channel_label,
    colour,
    literal,
    moment,
    new_figure,
    shape_of,
    tidy,
)
from .overlays import legend_below, overlay
from .traces import trace

NEIGHBORS_HEIGHT, MATCHES_HEIGHT = 3.6, 5.4
MOST_SHOWN = 6
_MOST_LINKS = 80
_BANDED = DTW("10%")


def neighbors(query: Any, index: Index, ids: Any, distances: Any = None, *, figure: Any = None) -> Any:
    """One query with the first few of its neighbours in an index."""
    if not isinstance(index, Index):
        raise InputError(f"index must be the gpusim.Index that was searched, not {type(index).__name__}")
    query, found, figure = as_recording(query, "query"), _found(ids, distances), new_figure(figure, NEIGHBORS_HEIGHT)
    labels = [
        f"id {number}" + (f" ({literal(name, 20)})" if (name := index.names(number)) else "") + apart
        for number, apart in found
    ]
    series = [index.series(number) for number, _ in found]
    _with_query(figure.subplots(), query, series, labels, index.normalize, "Nearest series")
    return figure


def matches(
    query: Any, x: Any, starts: Any, distances: Any = None, *, normalize: bool = True, figure: Any = None
) -> Any:
    """Where one query was found in a recording, and the first few of those matches with it."""
    query, x, figure = as_recording(query, "query"), as_recording(x), new_figure(figure, MATCHES_HEIGHT)
    (above, below), time = figure.subplots(2, height_ratios=[2, 3]), TimeAxis(x)
    time.label(above)
    trace(above, np.atleast_2d(x.values)[0], time, follow=True, color=INK, linewidth=0.6)
    tidy(above, "Where the query matches", channel_label(x, 0))
    found, starts = _found(starts, distances), np.asarray(starts)
    if starts.max(initial=0) + len(query) > len(x) or len(query.channels) != len(x.channels):
        raise InputError("the matches do not fit x; pass the query and the recording that were searched")
    for rank, start in enumerate(starts[starts >= 0][:200].tolist()):
        shade = colour(rank) if rank < MOST_SHOWN else FAINT
        above.axvspan(*time([start, start + len(query)]), color=shade, alpha=0.45, zorder=3, linewidth=1.5)
    windows = [x.values[..., start : start + len(query)] for start, _ in found]
    query = Recording(query.values, channels=x.channels).timed(x.clock)
    _with_query(
        below, query, windows, [moment(x.clock, start) + apart for start, apart in found], normalize, "Best matches"
    )
    return figure


def _found(places: Any, distances: Any) -> list[tuple[int, str]]:
    """The first few ids or starts, each with the end of its label."""
    if np.ndim(places) != 1 or (distances is not None and np.shape(distances) != np.shape(places)):
        raise InputError("pass the results of one query, such as ids[0] and distances[0]")
    if np.asarray(places).dtype.kind not in "iu" and len(places):
        raise InputError("ids and starts must be whole numbers; pass them before the distances")
    ends = [""] * len(places) if distances is None else [f": distance {one:.3g}" for one in distances[:MOST_SHOWN]]
    return [(int(place), end) for place, end in zip(places[:MOST_SHOWN], ends, strict=False) if place >= 0]


def _with_query(
    axes: Any, query: Recording, series: list[np.ndarray], labels: list[str], normalize: bool, title: str
) -> None:
    shapes = [shape_of(np.atleast_2d(one)[:MOST_CHANNELS], normalize) for one in (query.values, *series)]
    styles = [{"color": "black", "linewidth": 2, "zorder": 4, "label": "query"}]
    styles += [{"color": colour(rank), "label": label} for rank, label in enumerate(labels)]
    lines = overlay(axes, query, shapes, styles, list(range(len(shapes[0]))))
    tidy(axes, title, "normalised" * (normalize and len(query.channels) == 1))
    legend_below(axes, lines, 3)


def alignment(x: Any, y: Any, metric: Metric = _BANDED, *, normalize: bool = True, figure: Any = None) -> Any:
    """The samples that a metric pairs, y in the envelope of x, and the path within its band.

    Of several channels all are aligned, and the first is drawn.
    """
    distance, path = warping_path(x, y, metric, normalize=normalize)
    a, b = (shape_of(np.atleast_2d(as_recording(one).values)[0], normalize) for one in (x, y))
    band, figure = band_of(metric, max(len(a), len(b))), new_figure(figure, 5)
    panels = figure.subplot_mosaic([["pairs", "path"], ["envelope", "path"]], width_ratios=[3, 2])

    drop = np.nan_to_num(np.fmax.reduce(b) - np.fmin.reduce(a))
    i, j = path[:: len(path) // _MOST_LINKS + 1].T
    links = np.stack([np.column_stack([i, a[i]]), np.column_stack([j, b[j] - drop])], axis=1)
    panels["pairs"].add_collection(LineCollection(list(links), color=FAINT, linewidth=0.6))
    panels["pairs"].set_yticks([])
    for name, shift in ("pairs", drop), ("envelope", 0):
        lines = [
            trace(panels[name], one, np.asarray, color=colour(n), linewidth=1.5) for n, one in enumerate([a, b - shift])
        ]
        panels[name].margins(x=0)
    panels["pairs"].legend(
        lines,
        ["x", "y"],
        fontsize=8,
        frameon=False,
        ncols=2,
        markerscale=0,
        loc="lower right",
        bbox_to_anchor=(1, 0.97),
    )
    tidy(panels["pairs"], f"Paired samples: {type(metric).__name__} distance {distance:.4g}")

    slack = metric.epsilon if isinstance(metric, LCSS) else 0
    lower, upper = bounds.envelope(a, band, normalize=False, device="cpu")
    panels["envelope"].fill_between(
        np.arange(len(a)),
        lower - slack,
        upper + slack,
        color=colour(0),
        alpha=0.15,
        linewidth=0,
        rasterized=len(a) > 5000,
    )
    panels["envelope"].set_xlabel("sample")
    tidy(
        panels["envelope"],
        f"The envelope of x, {f'for a band of {band:,} samples' if band < max(len(a), len(b)) else 'with no band'}",
    )

    ends = np.array([0, len(a) - 1])
    below, above = band + max(len(a) - len(b), 0), band + max(len(b) - len(a), 0)
    panels["path"].fill_between(ends, ends - below, ends + above, color=FAINT, alpha=0.25, linewidth=0)
    panels["path"].plot(*path.T, "." if isinstance(metric, LCSS) else "-", color=INK, markersize=3)
    panels["path"].set(xlim=(0, len(a) - 0.5), ylim=(0, len(b) - 0.5), xlabel="sample of x")
    tidy(panels["path"], "The path in its band", "sample of y")
    return figure
