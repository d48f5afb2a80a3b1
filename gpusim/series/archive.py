"""Many separate series, with their ids and labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .clock import Clock
from .recording import Recording


@dataclass(frozen=True, eq=False, repr=False)
class Archive:
    """Made by `gpusim.read`. Every function that takes many series takes one.

    `archive[3]` and `archive["id"]` give a `Recording`.
    """

    values: Any  # (series, length) or (series, channels, length); a list of arrays where lengths differ
    ids: np.ndarray | None = None  # texts
    labels: np.ndarray | None = None
    channels: list[str] | None = None
    clocks: Clock | Callable[[int], Clock | None] | None = None  # one for all, or each by its number

    @property
    def names(self) -> list[str] | None:
        """What to call each series in results: its id, or else its label."""
        known = self.labels if self.ids is None else self.ids
        return None if known is None else list(map(str, known.tolist()))

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Any:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, key: int | str) -> Recording:
        number = self._number(key)
        return Recording(self.values[number], channels=self.channels).timed(
            self.clocks(number) if callable(self.clocks) else self.clocks
        )

    def _number(self, key: Any) -> int:
        if isinstance(key, str) and self.ids is not None:
            if len(found := np.flatnonzero(self.ids == key)) == 1:
                return int(found[0])
        elif re.fullmatch(r"-?\d+", str(key)) and -len(self) <= int(key) < len(self):
            return int(key) % len(self)
        raise InputError(f"there is no one series {key!r}; the choices are {self.choices()}")

    def choices(self) -> str:
        return f"0 to {len(self) - 1}" if self.ids is None else listed(self.ids.tolist())

    def describe(self) -> str:
        shapes = {one.shape for one in (self.values if isinstance(self.values, list) else self.values[:1])}
        lengths, first = sorted({shape[-1] for shape in shapes}), min(shapes)
        text = f"{len(self):,} series of length {lengths[0]:,}" + f" to {lengths[-1]:,}" * (len(lengths) > 1)
        text += f", with {first[0]} channels" * (len(first) > 1)
        text += "" if self.ids is None else f", with ids from {self.ids[0]!r}"
        return text + ("" if self.labels is None else f", with {len(set(self.labels.tolist())):,} labels")

    def __repr__(self) -> str:
        return f"<Archive of {self.describe()}>"


def stacked(series: list[np.ndarray]) -> Any:
    """One array if all have one length."""
    return np.array(series) if len({one.shape for one in series}) == 1 else series


def listed(names: list[Any], most: int = 20) -> str:
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
