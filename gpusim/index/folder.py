"""A folder whose contents change all at once or not at all.

Files are written once, under new names, and never altered. A manifest lists those that count, with their
sizes and checksums, and replacing it is the one step that changes the index.
"""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import GpusimError, StoreError

FORMAT = 1
MANIFEST, LOCK, UNFINISHED = "manifest.json", "lock", "unfinished"
_OURS = re.compile(rf"[0-9a-f]{{16}}\.[\w.]+|{UNFINISHED}")

Entry = dict[str, Any]  # "name", "bytes", and "checksum" unless the file's rows have their own


def checksum(content: Any) -> str:
    import xxhash

    return xxhash.xxh3_64_hexdigest(content)


def _manifest_checksum(content: dict[str, Any]) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())


@dataclass(frozen=True)
class Folder:
    path: Path

    def damaged(self, name: str, problem: str) -> StoreError:
        return StoreError(f"{self.path / name} {problem}; restore the index from a copy, or build it again")

    def read_manifest(self) -> bytes:
        try:
            return (self.path / MANIFEST).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            if (self.path / UNFINISHED).exists():
                raise StoreError(f"the build of {self.path} has not finished; wait, or build it again") from None
            problem = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            raise StoreError(f"{self.path} is not an index: {problem}") from None

    def parse(self, manifest: bytes) -> dict[str, Any]:
        try:
            content = json.loads(manifest)
            version, newer = content["format"], content["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise self.damaged(MANIFEST, "is damaged or cut short") from None
        if newer:
            raise StoreError(
                f"{self.path} has format {version}, and this gpusim reads up to format {FORMAT}; upgrade gpusim"
            )
        if content.pop("checksum", None) != _manifest_checksum(content):
            raise self.damaged(MANIFEST, "is damaged: it fails its checksum")
        return content

    def read(self, entry: Entry) -> np.ndarray:
        """The bytes of a file, mapped and checked."""
        name = entry["name"]
        if not _OURS.fullmatch(name):
            raise self.damaged(MANIFEST, f"names a file that is not the index's own, {name!r}")
        try:
            if (size := (self.path / name).stat().st_size) != entry["bytes"]:
                raise self.damaged(name, f"is truncated or damaged: it has {size:,} bytes, not {entry['bytes']:,}")
            mapped = np.memmap(self.path / name, mode="r")
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        if "checksum" in entry and checksum(mapped) != entry["checksum"]:
            raise self.damaged(name, "is damaged: it fails its checksum")
        return mapped

    def write(self, suffix: str, fill: Callable[[BinaryIO], object], checked: bool = True) -> Entry:
        name = f"{uuid.uuid4().hex[-16:]}.{suffix}"
        with open(self.path / name, "xb") as file:
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        entry = {"name": name, "bytes": (self.path / name).stat().st_size}
        return entry | {"checksum": checksum(self.read(entry))} if checked else entry

    def commit(self, content: dict[str, Any]) -> bytes:
        content = {"format": FORMAT, **content}
        manifest = json.dumps(content | {"checksum": _manifest_checksum(content)}, indent=1).encode() + b"\n"
        draft = self.write(MANIFEST, lambda file: file.write(manifest), checked=False)
        _sync(self.path)  # the files that it names must outlast a power cut if it does
        os.replace(self.path / draft["name"], self.path / MANIFEST)
        _sync(self.path)
        return manifest

    @contextmanager
    def writing(self, new: bool) -> Iterator[None]:
        """Wait to be the only writer. However it ends, files that the manifest does not name are deleted."""
        from filelock import FileLock

        try:
            if new:
                self._require_vacant()
                self.path.mkdir(parents=True, exist_ok=True)
            else:
                self.read_manifest()  # or else the lock would be made in a folder that is not ours
            with FileLock(self.path / LOCK):
                if new:
                    self._require_vacant()
                    (self.path / UNFINISHED).touch()
                    _sync(self.path.parent)
                self._sweep()
                try:
                    yield
                finally:
                    self._sweep()
        except GpusimError:
            raise
        except OSError as error:
            raise StoreError(f"writing to {self.path} failed: {error}") from error

    def _require_vacant(self) -> None:
        if (self.path / MANIFEST).exists():
            raise StoreError(f"{self.path} is already an index; open it and add to it, or choose another path")
        if not self.path.exists():
            return
        names = set(os.listdir(self.path)) - {LOCK} if self.path.is_dir() else {self.path.name}
        if names and not (UNFINISHED in names and all(map(_OURS.fullmatch, names))):
            raise StoreError(f"{self.path} holds other data; an index needs a new or an empty folder")

    def _sweep(self) -> None:
        if (self.path / MANIFEST).exists():
            segments = self.parse(self.read_manifest())["segments"]
            wanted = {entry["name"] for segment in segments for entry in segment["files"].values()}
        elif (self.path / UNFINISHED).exists():
            wanted = {UNFINISHED}
        else:  # the manifest is lost, and the files may be all that is left of the data
            return
        for name in os.listdir(self.path):
            if _OURS.fullmatch(name) and name not in wanted:
                with suppress(PermissionError):  # Windows keeps a file that a reader has mapped
                    (self.path / name).unlink()


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
