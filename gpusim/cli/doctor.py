"""`gpusim doctor`."""

import platform
from argparse import Namespace
from importlib import metadata

import numpy as np

from .. import __version__, matrix_profile
from ..runtime.devices import cuda_problem
from ..runtime.settings import current

_PACKAGES = "numpy", "numba", "pandas", "cupy", "cupy-cuda12x", "cupy-cuda13x", "numba-cuda"


def run(options: Namespace) -> None:
    _say("gpusim", f"{__version__}, Python {platform.python_version()}, {platform.system()} {platform.machine()}")
    _say("packages", ", ".join(f"{name} {version}" for name in _PACKAGES if (version := _version(name))))
    _say("memory", f"{current().memory / 1e9:.1f} GB budget")
    _say("cpu", f"{_describe_cpu()}; {_try_out('cpu')}")
    _say("cache", _describe_cache())
    if problem := cuda_problem(0):
        _say("cuda", f"not in use: {problem}")
        _say("", "The CPU gives the same answers, so nothing needs fixing unless you have an NVIDIA GPU.")
        return

    from cupy.cuda import runtime

    for number in range(runtime.getDeviceCount()):
        card = runtime.getDeviceProperties(number)
        state = cuda_problem(number) or _try_out(f"cuda:{number}")
        _say(f"cuda:{number}", f"{card['name'].decode()}, {card['totalGlobalMem'] / 1e9:.0f} GB; {state}")


def _say(topic: str, text: str) -> None:
    print(f"{topic:10}{text}", flush=True)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _describe_cpu() -> str:
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    widest = next((name for name in ("avx512f", "avx2", "neon", "sse2") if features.get(name)), "unknown")
    return f"{binding.get_host_cpu_name()}, {current().threads} threads, {widest} vectors"


def _describe_cache() -> str:
    from ..kernels.cpu.screen import screen

    if screen.stats.cache_path is None:
        return "no folder is writable, so every run compiles again; set NUMBA_CACHE_DIR to one that is"
    return f"compiled kernels are kept in {screen.stats.cache_path}"


def _try_out(device: str) -> str:
    x = np.random.default_rng(0).standard_normal(500)
    x[300:350] = x[100:150]
    found = matrix_profile(x, 50, device=device).indices[100] == 300
    return "a test search works" if found else "a test search gave a WRONG answer; please report this output"
