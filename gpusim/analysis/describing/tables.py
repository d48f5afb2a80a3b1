"""Tables with some rows for each series."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...features.batch import as_recordings
from ...kernels.layout import Array
from ...series.archive import Archive
from ...series.clock import Clock
from ...series.recording import Recording
from ...series.timed import channel_names, clock_of

if TYPE_CHECKING:
    import pandas as pd


def as_described(x: Any, name: str = "x") -> tuple[Array, Clock | None]:
    """At least (series, length), and their clock if they share one."""
    values = as_recordings(x, name)
    return values[None] if len(values.shape) == 1 else values, shared_clock(x, name)


def shared_clock(x: Any, name: str = "x") -> Clock | None:
    """Of an archive whose series start at different times, it has only their rate."""
    if not isinstance(x, Archive):
        return clock_of(x, name)
    if not callable(x.clocks):
        return x.clocks
    rates = [rate for clock in map(x.clocks, range(len(x))) if clock and (rate := clock.rate)]
    return Clock(rates[0]) if rates and max(rates) < (1 + 1e-6) * min(rates) else None


def table_of(x: Any, values: Array, places: np.ndarray, columns: dict[str, Any]) -> "pd.DataFrame":
    """With `series` and `channel` first, where there are several. places: each row's among all their channels."""
    import pandas as pd

    if isinstance(x, Recording) or hasattr(x, "columns"):
        axes: dict[str, Any] = {"channel": channel_names(x)} if len(values) > 1 else {}
    elif isinstance(x, Archive):
        axes = {"series": x.ids, "channel": x.channels}
    else:
        axes = {"series": None, "channel": None} if len(values) > 1 or len(as_recordings(x).shape) > 1 else {}
    numbers = zip(axes.items(), np.unravel_index(places, values.shape[:-1]), strict=False)
    return pd.DataFrame(
        {axis: own if names is None else np.array(names, object)[own] for (axis, names), own in numbers} | columns
    )


def durations(samples: np.ndarray, clock: Clock | None) -> dict[str, Any]:
    import pandas as pd

    return {"duration": pd.to_timedelta(samples / clock.rate, unit="s").round("us")} if clock and clock.rate else {}


def require_length(values: Array, least: int, purpose: str) -> None:
    if values.shape[-1] < least:
        raise InputError(f"the series have {values.shape[-1]:,} samples, and {purpose} needs {least:,} or more")
