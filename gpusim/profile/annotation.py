"""Checking an annotation: a value from 0 to 1 for each window."""

import inspect
from typing import Any

import numpy as np

from ..errors import InputError
from ..inputs import as_series

EXAMPLE = "annotation=lambda window: gpusim.annotate.clipping(x, window)"


def as_annotation(annotation: Any, count: int, window: int) -> np.ndarray | None:
    """From the values, or from a function that gives them for a window length."""
    if annotation is None:
        return None
    if callable(annotation):
        try:
            inspect.signature(annotation).bind(window)
        except (TypeError, ValueError):
            raise InputError(f"a function for annotation must take only the window length, as in {EXAMPLE}") from None
        annotation = annotation(window)
    values = as_series(annotation, "annotation")
    if len(values) != count:
        raise InputError(
            f"annotation has {len(values):,} values, but needs one for each window: {count:,} for "
            f"{count + window - 1:,} samples and a window of {window:,}; gpusim.annotate builds such arrays"
        )
    if len(wrong := np.flatnonzero(~((values >= 0) & (values <= 1)))):
        raise InputError(f"annotation must hold values from 0 to 1, but has {values[wrong[0]]} at window {wrong[0]:,}")
    return values


def allowed_by(annotation: np.ndarray | None) -> np.ndarray | None:
    """The windows that are not annotated 0, or None if that is all of them."""
    return None if annotation is None or annotation.all() else annotation > 0
