"""scikit-learn estimators over the exact search."""

from .analysis.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer"]
