"""Second choices for the windows of a stream whose neighbour will soon leave its history."""

from dataclasses import dataclass, field, replace

import numpy as np

from .request import Request
from .series import covered

_AHEAD = 256  # windows; more would make fewer sweeps, but longer ones, and more to search after each loss
_SMALL_SEARCH = 2**20  # products, under which a window may as well search the whole history each time

# A stream counts work in products of a sliding dot product.
_TRANSFORM = 300  # for each sample, where the products are taken by FFT
_SWEEP_START, _SWEEP_SAMPLE = 2**24, 1600  # for any sweep, and to describe each sample


def dot_work(count: int, window: int) -> int:
    return count * min(window, _TRANSFORM)


def sweep_work(count: int, swept_samples: int) -> float:
    """In a history of so many windows."""
    return _SWEEP_START + count * (_SWEEP_SAMPLE + swept_samples)


@dataclass
class Reserves:
    """A window's reserve is its nearest from `horizon` up to at least `seen`, or -1."""

    horizon: int = 0
    seen: int = 0
    columns: dict[int, int] = field(default_factory=dict)

    @classmethod
    def ahead_of(cls, first: int, end: int, window: int) -> "Reserves":
        """None yet, for a history with these windows."""
        count = end - first
        return cls(first + (min(_AHEAD, count // 4) if count * window > _SMALL_SEARCH else 0), end)

    def find_together(self, request: Request, first: int, rows: np.ndarray) -> None:
        """For these windows, if one sweep is cheaper than a search for each. The request starts at `first`."""
        wanted = np.zeros(request.count, bool)
        wanted[rows - first] = True
        swept = int(np.count_nonzero(covered(wanted, request.window)))
        if sweep_work(request.count, swept) < len(rows) * dot_work(request.count, request.window):
            search = request.open(include_flat=True)
            own = search.join.own
            other = replace(own, absent=own.absent | (own.places[: len(own)] < self.horizon - first))
            found = replace(search, join=replace(search.join, other=other)).nearest(wanted).indices[0, wanted]
            self.columns = dict(zip(rows.tolist(), np.where(found < 0, -1, found + first).tolist(), strict=True))
