"""Time matrix profiles on the CPU beside pyscamp, quickmp and STUMPY. All sections take about 25 minutes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from gpusim.runtime.settings import current

from . import timing, workloads
from .timing import python
from .workloads import Workload

PROFILES = {
    "headline": workloads.HEADLINE,
    "wide": workloads.WIDE,
    "hostile": workloads.HOSTILE,
    "small": workloads.SMALL,
    "long": workloads.LONG,
}

# Linux's own figures: the peak in getrusage would be inherited from the parent process.
_PEAK_MEMORY = r"""
import pathlib, re, sys, time, numpy, gpusim
def resident(field):
    return 1024 * int(re.search(field + r":\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1])
x = numpy.random.default_rng(0).standard_normal(int(sys.argv[1]))
x.cumsum(out=x)
gpusim.matrix_profile(x[:20_000], 1024, device="cpu")
before, started = resident("VmRSS"), time.perf_counter()
gpusim.matrix_profile(x, 1024, device="cpu")
print(resident("VmHWM") - before, time.perf_counter() - started)
"""


def profiles(cases):
    import quickmp

    def quick(x, other, window, normalize):
        return quickmp.selfjoin(x, window, normalize) if other is None else quickmp.abjoin(x, other, window, normalize)

    quickmp.initialize()
    scamp = {"pyscamp": timing.pyscamp_peer(threads=current().threads, gpus=[])}  # it has no raw distance
    for case in cases:
        if case.available:
            yield timing.compare(case, "cpu", {"quickmp": quick} | (scamp if case.normalize else {}))
    quickmp.finalize()


def distance():
    for window, normalize in (16, True), (256, True), (1024, True), (256, False):
        yield timing.compare_distance_profile(Workload("random walk", window, 2**22, normalize), "cpu")


def startup():
    script = "import numpy, {0}; {0}.{1}(numpy.random.default_rng(0).standard_normal(2000), 64)"
    theirs = timing.median_seconds(lambda: python("-c", script.format("stumpy", "stump")))
    with tempfile.TemporaryDirectory() as cache:

        def ours():
            python("-c", script.format("gpusim", "matrix_profile"), NUMBA_CACHE_DIR=cache)

        for name, budget in ("first process ever", 1e-9), ("later process", 3):
            yield timing.result_row(name, 2000, 64, {"gpusim": timing.median_seconds(ours, budget), "stumpy": theirs})


def memory():
    for n in 2**20, 10 * 2**20:
        grown, seconds = map(float, python("-c", _PEAK_MEMORY, str(n)).split())
        yield {"workload": "random walk", "n": n, "window": 1024, "bytes a sample": grown / n, "seconds": seconds}


def command():
    """From a new process to the printed table."""
    for case in Workload("MIT-BIH 100", 256, 650_000), Workload("MIT-BIH 100", 256, 2000):
        with tempfile.TemporaryDirectory() as folder:
            for name, save in (("ecg.npy", np.save), ("ecg.csv", np.savetxt)) if case.available else ():
                save(path := Path(folder, name), case.series()[0])
                line = "-m", "gpusim", "motifs", path, "--window", "256", "--device", "cpu"
                python(*line)  # compiles
                seconds = timing.median_seconds(lambda line=line: python(*line), budget=8)
                yield timing.result_row(f"gpusim motifs {name}", case.n, 256, {"gpusim": seconds})


def main():
    others = {function.__name__: function for function in (distance, startup, memory, command)}
    joins = {name: partial(profiles, cases) for name, cases in PROFILES.items()}
    timing.main(__doc__, joins | others, "build/bench-cpu.json")


if __name__ == "__main__":
    main()
