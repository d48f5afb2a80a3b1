"""Timing gpusim beside its peers, and checking its answers."""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import time
import warnings
from importlib import metadata
from pathlib import Path

import numpy as np

import gpusim
from gpusim.runtime.hardware import describe
from tests import oracle

FORMAT = 1


def median_seconds(call, budget=2.0):
    """The median over as many calls as start within the budget."""
    times = []
    while sum(times) < budget:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def python(*arguments, **environment):
    return subprocess.check_output([sys.executable, *arguments], env=os.environ | environment, text=True)


def compare(workload, device, peers):
    """One row of results. `peers` maps a name to a function of (x, other, window, normalize)."""
    (x, other), window, normalize = workload.series(), workload.window, workload.normalize

    def ours():
        return gpusim.matrix_profile(x, window, other, normalize=normalize, device=device)

    # This call also compiles. Few rows are checked, as the oracle takes n * window steps for each.
    rows = np.random.default_rng(0).integers(len(x) - window + 1, size=3 if len(x) <= 2**17 else 1)
    oracle.check_profile(ours(), x, window, other, normalize, rows=rows)

    seconds = {"gpusim": median_seconds(ours)}
    for name, peer in peers.items():
        peer(x[: 2 * window + 99], other, window, normalize)  # starts its threads or its GPU
        seconds[name] = median_seconds(lambda peer=peer: peer(x, other, window, normalize))
    return result_row(str(workload), workload.n, window, seconds)


def compare_distance_profile(workload, device):
    import stumpy

    x, _ = workload.series()
    query, normalize = x[1000 : 1000 + workload.window].copy(), workload.normalize

    def ours():
        return gpusim.distance_profile(query, x, normalize=normalize, device=device)

    oracle.check_distance_profile(ours()[:20_000], query, x[: 19_999 + len(query)], normalize)
    stumpy.mass(query, x[: 2 * len(query)], normalize=normalize)  # compiles
    theirs = median_seconds(lambda: stumpy.mass(query, x, normalize=normalize))
    return result_row(str(workload), workload.n, len(query), {"gpusim": median_seconds(ours), "stumpy.mass": theirs})


def result_row(name, n, window, seconds):
    fastest_peer = min((value for key, value in seconds.items() if key != "gpusim"), default=None)
    ratio = fastest_peer and fastest_peer / seconds["gpusim"]
    return {"workload": name, "n": n, "window": window, "seconds": seconds, "ratio": ratio}


def pyscamp_peer(**options):
    import pyscamp

    def call(x, other, window, normalize):
        return pyscamp.selfjoin(x, window, **options) if other is None else pyscamp.abjoin(x, other, window, **options)

    return call


class Report:
    """Results, saved after each one so that a run that is cut short keeps what it measured."""

    def __init__(self, path):
        self._path = Path(path)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        wanted = "gpusim", "numpy", "numba", "numba-cuda", "cupy", "pyscamp", "quickmp", "stumpy", "faiss", "daisy"
        wanted += "aeon", "dtaidistance", "tsdistances", "ucrdtw", "wildboar", "tslearn", "pandas", "pyarrow"
        versions = {found.name: found.version for found in metadata.distributions() if found.name.startswith(wanted)}
        machine = {"platform": platform.platform(), "processor": describe("cpu"), "versions": versions}
        self.content = {"format": FORMAT, "date": time.strftime("%Y-%m-%d"), "machine": machine, "results": {}}

    def add(self, section, row):
        self.content["results"].setdefault(section, []).append(row)
        print(section, json.dumps(row), flush=True)
        self._path.write_text(json.dumps(self.content, indent=1) + "\n")

    def add_mean(self, section):
        if ratios := [row["ratio"] for row in self.content["results"].get(section, []) if row.get("ratio")]:
            mean = statistics.geometric_mean(ratios)
            self.add(
                "summary", {"section": section, "cases": len(ratios), "geometric mean": mean, "least": min(ratios)}
            )


def main(description, sections, output):
    """Run the sections that the command line picks. Each is a function that yields rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=list(sections), default=list(sections))
    parser.add_argument("--output", default=output)
    options = parser.parse_args()

    warnings.simplefilter("ignore", FutureWarning)  # printing them would slow some peers
    report = Report(options.output)
    for section in options.only:
        for row in sections[section]():
            report.add(section, row)
        report.add_mean(section)
