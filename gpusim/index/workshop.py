"""What the passes of a build share: the series, the plan on their device, and the size of a tile."""

from collections.abc import Callable, Sequence
from threading import Event
from typing import TypeVar

import numpy as np

from ..kernels.backend import Backend
from ..kernels.lists import BLOCK, Rows, padded
from ..runtime.settings import current
from ..runtime.tiles import Job, count_workers, ranges, run
from .plan import Plan

Result = TypeVar("Result")
Tile = tuple[int, range]  # the number of a list, and a part of it

_TILE_VALUES = 2**19
_MOST_CENTROIDS = 1024
_LONGEST_FLOAT32_SUM = 4096  # beyond this, the bound on its error is no longer small


class Workshop:
    def __init__(self, backend: Backend, rows: Rows, plan: Plan, held_bytes: int) -> None:
        self.backend, self.rows, self.plan, self.held_bytes = backend, rows, plan, held_bytes
        rough = plan.basis is None or (backend.multiplies_in_float32 and rows.width <= _LONGEST_FLOAT32_SUM)
        self.dtype = np.dtype(np.float32 if rough else np.float64)
        with backend.stream():
            self.basis = None if plan.basis is None else backend.upload(plan.basis.astype(self.dtype))

    def run(
        self, label: str, counts: Sequence[int], compute: Callable[[Backend, Tile, Event], Result],
        merge: Callable[[Tile, Result], None], more_bytes: int = 0,
    ) -> None:  # fmt: skip
        """Go through lists of these lengths, in tiles of whole blocks."""
        bytes_each = (2 * self.dtype.itemsize + 4) * self.rows.width + 4 * _MOST_CENTROIDS
        affordable = current().memory // 4 // count_workers(self.backend) // bytes_each
        size = padded(min(self.backend.tile_growth * _TILE_VALUES // max(self.rows.width, 256), affordable) or 1, BLOCK)
        tiles = ((count, (n, part)) for n, length in enumerate(counts) for count, part in ranges(length, size))
        tile_bytes = min(size, max(counts, default=1)) * bytes_each
        job = Job(label, tiles, sum(counts), compute, merge, self.held_bytes + more_bytes, tile_bytes)
        run(job, self.backend, brief=job.size <= size)
