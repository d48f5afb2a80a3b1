"""The file of a checkpoint: records that are only ever appended. docs/long-jobs.md describes it."""

import json
import os
import struct
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import StoreError
from .files import written_whole

FORMAT = 1
END = object()  # in place of a record, once all are read

_MAGIC = b"gpusim checkpoint "
_FIRST_LINE = _MAGIC + b"%d\n" % FORMAT
_FRAME = struct.Struct("<QQQ")  # the bytes of a record's outline and of its arrays, and their checksum
_FLUSH_SECONDS, _SYNC_SECONDS = 0.5, 10
_BUFFER = 2**18  # bytes; a call to the system for each small tile would slow a search by a tenth


class Journal:
    """First its records are read, and then more are written. One that is torn or damaged ends the reading."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self._file, self._synced = path, file, time.monotonic()
        self._reading, self._appending, self._flushed = True, False, 0.0

    def read(self) -> Any:
        if not self._reading:
            return END
        import xxhash

        start, left = self._file.tell(), os.fstat(self._file.fileno()).st_size - self._file.tell() - _FRAME.size
        outline, arrays, checksum = _FRAME.unpack(self._file.read(_FRAME.size)) if left >= 0 else (1, 0, 0)
        if outline + arrays <= left and xxhash.xxh3_64_intdigest(body := self._file.read(outline + arrays)) == checksum:
            return _decode(body, outline)
        self._reading = False
        self._file.seek(start)
        return END

    def write(self, record: Any) -> None:
        """Nested lists and dicts of JSON's values and of arrays. Tuples come back as lists."""
        import xxhash

        outline, arrays = _encode(record)
        hasher = xxhash.xxh3_64(outline)
        for array in arrays:
            hasher.update(array.data)
        with _writing(self.path):
            if not self._appending:
                self._file.truncate()  # drops a torn record
                self._appending = True
            self._file.write(_FRAME.pack(len(outline), sum(map(len, arrays)), hasher.intdigest()) + outline)
            self._file.writelines(array.data for array in arrays)
            if (now := time.monotonic()) > self._flushed + _FLUSH_SECONDS:
                self._file.flush()  # which is enough if only this process dies
                self._flushed = now
            if now > self._synced + _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = now


def _encode(record: Any) -> tuple[bytes, list[np.ndarray]]:
    arrays: list[np.ndarray] = []

    def outline_of(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8))
        return {"array": [value.dtype.str, value.shape]}

    return json.dumps(record, default=outline_of).encode(), arrays


def _decode(body: bytes, start: int) -> Any:
    def with_array(value: dict[str, Any]) -> Any:
        nonlocal start
        if "array" not in value:
            return value
        dtype, shape = value["array"]
        array = np.frombuffer(body, dtype, int(np.prod(shape)), start).reshape(shape).copy()
        start += array.nbytes
        return array

    return json.loads(body[:start], object_hook=with_array)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """An empty one, if there is no file. Any file that is no checkpoint is left alone."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        with _writing(path):
            if not path.parent.is_dir() or (path.exists() and not path.is_file()):
                raise StoreError(f"the checkpoint {path} must be a file in a folder that exists")
            try:
                held.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
            except Timeout:
                raise StoreError(f"another job is using the checkpoint {path}") from None
            if not path.exists() or path.stat().st_size == 0:
                with written_whole(path) as new:
                    new.write(_FIRST_LINE)
            file = path.open("r+b", _BUFFER)
        held.callback(_close, file)
        first = file.readline(64)
        if not first.startswith(_MAGIC):
            raise StoreError(f"{path} is no checkpoint of gpusim, and was left as it is; choose another name")
        if first != _FIRST_LINE:
            raise StoreError(f"the checkpoint {path} is from a later gpusim; upgrade to go on with it")
        yield Journal(path, file)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # the last few tiles are not worth a result, or an error that is under way
        file.close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except OSError as error:
        raise StoreError(
            f"the checkpoint {path} cannot be written: {error.strerror or error}; what it holds is safe, "
            "so put that right and run the job again"
        ) from None
