"""`gpusim doctor`."""

from argparse import Namespace

import numpy as np

from .. import __version__, matrix_profile
from ..runtime import hardware
from ..runtime.devices import cuda_problem
from ..runtime.settings import current


def run(options: Namespace) -> None:
    _say("gpusim", f"{__version__}, {hardware.system()}")
    _say(
        "packages", ", ".join(f"{name} {version}" for name, version in hardware.versions().items() if name != "gpusim")
    )
    _say("memory", f"{current().memory / 1e9:.1f} GB budget")
    _say("cpu", f"{hardware.describe('cpu')}; {_try_out('cpu')}")
    _say("cache", _describe_cache())
    if problem := cuda_problem(0):
        _say("cuda", f"not in use: {problem}")
        _say("", "The CPU gives the same answers, so nothing needs fixing unless you have an NVIDIA GPU.")
    for number, name in enumerate(hardware.gpus()):
        _say(name, f"{hardware.describe(name)}; {cuda_problem(number) or _try_out(name)}")


def _say(topic: str, text: str) -> None:
    print(f"{topic:10}{text}", flush=True)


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
