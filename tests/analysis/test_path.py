import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gpusim
from gpusim import DTW, LCSS, Euclidean
from tests import oracle, signals


@pytest.mark.parametrize("seed", range(120))
def test_a_path_is_allowed_and_cheapest(seed):
    random = np.random.default_rng(seed)
    band = [0, 1, 4, "30%", None][seed % 5]
    metric, normalize = [DTW(band), LCSS(0.6, band)][seed // 5 % 2], seed // 10 % 2
    x, y = signals.ragged(random, 2, 1 + seed // 20 % 2, [(1 + seed // 20, 5), (2, 40), (33, 34)][seed // 40])
    x, y = (x, y) if normalize or seed % 3 else (x.round(), y.round())  # ties
    distance, path = gpusim.warping_path(x, y, metric, normalize=normalize)
    assert distance == pytest.approx(oracle.elastic_matrix([x], [y], metric, normalize)[0, 0], abs=1e-12)

    (a, b), steps, lags = (x.shape[1], y.shape[1]), np.diff(path, axis=0), path[:, 1] - path[:, 0]
    reach = max(a, b) if band is None else oracle.band_in_samples(metric, max(a, b))
    assert ((-reach - max(a - b, 0) <= lags) & (lags <= reach + max(b - a, 0))).all()
    apart = oracle.standardized(x, normalize)[:, path[:, 0]] - oracle.standardized(y, normalize)[:, path[:, 1]]
    if isinstance(metric, LCSS):
        assert (steps > 0).all() and (abs(apart) <= 0.6).all() and distance == pytest.approx(1 - len(path) / min(a, b))
    else:
        assert path[[0, -1]].tolist() == [[0, 0], [a - 1, b - 1]]
        assert np.isin(steps, (0, 1)).all() and steps.any(axis=1).all()
        assert np.linalg.norm(apart) == pytest.approx(distance, abs=1e-12)


@pytest.mark.parametrize("metric", [DTW(), Euclidean(), LCSS(0)])
def test_equal_series_follow_the_diagonal(metric):
    assert gpusim.warping_path(np.zeros(37), np.zeros(37), metric)[1].tolist() == [[i, i] for i in range(37)]


def test_gaps_tables_and_extreme_sizes():
    distance, path = gpusim.warping_path([1, np.nan], [1, 2])
    assert (distance, path.shape) == (np.inf, (0, 2))
    x, y = signals.ragged(np.random.default_rng(0), 2, 2, (9, 20))
    distance, path = gpusim.warping_path(x, y, normalize=False)
    for scale in 2.0**-900, 2.0**900:
        found = gpusim.warping_path(pd.DataFrame(x.T * scale), y * scale, normalize=False)
        assert found[0] == distance * scale and found[1].tolist() == path.tolist()


INTERRUPTED = """
import signal, numpy as np, gpusim
signal.signal(signal.SIGALRM, signal.default_int_handler)
x = np.sin(np.arange(10**6))
for function in gpusim.warping_path, gpusim.pairwise:
    function(x[None, :9], x[None, :9], gpusim.DTW())
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        function(x, -x, gpusim.DTW())
    except KeyboardInterrupt:
        print("stopped")
"""


def test_ctrl_c_stops_a_pair_that_would_take_many_minutes():
    assert (
        subprocess.check_output([sys.executable, "-c", INTERRUPTED], text=True, timeout=120).split() == ["stopped"] * 2
    )
