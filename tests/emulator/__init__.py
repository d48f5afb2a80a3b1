"""Runs the real .cu files, through the real launchers, on a CPU.

It finds wrong logic, wrong arguments, races and overruns. It says nothing about speed, about how a
GPU fuses multiplications, or about CuPy itself.
"""

from gpusim.kernels.cpu.jit import looped
from gpusim.kernels.cuda.backend import CudaBackend

from . import cupy_like


def _launch_each(stream, step, count, arguments):
    looped(step)(count, *map(cupy_like.unwrap, arguments))


def backend(number=0):
    return CudaBackend(cupy_like, _launch_each, number=number, name=f"cuda:{number}", queue=2**14)
