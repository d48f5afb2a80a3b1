"""The times and names of whatever a user passes as a recording, and their way into results."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import warn
from ..frames import stamps_of, without_time
from .clock import Clock, describe_rate
from .recording import Recording
from .spacing import Spacing, spacing_of, ticks_per_second

if TYPE_CHECKING:
    import pandas as pd

_TIMES_OF = {"start": "time", "neighbor": "neighbor_time", "occurrences": "occurrence_times", "links": "link_times"}


def clock_of(x: Any, name: str | None = None) -> Clock | None:
    """Given the name of x, it warns of uneven times, as the rows of a user's own table are never changed."""
    if isinstance(x, Recording):
        return x.clock
    if (stamps := stamps_of(x)) is None:
        columns = list(x.columns) if name and hasattr(x, "columns") else []
        if len(columns) > 1 and (times := [one for one in columns if str(one).lower() in ("time", "timestamp")]):
            warn(f"the column {times[0]!r} of {name} holds no times, and counts as a channel; see gpusim.read({name})")
        return None
    spacing = spacing_of(stamps)
    if name and (spacing is None or len(spacing.after)):
        fault = "are missing, repeated or not rising" if spacing is None else f"jump after {stamps[spacing.after[0]]}"
        warn(f"the times of {name} {fault}, but its rows count as consecutive; see gpusim.read({name})")
    return stamped_clock(stamps, spacing)


def clocks_of(x: Any, other: Any) -> tuple[Clock | None, Clock | None]:
    """That of x, and that of its neighbours."""
    clock = clock_of(x, "x")
    if other is None:
        return clock, clock
    compare_rates(clock, theirs := clock_of(other, "other"))
    return clock, theirs


def stamped_clock(stamps: Any, spacing: Spacing | None) -> Clock:
    ticks = ticks_per_second(stamps)
    if not (ticks and spacing and spacing.step):
        return Clock(None, stamps=stamps)
    return Clock(ticks / spacing.step * (5 / 7 if spacing.weekdays else 1), stamps=stamps)


def compare_rates(*clocks: Clock | None) -> None:
    rates = [clock.rate for clock in clocks if clock and clock.rate]
    if rates and max(rates) > 1.02 * min(rates):
        warn(
            f"series at {describe_rate(min(rates))} and at {describe_rate(max(rates))} are compared sample by sample; "
            "resample one first"
        )


def channel_names(x: Any) -> list[Any] | None:
    if isinstance(x, Recording):
        return x.channels
    if hasattr(x, "columns"):
        return list(without_time(x).columns)
    return None if getattr(x, "name", None) in (None, "") else [x.name]


def with_times(table: "pd.DataFrame", clock: Clock | None, neighbors_clock: Clock | None = None) -> "pd.DataFrame":
    """Add a column of times for each column of positions."""
    for positions, name in _TIMES_OF.items():
        if (own := neighbors_clock if positions == "neighbor" else clock) and positions in table:
            cells = table[positions]
            table[name] = (
                np.fromiter((list(own.at(row)) for row in cells), object) if name[-1] == "s" else own.at(cells)
            )
    return table


def times_in(clocks: list[Clock | None], recordings: np.ndarray, starts: np.ndarray) -> Any:
    """The time of each start in its own recording, as a column. None unless all recordings have times."""
    if not all(clocks):
        return None
    import pandas as pd

    order = np.argsort(recordings, kind="stable")
    numbers, firsts = np.unique(recordings[order], return_index=True)
    groups = zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False)
    parts = [pd.Series(clock.at(starts[rows]), rows) for number, rows in groups if (clock := clocks[number])]
    return pd.Index(pd.concat(parts).sort_index() if parts else [])
