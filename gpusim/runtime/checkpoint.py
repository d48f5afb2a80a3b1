"""Resuming a call. It is run again from its start, with the saved result in place of each tile that has one.

What a tile sees never depends on timing, so the call goes through the very same states. That takes the same plan, so
whatever a plan depends on is saved too.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError, StoreError
from .journal import END, Journal, open_journal
from .settings import actual, current, using

Value = TypeVar("Value")
Checkpoint = str | os.PathLike[str] | None

_VALUES_AT_ONCE = 2**22


@dataclass
class _Open:
    journal: Journal | None


_open: ContextVar[_Open | None] = ContextVar("gpusim checkpoint", default=None)


@contextmanager
def checkpointed(path: Checkpoint) -> Iterator[None]:
    if path is None:
        yield
        return
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"checkpoint must name a file, not {path!r}")
    with open_journal(Path(os.path.realpath(os.path.expanduser(path)))) as journal:
        token = _open.set(_Open(journal))
        try:
            threads, memory = recall("settings", (current().threads, current().memory))
            with using(replace(current(), threads=threads, memory=memory, actual=actual())):
                yield
        finally:
            _open.reset(token)


def _journal() -> Journal | None:
    return opened.journal if (opened := _open.get()) else None


def is_saving() -> bool:
    return _journal() is not None


def recall(name: str, value: Value) -> Value:
    """What the first run had here. It must not be called while a job's tiles are in flight."""
    if (saved := replayed(name)) is END:
        save(name, value)
        return value
    return saved


def identify(*inputs: Any) -> None:
    """Tie the checkpoint to all that decides a result: arrays, lists of them, and plain values."""
    if journal := _journal():
        import xxhash

        _digest(hasher := xxhash.xxh3_128(), inputs)
        if recall("inputs", hasher.hexdigest()) != hasher.hexdigest():
            raise _foreign(journal, "other data or other parameters")


def begin_job(plan: list[Any], depth: int) -> int:
    """How many tiles to have in flight."""
    saved = recall("job", (plan, depth))
    if (journal := _journal()) and saved[0] != plan:
        raise _foreign(journal)
    return saved[1]


def replayed(name: str, size: int | None = None) -> Any:
    """The next record, or END."""
    if not (journal := _journal()) or (record := journal.read()) is END:
        return END
    if record[:2] != [name, size]:
        raise _foreign(journal)
    return record[2]


def save(name: str, value: Any, size: int | None = None) -> None:
    if journal := _journal():
        journal.write([name, size, value])


def stop_saving() -> None:
    """Once a job is cut short, the later ones start from a state that a whole run never has."""
    if opened := _open.get():
        opened.journal = None


def _foreign(journal: Journal, difference: str = "other parameters, or another kind of device") -> StoreError:
    return StoreError(
        f"the checkpoint {journal.path} is from another job, with {difference}; delete it, or choose another name"
    )


def _digest(hasher: Any, value: Any) -> None:
    if isinstance(value, list | tuple):
        hasher.update(f"list of {len(value)};".encode())
        for item in value:
            _digest(hasher, item)
    elif getattr(value, "ndim", 0):
        hasher.update(f"{value.dtype.str} {value.shape};".encode())
        # In parts along the longest axis, as it may be larger than memory.
        axis = int(np.argmax(value.shape))
        step = max(_VALUES_AT_ONCE * value.shape[axis] // max(value.size, 1), 1)
        for start in range(0, value.shape[axis], step):
            part = value[(*[slice(None)] * axis, slice(start, start + step))]
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8))
    else:
        hasher.update(f"{value.item() if isinstance(value, np.generic) else value!r};".encode())
