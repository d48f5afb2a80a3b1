"""The series that an estimator is given."""

from typing import Any

from scipy import sparse
from sklearn.utils import validation

from ..kernels.ragged import Ragged
from ..runtime.arrays import as_array, as_list, require_time_last
from ..series.archive import Archive


def checked(estimator: Any, X: Any, reset: bool, any_length: bool = False, gaps: bool = False) -> Any:
    """An array or a `Ragged`. scikit-learn checks a plain table, but knows no unequal lengths or change of length.

    reset: these are the series to fit to.
    any_length: a list of series need not have the fitted length.
    """
    for name in ("n_features_in_", "feature_names_in_") * reset:
        estimator.__dict__.pop(name, None)
    X = X.values if isinstance(X, Archive) else X
    listed = None if sparse.issparse(X) else as_list(X)
    if listed is not None:
        X = as_array(listed, "X", True)
    options = {"allow_nd": True, "ensure_all_finite": not gaps}
    if isinstance(X, Ragged):
        validation.check_array(X.flat, ensure_2d=False, input_name="X", **options)
        return X
    if any_length and not reset and (listed is not None or not hasattr(estimator, "n_features_in_")):
        return validation.check_array(X, input_name="X", **options)
    X = validation.validate_data(estimator, X, reset=reset, ensure_min_features=1 + (gaps and reset), **options)
    if X.ndim == 3:
        require_time_last(X, "X")  # tslearn has its channels last
    return X
