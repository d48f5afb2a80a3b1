"""Pictures of a recording, its profile, its motifs and its discords."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..profile.channels import MultichannelProfile
from ..profile.matrix import MatrixProfile
from ..series.clock import describe_window
from ..series.recording import Recording
from .canvas import (
    FAINT,
    INK,
    MOST_CHANNELS,
    MOST_PANELS,
    TimeAxis,
    as_recording,
    channel_label,
    colour,
    moment,
    new_figure,
    shape_of,
    tidy,
)  # fmt: skip
from .overlays import legend_below, overlay
from .traces import trace

_MOST_OVERLAID, _MOST_MARKED = 30, 2000
Curve = tuple[str, np.ndarray]  # a label, and a distance for each window


def recording(x: Any, findings: Any = None, *, figure: Any = None) -> Any:
    """Each channel of x, with the rows of a table of motifs or discords marked."""
    return overview(as_recording(x), findings, [], figure)


def profile(profile: Any, findings: Any = None, *, x: Any = None, figure: Any = None) -> Any:
    """The recording over its profile, with the rows of a table marked: by default, the top motifs.

    x: the recording, for the names and units of its channels.
    """
    if not isinstance(profile, MatrixProfile | MultichannelProfile):
        raise InputError("pass what matrix_profile or multichannel_profile returned")
    findings, rows = profile.motifs() if findings is None else findings, np.atleast_2d(profile.distances)
    if isinstance(profile, MultichannelProfile):
        curves = [(f"{count} channel(s)", rows[count - 1]) for count in sorted({1, len(rows)})]
    else:
        curves = [("", profile.distances.reshape(len(profile.distances), -1)[:, 0])]
    return overview(profile.recording if x is None else as_recording(x), findings, curves, figure)


def overview_height(x: Recording, curves: Sequence[Curve]) -> float:
    return 1.1 + 1.5 * (min(len(x.channels), MOST_CHANNELS) + bool(curves))


def overview(x: Recording, findings: Any, curves: Sequence[Curve], figure: Any) -> Any:
    figure, rows, time = new_figure(figure, overview_height(x, curves)), _rows(findings, x), TimeAxis(x)
    wanted = [*(channel for row in rows for channel in _channels_of(row, x)), *range(len(x.channels))]
    channels = sorted(list(dict.fromkeys(wanted))[:MOST_CHANNELS])
    heights = [0.16 * len(rows)] * bool(rows) + [1.5] * (len(channels) + bool(curves))
    panels = list(figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0])
    time.label(panels[-1])
    if rows:
        _draw_rug(panels.pop(0), rows, time)
    for axes, number in zip(panels, channels, strict=False):
        trace(axes, np.atleast_2d(x.values)[number], time, follow=True, color=INK, linewidth=0.6)
        some = number == channels[0] and len(channels) < len(x.channels)
        tidy(axes, f"{len(channels)} of {len(x.channels)} channels" * some, channel_label(x, number))
        for rank, row in enumerate(rows):
            for start in _pair_of(row) if number in _channels_of(row, x) else ():
                axes.axvspan(
                    *time([start, start + row["window"]]), color=colour(rank), alpha=0.25, zorder=3, linewidth=1.5
                )
    for (label, distances), shade in zip(curves, (INK, FAINT, "#c7b299", "#a3be8c"), strict=False):
        trace(panels[-1], distances, time, follow=True, color=shade, linewidth=0.6, label=label)
    if curves:
        for rank, row in enumerate(rows):
            starts = _pair_of(row)
            panels[-1].plot(
                time(starts),
                [row["distance"]] * len(starts),
                "o",
                color=colour(rank),
                markeredgecolor="white",
                clip_on=False,
            )
        tidy(panels[-1], ylabel="distance to\nthe neighbour")
        if len(curves) > 1:
            panels[-1].legend(fontsize=8, ncols=4, loc="lower right", bbox_to_anchor=(1, 0.97), frameon=False)
    return figure


def _draw_rug(axes: Any, rows: list[dict[str, Any]], time: TimeAxis) -> None:
    """A line of marks for each finding."""
    for rank, row in enumerate(rows):
        starts = np.array(row.get("occurrences", [row["start"]])[:_MOST_MARKED])
        lefts, rights = time(starts), time(starts + row["window"])
        axes.broken_barh(
            list(zip(lefts, rights - lefts, strict=True)), (rank - 0.35, 0.7), color=colour(rank), linewidth=0.8
        )
    axes.set_yticks(range(len(rows)), [f"{_kind(row)} {rank}" for rank, row in enumerate(rows, 1)])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=8)


def motifs(x: Any, motifs: Any, *, normalize: bool = True, other: Any = None, figure: Any = None) -> Any:
    """For each row of a table of motifs, its occurrences on top of each other.

    normalize, other: as they were in the search.
    """
    return _details(x, motifs, normalize, other, figure)


def discords(x: Any, discords: Any, *, normalize: bool = True, other: Any = None, figure: Any = None) -> Any:
    """For each row of a table of discords, the discord with its nearest match. See `motifs`."""
    return _details(x, discords, normalize, other, figure)


def details_height(count: int) -> float:
    return 3 * max(-(-min(count, MOST_PANELS) // 3), 1)


def _details(x: Any, table: Any, normalize: bool, other: Any, figure: Any) -> Any:
    x = as_recording(x)
    rows, other = _rows(table, x), x if other is None else as_recording(other, "other")
    figure = new_figure(figure, details_height(len(rows)))
    if not rows:
        figure.text(0.5, 0.5, "Nothing was found", ha="center", color=FAINT)
    for rank, row in enumerate(rows):
        axes = figure.add_subplot(-(-len(rows) // 3), min(len(rows), 3), rank + 1)
        window, channels = row["window"], _channels_of(row, x)[:MOST_CHANNELS]
        if row["neighbor"] + window > len(other):
            raise InputError("a neighbour lies beyond the end of x; pass the series that it is in as other")
        later = [
            start
            for start in row.get("occurrences", [])[1:_MOST_OVERLAID]
            if other is not x or start != row["neighbor"]
        ]
        shapes = [
            shape_of(np.atleast_2d(source.values)[channels, start : start + window], normalize)
            for source, start in [(x, row["start"]), (other, row["neighbor"]), *((x, start) for start in later)]
        ]
        if "channels" not in row and not _are_apart_by(shapes[0], shapes[1], row["distance"]):
            raise InputError("the table does not fit x; pass x, other and normalize as they were in the search")
        match = "neighbour at" if other is x else "in the other, at"
        styles = [
            {"color": colour(rank), "linewidth": 1.6, "zorder": 4, "label": f"at {moment(x.clock, row['start'])}"},
            {"color": INK, "zorder": 3, "label": f"{match} {moment(other.clock, row['neighbor'])}"},
            *[{"color": colour(rank), "alpha": 0.2, "linewidth": 0.8}] * len(later),
        ]
        lines = overlay(axes, x, shapes, styles, channels)
        count = f", seen {len(row['occurrences']):,} times" if len(row.get("occurrences", ())) > 1 else ""
        facts = f"{describe_window(window, x.clock)}, distance {row['distance']:.3g}"
        tidy(
            axes,
            f"{_kind(row).capitalize()} {rank + 1}{count}\n{facts}",
            "normalised" * (normalize and len(x.channels) == 1),
        )
        legend_below(axes, lines[:2])
    return figure


def _are_apart_by(one: np.ndarray, another: np.ndarray, distance: float) -> bool:
    size = float(abs(one).max()) or 1.0
    return bool(np.isclose(np.linalg.norm(one / size - another / size), distance / size, rtol=0.01, atol=0.01))


def _rows(table: Any, x: Recording) -> list[dict[str, Any]]:
    if table is None:
        return []
    if not {"start", "neighbor", "distance", "window"} <= set(table.columns if hasattr(table, "iloc") else ()):
        raise InputError("pass the pandas table that motifs or discords returned")
    rows = table.head(MOST_PANELS).to_dict("records")
    for row in rows:  # as they were saved
        row |= {name: json.loads(row[name]) for name in ("occurrences", "channels") if isinstance(row.get(name), str)}
    if any(row["start"] + row["window"] > len(x) for row in rows):
        raise InputError(f"a finding lies beyond the {len(x):,} samples of x; pass the series that was searched")
    return rows


def _kind(row: dict[str, Any]) -> str:
    return "motif" if "occurrences" in row else "discord"


def _pair_of(row: dict[str, Any]) -> list[int]:
    """The start, and a motif's neighbour if that is in the same series."""
    return [row["start"], *([row["neighbor"]] if row["neighbor"] in row.get("occurrences", ())[1:2] else [])]


def _channels_of(row: dict[str, Any], x: Recording) -> list[int]:
    names = [str(name) for name in row.get("channels", x.channels)]
    if set(names) <= set(x.channels):
        return [x.channels.index(name) for name in names]
    return list(range(len(x.channels)))
