"""The part of CuPy that gpusim uses. Like CuPy's, these arrays do not mix with NumPy's."""

import threading
from types import SimpleNamespace

import numpy as np

from .build import Kernel


def unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array was used on the device")
    if not isinstance(value, DeviceArray):
        return value
    assert value.number == getattr(_thread, "device", value.number), "an array of another device was used"
    return value.memory


def allocate(number, size):
    """A test may replace it with one that fails."""


def _on_device(function):
    def call(*arguments, **options):
        get_current_stream()
        return DeviceArray(function(*map(unwrap, arguments), **options))

    return call


class DeviceArray:
    __array_ufunc__ = __cuda_array_interface__ = None

    def __init__(self, memory, number=None):
        """With no number, it is new memory on the current device."""
        if number is None:
            number = getattr(_thread, "device", 0)
            allocate(number, memory.nbytes)
        self.memory, self.number, self.device = memory, number, SimpleNamespace(id=number)

    def __array__(self, *arguments, **options):
        raise TypeError("a device array was used on the host")

    def __len__(self):
        return len(self.memory)

    def __getitem__(self, key):
        return DeviceArray(self.memory[tuple(map(unwrap, key)) if isinstance(key, tuple) else unwrap(key)], self.number)

    def __setitem__(self, key, value):
        get_current_stream()
        self.memory[tuple(map(unwrap, key)) if isinstance(key, tuple) else unwrap(key)] = unwrap(value)

    def __getattr__(self, name):
        if name in ("shape", "ndim", "size", "dtype", "nbytes"):
            return getattr(self.memory, name)
        raise AttributeError(name)

    def reshape(self, *shape):
        assert self.memory.flags.c_contiguous, "this would copy, outside any stream"
        return DeviceArray(self.memory.reshape(*shape), self.number)

    @property
    def T(self):
        return DeviceArray(self.memory.T, self.number)

    def view(self, dtype):
        return DeviceArray(self.memory.view(dtype), self.number)

    def get(self):
        return self.memory.copy()

    def set(self, array, stream=None):
        get_current_stream()
        assert (array.shape, array.dtype, True) == (self.shape, self.dtype, self.memory.flags.c_contiguous)
        self.memory[...] = array

    __sub__ = _on_device(np.subtract)
    __imul__ = _on_device(np.multiply)
    __le__ = _on_device(np.less_equal)
    __eq__ = _on_device(np.equal)
    __matmul__ = _on_device(np.matmul)
    argmax = _on_device(np.argmax)
    astype = _on_device(np.errstate(all="ignore")(np.ndarray.astype))
    copy = _on_device(np.ndarray.copy)
    conj = _on_device(np.conj)
    ravel = _on_device(np.ravel)


def asarray(array, order="K"):
    get_current_stream()
    if isinstance(array, DeviceArray):
        return array
    assert isinstance(array, np.ndarray)
    return DeviceArray(array.copy(order))


def asnumpy(array):
    get_current_stream()
    return array.memory.copy()


@_on_device
def empty(shape, dtype=float):
    """Filled with a value that spoils any result that reads it."""
    return np.full(shape, {"f": np.nan, "u": 255}.get(np.dtype(dtype).kind, -(2**30)), dtype)


def _quietly(function):
    return _on_device(np.errstate(all="ignore")(function))


def concatenate(arrays):
    get_current_stream()
    return DeviceArray(np.concatenate([unwrap(array) for array in arrays]))


def matmul(left, right, out):
    get_current_stream()
    np.matmul(unwrap(left), unwrap(right), out=unwrap(out))


zeros, ones, full, arange, ascontiguousarray = map(
    _on_device, (np.zeros, np.ones, np.full, np.arange, np.ascontiguousarray)
)
argwhere, flatnonzero, cumsum = map(_on_device, (np.argwhere, np.flatnonzero, np.cumsum))
add, fmax, sqrt = _quietly(np.add), _quietly(np.fmax), _quietly(np.sqrt)
fft = SimpleNamespace(rfft=_on_device(np.fft.rfft), irfft=_on_device(np.fft.irfft))

_thread = threading.local()


class Stream:
    ptr = 0

    def __init__(self, non_blocking):
        pass

    def __enter__(self):
        self.outer, _thread.stream = getattr(_thread, "stream", None), self

    def __exit__(self, *error):
        _thread.stream = self.outer

    def synchronize(self):
        """Emulated launches are complete when they return."""


def get_current_stream():
    assert getattr(_thread, "stream", None), "the device was used outside backend.stream()"
    return _thread.stream


class Device:
    mem_info = 8 * 10**9, 8 * 10**9

    def __init__(self, number):
        self.number = number

    def __enter__(self):
        self.outer, _thread.device = vars(_thread).get("device"), self.number
        return self

    def __exit__(self, *error):
        _thread.device = self.outer
        if self.outer is None:
            del _thread.device

    def synchronize(self):
        """Emulated launches are complete when they return."""


def get_default_memory_pool():
    return SimpleNamespace(free_bytes=lambda: 0)


cuda = SimpleNamespace(
    Device=Device, Stream=Stream, get_current_stream=get_current_stream, alloc_pinned_memory=bytearray
)
cuda.runtime = SimpleNamespace(
    getDeviceCount=lambda: 2,
    getDeviceProperties=lambda number: {"name": b"Emulated", "totalGlobalMem": 10**9},
    driverGetVersion=lambda: 13000,
)


class RawKernel:
    checked = False  # look for races and overruns too, at many times the cost

    def __init__(self, code, name, options):
        self.source, self.built = (code, name, options), {}

    def __call__(self, grid, block, arguments):
        get_current_stream()
        if self.checked not in self.built:
            self.built[self.checked] = Kernel(*self.source, self.checked)
        self.built[self.checked](grid, block, [unwrap(value) for value in arguments])
