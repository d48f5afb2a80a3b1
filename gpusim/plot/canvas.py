"""Figures, their style, and axes of time."""

import io
import textwrap
from typing import Any

import numpy as np
from matplotlib import dates, rcParams, ticker
from matplotlib.figure import Figure, FigureBase

from ..errors import InputError
from ..runtime.arrays import as_one
from ..series.clock import Clock, describe_times, unit_for
from ..series.recording import Recording
from ..series.spacing import ticks_of, ticks_per_second
from ..series.timed import channel_names, clock_of

WIDTH = 11  # inches
INK, FAINT = "#3b4252", "#9aa3b2"
_COLOURS = "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"  # these suit colour-blind readers too
_UNIT_NAMES = {"d": "days", "h": "hours", "min": "minutes", "s": "seconds", "ms": "milliseconds"}
MOST_CHANNELS, MOST_PANELS = 8, 12


class Picture(Figure):
    """It is not pyplot's, so it needs no screen and is freed like any object."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def new_figure(figure: Any, height: float) -> Any:
    if figure is None:
        return Picture((WIDTH, height), dpi=110, layout="constrained")
    if not isinstance(figure, FigureBase):
        raise InputError(f"figure must be a matplotlib figure or subfigure, not {type(figure).__name__}")
    if isinstance(figure, Figure) and figure.get_layout_engine() is None:
        figure.set_layout_engine("constrained")
        if list(figure.get_size_inches()) == list(rcParams["figure.figsize"]):
            figure.set_size_inches(WIDTH, height)
    return figure


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def literal(text: Any, most: int = 40) -> str:
    """A user's text, which must not be read as a formula."""
    text = "".join(character if character.isprintable() else " " for character in str(text))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def tidy(axes: Any, title: str = "", ylabel: str = "") -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    axes.set_title(title, loc="left", fontsize=10)
    axes.set_ylabel(ylabel, fontsize=9)
    axes.xaxis.label.set_fontsize(9)


def as_recording(x: Any, name: str = "x") -> Recording:
    if isinstance(x, Recording):
        return x
    return Recording(as_one(x, name), channels=channel_names(x)).timed(clock_of(x))


def channel_label(recording: Recording, number: int) -> str:
    name = recording.channels[number]
    unit = recording.units.get(name, "").strip()
    label = (
        ("" if len(recording.channels) == 1 else f"channel {name}")
        if name.isdecimal()
        else textwrap.fill(literal(name, 30), 16)
    )
    return label + f" ({literal(unit, 8)})" * bool(unit)


def shape_of(values: np.ndarray, normalize: bool) -> np.ndarray:
    """Windows as they were compared."""
    values = np.where(np.isfinite(values), values, np.nan).astype(float)
    if not normalize:
        return values
    known = np.ma.masked_invalid(values / (np.fmax.reduce(abs(values), axis=-1, keepdims=True) + 1e-300))
    centred = known - known.mean(axis=-1, keepdims=True)
    return (centred / np.ma.maximum(centred.std(axis=-1, keepdims=True), 1e-300)).filled(np.nan)


def moment(clock: Clock | None, position: int) -> str:
    """Where a window starts, in a title."""
    if clock is None:
        return f"{position:,}"
    times = clock.at([position])
    return describe_times(times.tz_localize(None) if times.dtype.kind == "M" else times)[0]


def within_window(axes: Any, clock: Clock | None, length: int) -> np.ndarray:
    """The x of each sample of a window."""
    if clock is None or clock.rate is None:
        axes.set_xlabel("samples")
        return np.arange(length)
    unit, size = unit_for(length / clock.rate / 2)
    axes.set_xlabel(_UNIT_NAMES.get(unit, unit))
    return np.arange(length) / clock.rate / size


class TimeAxis:
    """Positions in a recording as x: clock time, elapsed time or samples."""

    def __init__(self, recording: Recording) -> None:
        clock, self._last = recording.clock, len(recording) - 1
        in_order = clock and (clock.stamps is None or clock.stamps.is_monotonic_increasing)
        self._clock, self._kind, self._label, self._size = clock if in_order else None, "", "sample", 1.0
        if self._clock:
            ends = self._clock.at([0, self._last])
            self._kind, self._zone = ends.dtype.kind, getattr(ends, "tz", None)
            self._label = "" if self._kind == "M" else "time"
            if self._kind == "m":
                unit, self._size = unit_for((ends[1] - ends[0]).total_seconds() / 3)
                self._label = _UNIT_NAMES.get(unit, unit)

    def __call__(self, positions: Any) -> np.ndarray:
        if self._clock is None:
            return np.asarray(positions, float)
        times = self._clock.at(np.minimum(positions, self._last))
        if self._kind == "M":
            return dates.date2num(ticks_of(times).view(f"M8[{times.unit}]"))
        return ticks_of(times) / (ticks_per_second(times) or 1) / self._size

    def label(self, axes: Any) -> None:
        first, last = self([0, self._last])
        axes.set_xlim(first, last if last > first else first + 1)
        if self._kind == "M":
            axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(tz=self._zone))
            axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=self._zone))
            axes.xaxis.get_offset_text().set_fontsize(8)
        elif self._clock is None:
            axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
            axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.set_xlabel(self._label)
