"""A folder whose contents change all at once or not at all.

Files are written once, under new names, and never altered. A manifest lists those that count, with their
sizes and checksums, and replacing it is the one step that changes the index.
"""

import json
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ..errors import GpusimError, StoreError
from .mapped import Mapped, checksum, damaged

KIND, FORMAT = "gpusim index", 1
MANIFEST, LOCK, UNFINISHED = "manifest.json", "gpusim.lock", "gpusim.unfinished"
_OURS = re.compile(rf"gpusim-[0-9a-f]{{16}}\.[\w.]+|{re.escape(UNFINISHED)}")

Entry = dict[str, Any]  # "name", "bytes", and "checksum" unless the file's rows have their own


def _manifest_checksum(content: dict[str, Any]) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())


@dataclass(frozen=True)
class Folder:
    path: Path

    def read_manifest(self) -> bytes:
        with self._reporting("reading"):
            if (self.path / MANIFEST).exists():
                return (self.path / MANIFEST).read_bytes()
            if (self.path / UNFINISHED).exists():
                raise StoreError(f"the build of {self.path} has not finished; wait, or build it again")
            if self.path.is_dir():
                raise StoreError(f"{self.path} is not an index: it has no {MANIFEST}")
            problem = "it is a file, not a folder" if self.path.exists() else "there is no such folder"
            raise StoreError(f"{self.path} is not an index: {problem}")

    def parse(self, manifest: bytes) -> dict[str, Any]:
        try:
            content = json.loads(manifest)
            version, newer = content["format"], content["format"] > FORMAT and content.get("kind", KIND) == KIND
        except (ValueError, KeyError, TypeError):
            raise damaged(self.path / MANIFEST, "is damaged, or not gpusim's") from None
        if newer:
            raise StoreError(
                f"{self.path} has format {version}, and this gpusim reads up to format {FORMAT}; upgrade gpusim"
            )
        if content.pop("checksum", None) != _manifest_checksum(content):
            raise damaged(self.path / MANIFEST, "is damaged: it fails its checksum")
        return content

    def read(self, entry: Entry) -> Mapped:
        """The bytes of a file, mapped and checked."""
        path = self.path / entry["name"]
        if not _OURS.fullmatch(entry["name"]):
            raise damaged(self.path / MANIFEST, f"names a file that is not the index's own, {entry['name']!r}")
        with self._reporting("reading"):
            try:
                if (size := path.stat().st_size) != entry["bytes"]:
                    raise damaged(path, f"is truncated or damaged: it has {size:,} bytes, not {entry['bytes']:,}")
                file = Mapped(str(path), np.memmap(path, mode="r").view(np.ndarray), entry.get("checksum"))
            except FileNotFoundError:
                raise damaged(path, "is missing") from None
        file.check()
        return file

    def write(self, suffix: str, fill: Callable[[BinaryIO], object], checked: bool = True) -> Entry:
        name = f"gpusim-{secrets.token_hex(8)}.{suffix}"
        with open(self.path / name, "xb") as file:
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        entry = {"name": name, "bytes": (self.path / name).stat().st_size}
        return entry | {"checksum": checksum(self.read(entry).content)} if checked else entry

    def commit(self, content: dict[str, Any]) -> bytes:
        content = {"kind": KIND, "format": FORMAT, **content}
        manifest = json.dumps(content | {"checksum": _manifest_checksum(content)}, indent=1).encode() + b"\n"
        draft = self.write(MANIFEST, lambda file: file.write(manifest), checked=False)
        _sync(self.path)  # the files that it names must outlast a power cut if it does
        os.replace(self.path / draft["name"], self.path / MANIFEST)
        _sync(self.path)
        return manifest

    @contextmanager
    def writing(self, new: bool, wait: bool = True) -> Iterator[None]:
        """Wait to be the only writer. However it ends, files that the manifest does not name are deleted."""
        from filelock import FileLock

        with self._reporting("changing"):
            if new:
                self._require_vacant()
                self.path.mkdir(parents=True, exist_ok=True)
            else:
                self.read_manifest()  # or else the lock would be made in a folder that is not ours
            with FileLock(self.path / LOCK, -1 if wait else 0):
                if new:
                    self._require_vacant()
                    (self.path / UNFINISHED).touch()
                    _sync(self.path.parent)
                self._sweep()
                try:
                    yield
                finally:
                    self._sweep()
                    (self.path / UNFINISHED).unlink(missing_ok=True)

    @contextmanager
    def _reporting(self, action: str) -> Iterator[None]:
        try:
            yield
        except GpusimError:
            raise
        except OSError as error:
            raise StoreError(f"{action} {self.path} failed: {error}") from error

    def _require_vacant(self) -> None:
        if not self.path.exists():
            return
        names = set(os.listdir(self.path)) - {LOCK} if self.path.is_dir() else {self.path.name}
        if MANIFEST in names and (self.path / LOCK).exists():
            raise StoreError(f"{self.path} is already an index; open it and add to it, or choose another path")
        if names and not (UNFINISHED in names and all(map(_OURS.fullmatch, names))):
            raise StoreError(f"{self.path} holds other data; an index needs a new or an empty folder")

    def _sweep(self) -> None:
        names, wanted = set(os.listdir(self.path)), {UNFINISHED}
        if MANIFEST in names:
            segments = self.parse(self.read_manifest())["segments"]
            wanted = {entry["name"] for segment in segments for entry in segment["files"].values()}
        if not wanted <= names:  # the manifest is lost or stale, and the other files may be all that is left
            return
        for name in filter(_OURS.fullmatch, names - wanted):
            with suppress(PermissionError):  # Windows keeps a file that a reader has mapped
                (self.path / name).unlink()


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
