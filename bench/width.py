"""Time public functions on awkward inputs, small and large, beside the best peer. It takes about 4 minutes."""

import warnings
from functools import partial

import numpy as np

import gpusim
from gpusim import bounds, measures
from gpusim import representations as rep
from gpusim.benchmark import reference
from gpusim.benchmark.workloads import noise, walks
from gpusim.runtime.settings import current

from . import search, timing


def awkward(seed, n):
    """Whole numbers, as from a converter, with a long flat run and a stretch that recurs exactly."""
    x = np.round(30 * walks(seed, n) % 4000).astype(np.int16)
    x[n // 3 : n // 3 + n // 10], x[-n // 10 :] = x[n // 3], x[: -(-n // 10)]
    return x


def gappy(seed, n):
    return np.where(noise(seed + 1, n) > 3.3, np.nan, walks(seed, n))


def sliding(large):
    import stumpy
    from scipy import signal

    n = 3_000_017 if large else 1013
    for m, x in (8, walks(0, n).astype(np.float32)), (301, awkward(0, n)), (10_001 if large else 501, walks(0, n)):
        query, wide = x[5 : 5 + m].copy(), x.astype(float)
        peers = {"scipy": partial(signal.oaconvolve, wide, wide[5 : 5 + m][::-1], "valid")}
        peers |= {"numpy": partial(np.correlate, wide, wide[5 : 5 + m])} if m * n < 2e9 else {}
        yield f"sliding_dot_product, m = {m:,}, {x.dtype}", n, partial(gpusim.sliding_dot_product, query, x), peers
    for m, x in (8, gappy(0, n)), (301, awkward(0, n)):
        query = walks(1, m)
        peers = {"stumpy": partial(stumpy.mass, query, x.astype(float))}
        yield f"distance_profile, m = {m}, {x.dtype}", n, partial(gpusim.distance_profile, query, x), peers
        peers = {
            "stumpy": partial(
                stumpy.match, query, x.astype(float), max_distance=np.inf, max_matches=10, normalize=False
            )
        }
        yield f"find, raw, m = {m}, {x.dtype}", n, partial(gpusim.find, query, x, normalize=False), peers


def profiles(large):
    import quickmp
    import stumpy

    quickmp.initialize()
    n, scamp = 70_001 if large else 1013, timing.pyscamp_peer(threads=current().threads, gpus=[])
    for name, x, m in ("flats and copies", awkward(2, n), 101), ("gaps", gappy(2, n), 9):
        wide = x.astype(float)
        peers = {"pyscamp": partial(scamp, wide, None, m, True), "quickmp": partial(quickmp.selfjoin, wide, m)}
        yield f"matrix_profile, {name}", n, partial(gpusim.matrix_profile, x, m), peers
        yield f"motifs, {name}", n, partial(gpusim.motifs, x, m), {"stumpy": partial(_stumpy_motifs, stumpy, wide, m)}
    quickmp.finalize()
    x = walks(3, n // 4 if large else n)
    yield (
        "matrix_profile, k = 50",
        len(x),
        partial(gpusim.matrix_profile, x, 33, k=50),
        {"stumpy": partial(stumpy.stump, x, 33, k=50)},
    )
    x = walks(4, 61, 2003 if large else 203)
    yield (
        "multichannel_profile, 61 channels",
        x.size,
        partial(gpusim.multichannel_profile, x, 33),
        {"stumpy": partial(stumpy.mstump, x, 33)},
    )


def _stumpy_motifs(stumpy, x, m):
    return stumpy.motifs(x, stumpy.stump(x, m).P_, max_motifs=3)


def streams(large):
    import stumpy

    x, more = np.split(walks(5, (50_021 if large else 1013) + 64), [-64])
    start = gpusim.stumpy.stump(x, 65)
    for history in None, len(x):
        ours, theirs = gpusim.StreamingProfile(65, history), stumpy.stumpi(x, 65, bool(history), mp=start)
        ours.append(x)

        def feed(ours=ours):
            return [ours.append(value) or ours.distances[-1] for value in more]

        def feed_theirs(theirs=theirs):
            return [theirs.update(value) or theirs.P_[-1] for value in more]

        yield (
            f"StreamingProfile, each sample, {'sliding' if history else 'growing'}",
            len(x),
            feed,
            {"stumpy": feed_theirs},
        )


def searches(large):
    n = 200_003 if large else 1013
    archives = {
        "int16": np.round(100 * walks(6, n, 97)).astype(np.int16),
        "heavy duplicates": np.resize(walks(6, 53, 97), (n, 97)),
        "23 channels": walks(6, n // 10, 23, 41).astype(np.float32),
    }
    for name, archive in archives.items():
        index, flat = gpusim.Index(archive), search.flat(_flat32(archive))
        for count in (1, 100_000 if large and name == "int16" else 503):
            queries = walks(7, count, *archive.shape[1:])
            yield (
                f"search, {name}, {count:,} queries",
                len(archive),
                partial(index.search, queries),
                {"faiss": partial(flat, _flat32(queries), 10)},
            )


def _flat32(series):
    return reference.normalized(series).reshape(len(series), -1).astype(np.float32)


def pairs(large):
    from aeon import distances as aeon
    from dtaidistance import dtw
    from scipy.spatial.distance import cdist
    from sklearn.metrics.pairwise import cosine_distances, euclidean_distances
    from tslearn import metrics

    n, length = (3001, 257) if large else (31, 47)
    X, Y = (reference.normalized(walks(seed, n, length)) for seed in (8, 9))
    # The second peer of each expands the square, which loses the digits of near pairs.
    yield (
        "pairwise, Euclidean",
        n,
        partial(gpusim.pairwise, X, Y),
        {"scipy": partial(cdist, X, Y), "scikit-learn": partial(euclidean_distances, X, Y)},
    )
    yield (
        "pairwise, correlation",
        n,
        partial(gpusim.pairwise, X, Y, gpusim.Correlation()),
        {"scipy": partial(cdist, X, Y, "correlation"), "scikit-learn": partial(cosine_distances, X, Y)},
    )
    some, band = X[: max(n // 10, 31)], length // 10
    peers = {"dtaidistance": partial(dtw.distance_matrix_fast, some, window=band + 1)}
    yield "pairwise, DTW", len(some), partial(gpusim.pairwise, some, None, gpusim.DTW(band)), peers
    yield (
        "lb_keogh",
        n,
        partial(bounds.lb_keogh, X[:5], Y, band),
        {"dtaidistance": lambda: [dtw.lb_keogh(y, x, window=band + 1, use_c=True) for x in X[:5] for y in Y]},
    )
    yield (
        "envelope",
        n,
        partial(bounds.envelope, Y, band),
        {"tslearn": lambda: [metrics.lb_envelope(y, band) for y in Y]},
    )
    x, y = walks(10, 2, 5003 if large else 47)
    peers = {"dtaidistance": partial(dtw.warping_path_fast, x, y), "aeon": partial(aeon.dtw_alignment_path, x, y)}
    yield "warping_path", len(x), partial(gpusim.warping_path, x, y, normalize=False), peers


def mining(large):
    from scipy import fft, signal
    from sklearn import cluster
    from tslearn import piecewise

    X = walks(11, 50_021 if large else 31, 255)
    yield (
        "PAA",
        len(X),
        partial(rep.PAA(15).fit_transform, X),
        {"numpy": lambda: X.reshape(len(X), 15, -1).mean(axis=2)},
    )
    yield (
        "SAX",
        len(X),
        partial(rep.SAX(15).fit_transform, X),
        {"tslearn": partial(piecewise.SymbolicAggregateApproximation(15, 8).fit_transform, X)},
    )
    yield (
        "DCT",
        len(X),
        partial(rep.DCT(15).fit_transform, X),
        {"scipy": partial(fft.dct, X, norm="ortho", workers=current().threads)},
    )
    some = X[:5003]
    yield (
        "KMeans",
        len(some),
        partial(gpusim.estimators.KMeans(normalize=False).fit, some),
        {"scikit-learn": partial(cluster.KMeans(8, n_init=10, random_state=0).fit, some)},
    )
    yield (
        "spectra",
        X.size,
        partial(measures.spectra, X.ravel(), 100),
        {"scipy": partial(signal.spectrogram, X.ravel(), 1, "hann", 100, 50)},
    )


def rows(cases):
    for large in False, True:
        for name, n, ours, peers in cases(large):
            seconds = {}
            for who, call in ({"gpusim": ours} | peers).items():
                if not large or who == "gpusim":  # the small case has compiled the peers
                    call()
                seconds[who] = timing.median_seconds(call, 0.3)
            yield timing.result_row(name, n, None, seconds)


if __name__ == "__main__":
    import gpusim.stumpy

    warnings.simplefilter("ignore", UserWarning)
    sections = {one.__name__: partial(rows, one) for one in (sliding, profiles, streams, searches, pairs, mining)}
    timing.main(__doc__, sections, "build/bench-width.json")
