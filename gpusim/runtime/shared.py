"""Data that many tiles read, wherever they run."""

import pickle
from collections.abc import Callable
from threading import Lock
from typing import Any, Generic, TypeVar

import numpy as np

from ..kernels.backend import Backend

Value = TypeVar("Value")


class Shared(Generic[Value]):
    """`make(backend, *arguments)`, which is called once on each device that needs it. The arguments never change.

    To a cluster it is sent once for each `version` of a living `owner`. A shard goes to one worker, and anything else
    to all.
    """

    def __init__(
        self, make: Callable[..., Value], *arguments: Any, owner: object = None, version: int = 0, shard: bool = False
    ) -> None:
        self._make, self._arguments, self._owner, self.version, self.shard = make, arguments, owner, version, shard
        self._made: dict[str, Value] = {}
        self._lock = Lock()

    @property
    def owner(self) -> object:
        return self if self._owner is None else self._owner

    def on(self, backend: Backend) -> Value:
        with self._lock:
            if backend.name not in self._made:
                with backend.stream():  # it is complete before another stream reads it
                    made = self._make(backend, *self._arguments)
                self._made[backend.name] = made
            return self._made[backend.name]

    def __reduce__(self) -> tuple[Any, ...]:
        """An argument that is tied to this process has a method that gives a copy that is not."""
        arguments = [one.portable() if hasattr(one, "portable") else one for one in self._arguments]
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(arguments, protocol=5, buffer_callback=buffers.append)
        return _unpacked, (self._make, outline, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers])

    def __sizeof__(self) -> int:
        """Dask weighs this against the time that moving a tile would save."""
        return sum(getattr(one, "nbytes", 0) for one in self._arguments)


def _unpacked(make: Callable[..., Value], outline: bytes, buffers: list[np.ndarray]) -> Shared[Value]:
    """Dask sends arrays without copying them, but may leave them misaligned."""
    aligned = [one if one.flags.writeable and one.ctypes.data % 8 == 0 else one.copy() for one in buffers]
    return Shared(make, *pickle.loads(outline, buffers=aligned))
