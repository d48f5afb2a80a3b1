"""Time DTW search in archives and `find` in recordings, on the CPU beside their peers. It takes about 8 minutes."""

import multiprocessing
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import gpusim
from gpusim.runtime.settings import current
from tests import oracle, recordings

from . import archives, timing
from .archives import Archive
from .timing import median_seconds, python

DATA = "random walk", "EEG", "ECG", "seismic"
_PEER_QUERIES = {"5%": 20, "10%": 20, None: 4}  # peers take each query by itself, so a few stand for all


def archive_peers(archive, band):
    import daisy
    import wildboar.distance

    length, threads = archive.shape[1], current().threads
    samples = length if band is None else oracle.band_in_samples(gpusim.DTW(band), length)
    messi = daisy.Messi(daisy.DistanceType.DTW)
    messi.setNumThreads(threads)
    messi.setWarpingWindow(min(samples, length - 1))
    messi.buildIndex(archive)
    options = {"metric": "dtw", "metric_params": {"r": min((samples + 0.5) / length, 1)}, "n_jobs": threads}
    wide = archive.astype(float)
    return {
        "MESSI": messi.searchIndex,
        "wildboar": lambda queries, k: wildboar.distance.argmin_distance(queries.astype(float), wide, k=k, **options),
    }


def compare_search(case, band, device="cpu", with_peers=True):
    """In seconds for all the queries."""
    (archive, queries), metric = case.series(), gpusim.DTW(band)
    index = gpusim.Index(archive, device=device)
    distances, ids = index.search(queries, case.k, metric)
    oracle.check_neighbors(
        distances[:1], ids[:1], gpusim.pairwise(queries[:1].astype(float), archive, metric, device="cpu")
    )
    batches = queries if case.one_at_a_time else [queries]
    seconds = {"gpusim": median_seconds(lambda: [index.search(batch, case.k, metric) for batch in batches], 1)}
    if with_peers:
        some = archives.normalized(queries[:: len(queries) // _PEER_QUERIES[band]])
        archive = archives.normalized(archive)  # MESSI reads it in place
        for name, peer in archive_peers(archive, band).items():
            seconds[name] = median_seconds(partial(peer, some, case.k), 0.5) * len(queries) / len(some)
    return timing.result_row(f"{case}, band {band}", len(archive), case.length, seconds)


def searches(band):
    cases = (Archive(data, 100_000, queries=100) for data in DATA)
    return (compare_search(case, band) for case in cases if case.available)


def other_searches():
    yield compare_search(Archive("random walk", 100_000, queries=20, one_at_a_time=True), "10%")
    yield compare_search(Archive("random walk", 100_000, k=1, queries=100), "10%")
    yield compare_search(Archive("white noise", 30_000, queries=100), "10%")
    yield compare_search(Archive("random walk", 20_000, 1024, queries=100), "5%")
    yield compare_search(Archive("random walk", 1000, queries=100), "10%")
    yield compare_search(Archive("random walk", 1000, queries=20, one_at_a_time=True), "10%")


class Recording(NamedTuple):
    data: str
    n: int = 6_000_000
    length: int = 256
    queries: int = 5

    @property
    def available(self):
        return self.data not in ("EEG", "seismic") or recordings.FOLDER.is_dir()

    def series(self):
        """The recording, and queries from what follows it."""
        if self.data in ("EEG", "seismic"):
            x = recordings.eeg() if self.data == "EEG" else recordings.seismic()
        else:
            x = archives.synthetic(self.data, 1, self.n + 300_000, 0)[0].astype(float)
        held_out = sliding_window_view(x[self.n :], self.length)
        return x[: self.n], held_out[np.random.default_rng(0).choice(len(held_out), self.queries)].copy()


FINDS = [Recording("EEG"), Recording("random walk")]
WIDE_FINDS = [
    Recording("seismic", 500_000, 100),
    Recording("white noise", 100_000, queries=1),
    Recording("EEG", 20_000, 128),
    Recording("random walk", 2000, 50),
]
_shared = []  # the recording, for forked processes


def _ucr_part(query, part):
    import _ucrdtw

    return _ucrdtw.ucrdtw(_shared[0][part], query, 0.1, False)


def compare_find(case, metric, k, device="cpu", with_peers=True):
    """In seconds for a query, each in a call of its own. The DTW peers only find the one best match."""
    x, queries = case.series()

    def each(call):
        return median_seconds(lambda: [call(query) for query in queries], 1) / len(queries)

    distances, starts = gpusim.find(queries[0], x, k, metric, device=device)
    windows = sliding_window_view(x, case.length)[starts]
    np.testing.assert_allclose(distances, oracle.elastic_matrix(queries[:1], windows, metric)[0], rtol=1e-11)
    seconds, extra = {"gpusim": each(partial(gpusim.find, x=x, k=k, metric=metric, device=device))}, {}
    if with_peers and isinstance(metric, gpusim.Euclidean):
        import stumpy

        peer = partial(stumpy.match, T=x, max_distance=np.inf, max_matches=k)
        np.testing.assert_allclose(peer(queries[0])[0, 0], distances[0], atol=1e-4)
        seconds["stumpy.match"] = each(peer)
    elif with_peers:
        import wildboar.distance

        _shared[:], threads = [x], current().threads
        np.testing.assert_allclose(_ucr_part(queries[0], slice(None))[1], distances[0], atol=1e-4)
        seconds["UCR Suite"] = each(partial(_ucr_part, part=slice(None)))
        # Neither peer shares a recording between cores, so they are also given one part for each.
        size = -(-(len(x) - case.length + 1) // threads) + case.length - 1
        parts = [slice(start, start + size) for start in np.linspace(0, len(x) - size, threads, dtype=int)]
        options = {"metric": "scaled_dtw", "metric_params": {"r": 0.1}, "n_jobs": threads}
        rows = np.array([x[part] for part in parts])
        seconds["wildboar"] = each(partial(wildboar.distance.pairwise_subsequence_distance, x=rows, **options))
        with multiprocessing.get_context("fork").Pool(threads) as pool:
            seconds["UCR Suite in processes"] = each(lambda query: pool.map(partial(_ucr_part, query), parts, 1))
        extra["gpusim, k = 10"] = each(partial(gpusim.find, x=x, k=10, metric=metric, device=device))
    return timing.result_row(f"{case.data}, {metric}, k = {k}", len(x), case.length, seconds) | extra


def finds(cases, metric, k):
    return (compare_find(case, metric, k) for case in cases if case.available)


def command():
    """From a new process to the printed result."""
    with tempfile.TemporaryDirectory() as folder:
        x, query, archive, queries, index = (
            Path(folder, name) for name in ("x.npy", "q.npy", "a.npy", "b.npy", "index")
        )
        recording, patterns = Recording("random walk").series()
        arrays = recording, patterns[0], *Archive("random walk", 100_000, queries=100).series()
        for path, array in zip((x, query, archive, queries), arrays, strict=True):
            np.save(path, array)
        python("-m", "gpusim", "index", "build", index, archive)
        for line in ("find", query, x), ("search", index, queries):
            call = partial(python, "-m", "gpusim", *line, "--metric", "dtw", "--band", "10%", "--device", "cpu")
            call()  # compiles
            seconds = {"first ever": median_seconds(partial(call, NUMBA_CACHE_DIR=f"{folder}/{line[0]}"), 0.1)}
            yield {"workload": line[0], "seconds": seconds | {"later": median_seconds(call, 3)}}


def main():
    dtw, euclidean = gpusim.DTW("10%"), gpusim.Euclidean()
    sections = {
        "headline": partial(searches, "10%"),
        "narrow": partial(searches, "5%"),
        "unbanded": partial(searches, None),
        "wide": other_searches,
        "find-euclidean": partial(finds, FINDS, euclidean, 10),
        "find-dtw": partial(finds, FINDS, dtw, 1),
        "find-wide": lambda: [*finds(WIDE_FINDS, euclidean, 10), *finds(WIDE_FINDS, dtw, 1)],
        "command": command,
    }
    timing.main(__doc__, sections, "build/bench-elastic.json")


if __name__ == "__main__":
    main()
