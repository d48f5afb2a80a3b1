"""What an index holds. None of it ever changes: an edit makes a new state, which shares most segments."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import InputError, StoreError
from ..kernels.caching import cached_property
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..kernels.ragged import Ragged
from ..metrics.limits import Frame
from ..runtime.devices import home_of
from .features import FeatureSet
from .mapped import Mapped
from .means import Paa
from .plan import Choice
from .sources import Shape

EUCLIDEAN = "euclidean"  # the feature set that every segment of one length has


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

    values: Array  # (rows, *shape), contiguous and of a stored type; or a `Ragged`
    mapped: dict[str, Mapped] = field(default_factory=dict)  # the file of each part that is read in place
    checksums: np.ndarray | None = None  # of each row, if the values are mapped
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # rising
    names: Names | None = None
    removed: np.ndarray = field(default_factory=lambda: np.empty(0, bool))  # empty if no row is
    features: dict[str, FeatureSet] = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)  # the manifest's entry for each part that is saved
    ragged_gaps: np.ndarray | None = None  # the rows with gaps, which are otherwise listed with the features
    derived: dict[str, Any] = field(default_factory=dict)  # from the values, when needed: frame, paa, features

    @cached_property
    def count(self) -> int:
        return len(self.ids) - int(np.count_nonzero(self.removed))

    @cached_property
    def lengths(self) -> np.ndarray:
        ragged = isinstance(self.values, Ragged)
        return self.values.lengths if ragged else np.broadcast_to(self.longest, len(self.values))

    @cached_property
    def longest(self) -> int:
        return int(self.lengths[self.live_rows()].max()) if isinstance(self.values, Ragged) else self.values.shape[-1]

    @property
    def paa(self) -> Paa | None:
        return self.derived.get("paa")

    def frame(self, normalize: bool) -> Frame:
        if "frame" not in self.derived:
            sample = np.arange(0, len(self.ids), -(-len(self.ids) // 64))
            self.derived["frame"] = self.paa.frame if self.paa else Frame.fit(*self.on_host(sample, normalize))
        return self.derived["frame"]

    @property
    def gap_rows(self) -> np.ndarray:
        return self.features[EUCLIDEAN].arrays["gaps"] if self.ragged_gaps is None else self.ragged_gaps

    @property
    def gaps(self) -> int:
        rows = self.gap_rows
        return len(rows) - int(np.count_nonzero(self.removed[rows]) if len(self.removed) else 0)

    def live_rows(self) -> np.ndarray:
        return np.flatnonzero(~self.removed) if len(self.removed) else np.arange(len(self.ids))

    def rows(self, normalize: bool, backend_name: str = "cpu") -> Rows:
        """The values where this back end can read them: on the host, or on its own GPU."""
        if home_of(self.values).name in ("cpu", backend_name):
            return Rows.of(self.values, normalize, self.checksums)
        return Rows.of(self._host_values, normalize)

    def take(self, rows: np.ndarray) -> Array:
        """A checked copy of some series, on the host."""
        self.check_rows(rows)
        with (backend := home_of(self.values)).stream():
            return backend.download(self.values[backend.upload(rows)])

    def on_host(self, rows: np.ndarray, normalize: bool) -> tuple[Rows, np.ndarray]:
        """Rows on the host that hold these, which have been checked, and their positions there."""
        if home_of(self.values).name != "cpu":
            return Rows.of(self.take(rows), normalize), np.arange(len(rows))
        self.check_rows(rows)
        return self.rows(normalize), rows

    @cached_property
    def _host_values(self) -> np.ndarray:
        backend = home_of(self.values)
        with backend.stream():
            return backend.download(self.values)

    @property
    def borrowed(self) -> bool:
        """`values` is the user's own file, and is never copied."""
        return "values" in self.mapped and self.mapped["values"].borrowed

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes)

    def portable(self) -> "Segment":
        """All that a search needs, checked now and tied to no file or GPU."""
        self.check_rows(np.arange(len(self.ids)))
        values = self.values if home_of(self.values).name == "cpu" else self._host_values
        values = np.asarray(values) if isinstance(values, np.ndarray) else values
        derived = {name: made for name, made in self.derived.items() if name != "features"}
        return replace(self, values=values, mapped={}, checksums=None, names=None, files={}, derived=derived)

    def fingerprint(self, approximate: bool) -> list[Any]:
        """What its part in a result depends on."""
        if self.checksums is None:
            values = self.portable().values
            content = values.flat if isinstance(values, Ragged) else values
        else:
            content = self.checksums
        bounds = sorted(self.features[EUCLIDEAN].arrays.items()) if approximate else []
        return [content, self.values.shape, self.values.dtype.str, self.lengths, self.ids, self.removed, bounds]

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
    any_length: bool = False  # its segments are then ragged, and have no features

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
