"""Everything that needs a real GPU, in under 8 minutes: the suite, compute-sanitizer, and timings beside peers.

Each stage is a process with its own time limit, so one that hangs or crashes costs only itself.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec

import gpusim
from gpusim.runtime.devices import cuda_problem
from tests import oracle, signals

from . import timing, workloads
from .workloads import Workload

SANITIZERS = "memcheck", "racecheck", "synccheck", "initcheck"
LIMITS = {"suite": 140, **dict.fromkeys(SANITIZERS, 30), "timings": 200}  # seconds
_ROW = "ROW "


def exercise(device):
    """Launch every kernel on small inputs, for the sanitizer to watch."""
    x = signals.make("gaps", 9000)
    for normalize in True, False:
        for n, window in (700, 8), (9000, 128):
            profile = gpusim.matrix_profile(x[:n], window, normalize=normalize, device=device)
            oracle.check_profile(profile, x[:n], window, normalize=normalize, rows=[0, 400])
        distances = gpusim.distance_profile(x[:40], x, normalize=normalize, device=device)
        oracle.check_distance_profile(distances, x[:40], x, normalize)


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


def timings(device):
    peers = gpu_peers()
    long = [case._replace(n=2**20) for case in workloads.HEADLINE if case.data in ("EEG", "random walk", "white noise")]
    for section, cases in ("headline", workloads.HEADLINE), ("long", long):
        for case in cases:
            if case.available:
                rivals = peers if section == "headline" or "pyscamp" in peers else {}
                print(_ROW + json.dumps([section, timing.compare(case, device, rivals)]), flush=True)
    if find_spec("stumpy"):
        row = timing.compare_distance_profile(Workload("random walk", 256, 2**22), device)
        print(_ROW + json.dumps(["distance", row]), flush=True)


def command_for(stage, device):
    inner = [sys.executable, "-m", "bench.gpu", "--device", device, "--inside"]
    if stage == "suite":
        return [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "--tb=short", "--maxfail=20"]
    if stage == "timings":
        return [*inner, "timings"]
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
    parser.add_argument("--inside", choices=["exercise", "timings"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return {"exercise": exercise, "timings": timings}[options.inside](options.device)

    report, hardware = timing.Report(options.output), "none: a rehearsal on the CPU"
    if options.device == "cuda":
        if problem := cuda_problem(0):
            sys.exit(f"This script needs a GPU: {problem}")
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        hardware = subprocess.check_output(query, text=True).strip()
    report.add("hardware", {"gpu": hardware})
    passed = [run_stage(stage, options.device, report) for stage in options.only]
    for section in "headline", "long":
        report.add_mean(section)
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
