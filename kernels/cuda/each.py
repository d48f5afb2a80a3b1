"""The per-element steps on a GPU. This is the only module that uses numba.cuda."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import cuda

from .sources import THREADS

_FEWEST_BLOCKS = 128  # numba.cuda warns about a smaller grid


def over_threads(step: Callable[..., None]) -> Callable[..., None]:
    """The body of a kernel that gives each element a thread."""
    on_device = cuda.jit(device=True)(step)

    def body(count: int, arguments: tuple[Any, ...]) -> None:
        i = cuda.grid(1)
        if i < count:
            on_device(i, *arguments)

    return body


# Without these two caches, numba.cuda takes about 0.1 ms longer over each launch.
_kernels: dict[tuple[Any, ...], Any] = {}
_stream = cache(cuda.external_stream)


def launch(stream: int, step: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    """Queue a step on the CUDA stream at this address. Its arrays have one dimension and no strides."""
    views = tuple(
        value if isinstance(value, int | float) else cuda.as_cuda_array(value, sync=False) for value in arguments
    )
    key = stream, step, *(getattr(view, "dtype", type(view).__name__) for view in views)  # a stream has one device
    if key not in _kernels:
        _kernels[key] = _generic(step).specialize(count, views)
    _kernels[key][max(-(-count // THREADS), _FEWEST_BLOCKS), THREADS, _stream(stream)](count, views)


@cache
def _generic(step: Callable[..., None]) -> Any:
    return cuda.jit(over_threads(step))
