"""Files that an index reads in place, and the checks that they are still what was mapped."""

import mmap
from typing import Any, NamedTuple

import numpy as np

from ..errors import StoreError


def checksum(content: Any) -> str:
    import xxhash

    return xxhash.xxh3_64_hexdigest(content)


def mapping_of(array: Any) -> mmap.mmap | None:
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, mmap.mmap) else None


class Mapped(NamedTuple):
    name: str
    content: np.ndarray
    checksum: str | None = None  # None for raw series, which each have their own
    borrowed: bool = False  # it is the user's file, not the index's

    def check_size(self) -> None:
        """Reading past the end of a file that has shrunk would kill the process."""
        if (mapping := mapping_of(self.content)) is not None and mapping.size() < len(mapping):
            raise self.damage("it has been truncated")

    def check(self) -> None:
        self.check_size()
        self.expect(scattered_reads=False)
        if self.checksum is not None and checksum(self.content) != self.checksum:
            raise self.damage("it fails its checksum")

    def expect(self, scattered_reads: bool) -> None:
        """By default, the system reads hundreds of kilobytes around each page that is not in memory."""
        if hasattr(mmap, "MADV_RANDOM") and (mapping := mapping_of(self.content)) is not None:
            mapping.madvise(mmap.MADV_RANDOM if scattered_reads else mmap.MADV_NORMAL)

    def damage(self, sign: str) -> StoreError:
        if self.borrowed:
            return StoreError(f"{self.name} has changed since it was indexed: {sign}; build the index again")
        return damaged(self.name, f"is damaged: {sign}")


def damaged(name: object, problem: str) -> StoreError:
    return StoreError(f"{name} {problem}; restore the index from a copy, or build it again")
