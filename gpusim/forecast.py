"""Forecasters and their back-test. docs/forecasting.md has the manual."""

from .analysis.forecasting.backtest import Backtest, backtest
from .analysis.forecasting.forecasters import ARIMA, Analog, Lagged, LempelZiv, Markov, SeasonalMean

__all__ = ["ARIMA", "Analog", "Backtest", "Lagged", "LempelZiv", "Markov", "SeasonalMean", "backtest"]
