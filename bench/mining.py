"""Time representations, clustering and measures, beside aeon, tslearn, dtaidistance and antropy. About 3 minutes."""

import time
from functools import partial

import numpy as np

import gpusim
from gpusim import estimators, measures
from gpusim import representations as rep
from gpusim.runtime.settings import current
from tests import curves, oracle

from . import timing


def _walks(*shape):
    return np.random.default_rng(0).standard_normal(shape).cumsum(axis=-1)


def representations():
    """Fitting and transforming 100,000 series of 256, to a size of 16."""
    series = _walks(100_000, 256)
    fixed = [rep.DFT(), rep.DCT(), rep.Chebyshev(), rep.Wavelet(), rep.Wavelet(wavelet="db4"), rep.PAA(), rep.SAX()]
    fixed += [rep.PLA(adaptive=False), rep.DFT(256), rep.DCT(256), rep.Wavelet(256, "sym6", 4)]
    fitted = [rep.PCA(), rep.StreamingPCA(), rep.BestCoefficients(), rep.APCA(), rep.PLA(), rep.ImportantPoints()]
    for own in [*fixed, *fitted, rep.BoundingBoxes()]:
        own.fit_transform(series[:99])
        yield {"workload": repr(own), "seconds": timing.median_seconds(partial(own.fit_transform, series), 1)}


def clustering(count=8, length=128, band=12):
    """A peer's distance matrix alone counts as its whole time. aeon's k-medoids, which needs less, is timed too."""
    import aeon.clustering
    import aeon.distances
    import tslearn.metrics
    from dtaidistance import dtw

    series, threads, share = oracle.standardized(_walks(2000, length), True), current().threads, band / length

    def seconds_of(call):
        call(series[:40])
        return timing.median_seconds(partial(call, series))

    matrices = {
        "aeon": partial(aeon.distances.dtw_pairwise_distance, window=share, n_jobs=threads),
        "tslearn": partial(
            tslearn.metrics.cdist_dtw, sakoe_chiba_radius=band, global_constraint="sakoe_chiba", n_jobs=threads
        ),
        "dtaidistance": partial(dtw.distance_matrix_fast, window=band + 1),
    }
    peers = {name: seconds_of(matrix) for name, matrix in matrices.items()}
    options = {
        "distance": "dtw",
        "distance_params": {"window": share},
        "method": "alternate",
        "n_init": 1,
        "random_state": 0,
    }
    own = {"aeon k-medoids": seconds_of(aeon.clustering.TimeSeriesKMedoids(count, **options).fit)}
    for kind, more in (estimators.KMedoids, own), (estimators.Hierarchical, {}):
        ours = seconds_of(kind(count, metric=gpusim.DTW(band), device="cpu").fit)
        yield timing.result_row(kind.__name__, len(series), length, {"gpusim": ours} | peers | more)


def entropies():
    import antropy

    for shape in (100,), (1000,), (100_000,), (10_000, 256):
        x = _walks(*shape)
        bits = np.diff(x, prepend=0) > 0
        cases = {
            f"permutation entropy, order {order}": (measures.permutation_entropy, antropy.perm_entropy, x, order)
            for order in (3, 4, 6)
        }
        for name, (ours, theirs, *given) in (
            cases | {"Lempel-Ziv": (measures.lempel_ziv, antropy.lziv_complexity, bits)}
        ).items():
            if len(shape) > 1 and given[1:] not in ([3], [4]):
                theirs = partial(np.apply_along_axis, theirs, 1)
            np.testing.assert_allclose(ours(*given), theirs(*given))
            calls = {"gpusim": partial(ours, *given), "antropy": partial(theirs, *given)}
            seconds = {who: timing.median_seconds(call, 0.3) for who, call in calls.items()}
            yield timing.result_row(f"{name}, {shape}", x.size, None, seconds)


def growth():
    """Seconds for one series of each length."""
    names = "entropy", "permutation_entropy", "lempel_ziv", "lag_r2", "kaboudan", "periods", "bursts", "dependence"
    calls = {name: getattr(measures, name) for name in names} | {"describe": gpusim.describe}
    calls |= {
        type(own).__name__: own.fit_transform
        for own in (rep.APCA(), rep.PLA(), rep.ImportantPoints(), rep.SingularSpectrum())
    }
    for name, call in calls.items():
        call(_walks(99))
        seconds = {n: timing.median_seconds(partial(call, _walks(n)), 0.3) for n in (10**4, 10**5, 10**6)}
        yield {"workload": name, "seconds": seconds}
    series, started = _walks(10_000, 256), time.perf_counter()
    gpusim.describe(series)
    yield {"workload": "describe, 10,000 series of 256", "seconds": time.perf_counter() - started}


def three_models():
    runs = [curves.three_models(seed) for seed in range(20)]
    found = [(estimators.WaveletEnergyClustering(3).fit_predict(series), truth) for series, truth in runs]
    errors = [int(curves.misplaced(*pair)) for pair in found]
    apart = sum(bool(((labels == labels[0]) == (truth == 0)).all()) for labels, truth in found)
    yield {
        "misplaced of 75": np.mean(errors),
        "range": [min(errors), max(errors)],
        "runs with the sinusoids apart": apart,
    }


if __name__ == "__main__":
    sections = representations, clustering, entropies, growth, three_models
    timing.main(__doc__, {one.__name__: one for one in sections}, "build/bench-mining.json")
