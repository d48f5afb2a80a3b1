"""Sums, maxima, moments and dot products of sliding windows, on any back end."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from . import elements
from .backend import Backend
from .layout import Array, Windows
from .rounding import UNIT64


def fold(combine: Callable[[Array, Array], Array], values: Array, length: int, stride: int = 1) -> Array:
    """Combine values[i::stride][:length] for each i. `length` is a power of two."""
    shift = stride
    while shift < length * stride:
        values = combine(values[:-shift], values[shift:])
        shift *= 2
    return values


def moments(backend: Backend, samples: Array, length: int, stride: int = 1) -> tuple[Array, Array]:
    """The offset and norm (see `Windows`) of each samples[i::stride][:length]."""
    count = len(samples) - (length - 1) * stride
    offset, norm = backend.xp.empty(count), backend.xp.empty(count)
    pivots = -(-count // (length * stride)) * stride
    backend.each(elements.moments, pivots, samples, stride, backend.upload(_inverses(length)), offset, norm)
    return offset, norm


def describe(backend: Backend, samples: Array, length: int, stride: int = 1) -> Windows:
    """Every samples[i::stride][:length] that has a next one, `stride` further on."""
    offset, norm = moments(backend, samples, length, stride)
    count = len(norm) - stride
    df, dg = backend.xp.empty(count), backend.xp.empty(count)
    ends = samples, samples[stride:], samples[length * stride :]
    backend.each(elements.step_terms, count, *ends, offset, offset[stride:], df, dg)
    return Windows(samples, offset[:count], norm[:count], df, dg)


def dot(backend: Backend, query: Array, samples: Array) -> Array:
    """The dot product of the query with each window. A value that is not finite may spoil any of them."""
    length, count, longest = len(query), len(samples) - len(query) + 1, backend.longest_direct_query
    if length <= longest or length * count <= 16 * longest**2:  # or so few that transforms would not repay their start
        return backend.dot(query, samples)

    xp, size = backend.xp, transform_size(length, len(samples))
    kept = size - length + 1  # overlap-save: the other results of each transform wrap around
    pieces = xp.zeros((-(-count // kept), size))
    for number, start in enumerate(range(0, count, kept)):
        piece = samples[start : start + size]
        pieces[number, : len(piece)] = piece
    spectra = xp.fft.rfft(pieces)
    spectra *= xp.fft.rfft(query, size).conj()
    return xp.fft.irfft(spectra, size)[:, :kept].ravel()[:count]


def transform_size(length: int, samples: int) -> int:
    return 1 << (min(4 * length, samples) - 1).bit_length()


def dot_error(length: int) -> float:
    """Bound the error of `dot` by either method, relative to the norms of its two whole inputs."""
    return (length + 256 * math.sqrt(length)) * UNIT64


@lru_cache(maxsize=8)
def _inverses(length: int) -> np.ndarray:
    return np.concatenate([[0.0], 1 / np.arange(1, length + 1)])
