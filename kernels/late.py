"""Loading numba only when a CPU kernel is first needed. An import statement in a function is slow on every call."""

from functools import cache
from importlib import import_module
from typing import Any


@cache
def cpu(module: str) -> Any:
    return import_module(f".cpu.{module}", __package__)
