"""Sets of series that are compared with each other, checked and packed."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..kernels.ragged import Ragged
from ..runtime.arrays import as_array, readable, require_size, require_time_last
from .packed import Packed

_BYTES_PER_VALUE, _BYTES_PER_SERIES = 32, 256
_WIDEST_RANGE = 1e250  # between the sizes of series; the squares of smaller ones could underflow


class Given(NamedTuple):
    name: str
    values: Array  # a `Ragged`, or shaped (series, length) or (series, channels, length)
    single: bool  # one series of one channel, not a list of them

    @classmethod
    def of(cls, series: Any, name: str) -> "Given":
        array = as_array(series, name, True)
        single = len(array.shape) == 1 and len(array) > 0
        values = array[None] if single else array
        if len(values):
            if len(values.shape) > 3:
                raise InputError(f"{name} has shape {array.shape}, but must be (series, channels, length) at most")
            require_size(values, name)
            require_time_last(values, name)
        return cls(name, values, single)

    @property
    def series(self) -> int:
        return len(self.values)

    @property
    def channels(self) -> int:
        return math.prod(self.values.shape[1:-1])

    @property
    def lengths(self) -> np.ndarray:
        return self.values.lengths if isinstance(self.values, Ragged) else np.full(self.series, self.values.shape[-1])

    @property
    def packed_bytes(self) -> int:
        return _BYTES_PER_VALUE * self.values.size + _BYTES_PER_SERIES * self.series

    def pack(self, normalize: bool) -> tuple[np.ndarray, Packed]:
        """The series that have no gaps, shortest first, after their positions."""
        order = np.argsort(self.lengths, kind="stable")
        packed = Packed.of(Rows.of(readable(self.values), bool(normalize)), order, f"series {{}} of {self.name}")
        whole = ~np.isnan(packed.sizes)
        return order[whole], packed.only(whole)


def require_comparable(sides: list[Given], one_length: bool) -> None:
    channels = sorted({side.channels for side in sides if side.series})
    if len(channels) > 1:
        raise InputError(
            f"some series have {channels[0]:,} channel(s) and some {channels[-1]:,}; time must run along the last axis"
        )
    lengths = sorted({int(end(side.lengths)) for side in sides if side.series for end in (np.min, np.max)})
    if len(lengths) > 1 and one_length:
        raise InputError(
            f"some series have length {lengths[0]:,} and some {lengths[-1]:,}; for those, use gpusim.DTW or gpusim.LCSS"
        )


def size_range(sides: list[Packed]) -> tuple[float, float]:
    """The smallest size that is not 0, and the largest."""
    sizes = np.concatenate([side.sizes for side in sides])
    smallest, largest = float(sizes[sizes > 0].min(initial=np.inf)), float(sizes.max())
    if largest > _WIDEST_RANGE * smallest:
        raise InputError(f"one series is over {_WIDEST_RANGE:g} times the size of another, which is the limit")
    return smallest, largest


def common_scale(smallest: float, largest: float, dtype: np.dtype) -> float:
    """A power of two that keeps the squares of all the series in range."""
    if 1 <= largest < 2**40 and largest <= 2**40 * smallest:
        return 1.0
    return math.ldexp(1, min((40 if dtype == np.float32 else 480) - math.frexp(largest)[1], 1000))
