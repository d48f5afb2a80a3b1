import numpy as np
import pytest

import gpusim
from gpusim import DTW, LCSS, bounds
from tests import oracle, signals
from tests.emulator.cupy_like import RawKernel


def all_bounds(X, Y, band, segment, **options):
    return {
        "kim": bounds.lb_kim(X, Y, **options),
        "keogh": bounds.lb_keogh(X, Y, band, **options),
        "improved": bounds.lb_improved(X, Y, band, **options),
        "paa": bounds.lb_paa(X, Y, band, segment, **options),
        "warp": bounds.lb_warp(X, Y, band, segment, **options),
    }


def check(X, Y, band, segment, **options):
    """With no tolerance at all."""
    distances = gpusim.pairwise(X, Y, DTW(band), **options)
    for name, found in all_bounds(X, Y, band, segment, **options).items():
        assert (found >= 0).all() and (found <= distances).all(), name
        assert (np.isinf(found) == np.isinf(distances)).all(), name
    assert (bounds.lb_lcss(X, Y, 0.5, band, **options) <= gpusim.pairwise(X, Y, LCSS(0.5, band), **options)).all()


@pytest.mark.parametrize("seed", range(20))
def test_bounds_hold_for_any_lengths_bands_and_channels(device, seed):
    random = np.random.default_rng(seed)
    X, Y = (signals.ragged(random, n, 1 + seed % 2, [(5, 30), (37, 38)][seed // 10]) for n in (3, 6))
    check(X, Y, [0, 1, 5, "20%", None][seed // 2 % 5], int(random.integers(1, 6)), normalize=seed % 3, device=device)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", [kind for kind in signals.ARCHIVES if kind != "tiny and huge"])
def test_bounds_hold_on_hostile_series(device, kind, normalize):
    X = signals.archive(kind, 12, 21)
    for band in 0, 3:
        check(X, X, band, 3, normalize=normalize, device=device)


@pytest.mark.parametrize("level", [0, 1e9])
@pytest.mark.parametrize("band", [0, 2, None])
def test_bounds_hold_where_they_are_tight(real_device, band, level):
    """Between constant series each bound equals the distance, so any rounding upwards shows."""
    X = (level + np.random.default_rng(0).random((60, 1))).repeat(210, axis=1)
    check(X, X, band, 7, normalize=False, device=real_device)
    found = all_bounds(X, X, band, 7, normalize=False, device=real_device)
    for name in "keogh", "improved", "paa", "warp":
        np.testing.assert_allclose(found[name], abs(X[:, :1] - X[:, 0]) * 210**0.5, rtol=1e-9, atol=(level + 1) * 1e-11)


@pytest.mark.parametrize("segment", [2, 3, 4])
def test_warped_ranges_hold_on_steps(segment):
    """Ranges of steps are exact, so the weight of a segment has no room to be too large."""
    random = np.random.default_rng(segment)
    X = [
        random.integers(4, size=6).repeat(segment)[: random.integers(4 * segment, 6 * segment + 1)] for _ in range(150)
    ]
    for band in 0, 1, segment, segment + 1, None:
        check(X, X, band, segment, normalize=False)


def test_bounds_are_the_published_ones(device):
    (q, x), band = signals.archive("walks", 2, 48), 4

    def edges(series):
        near = [series[max(i - band, 0) : i + band + 1] for i in range(48)]
        return np.array([part.min() for part in near]), np.array([part.max() for part in near])

    def beyond(series, lower, upper):
        return np.square(series - series.clip(lower, upper)).sum()

    def cut(series):
        return series.reshape(-1, 8)

    gaps = np.maximum(np.subtract.outer(cut(q).min(1), cut(x).max(1)), -np.subtract.outer(cut(q).max(1), cut(x).min(1)))
    table = np.full((7, 7), np.inf)
    table[0, 0] = 0
    for i, j in np.argwhere(abs(np.subtract.outer(range(6), range(6))) <= 1):
        table[i + 1, j + 1] = max(gaps[i, j], 0) ** 2 + min(table[i, j], table[i + 1, j], table[i, j + 1])
    keogh, options = beyond(x, *edges(q)), {"normalize": False, "device": device}
    expected = {
        "kim": max((q[0] - x[0]) ** 2 + (q[-1] - x[-1]) ** 2, (q.min() - x.min()) ** 2, (q.max() - x.max()) ** 2),
        "keogh": keogh,
        "improved": max(keogh + beyond(q, *edges(x.clip(*edges(q)))), beyond(q, *edges(x))),
        "paa": 8 * beyond(*(cut(series).mean(axis=1) for series in (x, *edges(q)))),
        "warp": 8 * table[6, 6],
    }
    assert min(expected.values()) > 0
    assert {name: found**2 for name, found in all_bounds(q, x, band, 8, **options).items()} == pytest.approx(expected)
    assert bounds.lb_lcss(q, x, 2, band, **options) == pytest.approx(np.mean(abs(x - x.clip(*edges(q))) > 2))
    np.testing.assert_array_equal(bounds.envelope(q, band, **options), edges(q))


@pytest.mark.parametrize("band", [0, 1, 7, 16, None])
def test_envelopes_keep_the_shape_of_their_series(device, band):
    X = signals.ragged(np.random.default_rng(0), 9, 2, (1, 150))
    X[3][1, 0] = np.nan
    for x, lower, upper in zip(X, *bounds.envelope(X, band, device=device), strict=True):
        x, reach = oracle.standardized(x, True) + 0 * x.sum(), 150 if band is None else band
        near = [x[:, max(i - reach, 0) : i + reach + 1] for i in range(x.shape[1])]
        np.testing.assert_allclose(lower.T, [part.min(axis=1) for part in near], atol=1e-12)
        np.testing.assert_allclose(upper.T, [part.max(axis=1) for part in near], atol=1e-12)
    assert bounds.envelope(np.ones((3, 2, 5)), band, device=device)[0].shape == (3, 2, 5)


def test_no_races_or_overruns(emulated, monkeypatch):
    monkeypatch.setattr(RawKernel, "checked", True)
    X = signals.ragged(np.random.default_rng(0), 2, 2, (130, 160))
    check(X, X, 9, 4, device=emulated)


def test_a_segment_must_fit():
    with pytest.raises(gpusim.InputError, match="segment is 8 samples, but a series has only 5"):
        bounds.lb_paa(np.ones(5), np.ones(20), 2)
