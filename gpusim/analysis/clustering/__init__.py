"""Grouping series, as scikit-learn estimators."""
