"""The errors that a user can put right. Each message says how."""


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
