import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, signal, stats

import gpusim
from gpusim import measures
from gpusim.features import batch

RANDOM, T = np.random.default_rng(0), np.arange(2000)
NOISE = RANDOM.standard_normal((40, 2000))
SCALARS = [
    measures.entropy, measures.permutation_entropy, measures.lempel_ziv, measures.entropy_rate, measures.fano_limit,
    measures.lag_r2, lambda x: measures.kaboudan(x).score, lambda x: measures.fisher_test(x).p_value,
]  # fmt: skip


def test_check_values():
    bits = np.array(list("0001101001000101"), int)
    assert [measures.lempel_ziv(x) for x in ("0001101001000101", bits, bits > 0, bits - 1, 99 * bits, bits / 3)] == [
        6
    ] * 6
    assert measures.permutation_entropy([4, 7, 9, 10, 6, 11, 3]) == pytest.approx(1.52, abs=0.005)
    assert [measures.entropy("aabc", alpha) for alpha in (0, 1, 2, np.inf)] == pytest.approx(
        [np.log2(3), 1.5, np.log2(8 / 3), 1]
    )
    assert measures.entropy(NOISE[0]) == pytest.approx(stats.entropy(np.histogram(NOISE[0], 16)[0], base=2))


def test_entropies_agree_with_antropy():
    import antropy  # which takes seconds

    for seed in range(60):
        random = np.random.default_rng(seed)
        x = random.integers(0, random.integers(1, 9), random.integers(30, 2500)).repeat(random.integers(1, 4))
        x = np.tile(x[:11], 9) if seed % 9 == 0 else x
        order, delay, relative = int(random.integers(2, 8)), int(random.integers(1, 4)), seed % 2 == 0
        assert measures.lempel_ziv(x, relative=relative) == pytest.approx(antropy.lziv_complexity(x, relative))
        for y in x, x + random.random(len(x)):
            assert measures.permutation_entropy(y, order, delay, relative=relative) == pytest.approx(
                antropy.perm_entropy(y, order, delay, relative)
            )
    assert measures.lempel_ziv(NOISE[0], symbols=2) == antropy.lziv_complexity(NOISE[0] > np.median(NOISE[0]))


def test_the_entropy_rate_and_fanos_limit_follow_their_definitions():
    for seed in range(10):
        text = "".join(np.random.default_rng(seed).choice(list("aaaabbc"), 90))
        new = [next((n for n in range(1, 91 - i) if text.find(text[i : i + n]) == i), 91 - i) for i in range(90)]
        rate, limit = measures.entropy_rate(text), measures.fano_limit(text)
        assert rate == pytest.approx(np.log2(90) / np.mean(new))
        assert stats.entropy([limit, 1 - limit], base=2) + (1 - limit) == pytest.approx(rate)
    assert measures.fano_limit(np.ones(50)) == 1 and measures.fano_limit(T % 5) > 0.99


def test_mostly_equal_values_keep_the_others_apart():
    for sign in 1, -1:
        assert measures.entropy_rate(sign * np.where(NOISE[0] > 1.5, NOISE[0], 0)) > 0.2


def test_noise_is_unpredictable_and_a_cycle_is_not():
    test = measures.kaboudan(NOISE)
    assert (
        abs(test.score).max() < 0.015
        and abs(measures.lag_r2(NOISE)).max() < 0.015
        and 0.35 < test.p_value.mean() < 0.65
    )
    assert measures.kaboudan(np.sin(T / 5)) == pytest.approx((1, 0.01))


def test_lag_r2_is_that_of_least_squares_on_the_whole_windows():
    x = signal.lfilter([1], [1, -0.6, 0.3], NOISE[0]) + 1e8
    x[[5, 6, 700, 703, 1999]] = np.nan
    windows = np.lib.stride_tricks.sliding_window_view(x - 1e8, 5)
    windows = windows[np.isfinite(windows).all(axis=1)]
    error = np.linalg.lstsq(np.c_[windows[:, :4], np.ones(len(windows))], windows[:, 4])[1][0]
    assert measures.lag_r2(x, 4) == pytest.approx(1 - error / (len(windows) - 5) / windows[:, 4].var(ddof=1))


@pytest.mark.parametrize("measure", SCALARS)
def test_a_batch_gives_what_its_series_do(measure, monkeypatch):
    series = NOISE[:6, :300].cumsum(axis=1)
    series[1], series[2], series[3, 50:60], series[4, 0] = 3, np.nan, np.nan, -np.inf
    alone = [measure(one) for one in series]
    assert np.isnan(alone[2]) and np.isfinite(alone[3:]).all() and np.ndim(alone[0]) == 0
    np.testing.assert_allclose(measure(series.reshape(3, 2, -1)).ravel(), alone)
    np.testing.assert_allclose(measure(pd.DataFrame(series.T)), alone)
    np.testing.assert_allclose(measure([series[0], series[1, :9], series[3]])[::2], [alone[0], alone[3]])
    np.testing.assert_allclose([measure(series[0] * scale) for scale in (2.0**-600, 2.0**600)], alone[0])
    monkeypatch.setattr(batch, "_TILE_BYTES", 1)
    np.testing.assert_allclose(measure(series), alone)


def test_the_periods_of_taxi_rides(data):
    taxi = gpusim.read(data.FOLDER / "recordings/nyc_taxi.csv")
    table = measures.periods(taxi)
    assert table["period"].tolist() == [48, 336] and (table["p_value"] < 1e-4).all()
    assert table["duration"].tolist() == [pd.Timedelta("1D"), pd.Timedelta("7D")]
    assert set(gpusim.suggest_windows(taxi)["period"]) == {48, 336}


def test_periods_of_a_batch_with_drift_and_gaps():
    lengths = np.array([2, 3, 7, 24, 50])
    series = np.cos(2 * np.pi * T / lengths[:, None]) + 0.3 * NOISE[:5] + T / 200
    series[3, 500:700] = np.nan
    table = measures.periods(np.vstack([series, NOISE, NOISE.cumsum(axis=1), np.ones(2000)]))
    assert table["series"][:5].tolist() == [0, 1, 2, 3, 4] and table["period"][:5].tolist() == pytest.approx(
        lengths, 0.021
    )
    assert len(table) <= 6  # about one walk in 200 has a period by chance
    assert measures.periods([1, 2, 1]).empty and measures.periods(T % 451 < 60)["period"].tolist() == [451]


@pytest.mark.parametrize(("deviation", "trend"), [(0.5, 0), (1, 0), (0.1, 0.05), (0.5, 0.05)])
def test_a_period_is_exact_under_noise_and_a_trend(deviation, trend):
    table = measures.periods(np.sin(2 * np.pi * T[:600] / 24) + trend * T[:600] + deviation * NOISE[:, :600])
    assert table["period"].tolist() == [24] * 40 and (table["p_value"] < 1e-4).all()


def test_periods_cut_from_a_recording_keep_its_rate():
    weeks = gpusim.split(gpusim.Recording(np.sin(2 * np.pi * T / 24), 1 / 3600), "7D")
    assert set(measures.periods(weeks)["duration"]) == {pd.Timedelta("1D")}
    assert measures.dependence(weeks, lags="-2h")["lag"][0] == -2


def test_a_burst_shows_through_scattered_gaps():
    x = np.where(NOISE[1] > 1, np.nan, NOISE[0] + 10 * (abs(T - 1000) < 50))
    assert measures.bursts([x, x[:1500]])["series"].tolist() == [0, 1]


def test_fishers_p_values_are_uniform_for_noise():
    for length in 11, 200:
        assert (
            stats.kstest(measures.fisher_test(RANDOM.standard_normal((3000, length))).p_value, "uniform").pvalue > 0.01
        )
    found = measures.fisher_test(0.3 * np.sin(2 * np.pi * T / 40) + NOISE[0])
    assert found.period == 40 and found.p_value < 1e-9


def test_spectra_agree_with_scipy_and_follow_a_change():
    x = np.sin(2 * np.pi * T * np.where(T < 1000, 0.1, 0.3))
    found = measures.spectra(gpusim.Recording(x, 100), "1s")
    np.testing.assert_allclose(found.power, signal.spectrogram(x, 100, "hann", 100, 50)[2], atol=1e-12)
    assert found.frequencies[found.power.argmax(axis=0)[[0, -1]]].tolist() == [10, 30] and found.starts[-1] == 1900


def test_the_periodicity_transform_is_a_projection():
    x = (cycles := np.resize(NOISE[1, :7], 200)) + 0.1 * NOISE[0, :200]
    part, shares = measures.periodic_part(x, 7), measures.periodicity_transform(x, 13)
    np.testing.assert_allclose(measures.periodic_part(np.where(T[:200] == 9, np.nan, cycles), 7), cycles)
    assert (x - part) @ part == pytest.approx(0, abs=1e-9) and shares.argmax() == 6
    assert shares[6] == pytest.approx(part.var() / x.var())


def test_bursts():
    series = 0.1 * NOISE[:3, :500]
    series[0, 100:120] += 3
    series[0, 300], series[1], series[2] = np.nan, 1, np.resize([0.1, 0.7, 0.3, 0.9, 0.2], 500)
    table = measures.bursts(series, 5)
    assert table[["series", "start", "stop"]].to_numpy().tolist() == [[0, 100, 121]]
    assert measures.bursts(gpusim.Recording(series[0], 10), "0.5s")["time"].tolist() == [pd.Timedelta("10s")]


def test_correlations_of_known_pairs():
    x, noise = NOISE[:20].ravel(), NOISE[20:].ravel()
    gaussian, square, rising = (
        measures.dependence(x, y).iloc[0, 1:] for y in (-0.6 * x + 0.8 * noise, x**2, np.exp(3 * x))
    )
    assert gaussian.tolist() == pytest.approx([-0.6, 0.6, 0.6], abs=0.03)
    assert abs(square["linear"]) < 0.05 and square["maximal"] > 0.97 and rising["monotone"] == pytest.approx(1)
    by_lag = measures.dependence(x, np.roll(x, 3), range(-5, 6))
    assert by_lag["lag"][by_lag["linear"].idxmax()] == 3
    assert measures.dependence(np.ones(50)).iloc[0, 1:].isna().all()
    with pytest.raises(gpusim.InputError, match="one length"):
        measures.dependence(x, x[1:])
    with pytest.raises(gpusim.InputError, match="same times"):
        measures.dependence(gpusim.Recording(x, 1, "2024-01-01"), gpusim.Recording(x, 1, "2024-01-02"))


def test_the_monotone_correlation_is_the_best_of_all_monotone_maps():
    for seed in range(12):
        random = np.random.default_rng(seed)
        x, y = np.divmod(random.choice(9, 400, p=random.dirichlet(np.ones(9))), 3)
        linear, monotone, maximal = measures.dependence(x, y).iloc[0, 1:]

        def against(middles, x=x, y=y):
            return -abs(np.corrcoef(np.array([0, middles[0], 1])[x], np.array([0, middles[1], 1])[y])[0, 1])

        best = -min(
            optimize.minimize(against, start, bounds=[(0, 1)] * 2).fun
            for start in itertools.product([0, 0.5, 1], repeat=2)
        )
        assert linear == pytest.approx(np.corrcoef(x, y)[0, 1]) and monotone == pytest.approx(best, abs=1e-5)
        assert abs(linear) <= monotone <= maximal


def test_describe_gathers_the_measures():
    x = np.sin(2 * np.pi * T / 20) + 0.2 * NOISE[0]
    x[77] = np.nan
    row = gpusim.describe(x).iloc[0]
    assert (row["samples"], row["gaps"], row["periods"], row["bursts"]) == (2000, 1, [20], len(measures.bursts(x)))
    for name in "entropy", "permutation_entropy", "lempel_ziv", "entropy_rate", "fano_limit", "lag_r2":
        assert row[name] == getattr(measures, name)(x)
    assert (row["kaboudan"], row["kaboudan_p"]) == measures.kaboudan(x)
    assert row["maximal"] == measures.dependence(x)["maximal"][0]
    assert gpusim.describe(pd.DataFrame({"a": x, "b": T}))["channel"].tolist() == ["a", "b"]


def test_describe_takes_short_flat_and_missing_series():
    table = gpusim.describe([[1.5], [1, 2], np.ones(40), np.full(40, np.nan), NOISE[0, :12]])
    assert table["samples"].tolist() == [1, 2, 40, 40, 12] and table["lag_r2"].isna().all()
    assert table["entropy"].tolist()[:3] == [0, 1, 0] and table["period"].isna().all()
