"""Launchers that measure raw series, encode an index and copy it to the GPU."""

import ctypes
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..layout import Array
from ..lists import BLOCK, Encoded, Lists, Rows
from .sources import WARPS, Variant

if TYPE_CHECKING:
    from .backend import CudaBackend


def measure(
    backend: "CudaBackend", rows: Rows, pairs: Array, centres: Array, scale: float | None = None
) -> tuple[Array, Array]:
    """The distance of each int32 (row of `centres`, series) and, given a scale, the scaled difference.

    The pairs must be where the series are: on the GPU, or on the host.
    """
    xp, width = backend.xp, rows.width
    sizes, out = xp.empty(len(pairs)), xp.empty((1 if scale is None else len(pairs), width))
    step = max(backend.pinned_bytes // rows.row_bytes if rows.on_host else len(pairs), 1)
    for start in range(0, len(pairs), step):
        some, data = pairs[start : start + step], rows.data
        if rows.on_host:
            some = some.copy()
            positions, some[:, 1] = np.unique(some[:, 1], return_inverse=True)
            some, data = backend.upload(some), _gather(backend, rows, positions)
        backend.launch(
            Variant("measure_rows", rows.normalize), -(-len(some) // WARPS), data, rows.kind, rows.channels,
            rows.length, some, len(some), centres, width, sizes[start:], int(scale is not None),
            np.float64(scale or 0), out if scale is None else out[start:],
        )  # fmt: skip
    return out, sizes


def _gather(backend: "CudaBackend", rows: Rows, positions: np.ndarray) -> Array:
    """Copy series to the GPU through pinned memory. Other workers' streams run meanwhile."""
    size = len(positions) * rows.row_bytes
    pinned = np.frombuffer(backend.xp.cuda.alloc_pinned_memory(size), np.uint8, size)
    # Any mode but "raise" writes straight into `out`.
    rows.data.reshape(-1, rows.row_bytes).take(positions, 0, pinned.reshape(len(positions), -1), mode="clip")
    data, stream = backend.xp.empty(size, np.uint8), backend.xp.cuda.get_current_stream()
    data.set(pinned, stream)
    stream.synchronize()  # before the pinned memory returns to its pool
    return data


def encode(backend: "CudaBackend", features: Array, sizes: Array, ends: np.ndarray) -> Encoded:
    out = Encoded.empty(backend.xp, len(features), int(ends[-1]), len(ends))
    blocks = -(-len(out.words) // WARPS)
    backend.launch(
        Variant("encode_blocks"), blocks, features, sizes, len(features), backend.upload(ends), len(ends), *out
    )
    return out


def place(backend: "CudaBackend", lists: Lists, rows: Rows, with_rows: bool) -> tuple[Lists, Rows]:
    xp, firsts = backend.xp, lists.first_blocks.tolist()
    block_words = BLOCK * (int(lists.ends[-1]) // 4 + len(lists.ends))
    words, positions = xp.empty(firsts[-1] * block_words, np.int32), xp.empty(firsts[-1] * BLOCK, np.int32)
    for number, (first, last) in enumerate(pairwise(firsts)):
        own_words = _at(lists.words[number], ctypes.c_int32, (last - first) * block_words)
        own_positions = _at(lists.positions[number], ctypes.c_int64, (last - first) * BLOCK)
        words[first * block_words : last * block_words].set(own_words)
        positions[first * BLOCK : last * BLOCK].set(own_positions.astype(np.int32))
    if with_rows:
        data = xp.empty(len(rows.data), np.uint8)
        data.set(rows.data)  # unlike `upload`, this makes no pinned copy of the whole
        rows = rows._replace(data=data)
    return Lists._make([*map(backend.upload, lists[:-2]), words, positions]), rows


def _at(address: int, kind: Any, count: int) -> np.ndarray:
    return np.ctypeslib.as_array(ctypes.cast(int(address), ctypes.POINTER(kind)), (count,))
