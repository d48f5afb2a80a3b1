"""Time `pairwise` on the CPU beside wildboar, dtaidistance, aeon and tsdistances. It takes about 3 minutes."""

from functools import partial
from typing import NamedTuple

import numpy as np

import gpusim
from gpusim.runtime.settings import current
from tests import oracle

from . import timing


class Pairs(NamedTuple):
    name: str
    count: int = 400  # series on each side
    length: int = 256
    band: int | None = 25
    dtype: str = "float64"
    epsilon: float | None = None  # for LCSS
    channels: int = 1
    ragged: bool = False

    def series(self, seed):
        """Normalised random walks, shaped (channels, length)."""
        random = np.random.default_rng(seed)
        lengths = random.integers(self.length * 3 // 4 if self.ragged else self.length, self.length + 1, self.count)
        walks = [oracle.standardized(random.standard_normal((self.channels, n)).cumsum(axis=1), True) for n in lengths]
        return walks if self.ragged else np.array(walks, self.dtype)


CASES = [
    Pairs("DTW, float32", dtype="float32"),
    Pairs("DTW"),
    Pairs("DTW, no band", 150, band=None),
    Pairs("LCSS", epsilon=0.5),
    Pairs("DTW, 3 channels", 250, channels=3),
    Pairs("DTW, lengths 192 to 256", 300, ragged=True),
    Pairs("DTW, one pair", 1, 10_000, None),
    Pairs("DTW, one pair", 1, 256, None),
    Pairs("DTW, one pair", 1, 50, None),
]


def peers(case, X, Y):
    """Those that can do the case, each with the same band as nearly as it can be told."""
    import aeon.distances
    import tsdistances
    import wildboar.distance
    from dtaidistance import dtw, dtw_ndim

    threads, share = current().threads, 1.0 if case.band is None else case.band / case.length
    lcss, flat = case.epsilon is not None, case.channels == 1 and not case.ragged
    X, Y = ([series.astype(float) for series in side] if case.ragged else side.astype(float) for side in (X, Y))
    if case.count == 1:
        x, y = X[0, 0], Y[0, 0]
        return {
            "dtaidistance": partial(dtw.distance_fast, x, y, use_pruning=False),
            "aeon": partial(aeon.distances.dtw_distance, x, y),
            "wildboar": partial(wildboar.distance.pairwise_distance, x, y, metric="dtw"),
            "tsdistances": partial(tsdistances.dtw_distance, x, y),
        }

    options = {"epsilon": case.epsilon} if lcss else {}
    name = "lcss" if lcss else "dtw"
    found = {"aeon": partial(aeon.distances.pairwise_distance, X, Y, name, window=share, n_jobs=threads, **options)}
    if flat:
        rest = {"metric": name, "metric_params": {"r": share} | options, "n_jobs": threads}
        found["wildboar"] = partial(wildboar.distance.pairwise_distance, X[:, 0], Y[:, 0], **rest)
        found["tsdistances"] = partial(
            getattr(tsdistances, f"{name}_distance"), X[:, 0], Y[:, 0], band=share, **options
        )
    if not lcss:
        both = [np.ascontiguousarray(s.T if case.channels > 1 else s[0]) for s in (*X, *Y)]
        block, window = ((0, len(X)), (len(X), len(both))), case.band and case.band + 1
        module = dtw_ndim if case.channels > 1 else dtw
        found["dtaidistance"] = partial(module.distance_matrix_fast, both, window=window, block=block, compact=True)
    return found


def compare(case, device, with_peers=True):
    X, Y = case.series(0), case.series(1)
    metric = gpusim.DTW(case.band) if case.epsilon is None else gpusim.LCSS(case.epsilon, case.band)
    sides = (X[0, 0], Y[0, 0]) if case.count == 1 else (X, Y)
    ours = partial(gpusim.pairwise, *sides, metric, normalize=False, device=device)
    found = np.atleast_2d(ours())
    if case.length <= 256:  # the oracle is plain Python
        np.testing.assert_allclose(found[-1, 0], oracle.elastic(X[-1], Y[0], case.band, case.epsilon, False), rtol=1e-5)
    seconds = {"gpusim": timing.median_seconds(ours, 0.5)}
    if with_peers:
        for call in peers(case._replace(count=min(case.count, 2)), X[:2], Y[:2]).values():
            call()  # compiles
        seconds.update({name: timing.median_seconds(call, 0.5) for name, call in peers(case, X, Y).items()})
    return timing.result_row(case.name, case.count, case.length, seconds)


if __name__ == "__main__":
    timing.main(__doc__, {"pairwise": lambda: (compare(case, "cpu") for case in CASES)}, "build/bench-pairs.json")
