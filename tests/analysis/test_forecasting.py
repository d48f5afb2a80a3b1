import numpy as np
import pytest
from sklearn.svm import SVR

import gpusim
from gpusim.forecast import ARIMA, Analog, Lagged, LempelZiv, Markov, SeasonalMean, backtest

CYCLES = np.resize([0.0, 1, 0, 2, 5, 3, 3], 1500)
NOISY = np.sin(np.arange(500) * 2 * np.pi / 20) + 0.1 * np.random.default_rng(0).standard_normal(500)
OWN = [
    Analog(14),
    Analog(14, 3, gpusim.DTW(2), normalize=False),
    SeasonalMean(),
    SeasonalMean(7, 2),
    Markov(),
    LempelZiv(),
    Lagged(14),
]


@pytest.mark.parametrize("forecaster", OWN, ids=repr)
def test_a_cycle_is_continued_for_one_series_or_many(forecaster):
    np.testing.assert_allclose(forecaster(CYCLES[:-20], 20), CYCLES[-20:], atol=0.02)
    batch = np.array([CYCLES, np.roll(CYCLES, 3), np.full(1500, np.nan), np.full(1500, 2)])
    past = batch[:, :-9].copy()
    past[1, 100:130] = np.nan
    np.testing.assert_allclose(forecaster(past, 9), batch[:, -9:], atol=0.02)


def test_an_analog_takes_the_level_and_size_of_the_present():
    shape = np.random.default_rng(0).standard_normal(30)
    np.testing.assert_allclose(Analog(20, 1)(np.r_[shape, NOISY, 5 + 3 * shape[:20]], 10), 5 + 3 * shape[20:])


def test_markov_counts_what_followed_the_context():
    past = [0, 1, 2, 3, 1, 0, 3, 1, 0, 0, 1]
    assert [Markov(order)(past, 1)[0] for order in (1, 2, 99)] == [0, 2, 2]


@pytest.mark.parametrize("forecaster", [*OWN, Lagged(10, SVR()), ARIMA((2, 0, 0))], ids=repr)
def test_no_forecaster_sees_the_future(forecaster):
    changed = np.r_[NOISY[:480], 50 + NOISY[:20]]
    first, second = (backtest(x, {"one": forecaster}, 10, 3).forecasts["one"] for x in (NOISY, changed))
    np.testing.assert_array_equal(first[:2], second[:2])
    assert not np.array_equal(first[2], second[2], equal_nan=True) or isinstance(forecaster, Markov | LempelZiv)


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 1e200])
def test_scores_follow_the_scale(scale):
    forecasters = [Analog(20), Lagged(20), ARIMA((2, 0, 0)), SeasonalMean(), Markov()]
    plain, scaled = (backtest(NOISY * one, forecasters, 10, 2).scores["rmse"] for one in (1, scale))
    np.testing.assert_allclose(scaled / scale, plain, 1e-3)


def test_a_back_test_scores_any_function():
    x, seen = np.where(np.arange(500) == 495, np.nan, NOISY), []

    def last(past, horizon):
        seen.append((len(past), past.base))
        value, past[:] = past[-1], 0
        return [value] * horizon

    found = backtest(gpusim.Recording(x, 10), [last, Analog("2s"), ARIMA((8, 0, 0)), SeasonalMean("2s")], "1s", 4, 7)
    assert seen == [(start, None) for start in (469, 476, 483, 490)] and found.origins[0] == 469
    errors = (found.forecasts["Analog"] - found.actual)[np.isfinite(found.actual)]
    assert found.scores.loc["Analog", ["mae", "rmse"]].tolist() == pytest.approx(
        [abs(errors).mean(), (errors**2).mean() ** 0.5]
    )
    assert found.scores.index[-1] == "last" and found.scores["relative_mae"]["last"] == pytest.approx(1)
    assert (found.scores["relative_mae"][:3] < 0.3).all() and "Analog" in repr(found)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: backtest(NOISY, [Markov()], 100), "too few"),
        (lambda: backtest(NOISY, [Markov], 5), "functions"),
        (lambda: backtest(NOISY, [lambda past, horizon: [0]], 5), "gave shape"),
        (lambda: Analog(490)(NOISY, 20), "needs 510"),
        (lambda: SeasonalMean(600)(NOISY, 1), "needs 600"),
        (lambda: Lagged("1s")(NOISY, 1), "rate is not known"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call()
