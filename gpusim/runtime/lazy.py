"""Dask and Zarr arrays, which are read a stretch at a time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_numbers


def is_lazy(values: Any) -> bool:
    return type(values).__module__.partition(".")[0] in ("dask", "zarr") and getattr(values, "ndim", 0) > 0


@dataclass(frozen=True)
class LazyRecording:
    """As much of an array (channels, time) as `find` needs. Slicing the time reads nothing."""

    source: Any  # (time,) or (channels, time)
    samples: range
    ndim = 2

    @classmethod
    def of(cls, source: Any, name: str) -> "LazyRecording":
        if source.ndim > 2 or not all(size > 0 for size in source.shape):
            raise InputError(f"{name} has shape {source.shape}, but must be (time,) or (channels, time), of known size")
        as_numbers(np.empty(1, source.dtype), name)
        return cls(source, range(source.shape[-1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.samples)

    @property
    def size(self) -> int:
        return len(self) * len(self.samples)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.source.dtype)

    def __len__(self) -> int:
        return self.source.shape[0] if self.source.ndim == 2 else 1

    def __getitem__(self, key: tuple[slice, slice]) -> "LazyRecording":
        return replace(self, samples=self.samples[key[1]])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        whole = np.asarray(self.source[..., self.samples.start : self.samples.stop], dtype)
        return np.atleast_2d(whole)[:, :: self.samples.step]

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may not reach the store, so it is sent the samples."""
        return np.asarray, (np.asarray(self),)
