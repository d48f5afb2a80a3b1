"""The refine, alone: after long runs, each bar is within its gap of the true score."""

import numpy as np
import pytest

from gpusim.kernels.layout import SETTLED, Best, Zone
from gpusim.kernels.rounding import ROOT_GAP
from gpusim.profile.join import Side
from gpusim.profile.series import prepare
from gpusim.profile.sweep import start_from
from tests import oracle, signals


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_bars_bracket_the_true_scores(backend, kind, normalize):
    x, m, diagonal = signals.make(kind, 6000), 50, 72
    (series,) = prepare(m, x)
    side = Side.load(backend, series, m, skip_flat=normalize)
    count = len(side) - diagonal
    with backend.stream():
        rows, columns = (start_from(backend, side.unsearched()) for _ in range(2))
        runs = backend.upload(np.array([[0, diagonal, count]], np.int32))
        backend.refine(side.windows, side.windows, rows, columns, runs, m, normalize, Zone(-1, -1))
        rows, columns = (Best(*map(backend.download, best)) for best in (rows, columns))

    windows = oracle.windows(x, m, normalize)
    scores = ((windows[:count] - windows[diagonal:]) ** 2).sum(axis=1) * (1 / (2 * m) if normalize else series.scale**2)
    valid = np.flatnonzero(~side.absent[:count] & ~side.absent[diagonal:])
    np.testing.assert_array_equal(rows.neighbors[0, valid], valid + diagonal)
    np.testing.assert_array_equal(columns.neighbors[0, valid + diagonal], valid)
    np.testing.assert_array_equal(rows.bar[valid], columns.bar[valid + diagonal])

    bars, scores = np.where(rows.bar[valid] == SETTLED, 0, rows.bar[valid]), scores[valid]
    assert (bars <= scores * (1 + 2.0**-22)).all()
    assert (np.sqrt(bars) >= np.sqrt(scores) * (1 - 1e-9) - ROOT_GAP * normalize).all()


def test_a_repeated_pair_takes_one_place(backend):
    """Runs that overlap reach a pair with different errors. At scores near 1e-8, a key could tell those apart."""
    m, period, count = 50, 40, 200
    x = np.sin(np.arange(400) * 2 * np.pi / period) + 1e-4 * signals.make("noise", 400)
    side = Side.load(backend, prepare(m, x)[0], m, skip_flat=True)
    runs = np.array([[0, period, count], [7, period + 7, count - 7], [0, 2 * period, count]], np.int32)
    with backend.stream():
        rows, columns = (start_from(backend, side.unsearched(k=2)) for _ in range(2))
        backend.refine(side.windows, side.windows, rows, columns, backend.upload(runs), m, True, Zone(-1, -1))
        found = backend.download(rows.neighbors)[:, :count]
    np.testing.assert_array_equal(np.sort(found, axis=0), np.add.outer([period, 2 * period], np.arange(count)))
