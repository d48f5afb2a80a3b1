"""One recording, with the names of its channels and the time of its samples."""

import datetime
import math
import numbers
from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers
from .clock import Clock, as_position, describe_duration, describe_rate, is_moment

if TYPE_CHECKING:
    import pandas as pd

Labels = Callable[[], tuple[np.ndarray, Sequence[Any]]]  # positions and texts; some are slow to read, and seldom used


class Recording:
    """Samples with their rate. Every function that takes a series takes one, and then understands and reports times.

    values: shaped (time,) or (channels, time).
    rate: samples a second.
    start: the time of the first sample. Without it, times are durations since then.
    channels: a name for each.

    `recording[a:b]` takes positions or times, such as `["10s":"1min"]`, and `recording["name"]` takes a channel.
    """

    def __init__(
        self, values: Any, rate: float | None = None, start: Any = None, channels: Sequence[str] | None = None
    ) -> None:
        self.values = as_numbers(values, "values")
        if self.values.ndim > 2 or hasattr(values, "columns"):
            raise InputError("values must be an array (time,) or (channels, time); for a table, use gpusim.read")
        count = len(np.atleast_2d(self.values))
        self.channels = [channels] if isinstance(channels, str) else list(map(str, channels or range(count)))
        if len(self.channels) != count:
            raise InputError(f"there are {len(self.channels):,} names for {count:,} channels")
        self.clock: Clock | None = even_clock(rate, start)
        self.units: dict[str, str] = {}  # of the channels that state one
        self._labels: Labels | None = None
        self._skipped = 0

    @property
    def rate(self) -> float | None:
        return self.clock.rate if self.clock else None

    @property
    def start(self) -> Any:
        """The time of the first sample, if there are clock times."""
        first = self.clock.at([0])[0] if self.clock and len(self) else None
        return first if isinstance(first, datetime.datetime) else None

    @property
    def labels(self) -> "pd.Series[Any]":
        """The file's own marks, such as the beats of an ECG, indexed by position."""
        import pandas as pd

        positions, texts = self._labels() if self._labels else (np.empty(0, np.int64), [])
        labels = pd.Series(list(texts), pd.Index(positions - self._skipped, name="position"), name="label")
        return labels[(labels.index >= 0) & (labels.index < len(self))]

    def timed(self, clock: Clock | None) -> "Recording":
        self.clock = clock
        return self

    def labelled(self, labels: Labels | None) -> "Recording":
        self._labels = labels
        return self

    def times(self, positions: Any = None) -> "pd.Index[Any]":
        """At these positions, or at all."""
        if self.clock is None:
            raise InputError("the recording has no times; give its rate")
        return self.clock.at(np.arange(len(self)) if positions is None else positions)

    def to_pandas(self) -> Any:
        """A series, or a table with a column for each channel, indexed by time where that is known."""
        import pandas as pd

        index = self.times().rename("time") if self.clock else None
        table = pd.DataFrame(np.atleast_2d(self.values).T, index, self.channels)
        return table.iloc[:, 0] if self.values.ndim == 1 else table

    def with_channels(self, places: Sequence[int]) -> "Recording":
        part = copy(self)
        part.values, part.channels = take_channels(self.values, places), [self.channels[place] for place in places]
        return part

    def __getitem__(self, key: slice | str | list[str]) -> "Recording":
        if isinstance(key, slice) and key.step in (None, 1):
            ends = (_as_end(end, self.clock) for end in (key.start, key.stop))
            start, stop, _ = slice(*ends).indices(len(self))
            part = copy(self)
            part.values, part._skipped = self.values[..., start:stop], self._skipped + start
            part.clock = self.clock and self.clock.sliced(start, stop)
            return part
        names: list[Any] = key if isinstance(key, list) else [key]
        if not names or not all(isinstance(name, str) and name in self.channels for name in names):
            raise InputError(f"{key!r} is not a range or one of the channels {self.channels}; `values` has the samples")
        return self.with_channels([self.channels.index(name) for name in names])

    def __len__(self) -> int:
        return self.values.shape[-1]

    def __iter__(self) -> Any:
        return iter(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def describe(self) -> str:
        text = f"{len(self):,} samples of {', '.join(map(repr, self.channels))}"
        if self.rate:
            text += f", {describe_duration(len(self) / self.rate)} at {describe_rate(self.rate)}"
        return text + (f", from {start}" if (start := self.start) else "")

    def __repr__(self) -> str:
        return f"<Recording of {self.describe()}>"


def even_clock(rate: Any, start: Any) -> Clock | None:
    if rate is None:
        if start is not None:
            raise InputError("a start time needs a rate too")
        return None
    if isinstance(rate, bool) or not (isinstance(rate, numbers.Real) and 1e-9 <= float(rate) < math.inf):
        raise InputError(f"rate must be a positive number of samples a second, not {rate!r}")
    if not (start is None or isinstance(start, datetime.datetime)):
        try:
            start = datetime.datetime.fromisoformat(str(start))
        except ValueError:
            raise InputError(f"start must be a time such as '2024-03-01 14:30', not {start!r}") from None
    return Clock(float(rate), start)


def take_channels(values: np.ndarray, places: Sequence[int]) -> np.ndarray:
    """One channel loses its axis. Adjacent ones are not copied, so that a mapped file stays mapped."""
    values, first = np.atleast_2d(values), places[0]
    if list(places) != list(range(first, first + len(places))):
        return values[list(places)]
    return values[first] if len(places) == 1 else values[first : first + len(places)]


def _as_end(end: Any, clock: Clock | None) -> int | None:
    negative = not is_moment(end) and isinstance(end, numbers.Integral) and int(end) < 0
    return end if end is None or negative else as_position(end, clock, "the end of a range")
