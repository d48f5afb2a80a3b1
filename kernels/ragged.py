"""Series of unequal lengths, end to end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .caching import cached_property

ANY_LENGTH = 0  # in a shape


@dataclass(frozen=True, eq=False)
class Ragged:
    """On the host. It has as much of an array's interface as an index needs."""

    flat: np.ndarray  # contiguous. A series holds each of its channels in turn.
    starts: np.ndarray  # int64 (series + 1,): the samples in one channel of all earlier series
    channel_shape: tuple[int, ...]  # () or (channels,)

    @classmethod
    def of(cls, flat: np.ndarray, lengths: np.ndarray, channel_shape: tuple[int, ...]) -> "Ragged":
        starts = np.zeros(len(lengths) + 1, np.int64)
        np.cumsum(lengths, dtype=np.int64, out=starts[1:])
        return cls(flat, starts, channel_shape)

    @classmethod
    def join(cls, parts: Sequence["Ragged"], dtype: np.dtype) -> "Ragged":
        flat = np.concatenate([part.flat for part in parts], dtype=dtype)
        return cls.of(flat, np.concatenate([part.lengths for part in parts]), parts[0].channel_shape)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, key: slice | np.ndarray) -> "Ragged":
        """Some of the series: a slice with no step, or their positions."""
        channels = math.prod(self.channel_shape)
        if isinstance(key, slice):
            first, stop, _ = key.indices(len(self))
            starts = self.starts[first : stop + 1]
            flat = self.flat[starts[0] * channels : starts[-1] * channels]
            return Ragged(flat, starts - starts[0], self.channel_shape)
        flat = np.concatenate([self.flat[:0], *(self.series(position).ravel() for position in key.tolist())])
        return Ragged.of(flat, self.starts[key + 1] - self.starts[key], self.channel_shape)

    def series(self, position: int) -> np.ndarray:
        start, stop = self.starts[position : position + 2] * math.prod(self.channel_shape)
        return self.flat[start:stop].reshape(*self.channel_shape, -1)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max(initial=0))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.channel_shape, ANY_LENGTH

    @property
    def dtype(self) -> np.dtype:
        return self.flat.dtype

    @property
    def size(self) -> int:
        return self.flat.size

    @property
    def nbytes(self) -> int:
        return self.flat.nbytes
