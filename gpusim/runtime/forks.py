"""Forking while other threads are at work. The child has none of them, so it must not wait for their locks."""

import os
import sys
from collections.abc import Callable
from threading import Lock
from typing import Any


def after_fork(repair: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=repair)


class ProcessLock:
    """A lock of which each process has its own."""

    def __init__(self) -> None:
        self._locks: dict[int, Lock] = {}

    def acquire(self, wait: bool = True) -> bool:
        return self._locks.setdefault(os.getpid(), Lock()).acquire(wait)

    def release(self) -> None:
        self._locks[os.getpid()].release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *error: object) -> None:
        self.release()


_compilers: list[Any] = []


def _wait_for_the_compiler() -> None:
    """Half a compilation cannot be repaired, so a fork waits for its end."""
    if lock := getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None):
        lock.acquire()
        _compilers.append(lock)


def _free_the_compiler() -> None:
    if _compilers:
        _compilers.pop().release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_wait_for_the_compiler, after_in_parent=_free_the_compiler, after_in_child=_free_the_compiler
    )
