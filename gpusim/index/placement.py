"""Choosing the device for a search, and keeping the index's arrays there."""

from typing import NamedTuple

import numpy as np

from ..inputs import gpu_of
from ..kernels.backend import Backend
from ..kernels.layout import Array
from ..kernels.lists import Lists, Rows, read_only
from ..metrics.metric import GPU_WORK_BYTES, Metric, count_cells, gpu_cells
from ..runtime.devices import GPU_WORTHY_PAIRS, Device, choose_backend, gpu_number
from ..runtime.forks import ProcessLock
from ..runtime.settings import current
from .features import FeatureSet
from .state import EUCLIDEAN, Segment, State

_RAW_SHARE = 0.7  # of a GPU's free memory, which raw series may fill; the rest are streamed
_WORK_BYTES = 4 * 10**8  # on a GPU, for the launches in flight
_placing = ProcessLock()


class Placed(NamedTuple):
    """A segment, with its arrays as one back end reads them."""

    segment: Segment
    features: FeatureSet
    ids: np.ndarray
    lists: Lists
    rows: Rows
    origin: Array
    basis: Array | None


def choose(state: State, device: Device, query_count: float, query_gpu: int | None, more_bytes: int) -> Backend:
    """With "auto", series that are on a GPU are searched there, and so is an index that was copied to it."""
    homes = [gpu_of(segment.values) for segment in state.segments]
    home = next((number for number in (*homes, query_gpu) if number is not None), None)
    if device == "auto" and home:
        device = f"cuda:{home}"
    name = f"cuda:{gpu_number(device) or 0}"
    sets = [found for segment in state.segments for found in segment.features.values()]
    absent = [found for found in sets if name not in found.on_devices]
    resident = home is not None or len(absent) < len(sets)
    pairs = GPU_WORTHY_PAIRS if resident and query_count else query_count * state.count
    return choose_backend(
        device, pairs, held_bytes=_WORK_BYTES + more_bytes + sum(features.bytes for features in absent)
    )


def elastic_load(state: State, metric: Metric) -> tuple[float, int]:
    """How many Euclidean pairs one of this metric's counts for, and the GPU memory that a search adds."""
    longest = max((segment.longest for segment in state.segments), default=1)
    paa_bytes = sum(segment.values.size for segment in state.segments)  # at most
    return gpu_cells(count_cells(metric, longest, longest)) / 256, GPU_WORK_BYTES + paa_bytes


def expect_reads(state: State, of_everything: bool) -> None:
    """Reading ahead fills the page cache sooner, and is only waste where the series would not stay there."""
    files = [segment.mapped["values"] for segment in state.segments if segment.mapped]
    too_large = sum(file.content.nbytes for file in files) > current().memory
    for file in files:
        file.expect(scattered_reads=too_large and not of_everything)


def forget(state: State) -> None:
    """The next search places the arrays afresh."""
    for segment in state.segments:
        for features in segment.features.values():
            features.on_devices.clear()


def place(state: State, backend: Backend, more_bytes: int = 0) -> list[Placed]:
    if state.any_length:
        return []
    sets = [segment.features[EUCLIDEAN] for segment in state.segments]
    with _placing:
        absent = [pair for pair in zip(state.segments, sets, strict=True) if backend.name not in pair[1].on_devices]
        room = (
            _RAW_SHARE
            * (backend.free_bytes() - _WORK_BYTES - more_bytes - sum(features.bytes for _, features in absent))
            if absent
            else 0
        )
        for segment, features in absent:
            rows, basis = segment.rows(state.normalize, backend.name), features.arrays.get("basis")
            moves = backend.name != "cpu" and rows.on_host and len(rows.data) < room
            if moves:
                room -= len(rows.data)
                segment.check_rows(np.arange(len(segment.ids)))
            with backend.stream():
                features.on_devices[backend.name] = (
                    read_only(segment.ids),
                    *backend.place(features.lists, rows, moves),
                    backend.upload(features.arrays["origin"]),
                    None if basis is None else backend.upload(basis),
                )
    pairs = zip(state.segments, sets, strict=True)
    return [Placed(segment, features, *features.on_devices[backend.name]) for segment, features in pairs]
