"""What an index holds. None of it ever changes: an edit makes a new state, which shares most segments."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError, StoreError
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..runtime.devices import home_of
from .features import FeatureSet
from .mapped import Mapped
from .plan import Choice
from .sources import Shape

EUCLIDEAN = "euclidean"  # the feature set that every segment has


@dataclass(frozen=True)
class Names:
    text: np.ndarray  # bytes of a JSON list, which is parsed when it is first needed

    @classmethod
    def of(cls, names: Sequence[str | None]) -> "Names | None":
        given = any(name is not None for name in names)
        return cls(np.frombuffer(json.dumps(names).encode(), np.uint8)) if given else None

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(json.loads(self.text.tobytes()), object)


@dataclass(frozen=True, eq=False)
class Segment:
    """Series that were added together, or merged since. A *row* is a position in it."""

    values: Array  # (rows, *shape), contiguous and of a stored type
    mapped: dict[str, Mapped] = field(default_factory=dict)  # the file of each part that is read in place
    checksums: np.ndarray | None = None  # of each row, if the values are mapped
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # rising
    names: Names | None = None
    removed: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # empty if no row is
    features: dict[str, FeatureSet] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)  # the manifest's entry for each part that is saved

    @cached_property
    def count(self) -> int:
        return len(self.ids) - int(np.count_nonzero(self.removed))

    @property
    def gaps(self) -> int:
        rows = self.features[EUCLIDEAN].arrays["gaps"]
        return len(rows) - int(np.count_nonzero(self.removed[rows]) if len(self.removed) else 0)

    def live_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.removed) if len(self.removed) else np.arange(len(self.ids))

    def rows(self, normalize: bool, backend_name: str = "cpu") -> Rows:
        """The values where this back end can read them: on the host, or on its own GPU."""
        if home_of(self.values).name in ("cpu", backend_name):
            return Rows.of(self.values, normalize, self.checksums)
        return Rows.of(self._host_values, normalize)

    @cached_property
    def _host_values(self) -> np.ndarray:
        backend = home_of(self.values)
        with backend.stream():
            return backend.download(self.values)

    @property
    def borrowed(self) -> bool:
        """`values` is the user's own file, and is never copied."""
        return "values" in self.mapped and self.mapped["values"].borrowed

    def check_sizes(self) -> None:
        for file in self.mapped.values():
            file.check_size()

    def check_files(self) -> None:
        for file in self.mapped.values():
            file.check()

    def check_rows(self, rows: np.ndarray) -> None:
        from ..kernels.cpu.rows import count_damaged

        if self.checksums is not None and count_damaged(self.rows(False), rows):
            raise self.damage()

    def damage(self) -> StoreError:
        return self.mapped["values"].damage("a series fails its checksum")


@dataclass(frozen=True, eq=False)
class State:
    normalize: bool
    choice: Choice
    identity: str = field(default_factory=lambda: secrets.token_hex(16))  # tells it from a later index at its path
    shape: Shape | None = None  # None until there has been a series
    next_id: int = 0
    segments: tuple[Segment, ...] = ()  # in order of their ids
    manifest: bytes = b""  # that this state was read from or saved as

    @cached_property
    def count(self) -> int:
        return sum(segment.count for segment in self.segments)

    def locate(self, ids: np.ndarray) -> list[tuple[Segment, np.ndarray, np.ndarray]]:
        """For each segment: which of the ids it holds, and in which rows. All must be in the index."""
        places, known = [], np.zeros(ids.shape, bool)
        for segment in self.segments:
            held = (ids >= segment.ids[0]) & (ids <= segment.ids[-1])
            rows = np.searchsorted(segment.ids, ids[held])
            known[held] = (segment.ids[rows] == ids[held]) & (~segment.removed[rows] if len(segment.removed) else True)
            places.append((segment, held, rows))
        if not known.all():
            raise InputError(f"the index has no series with id {ids[~known][0]}; it was removed, or never added")
        return places
