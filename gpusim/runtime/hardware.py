"""Naming this machine's hardware and software."""

import platform
from contextlib import suppress
from importlib import metadata

from . import devices
from .settings import current

_PACKAGES = "gpusim", "numpy", "numba", "faiss-cpu", "pandas", "cupy", "cupy-cuda12x", "cupy-cuda13x", "numba-cuda"


def system() -> str:
    return f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"


def versions() -> dict[str, str]:
    found = {}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def gpus() -> list[str]:
    """The names of all of them, if the first one works."""
    count = 0 if devices.cuda_problem(0) else devices.cuda_backend(0).xp.cuda.runtime.getDeviceCount()
    return [f"cuda:{number}" for number in range(count)]


def describe(device: str) -> str:
    """device: "cpu", or one of `gpus`."""
    if device != "cpu":
        runtime = devices.cuda_backend(0).xp.cuda.runtime
        card, driver = runtime.getDeviceProperties(int(device.removeprefix("cuda:"))), runtime.driverGetVersion()
        version = f"{driver // 1000}.{driver % 1000 // 10}"
        return f"{card['name'].decode()}, {card['totalGlobalMem'] / 1e9:.0f} GB, CUDA {version}"
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    widest = next((name for name in ("avx512f", "avx2", "neon", "sse2") if features.get(name)), "unknown")
    return f"{binding.get_host_cpu_name()}, {current().threads} threads, {widest} vectors"
