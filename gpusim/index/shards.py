"""The segments of an index on several devices."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, TypeVar

from ..kernels.backend import Backend
from ..metrics.metric import GPU_WORK_BYTES
from ..runtime.crews import Team
from ..runtime.shared import Shared
from .placement import Placed, place
from .state import Segment, State

Tile = TypeVar("Tile")


def share(state: State, segment: Segment) -> Shared[Any]:
    """It gives a `Placed`, or the bare segment where lengths differ. A cluster keeps it for later searches."""
    return Shared(
        _placed,
        replace(state, segments=(), manifest=b""),
        segment,
        owner=segment,
        version=segment.paa is not None,
        shard=len(state.segments) > 1,
    )


def _placed(backend: Backend, state: State, segment: Segment) -> Placed | Segment:
    return segment if state.any_length else place(replace(state, segments=(segment,)), backend, GPU_WORK_BYTES)[0]


def by_shards(tiles_of_segments: Iterator[Iterator[Tile]], backend: Backend) -> Iterator[Tile]:
    """One segment after the other; or in a team, in turn from as many as there are workers, so that all have work."""
    while together := list(islice(tiles_of_segments, backend.size if isinstance(backend, Team) else 1)):
        yield from (tile for tile in chain.from_iterable(zip_longest(*together)) if tile is not None)
