"""Calling the library that reads a format."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from ..errors import GpusimError, InputError
from ..runtime.tiles import require_memory


def extra(module: str, name: str, purpose: str) -> Any:
    """A module that only one of the extras installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{purpose} needs {module.partition('.')[0]}; install the extra '{name}': "
            f"in gpusim's folder, run pip install '.[{name}]'"
        ) from None


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """On a damaged file the libraries raise errors of every type."""
    try:
        yield
    except (GpusimError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{path} cannot be read as {kind}: {cause}") from error


def require_room(path: Path, needed: int) -> None:
    require_memory(needed, f"save a part of {path.name}, or save it as .npy, which is mapped and not loaded")
