"""Choosing a back end from a `device=` argument."""

import re
from functools import cache
from typing import Any, cast

from ..errors import DeviceError, InputError
from ..inputs import gpu_of
from ..kernels.backend import Backend
from .checkpoint import recall
from .crews import Team, threads
from .forks import after_fork
from .settings import current

Device = Any  # "auto", "cpu", "cuda", "cuda:1", "cuda:all" or a Dask client

# Below this many pairs of windows, a CPU is done before CUDA has started.
GPU_WORTHY_PAIRS = 2**34

# GPU memory for a join, per sample: the whole series, and the tiles in flight while it is short.
_GPU_BYTES_PER_SAMPLE, _GPU_BYTES_PER_TILE_SAMPLE, _GPU_QUEUE_BYTES = 100, 200, 10**8
_GPU_BYTES_PER_NEIGHBOR = 28

INSTALL_HINT = (
    "in the gpusim checkout, run: pip install '.[cuda13]' "
    "(or '.[cuda12]' if nvidia-smi shows CUDA 12, or the card is older than Turing)"
)


def choose_backend(device: Device, pairs: float = 0, samples: int = 0, held_bytes: int = 0, k: int = 1) -> Backend:
    """The back end for a job that compares this many pairs, and keeps so many samples or other bytes there.

    k: neighbours for each sample.
    """
    if is_team(device):
        team = _all_gpus(samples, held_bytes, k) if isinstance(device, str) else _cluster(device)
        team.size = recall("workers", team.size)
        return cast(Backend, team)
    number = gpu_number(device)
    if number is None:
        worthy = device == "auto" and pairs >= GPU_WORTHY_PAIRS
        if worthy and not (cuda_problem(0) or _shortage(cuda_backend(0), samples, held_bytes, k)):
            return cuda_backend(0)
        return cpu_backend()
    if problem := cuda_problem(number) or _shortage(cuda_backend(number), samples, held_bytes, k):
        raise DeviceError(f"device {device!r} cannot be used: {problem}")
    return cuda_backend(number)


def may_be_cpu(device: Device) -> bool:
    """Whether a tiny job may simply run on the calling thread."""
    return isinstance(device, str) and device in ("auto", "cpu")


def is_team(device: Device) -> bool:
    return device == "cuda:all" if isinstance(device, str) else hasattr(device, "scatter")


def _all_gpus(samples: int, held_bytes: int, k: int) -> Team:
    first = choose_backend("cuda", 0, samples, held_bytes, k)
    others = range(1, first.xp.cuda.runtime.getDeviceCount())
    gpus = [first, *(choose_backend(f"cuda:{number}", 0, samples, held_bytes, k) for number in others)]
    workers = gpus * min(first.max_workers, max(current().threads // len(gpus), 1))
    # With so many tiles in flight, a GPU of a quarter of the speed holds up no other.
    return Team(first, "cuda:all", len(workers), lambda work, _: (threads(workers, work), 4 * len(workers)))


def _cluster(client: Any) -> Team:
    from .cluster import cluster_team  # which needs this module for its workers

    return cluster_team(client)


def gpu_number(device: Device) -> int | None:
    """The GPU that a `device=` argument names, if it names one or starts from one."""
    if is_team(device):
        return 0 if isinstance(device, str) else None
    if isinstance(device, str) and device in ("auto", "cpu"):
        return None
    match = re.fullmatch(r"cuda(?::(\d+))?", device) if isinstance(device, str) else None
    if not match:
        raise InputError(
            f"device must be 'auto', 'cpu', 'cuda', a GPU such as 'cuda:1', 'cuda:all' or a Dask client, not {device!r}"
        )
    return int(match[1] or 0)


def home_of(array: Any) -> Backend:
    """The back end of the device that an array is on."""
    number = gpu_of(array)
    if number is not None and (problem := cuda_problem(number)):
        raise DeviceError(f"an array on GPU {number} cannot be used there: {problem}")
    return cpu_backend() if number is None else cuda_backend(number)


def _shortage(backend: Backend, samples: int, held_bytes: int, k: int) -> str | None:
    in_tiles = backend.max_workers * min(samples, 3 * backend.max_tile)
    tile_bytes = (_GPU_BYTES_PER_TILE_SAMPLE + _GPU_BYTES_PER_NEIGHBOR * (k - 1)) * in_tiles
    needed = _GPU_BYTES_PER_SAMPLE * samples + tile_bytes + _GPU_QUEUE_BYTES + held_bytes
    free = backend.free_bytes()
    if needed <= free:
        return None
    return f"this job needs about {needed / 1e6:,.0f} MB there and {free / 1e6:,.0f} MB is free; use device 'cpu'"


@cache
def cpu_backend() -> Backend:
    from ..kernels.cpu.backend import CpuBackend

    return CpuBackend()


@cache
def cuda_backend(number: int) -> Backend:
    from ..kernels.cuda.backend import CudaBackend

    return CudaBackend.open(number)


@cache
def cuda_problem(number: int) -> str | None:
    """What keeps this GPU from working and how to fix it, or None if it runs our kernels."""
    try:
        import cupy
    except ImportError as error:
        return f"CuPy is missing ({_first_line(error)}); {INSTALL_HINT}"
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except Exception as error:  # a missing driver surfaces under many types
        return (
            f"no NVIDIA GPU with a working driver was found ({_first_line(error)}); "
            "check that nvidia-smi lists one, or use device 'cpu'"
        )
    if number >= count:
        return f"this machine has {count} GPU(s), numbered from 0; choose one of those, or use device 'cpu'"
    try:
        cuda_backend(number)
    except Exception as error:  # likewise a missing or mismatched compiler
        return f"CUDA kernels do not run ({_first_line(error)}); {INSTALL_HINT}"
    return None


def _first_line(error: Exception) -> str:
    return next((line.strip() for line in str(error).splitlines() if re.search(r"\w", line)), type(error).__name__)


def _forget_gpus() -> None:
    """CUDA does not survive a fork. Trying it afresh tells a child so, and "auto" then takes the CPU."""
    cuda_backend.cache_clear()
    cuda_problem.cache_clear()


after_fork(_forget_gpus)
