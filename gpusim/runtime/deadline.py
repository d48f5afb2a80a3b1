"""A time budget, after which the jobs that may be cut short compute no more tiles."""

import math
import numbers
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..series.clock import seconds_of

_LONGEST_WAIT = 1e6  # seconds for one tile; threads cannot wait for any length of time


@dataclass
class Deadline:
    at: float = math.inf
    done: int = 0  # of the sizes of the jobs that it applies to
    total: int = 0

    @property
    def seconds_left(self) -> float | None:
        return None if self.at == math.inf else min(max(self.at - time.monotonic(), 0), _LONGEST_WAIT)

    @property
    def coverage(self) -> float:
        """Below 1 only if a job was cut short."""
        return 1.0 if self.done == self.total else min(self.done / self.total, math.nextafter(1, 0))


_deadline: ContextVar[Deadline | None] = ContextVar("gpusim deadline", default=None)


def current_deadline() -> Deadline:
    return _deadline.get() or Deadline()


@contextmanager
def within(budget: Any) -> Iterator[Deadline]:
    """budget: seconds, a duration such as "10min", or None."""
    seconds = math.inf if budget is None else seconds_of(budget)
    if seconds is None and (isinstance(budget, numbers.Real) or re.fullmatch(r"\d*\.?\d+", str(budget))):
        seconds = float(budget)
    if seconds is None or isinstance(budget, bool) or not seconds > 0:
        raise InputError(f"time_budget must be a number of seconds or a duration such as '10min', not {budget!r}")
    token = _deadline.set(deadline := Deadline(time.monotonic() + seconds))
    try:
        yield deadline
    finally:
        _deadline.reset(token)
