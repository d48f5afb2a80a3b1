"""Compiles CUDA source with g++, and launches it on NumPy arrays."""

import ctypes
import hashlib
import itertools
import os
import re
import subprocess
import tempfile
import threading
from functools import cache
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
_FLAGS = [
    "-std=c++17",
    "-O2",
    "-fPIC",
    "-fno-strict-aliasing",
    "-fno-gnu-unique",
    "-fno-threadsafe-statics",
    "-w",
    f"-I{HERE}",
]

_one_at_a_time = threading.RLock()  # the scheduler's state is global
_seeds = itertools.count()


class KernelFault(Exception):
    """A race, an overrun or a misuse of a barrier."""


def _compile(code, flags, suffix):
    ingredients = code + repr([*_FLAGS, *flags]) + (HERE / "cuda.h").read_text()
    target = HERE / "build" / (hashlib.sha256(ingredients.encode()).hexdigest()[:16] + suffix)
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder) / target.name
            subprocess.run(["g++", *_FLAGS, *flags, "-xc++", "-", "-o", partial], input=code.encode(), check=True)
            os.replace(partial, target)
    return str(target)


@cache
def _runtime():
    return _compile((HERE / "runtime.cpp").read_text(), ["-c"], ".o")


def _library(code, options, checked):
    code = re.sub(
        r"__shared__ (\w+) (\w+)([^;]*);",
        r"using \2_type = \1\3; auto& \2 = *static_cast<\2_type*>(emulator::shared(__LINE__, sizeof(\2_type)));",
        code,
    )
    names = sorted(set(re.findall(r"__global__ void\s+(?:__launch_bounds__\(.*\)\s+)?(\w+)\(", code)))
    entries = "".join(f"\nEXPORT_KERNEL({name})" for name in names)
    # The thread sanitizer's instrumentation calls a hook on each access; runtime.cpp supplies the hooks.
    flags = ["-c", *options, *(["-fsanitize=thread"] if checked else [])]
    kernels = _compile(f'#include "cuda.h"\n#line 1\n{code}{entries}', flags, ".o")
    return ctypes.CDLL(_compile("", ["-shared", "-Wl,-Bsymbolic", kernels, _runtime()], ".so"))


class Kernel:
    def __init__(self, code, name, options, checked):
        with _one_at_a_time:
            self.library = _library(code, options, checked)
        self.name = name
        signature = self.library[f"signature_{name}"]
        signature.restype = self.library.launch.restype = ctypes.c_char_p
        self.parameters = signature().decode().split()

    def __call__(self, grid, block, arguments):
        (blocks,), (threads,) = grid, block
        assert 1 <= blocks < 2**31 and 1 <= threads <= 1024 and threads % 32 == 0
        arrays = [value for value in arguments if isinstance(value, np.ndarray)]
        if not all(array.flags.c_contiguous for array in arrays):
            raise TypeError(f"{self.name} got a strided array, and CuPy ignores strides")
        kinds = ["*" * isinstance(value, np.ndarray) + np.asarray(value).dtype.str[1:] for value in arguments]
        if kinds != self.parameters:
            raise TypeError(f"{self.name} takes {self.parameters}, but got {kinds}")

        values = [np.array(value.ctypes.data if isinstance(value, np.ndarray) else value) for value in arguments]
        addresses = np.array([value.ctypes.data for value in values], np.uintp)
        extents = np.array([(array.ctypes.data, array.nbytes) for array in arrays], np.uintp)
        with _one_at_a_time:
            fault = self.library.launch(
                self.library[f"call_{self.name}"], addresses.ctypes, blocks, threads, next(_seeds),
                extents.ctypes, len(extents),
            )  # fmt: skip
        if fault:
            raise KernelFault(f"{self.name}: {fault.decode()}")
