"""Settings that hold inside a `with` block, for the calling thread or task only."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache

from ..errors import InputError
from ..inputs import as_count
from .machine import count_cpus, total_memory

_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


@dataclass(frozen=True)
class Settings:
    threads: int
    memory: int  # bytes
    progress: bool | None  # None: when standard error is a terminal
    actual: "Settings | None" = None  # while a resumed job is planned by the settings that it started with


_chosen: ContextVar[Settings | None] = ContextVar("gpusim settings", default=None)


def current() -> Settings:
    return _chosen.get() or _defaults()


def actual() -> Settings:
    """What this run may use, whatever it is planned by."""
    return current().actual or current()


@contextmanager
def settings(
    *, threads: int | None = None, memory: int | str | None = None, progress: bool | None = None
) -> Iterator[None]:
    """Change settings for the calls inside a `with` block. Those left out keep their value.

    threads: CPU threads. The default is every CPU that the process may use.
    memory: host memory that one call may take, in bytes or as "8GB". The default is 80% of RAM, or of a
        container's limit.
    progress: whether long calls show a bar. The default is yes when standard error is a terminal.
    """
    chosen = current()
    if threads is not None:
        chosen = replace(chosen, threads=as_count(threads, "threads", 1))
    if memory is not None:
        chosen = replace(chosen, memory=_as_bytes(memory))
    if progress is not None:
        chosen = replace(chosen, progress=bool(progress))
    with using(chosen):
        yield


@contextmanager
def using(chosen: Settings) -> Iterator[None]:
    token = _chosen.set(chosen)
    try:
        yield
    finally:
        _chosen.reset(token)


@cache
def _defaults() -> Settings:
    # The total, not what is free just now, so that the same call makes the same plan.
    return Settings(threads=count_cpus(), memory=int(0.8 * total_memory()), progress=None)


def _as_bytes(size: int | str) -> int:
    match = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([a-z]*)\s*", str(size).lower())
    if not match or match[2] not in _UNITS:
        raise InputError(f"memory must be a number of bytes or a size such as '8GB' or '512MiB', not {size!r}")
    return as_count(int(float(match[1]) * _UNITS[match[2]]), "memory", 1)
