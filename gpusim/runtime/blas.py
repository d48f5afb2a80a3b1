"""Keeping BLAS to one thread while the tile loop supplies the threads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from .forks import ProcessLock, after_fork

# The limit holds for the whole process, so the first call in sets it and the last one out lifts it.
_lock, _limit, _callers = ProcessLock(), ExitStack(), 0


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    global _callers
    with _lock:
        if _callers == 0:
            _limit.enter_context(_libraries().limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if _callers == 0:
                _limit.close()


def _forget_callers() -> None:
    global _callers
    _callers = 0
    _limit.close()


after_fork(_forget_callers)
