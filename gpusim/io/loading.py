"""The bytes of a text file, within the memory budget."""

import codecs
import gzip
import mmap
import re
import zlib
from pathlib import Path
from typing import Any

from ..errors import InputError
from .libraries import require_room
from .options import option

_BYTES_PER_BYTE = 8  # that parsing may take
_BEST_PACKING = 1100  # of gzip


def load_text(path: Path, encoding: str | None) -> Any:
    """In UTF-8. Where they are the file's own, they are mapped."""
    require_room(path, _BYTES_PER_BYTE * (size := path.stat().st_size))
    if size == 0:
        raise InputError(f"{path} is empty")
    with path.open("rb") as file:
        data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if data[:2] == b"\x1f\x8b":
        stated = int.from_bytes(data[-4:], "little")
        data = _unpacked(path, stated if stated < _BEST_PACKING * size else 0)
    if encoding:
        try:
            data = codecs.decode(data[:], encoding).encode()
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(f"{path} cannot be read as {encoding}: {error}") from None
    if data.find(b"\0") >= 0:
        raise not_text(path, data)
    return data


def _unpacked(path: Path, stated: int) -> bytes:
    """The size that the file states gives a quick refusal, but it wraps at 4 GB."""
    require_room(path, _BYTES_PER_BYTE * stated)
    parts = []
    try:
        with gzip.open(path) as file:
            while part := file.read(2**20):
                parts.append(part)
                require_room(path, _BYTES_PER_BYTE * file.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    return b"".join(parts)


def not_text(path: Path, data: Any) -> InputError:
    line = re.split("[\0\ufffd]", data[:].decode(errors="replace"), maxsplit=1)[0].count("\n") + 1
    return InputError(
        f"{path} is not UTF-8 text (line {line}); save it as CSV UTF-8, or name its encoding, such as "
        f"{option('encoding', 'cp1252')} or utf-16. Raw numbers need {option('dtype', 'TYPE')}"
    )
