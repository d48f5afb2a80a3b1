"""Time the workloads of `gpusim bench` beside peers, on the CPU. It takes about 2 minutes."""

from functools import partial

import numpy as np

from gpusim.benchmark import reference, workloads
from gpusim.benchmark.timing import timed
from gpusim.benchmark.workloads import BAND, LENGTH, K
from gpusim.metrics.metric import EUCLIDEAN
from gpusim.runtime.devices import cpu_backend
from gpusim.runtime.settings import current

from . import search, timing


def peers(workload):
    """None of them has LB_Keogh of all pairs, and `bench.elastic` has DTW search."""
    from dtaidistance import dtw
    from scipy import signal
    from sklearn.metrics.pairwise import euclidean_distances

    match workload:
        case workloads.SlidingDot(x=x, query=query):
            return {
                "scipy": partial(signal.oaconvolve, x, query[::-1], "valid"),
                "numpy": partial(np.correlate, x, query),
            }
        case workloads.Profile(x=x):
            return {"pyscamp": partial(timing.pyscamp_peer(threads=current().threads, gpus=[]), x, None, LENGTH, True)}
        case workloads.Keogh():
            return {}
        case workloads.Matrix(series=series, count=count):
            if workload.metric == EUCLIDEAN:
                return {"scikit-learn": partial(euclidean_distances, *np.array(series, workload.dtype), squared=True)}
            options = {"window": BAND + 1, "block": ((0, count), (count, 2 * count)), "compact": True}
            return {"dtaidistance": partial(dtw.distance_matrix_fast, np.vstack(series), **options)}
        case workloads.Nearest(archive=archive, queries=queries) if workload.metric == EUCLIDEAN:
            archive, queries = (reference.normalized(one).astype(np.float32) for one in (archive, queries))
            return {"faiss": partial(search.flat(archive), queries, K)}
    return {}


def quick():
    for workload in workloads.workloads(workloads.SETS["quick"]):
        if calls := peers(workload):
            ours = timed(workload, cpu_backend())
            seconds = {"gpusim": ours["transfer"]["median"] + ours["compute"]["median"]}
            seconds |= {name: timing.median_seconds(call, 1) for name, call in calls.items()}
            yield timing.result_row(workload.name, int(workload.work), None, seconds)


if __name__ == "__main__":
    timing.main(__doc__, {"quick": quick}, "build/bench-standard.json")
