"""Pictures of clusters: their members, their tree, a map, and a calendar."""

from typing import Any

import numpy as np
from matplotlib import colors, patches

from ..errors import InputError
from ..runtime.arrays import as_list
from ..series.archive import Archive
from .canvas import FAINT, INK, MOST_PANELS, as_recording, colour, literal, new_figure, shape_of, tidy, within_window
from .traces import trace

TREE_HEIGHT, MAP_HEIGHT = 4, 5
_MOST_MEMBERS, _MOST_LEAVES, _MOST_YEARS, _COLUMNS = 40, 60, 12, 4
_MORE_COLOURS = "#f0e442", "#332288", "#882255", "#999933", "#44aa99", "#000000"


def cluster_colour(label: int) -> Any:
    return FAINT if label < 0 else colour(label) if label % 12 < 6 else _MORE_COLOURS[label % 6]


def _as_labels(labels: Any, count: int) -> np.ndarray:
    labels = np.asarray(getattr(labels, "labels_", labels))
    if labels.shape != (count,) or labels.dtype.kind not in "iu":
        raise InputError(f"labels must be a fitted clusterer, or a whole number for each of the {count:,} series")
    return labels.astype(np.int64)


def _legend(figure: Any, labels: np.ndarray) -> None:
    shown = np.unique(labels)[:MOST_PANELS].tolist()
    handles = [patches.Patch(color=cluster_colour(n), label="gaps" if n < 0 else f"cluster {n}") for n in shown]
    figure.legend(handles=handles, loc="outside lower center", ncols=min(len(shown), 9), fontsize=8, frameon=False)


def members_height(clusters: int) -> float:
    return 0.3 + 2 * -(-min(max(clusters, 1), MOST_PANELS) // _COLUMNS)


def members(X: Any, labels: Any, *, normalize: bool = True, figure: Any = None) -> Any:
    """Some members of each of the first 12 clusters, and their mean. Of several channels, the first is drawn.

    labels: a fitted clusterer, or its `labels_`.
    """
    series = as_list(X) or np.asarray(X)
    labels = _as_labels(labels, len(series))
    shown, clock = (
        np.unique(labels[labels >= 0])[:MOST_PANELS],
        as_recording(X[0]).clock if isinstance(X, Archive) else None,
    )
    figure, columns = new_figure(figure, members_height(len(shown))), min(max(len(shown), 1), _COLUMNS)
    grid = figure.subplots(max(-(-len(shown) // columns), 1), columns, sharey=True, squeeze=False).ravel()
    for axes, label in zip(grid, shown.tolist(), strict=False):
        own = np.flatnonzero(labels == label)
        some = own[:: -(-len(own) // _MOST_MEMBERS)]
        shapes = [shape_of(np.atleast_2d(as_recording(series[number]).values)[0], normalize) for number in some]
        places = within_window(axes, clock, max(map(len, shapes)))
        for shape in shapes:
            trace(
                axes,
                shape,
                places.take,
                color=cluster_colour(label),
                alpha=max(1.5 / (len(some) + 1), 0.25),
                linewidth=0.7,
            )
        if len(set(map(len, shapes))) == 1:
            trace(axes, np.mean(shapes, axis=0), places.take, color=INK, linewidth=1.6)
        tidy(axes, f"Cluster {label}: {len(own):,} series")
        axes.margins(x=0)
    for axes in grid[len(shown) :]:
        axes.set_axis_off()
    grid[0].set_ylabel("normalised" * normalize, fontsize=9)
    return figure


def dendrogram(model: Any, names: Any = None, *, figure: Any = None) -> Any:
    """The tree of a fitted `Hierarchical` or `AutoregressiveClustering`. Of a large one, the last 60 branches.

    names: one for each series that it was fitted to; by default their positions.
    """
    from scipy.cluster import hierarchy

    if len(getattr(model, "linkage_", ())) == 0:
        raise InputError("model must be a Hierarchical or an AutoregressiveClustering, fitted to two or more series")
    names = np.arange(len(model.labels_)) if names is None else np.asarray(names, object)
    if names.shape != model.labels_.shape:
        raise InputError(f"there are {names.size:,} names for {len(model.labels_):,} series; give one for each")
    names, nodes = names[model.labels_ >= 0], model.labels_[model.labels_ >= 0].tolist()
    for left, right in model.linkage_[:, :2].astype(int).tolist():
        nodes.append(nodes[left] if nodes[left] == nodes[right] else -1)

    def name_of(node: int) -> str:
        return literal(names[node], 20) if node < len(names) else f"({model.linkage_[node - len(names), 3]:,.0f})"

    axes = (figure := new_figure(figure, TREE_HEIGHT)).subplots()
    tree = model.linkage_ + np.array([0, 0, 1e-12 * (model.linkage_[-1, 2] == 0), 0])  # an axis needs some height
    hierarchy.dendrogram(
        tree, _MOST_LEAVES, "lastp", ax=axes, leaf_label_func=name_of, leaf_rotation=90,
        link_color_func=lambda node: cluster_colour(nodes[node]),
    )  # fmt: skip
    tidy(axes, "How the clusters join" + " (in brackets: series in a branch)" * (len(names) > _MOST_LEAVES), "distance")
    return figure


def mds(points: Any, labels: Any = None, names: Any = None, *, figure: Any = None) -> Any:
    """The first two coordinates from `gpusim.mds`, coloured by cluster. Names are shown for up to 60 series."""
    points = np.asarray(points, float)
    if points.ndim != 2 or not len(points) or points.shape[1] < 2 or (names is not None and len(names) != len(points)):
        raise InputError("points must be shaped (series, 2) or wider, as gpusim.mds gives them, with any name for each")
    axes, shades = (figure := new_figure(figure, MAP_HEIGHT)).subplots(), [INK]
    if labels is not None:
        _legend(figure, labels := _as_labels(labels, len(points)))
        shades = list(map(cluster_colour, labels.tolist()))
    axes.scatter(*points.T[:2], np.clip(4000 / len(points), 4, 30), shades, linewidths=0, rasterized=len(points) > 5000)
    for name, point in zip(names if names is not None and len(points) <= _MOST_LEAVES else (), points, strict=False):
        axes.annotate(literal(name, 20), point[:2], (3, 3), textcoords="offset points", fontsize=7)
    axes.set_aspect("equal", "datalim")
    tidy(axes, "A map in which near series are near")
    return figure


def dates_of(days: Any) -> Any:
    """A pandas index of dates, or None unless each series is a day of its own.

    A series counts for the date of its middle, which is right even if its times are in another zone.
    """
    import pandas as pd

    if cut := isinstance(days, Archive):
        clocks = [days[number].clock for number in range(min(len(days), 366 * _MOST_YEARS + 1))]
        days = [clock.at([len(days[0]) // 2])[0] if clock else None for clock in clocks]
    days = pd.Index(days)
    if days.inferred_type in ("date", "string"):
        days = pd.to_datetime(days, format="ISO8601", errors="coerce")
    if days.dtype.kind != "M" or days.hasnans:
        return None
    dates = pd.DatetimeIndex(days).tz_localize(None).normalize()
    daily = dates.is_unique and not (cut and (dates.diff() > pd.Timedelta(days=1))[1:].all())
    return dates if daily and dates.year.nunique() <= _MOST_YEARS else None


def calendar_height(dates: Any) -> float:
    return 0.4 + 1.75 * dates.year.nunique()


def calendar(days: Any, labels: Any, *, figure: Any = None) -> Any:
    """Each day in its cluster's colour, with a column for each week.

    days: what `gpusim.split` gave for a period of a day, or a date for each label.
    """
    import pandas as pd

    if (dates := dates_of(days)) is None:
        raise InputError(f"a calendar needs a series for each day, with its date, in at most {_MOST_YEARS} years")
    labels, figure, years = (
        _as_labels(labels, len(dates)),
        new_figure(figure, calendar_height(dates)),
        np.unique(dates.year),
    )
    for axes, year in zip(figure.subplots(len(years), squeeze=False).flat, years.tolist(), strict=True):
        months, own = pd.date_range(f"{year}-01-01", periods=12, freq="MS"), dates.year == year
        weeks, weekdays = np.divmod(dates.day_of_year[own] - 1 + months[0].weekday(), 7)
        shades = np.ones((7, 54, 4))
        shades[weekdays, weeks] = colors.to_rgba_array(list(map(cluster_colour, labels[own].tolist())))
        axes.pcolormesh(np.arange(55) - 0.5, np.arange(8) - 0.5, shades, edgecolors="white", linewidth=1)
        axes.set_xticks((months.day_of_year + 11 + months[0].weekday()) / 7, months.month_name().str[:3])
        axes.set_yticks(range(7), ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])
        axes.invert_yaxis()
        tidy(axes, str(year))
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    _legend(figure, labels)
    return figure
