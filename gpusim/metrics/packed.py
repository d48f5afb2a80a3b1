"""Series in float64 on the host, and the distances that are computed directly from them."""

import math
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..kernels.backend import Backend
from ..kernels.lists import Rows
from ..kernels.pairs import Collection
from ..kernels.rounding import LARGEST_VALUE
from .elastic import LCSS
from .metric import Metric, bands_of, measure_of

_LEAST_BITS, _MOST_BITS, _CLASS_BITS = -200, 480, 64  # of sizes that need no scaling; and between scales


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} holds a value over {LARGEST_VALUE:g}, which is the limit; if it stands for a missing sample, "
        "make it NaN"
    )


class Packed(NamedTuple):
    """Normalised if their rows are. It is always the CPU that does so, so that every device sees the same values."""

    values: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    channels: int
    sizes: np.ndarray  # their norms, or more; NaN for a series with a gap, whose values are 0

    @classmethod
    def of(cls, rows: Rows, positions: np.ndarray, name: str, numbers: np.ndarray | None = None) -> "Packed":
        """A message calls a series by `name`, with its number or else its position in place of {}."""
        from ..kernels.cpu.rows import collect

        values, starts, sizes = collect(rows, positions, np.zeros(rows.channels), 1.0, np.float64)
        if (large := np.isinf(sizes)).any():
            number = (positions if numbers is None else numbers)[large.argmax()]
            raise too_large(name.format(number))
        return cls(values, starts, rows.lengths(positions), rows.channels, sizes)

    def only(self, which: np.ndarray) -> "Packed":
        return self._replace(starts=self.starts[which], lengths=self.lengths[which], sizes=self.sizes[which])

    def placed(self, backend: Backend, metric: Metric, scale: float = 1.0, dtype: np.dtype | None = None) -> Collection:
        with np.errstate(over="ignore", under="ignore"):
            values = np.asarray(self.values if scale == 1 else self.values * scale, dtype)
        arrays = values, self.starts, self.lengths, bands_of(metric, self.lengths)
        return Collection._make([*map(backend.upload, arrays), self.channels])


def to_distances(metric: Metric, totals: np.ndarray, shorter: np.ndarray | int, scale: float = 1.0) -> np.ndarray:
    """`shorter` is the length of each pair's shorter series, and `scale` what their values were multiplied by."""
    if isinstance(metric, LCSS):
        return (shorter + totals) / shorter
    return np.sqrt(totals, out=totals) if scale == 1 else np.sqrt(totals, dtype=np.float64) / scale


def to_distance(metric: Metric, total: float, shorter: int, scale: float = 1.0) -> float:
    """Of one pair, without NumPy's cost for a call."""
    return (shorter + total) / shorter if isinstance(metric, LCSS) else math.sqrt(total) / scale


def safe_scales(metric: Metric, sizes: np.ndarray) -> np.ndarray:
    """Powers of two that let series of these sizes be squared."""
    bits = np.frexp(sizes)[1]
    unsafe = ((bits < _LEAST_BITS) | (bits > _MOST_BITS)) & (not isinstance(metric, LCSS))
    return np.ldexp(1.0, np.minimum((_MOST_BITS - bits) // _CLASS_BITS * _CLASS_BITS, 1000) * unsafe)


def listed_distances(backend: Backend, metric: Metric, rows: Packed, columns: Packed, pairs: np.ndarray) -> np.ndarray:
    """For a list of pairs on the host; inf where either series has a gap."""
    row, column = pairs.T
    sizes, shorter = (
        np.maximum(rows.sizes[row], columns.sizes[column]),
        np.minimum(rows.lengths[row], columns.lengths[column]),
    )
    scales, out = np.where(np.isnan(sizes), 0, safe_scales(metric, sizes)), np.full(len(pairs), math.inf)
    longest = int(rows.lengths.max(initial=0)), int(columns.lengths.max(initial=0))
    for scale in set(np.unique(scales).tolist()) - {0}:
        which = np.flatnonzero(scales == scale)
        sides = rows.placed(backend, metric, scale), columns.placed(backend, metric, scale)
        totals = backend.listed_totals(measure_of(metric), *sides, backend.upload(pairs[which]), longest)
        out[which] = to_distances(metric, backend.download(totals), shorter[which], scale)
    return out
