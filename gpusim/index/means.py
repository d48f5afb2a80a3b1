"""The PAA features of a segment of an index, which bound DTW. They are made when a search first needs them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import numpy as np

from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import BLOCK, Rows, padded, read_only
from ..metrics.limits import Frame
from ..metrics.metric import EUCLIDEAN
from ..metrics.stages import Side
from ..runtime.settings import current
from ..runtime.tiles import Job, count_workers, ranges, run

_FEATURES, _FEWEST_SEGMENTS, _SMALLEST_SEGMENT = 32, 8, 4


@dataclass(eq=False)
class Paa:
    frame: Frame
    size: int  # of a segment, in samples
    blocks: np.ndarray  # see `Means`
    on_devices: dict[str, Array] = field(default_factory=dict)

    def placed(self, backend: Backend) -> Array:
        if backend.name not in self.on_devices:
            with backend.stream():
                blocks = backend.upload(read_only(self.blocks))
            self.on_devices[backend.name] = blocks  # only now may another stream read them
        return self.on_devices[backend.name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Paa, (self.frame, self.size, self.blocks)


def _size(rows: Rows) -> int:
    return max(-(-rows.length // max(_FEATURES // rows.channels, _FEWEST_SEGMENTS)), _SMALLEST_SEGMENT)


def paa_bytes(rows: Rows, count: int) -> int:
    """0 for series that are too short to have any."""
    return 4 * padded(count, BLOCK) * rows.channels * (rows.length // _size(rows))


def build_paa(backend: Backend, rows: Rows, count: int, frame: Frame, check: Callable[[np.ndarray], None]) -> Paa:
    """`check` is called with the rows that are about to be read from the host."""
    size = _size(rows)
    blocks = np.empty((-(-count // BLOCK), rows.channels * (rows.length // size), BLOCK), np.float32)

    def compute(backend: Backend, tile: range, stop: Event) -> None:
        positions = np.minimum(tile.start + np.arange(padded(len(tile), BLOCK)), count - 1)
        if rows.on_host:
            check(positions)
        values, starts = backend.collect(rows, positions, *frame)
        means = backend.download(
            Side.of(backend, EUCLIDEAN, values, starts, rows.lengths(positions), rows.channels).means(size)
        )
        means[np.isnan(means)] = np.inf  # it overflowed both ways, so it is beyond every finite limit
        blocks[tile.start // BLOCK :][: len(means) // BLOCK] = means.reshape(-1, BLOCK, blocks.shape[1]).transpose(
            0, 2, 1
        )

    values = min(2**19 * backend.tile_growth, current().memory // (64 * count_workers(backend)))
    step = padded(max(values // rows.width, 1), BLOCK)
    job = Job(
        "PAA features", ranges(count, step), count, compute, lambda *_: None, blocks.nbytes, 5 * step * rows.width
    )
    run(job, backend, brief=count <= step)
    return Paa(frame, size, blocks)
