"""An index in a folder: which files a segment has, and what is in them. docs/index-format.md describes them."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from ..errors import StoreError
from ..kernels.layout import Array
from ..kernels.lists import Rows
from ..kernels.ragged import ANY_LENGTH, Ragged
from ..metrics.limits import Frame
from .features import FeatureSet, read_inverted, write_inverted
from .folder import Entry, Folder
from .mapped import Mapped, checksum
from .means import Paa
from .plan import Choice
from .sources import Shape, rows_at_once
from .state import Names, Segment, State


@dataclass
class FolderStore:
    folder: Folder
    on_host = True
    held_bytes = 0

    def load(self, known: State | None = None) -> State:
        """The latest state. A writer may delete files while they are being opened, and then there is a later one."""
        manifest = self.folder.read_manifest()
        while known is None or known.manifest != manifest:
            try:
                return self._state(manifest)
            except StoreError:
                manifest, tried = self.folder.read_manifest(), manifest
                if manifest == tried:
                    raise
        return known

    @contextmanager
    def editing(self, state: State, wait: bool = True) -> Iterator[State]:
        new = not state.manifest
        with self.folder.writing(new, wait):
            latest = state if new else self.load(state)
            if latest.identity != state.identity:
                raise StoreError(f"{self.folder.path} now holds another index than the one that was opened")
            yield latest

    def keep(self, chunks: Iterator[Array], dtype: np.dtype) -> Segment:
        from ..kernels.cpu.rows import checksums

        sums: list[np.ndarray] = []
        lengths: list[np.ndarray] = []
        shape: Shape = ()

        def fill(file: BinaryIO) -> None:
            nonlocal shape
            for chunk in chunks:
                if not shape:
                    shape = chunk.shape[1:]
                    _write_header(file, dtype, _file_shape(shape, np.empty(0, int)))
                step = rows_at_once(chunk)
                for start in range(0, len(chunk), step):
                    part = chunk[start : start + step]
                    ragged = isinstance(part, Ragged)
                    part = (
                        Ragged.join([part], dtype) if ragged else np.require(part, dtype, ["C_CONTIGUOUS", "ALIGNED"])
                    )
                    rows, everything = Rows.of(part, False), np.arange(len(part))
                    sums.append(checksums(rows, everything))
                    lengths.append(rows.lengths(everything))
                    file.write(rows.data.data)
            file.seek(0)
            _write_header(file, dtype, _file_shape(shape, np.concatenate(lengths)))  # NumPy leaves room for it to grow

        entry = self.folder.write("values.npy", fill, checked=False)
        file = self.folder.read(entry)
        values = _values(file, entry, dtype, shape, np.concatenate(lengths))
        return Segment(values, {"values": file}, np.concatenate(sums), files={"values": entry})

    def make_room(self, feature_bytes: int) -> None:
        """Features are only held until their segment is saved."""

    def save(self, segment: Segment) -> Segment:
        """Write the parts that have no file yet, and map them, so that they leave memory."""
        files, write = dict(segment.files), self.folder.write
        if "series" not in files:
            table = np.empty((), _table_type(len(segment.ids)))
            table["ids"], table["lengths"], table["checksums"] = segment.ids, segment.lengths, segment.checksums
            files["series"] = write("series.npy", lambda file: _write_array(file, table))
        if "names" not in files and (names := segment.names):
            files["names"] = write("names.json", lambda file: file.write(names.text.data))
        if "removed" not in files and len(segment.removed):
            files["removed"] = write("removed.npy", lambda file: _write_array(file, np.flatnonzero(segment.removed)))
        if "gaps" not in files and (gaps := segment.ragged_gaps) is not None:
            files["gaps"] = write("gaps.npy", lambda file: _write_array(file, gaps))
        for name, features in segment.features.items():
            if f"{name} lists" not in files:
                files.update(self._write_features(name, features))
        if "series" in segment.files:
            return replace(segment, files=files)
        return self._segment(_record(replace(segment, files=files)), segment.values.shape[1:])

    def save_paa(self, segment: Segment, paa: Paa) -> Segment:
        entry = self.folder.write("paa.npy", lambda file: _write_array(file, paa.blocks))
        entry.update(origin=paa.frame.origin.tolist(), scale=paa.frame.scale, size=paa.size, shape=paa.blocks.shape)
        file = self.folder.read(entry)
        derived = {"paa": _paa(file, entry)}
        return replace(
            segment, files=segment.files | {"paa": entry}, mapped=segment.mapped | {"paa": file}, derived=derived
        )

    def commit(self, state: State) -> State:
        content = {
            "identity": state.identity,
            "normalize": state.normalize,
            **state.choice._asdict(),
            "shape": state.shape,
            "any_length": state.any_length,
        }
        content.update(next_id=state.next_id, segments=[_record(segment) for segment in state.segments])
        return replace(state, manifest=self.folder.commit(content))

    def _write_features(self, name: str, features: FeatureSet) -> dict[str, Entry]:
        write, arrays = self.folder.write, dict[str, Any](features.arrays)
        return {
            f"{name} lists": write(f"{name}.faiss", lambda file: write_inverted(features.inverted, file)),
            f"{name} bounds": write(f"{name}.npz", lambda file: np.savez(file, **arrays)),
        }

    def _state(self, manifest: bytes) -> State:
        content = self.folder.parse(manifest)
        shape = tuple(content["shape"] or ())
        segments = tuple(self._segment(record, shape) for record in content["segments"])
        choice = Choice(content["features"], content["feature_count"])
        return State(
            content["normalize"], choice, content["identity"], shape or None, content["next_id"], segments, manifest,
            content.get("any_length", False),
        )  # fmt: skip

    def _segment(self, record: dict[str, Any], shape: Shape) -> Segment:
        count, files = record["rows"], {role: self.folder.read(entry) for role, entry in record["files"].items()}
        table_type = _table_type(count)
        table = files["series"].content[-table_type.itemsize :].view(table_type)[0]
        removed = np.zeros(count if "removed" in files else 0, bool)
        if len(removed):
            removed[_load(files.pop("removed"))] = True
        features = {}
        for name, about in record["features"].items():
            arrays, lists = dict(_load(files.pop(f"{name} bounds"))), files[f"{name} lists"].content
            features[name] = FeatureSet(**about, arrays=arrays, inverted=read_inverted(lists), mapped=lists)
        values = _values(files["values"], record["files"]["values"], np.dtype(record["dtype"]), shape, table["lengths"])
        names = Names(files["names"].content) if "names" in files else None
        gaps = _load(files.pop("gaps")) if "gaps" in files else None
        derived = {"paa": _paa(files["paa"], record["files"]["paa"])} if "paa" in files else {}
        return Segment(
            values, files, table["checksums"], table["ids"], names, removed, features, record["files"], gaps, derived
        )


def _load(file: Mapped) -> Any:
    return np.load(io.BytesIO(file.content.data))


def _file_shape(shape: Shape, lengths: np.ndarray) -> Shape:
    return (
        (int(lengths.sum(dtype=np.int64)) * math.prod(shape[:-1]),)
        if shape[-1] == ANY_LENGTH
        else (len(lengths), *shape)
    )


def _values(file: Mapped, entry: Entry, dtype: np.dtype, shape: Shape, lengths: np.ndarray) -> Array:
    whole = _file_shape(shape, lengths)
    header, content = np.split(file.content, [len(file.content) - math.prod(whole) * dtype.itemsize])
    if entry.setdefault("header checksum", checksum(header)) != checksum(header):
        raise file.damage("its header fails its checksum")
    values = content.view(dtype).reshape(whole)
    return Ragged.of(values, lengths, shape[:-1]) if shape[-1] == ANY_LENGTH else values


def _paa(file: Mapped, about: dict[str, Any]) -> Paa:
    blocks = file.content[-4 * math.prod(about["shape"]) :].view("<f4").reshape(about["shape"])
    return Paa(Frame(np.array(about["origin"], float), about["scale"]), about["size"], blocks)


def _record(segment: Segment) -> dict[str, Any]:
    features = {
        name: {"kind": found.kind, "count": found.count, "reason": found.reason}
        for name, found in segment.features.items()
    }
    return {"rows": len(segment.ids), "dtype": segment.values.dtype.str, "features": features, "files": segment.files}


def _table_type(rows: int) -> np.dtype:
    """One record of whole columns, so that each is contiguous."""
    return np.dtype([("ids", "<i8", (rows,)), ("lengths", "<u4", (rows,)), ("checksums", "<u4", (rows,))])


def _write_header(file: BinaryIO, dtype: np.dtype, shape: Shape) -> None:
    header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)


def _write_array(file: BinaryIO, array: np.ndarray) -> None:
    """Unlike numpy.save, which writes past Python's file, this reports why a write failed."""
    _write_header(file, array.dtype, array.shape)
    file.write(array.reshape(-1).view(np.uint8).data)
