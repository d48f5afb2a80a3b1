"""Time archive search on the CPU beside faiss and DaiSy. All sections take about 15 minutes and 15 GB of disk."""

import json
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import gpusim
from gpusim.runtime.settings import current

from . import archives, timing
from .archives import Archive
from .timing import median_seconds, python

SEARCHES = {"headline": archives.HEADLINE, "wide": archives.WIDE, "small": archives.SMALL}
_TRIAL_QUERIES = 40
_LEVELS = {64: (4, 8, 16), 256: (8, 16, 32, 64), 2048: (32, 64, 128, 256)}  # of Panorama, by length

# The limit counts all private memory, the interpreter's and the libraries' too. Mapped files are not in it.
_LARGE = r"""
import json, pathlib, re, resource, sys, threading, time, gpusim
from bench import archives, timing
resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
peak, making = 0, 0.0
def watch():
    global peak
    while not time.sleep(0.02):
        peak = max(peak, 1024 * int(re.search(r"RssAnon:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1]))
def chunks():
    global making
    for seed in range(2, 2 + int(sys.argv[2]) // 50_000):
        started = time.perf_counter()
        chunk = archives.synthetic("random walk", 50_000, 256, seed)
        making += time.perf_counter() - started
        yield chunk
queries = archives.synthetic("random walk", 1000, 256, 1)
gpusim.Index(queries, features="pca").search(queries)
threading.Thread(target=watch, daemon=True).start()
with gpusim.settings(memory="2GB"):
    started = time.perf_counter()
    gpusim.Index(chunks(), path=sys.argv[1])
    seconds = {"build": time.perf_counter() - started - making}
    seconds["open"] = timing.median_seconds(lambda: gpusim.Index.open(sys.argv[1]))
    index = gpusim.Index.open(sys.argv[1])
    seconds["search"] = timing.median_seconds(lambda: index.search(queries, device="cpu"), 4)
print(json.dumps({"seconds": seconds, "peak bytes": peak}))
"""


def flat(archive):
    import faiss

    index = faiss.IndexFlatL2(archive.shape[1])
    index.add(archive)
    return index.search


def panorama(archive, levels):
    """After a full PCA, which its pruning depends on."""
    import faiss

    index = faiss.index_factory(archive.shape[1], f"PCA{archive.shape[1]},FlatL2Panorama{levels}")
    index.train(archive[:: max(len(archive) // 20_000, 1)])
    index.add(archive)
    return index.search


def messi(archive):
    import daisy

    index = daisy.Messi(daisy.DistanceType.L2_SQUARED)
    index.setNumThreads(current().threads)
    index.buildIndex(archive)
    return index.searchIndex


def seconds_of(search, queries, case, budget=2.0):
    batches = np.split(queries, len(queries)) if case.one_at_a_time else [queries]
    return median_seconds(lambda: [search(batch, case.k) for batch in batches], budget)


def compare(case):
    archive, queries = case.series()
    index = gpusim.Index(archive, device="cpu")
    archives.check(index.search(queries, case.k), queries, archive)
    seconds = {"gpusim": seconds_of(index.search, queries, case)}
    del index

    archive, queries, scaled = archives.normalized(archive), archives.normalized(queries), []
    seconds["faiss Flat"] = seconds_of(flat(archive), queries, case)
    peers = {
        f"faiss Panorama {levels}": lambda a, levels=levels: panorama(a, levels) for levels in _LEVELS[case.length]
    }
    for name, build in (peers | {"MESSI": messi}).items():
        # These take each query by itself. One that is far behind on a few is not run on all.
        search, some = build(archive), queries[:: max(len(queries) // _TRIAL_QUERIES, 1)]
        seconds[name] = seconds_of(search, some, case, 0.3) * len(queries) / len(some)
        if seconds[name] < 2 * min(value for peer, value in seconds.items() if peer != "gpusim"):
            seconds[name] = seconds_of(search, queries, case)
        else:
            scaled.append(name)
        del search
    return timing.result_row(str(case), len(archive), case.length, seconds) | {"scaled from a few queries": scaled}


def build_afresh(archive, folder):
    shutil.rmtree(folder)
    gpusim.Index(archive, path=folder)


def building():
    for case in [*archives.HEADLINE, Archive("white noise")]:
        if not case.available:
            continue
        archive, queries = case.series()
        gpusim.Index(queries, features="pca")  # loads the kernels
        seconds = {"in memory": median_seconds(lambda archive=archive: gpusim.Index(archive), 5)}
        with tempfile.TemporaryDirectory() as folder:
            seconds["saved"] = median_seconds(partial(build_afresh, archive, folder), 5)
            script = f"import time, gpusim; t = time.time(); gpusim.Index.open({folder!r}); print(time.time() - t)"
            seconds["open in a new process"] = float(python("-c", script))
            features = sum(path.stat().st_size for path in Path(folder).glob("*.euclidean.*"))
        yield {
            "workload": case.data,
            "n": len(archive),
            "seconds": seconds,
            "features' share": features / archive.nbytes,
        }


def ranges():
    import faiss

    archive, queries = Archive("random walk").series()
    index, peer = gpusim.Index(archive, device="cpu"), faiss.IndexFlatL2(256)
    peer.add(archives.normalized(archive))
    for radius in 4, 7:
        matches = sum(map(len, index.range_search(queries, radius)[1]))
        seconds = {"gpusim": median_seconds(partial(index.range_search, queries, radius))}
        seconds["faiss Flat"] = median_seconds(partial(peer.range_search, archives.normalized(queries), radius**2))
        yield timing.result_row(f"random walk, radius {radius}", len(archive), 256, seconds) | {"matches": matches}


def approximate():
    for case in archives.HEADLINE:
        if not case.available:
            continue
        archive, queries = case.series()
        index = gpusim.Index(archive, device="cpu")
        farthest = index.search(queries)[0][:, -1:]
        for lists in False, 2, True, 32:
            found = index.search(queries, approximate=lists)[0]
            seconds = median_seconds(lambda i=index, q=queries, lists=lists: i.search(q, approximate=lists), 1)
            yield {
                "workload": case.data,
                "approximate": lists,
                "recall": np.mean(found <= farthest),
                "seconds": seconds,
            }


def large():
    for n in 10**6, 10**7:
        with tempfile.TemporaryDirectory() as folder:
            yield {"workload": "random walk", "n": n} | json.loads(python("-c", _LARGE, folder, str(n)))


def command():
    """From a new process to the printed result."""
    for case in Archive("random walk"), Archive("random walk", 1000):
        with tempfile.TemporaryDirectory() as folder:
            archive, queries, index = (Path(folder, name) for name in ("archive.npy", "queries.npy", "index"))
            for path, series in zip((archive, queries), case.series(), strict=True):
                np.save(path, series)
            python("-m", "gpusim", "search", queries, queries)  # compiles
            started = time.perf_counter()
            python("-m", "gpusim", "index", "build", index, archive)
            seconds = {"index build": time.perf_counter() - started}
            line = "-m", "gpusim", "search", index, queries, "--device", "cpu"
            seconds["search"] = median_seconds(lambda line=line: python(*line))
            yield {"workload": case.data, "n": case.n, "seconds": seconds}


def main():
    others = {function.__name__: function for function in (ranges, building, approximate, large, command)}
    searches = {
        name: lambda c=cases: (compare(case) for case in c if case.available) for name, cases in SEARCHES.items()
    }
    timing.main(__doc__, searches | others, "build/bench-search.json")


if __name__ == "__main__":
    main()
