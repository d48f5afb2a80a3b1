"""Time checkpoints, Dask workers and dry runs, and the whole EEG recording. All sections take about 15 minutes."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import gpusim
from tests import recordings

from . import timing

_WHOLE_EEG = """
import json, re, time, gpusim
from tests import recordings
x = recordings.eeg()
gpusim.matrix_profile(x[:50_000], 256)
started = time.perf_counter()
gpusim.matrix_profile(x, 256, device="cpu")
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())  # ru_maxrss would include the parent's
print(json.dumps([len(x), time.perf_counter() - started, 1024 * int(peak[1])]))
"""


def _seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _jobs(scale):
    """Each with a function and its arguments. At a scale of 1, they take a few seconds."""
    eeg, root = recordings.eeg(), scale**0.5
    windows = np.lib.stride_tricks.sliding_window_view(eeg.astype(np.float32), 256)
    yield "profile, EEG", gpusim.matrix_profile, (eeg[: int(10**6 * root)], 256)
    yield "pairwise, DTW", gpusim.pairwise, (windows[::401][: int(5000 * root)], None, gpusim.DTW("10%"))
    queries = windows[7::997][: int(400 * scale)]
    yield "find, DTW", gpusim.find, (queries, eeg[: 3 * 10**6], 5, gpusim.DTW("5%"))
    yield "search", gpusim.Index(windows[::12]).search, (windows[5::2][: int(250_000 * scale)], 10)


def checkpoints():
    """The machine's speed drifts by more than the cost, so calls come in pairs, in either order by turns."""
    for name, function, arguments in _jobs(4):
        call, pairs = partial(function, *arguments, device="cpu"), []
        call()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "job")
            for order in 2 * [1, -1]:
                path.unlink(missing_ok=True)
                pairs.append([_seconds(partial(call, checkpoint=one)) for one in (None, path)[::order]][::order])
            plain, saved = np.transpose(pairs)
            row = {"workload": name, "seconds": np.median(plain), "cost": np.median(saved / plain) - 1}
            yield row | {"bytes": path.stat().st_size, "resuming seconds": _seconds(partial(call, checkpoint=path))}


def cluster():
    """Two workers of one thread, beside two local threads. Sending the data is included."""
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    for (name, function, arguments), (_, small, few) in zip(_jobs(12), _jobs(0.1), strict=True):
        with gpusim.settings(threads=2):
            local = _seconds(partial(function, *arguments, device="cpu"))
        with LocalCluster(**options) as workers, Client(workers) as client:
            small(*few, device=client)  # loads the kernels
            spread = _seconds(partial(function, *arguments, device=client))
        yield {"workload": name, "seconds": {"local": local, "dask": spread}, "share of local speed": local / spread}


def estimates():
    ecg, noise = recordings.ecg(208), np.random.default_rng(0).standard_normal(600_000)
    more = [
        ("profile, ECG", gpusim.matrix_profile, (ecg, 100)),
        ("profile, noise", gpusim.matrix_profile, (noise, 64)),
        ("motifs, power", gpusim.motifs, (recordings.power(), 1440)),
        ("discords, EEG", gpusim.discords, (recordings.eeg(), 512)),
    ]
    for name, function, arguments in [*_jobs(4), *more]:
        started = time.perf_counter()
        expected = gpusim.estimate(function, *arguments, device="cpu").seconds
        spent, seconds = time.perf_counter() - started, _seconds(partial(function, *arguments, device="cpu"))
        yield {"workload": name, "seconds": seconds, "expected over true": expected / seconds, "dry run seconds": spent}


def whole_eeg():
    yield dict(zip(["n", "seconds", "peak bytes"], json.loads(timing.python("-c", _WHOLE_EEG)), strict=True))


if __name__ == "__main__":
    sections = checkpoints, cluster, estimates, whole_eeg
    timing.main(__doc__, {one.__name__: one for one in sections}, "build/bench-long.json")
