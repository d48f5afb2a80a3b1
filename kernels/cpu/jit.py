"""How CPU kernels are compiled and cached."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

# Kernels never allocate. Without reference counts, their helpers inline and their loops vectorise.
OPTIONS = {"error_model": "numpy", "_nrt": False}


def source_digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:12]


_DIGEST = "_" + source_digest(Path(__file__).parents[1])


def has_feature(name: str) -> bool:
    """Whether numba compiles for a CPU with this feature. It keys its cache on the same features."""
    features = numba.config.CPU_FEATURES
    return f"+{name}" in (get_host_cpu_features() if features is None else features).split(",")


def has_wide_vectors() -> bool:
    return has_feature("avx512f")


def _named(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a closure a name in its module that follows from what it encloses.

    Compiled code is linked and cached by name. numba also pickles what a kernel encloses for its cache key, which
    is only the same in every process if functions can be pickled by name.
    """
    if "<locals>" not in function.__qualname__:
        return function
    enclosed = pickle.dumps([cell.cell_contents for cell in function.__closure__ or ()])
    function.__qualname__ = f"{function.__name__}_{hashlib.sha256(enclosed).hexdigest()[:12]}"
    return function.__globals__.setdefault(function.__qualname__, function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba names cache files after the function, and overlooks edits to callees in other files.
    function.__qualname__ = f"{_named(function).__qualname__.removesuffix(_DIGEST)}{_DIGEST}"
    compiled: Any = numba.njit(nogil=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """Let kernels call a function, inlined."""
    return register_jitable(forceinline=True, **OPTIONS)(_named(function))


def subroutine(function: Callable[..., Any]) -> Any:
    """Let kernels call a function that is too large to be worth inlining."""
    return register_jitable(**OPTIONS)(_named(function))


@cache
def looped(step: Callable[..., None]) -> Any:
    """A kernel that calls a per-element step for each element."""
    helper(step)

    def loop(count: int, *arguments: Any) -> None:
        for i in range(count):
            step(i, *arguments)

    return kernel(loop)
