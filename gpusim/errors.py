"""The errors that a user can put right. Each message says how."""

import inspect
import warnings


class GpusimError(Exception):
    """The base of the errors below."""


class InputError(GpusimError, ValueError):
    """An argument, a setting or a file cannot be used."""


class DeviceError(GpusimError, RuntimeError):
    """The device that was asked for cannot be used."""


class StoreError(GpusimError, OSError):
    """A saved index cannot be read or written."""


class MemoryBudgetError(GpusimError, MemoryError):
    """The job does not fit in the memory budget."""


def warn(message: str) -> None:
    """A warning that points at the caller's own line."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
