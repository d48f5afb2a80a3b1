"""Everything that needs a real GPU, in under 10 minutes: the suite, compute-sanitizer, and timings beside peers.

Each stage is a process with its own time limit, so one that hangs or crashes costs only itself.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

import gpusim
from gpusim.metrics.metric import count_cells
from gpusim.runtime.devices import choose_backend, cuda_problem
from tests import oracle, profile_oracle, signals

from . import archives, elastic, findings, pairs, timing, workloads
from .workloads import Workload

SANITIZERS = "memcheck", "racecheck", "synccheck", "initcheck"
LIMITS = {"suite": 170, **dict.fromkeys(SANITIZERS, 25), "timings": 100, "archives": 65, "elastic": 40}  # seconds
LIMITS["standard"] = 90
_ROW = "ROW "


def exercise(device):
    """Launch every kernel on small inputs, for the sanitizer to watch."""
    x = signals.make("gaps", 9000)
    for normalize in True, False:
        for n, window in (700, 8), (9000, 128):
            profile = gpusim.matrix_profile(x[:n], window, normalize=normalize, device=device)
            oracle.check_profile(profile, x[:n], window, normalize=normalize, rows=[0, 400])
        channels, options = x[:900].reshape(3, -1), {"normalize": normalize, "device": device}
        truth = profile_oracle.channel_means(channels, 20, normalize).min(axis=2)
        np.testing.assert_allclose(gpusim.multichannel_profile(channels, 20, **options).distances, truth, 1e-6)
        profile = gpusim.matrix_profile(x[:300], 20, k=3, **options)
        truth = profile_oracle.matrix(x[:300], 20, normalize=normalize)
        profile_oracle.check_rows(profile.distances, profile.indices, truth, x, 20, normalize)
        assert len(gpusim.snippets(x[:300], 20, **options)) == 3
        distances = gpusim.distance_profile(x[:40], x, normalize=normalize, device=device)
        oracle.check_distance_profile(distances, x[:40], x, normalize)
        series = signals.archive("levels", 700, 70)
        for band, epsilon in (20, None), (3, 0.5):
            metric = gpusim.DTW(band) if epsilon is None else gpusim.LCSS(epsilon, band)
            truth = oracle.elastic_matrix(series[:9], series, metric, normalize)
            np.testing.assert_allclose(gpusim.pairwise(series[:9], series, metric, **options), truth, atol=1e-9)
            oracle.check_neighbors(*gpusim.Index(series, **options).search(series[:9], 5, metric), truth)
            assert gpusim.find(series[0], series.ravel(), 1, metric, **options)[0] == 0
        assert (gpusim.bounds.lb_warp(series[:9], series[:9], 20, device=device).diagonal() == 0).all()
        for features in "dft", "scan":
            index = gpusim.Index(placed(series, device), normalize, features=features)
            oracle.check_search(index, series[:20], series, 5, device=device)


def placed(array, device):
    with (backend := choose_backend(device)).stream():
        return backend.upload(array)


def brute_force(archive, device):
    """A float32 matrix product and top-k on the same device: torch's if it can use the card, or else CuPy's."""
    xp, archive = choose_backend(device).xp, placed(archive, device)
    halves = (archive * archive).sum(axis=1) / 2
    if device == "cuda" and find_spec("torch") and (torch := import_module("torch")).cuda.is_available():
        archive, halves = torch.as_tensor(archive), torch.as_tensor(halves)
        return (
            "torch",
            lambda q, k: (
                torch.addmm(halves, torch.as_tensor(q), archive.T, alpha=-1).topk(k, largest=False).indices.cpu()
            ),
        )

    def search(queries, k):
        parts = [
            xp.argpartition(halves - queries[i : i + 100] @ archive.T, k)[:, :k].copy()
            for i in range(0, len(queries), 100)
        ]
        return xp.concatenate(parts).tolist()

    return xp.__name__, search


def archive_timings(device):
    """Both sides start from queries that are on the device, and end with ids on the host."""
    for case in map(archives.Archive, ("random walk", "white noise", "EEG", "seismic")):
        if case.available:
            archive, queries = case.series()
            index, ours = gpusim.Index(placed(archive, device)), placed(queries, device)
            archives.check(index.search(ours), queries, archive, checked=1)
            (name, peer), theirs = (
                brute_force(archives.normalized(archive), device),
                placed(archives.normalized(queries), device),
            )
            peer(theirs[:100], case.k)
            seconds = {"gpusim": timing.median_seconds(partial(index.search, ours), 0.5)}
            seconds[name] = timing.median_seconds(partial(peer, theirs, case.k), 0.5)
            print(
                _ROW + json.dumps(["archives", timing.result_row(str(case), len(archive), case.length, seconds)]),
                flush=True,
            )


def gpu_peers():
    """pyscamp if it was built for CUDA. STUMPY is far slower, so it only stands in."""
    if find_spec("pyscamp"):
        import pyscamp

        if pyscamp.gpu_supported():
            return {"pyscamp": timing.pyscamp_peer(gpus=[0], threads=0)}
    if find_spec("stumpy") and cuda_problem(0) is None:
        import stumpy

        return {"stumpy.gpu_stump": lambda x, other, window, normalize: stumpy.gpu_stump(x, window)}
    return {}


def elastic_timings(device):
    for case in pairs.CASES[:4]:
        row = pairs.compare(case._replace(count=10 * case.count), device, with_peers=False)
        cells = row["n"] ** 2 * count_cells(gpusim.DTW(case.band), case.length, case.length)
        print(_ROW + json.dumps(["pairwise", row | {"cells a second": cells / row["seconds"]["gpusim"]}]), flush=True)
    row = elastic.compare_search(archives.Archive("random walk", 100_000), "10%", device, with_peers=False)
    print(_ROW + json.dumps(["DTW search", row]), flush=True)
    row = elastic.compare_find(elastic.Recording("random walk"), gpusim.DTW("10%"), 10, device, with_peers=False)
    print(_ROW + json.dumps(["find", row]), flush=True)


def timings(device):
    peers = gpu_peers()
    long = [case._replace(n=2**20) for case in workloads.HEADLINE if case.data in ("EEG", "random walk", "white noise")]
    for section, cases in ("headline", workloads.HEADLINE), ("long", long):
        for case in cases:
            if case.available:
                rivals = peers if section == "headline" or "pyscamp" in peers else {}
                print(_ROW + json.dumps([section, timing.compare(case, device, rivals)]), flush=True)
    for row in findings.on_device(device):
        print(_ROW + json.dumps(["findings", row]), flush=True)
    if find_spec("stumpy"):
        row = timing.compare_distance_profile(Workload("random walk", 256, 2**22), device)
        print(_ROW + json.dumps(["distance", row]), flush=True)


INSIDE = {"exercise": exercise, "timings": timings, "archives": archive_timings, "elastic": elastic_timings}


def command_for(stage, device):
    inner = [sys.executable, "-m", "bench.gpu", "--device", device, "--inside"]
    if stage == "suite":
        return [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", "--maxfail=20"]
    if stage == "standard":
        return [
            sys.executable,
            "-m",
            "gpusim",
            "bench",
            "--device",
            device,
            "--output",
            "build/bench-standard-gpu.json",
        ]
    if stage in INSIDE:
        return [*inner, stage]
    return ["compute-sanitizer", "--tool", stage, "--error-exitcode", "9", *inner, "exercise"]


def run_stage(stage, device, report):
    command, started = command_for(stage, device), time.perf_counter()
    if not shutil.which(command[0]):
        report.add("stages", {"stage": stage, "outcome": f"not run: {command[0]} is not on the PATH"})
        return False
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=LIMITS[stage])
        output, outcome = done.stdout, "failed" if done.returncode else "passed"
    except subprocess.TimeoutExpired as error:
        output, outcome = error.stdout or b"", "ran out of time"
    lines = output.decode(errors="replace").splitlines()
    for line in lines:
        if line.startswith(_ROW):
            report.add(*json.loads(line.removeprefix(_ROW)))
    tail = [line for line in lines if not line.startswith(_ROW)][-3 if outcome == "passed" else -150 :]
    report.add("stages", {"stage": stage, "outcome": outcome, "seconds": time.perf_counter() - started, "output": tail})
    return outcome == "passed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=LIMITS, default=list(LIMITS))
    parser.add_argument("--output", default="build/bench-gpu.json")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses this script")
    parser.add_argument("--inside", choices=INSIDE, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return INSIDE[options.inside](options.device)

    report, hardware = timing.Report(options.output), "none: a rehearsal on the CPU"
    if options.device == "cuda":
        if problem := cuda_problem(0):
            sys.exit(f"This script needs a GPU: {problem}")
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        hardware = subprocess.check_output(query, text=True).strip()
    report.add("hardware", {"gpu": hardware})
    passed = [run_stage(stage, options.device, report) for stage in options.only]
    for section in "headline", "long", "archives":
        report.add_mean(section)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
