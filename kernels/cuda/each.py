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


@cache
def _kernel(step: Callable[..., None]) -> Any:
    return cuda.jit(over_threads(step))


def launch(stream: int, step: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    """Queue a step on the CUDA stream at this address, where its arrays were last used."""
    views = tuple(cuda.as_cuda_array(value, sync=False) if cuda.is_cuda_array(value) else value for value in arguments)
    blocks = max(-(-count // THREADS), _FEWEST_BLOCKS)
    _kernel(step)[blocks, THREADS, cuda.external_stream(stream)](count, views)
