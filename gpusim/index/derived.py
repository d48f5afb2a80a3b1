"""An index's series as the features of a derived metric, which are searched by Euclidean distance."""

from dataclasses import replace

import numpy as np

from ..metrics.derived import Derived
from . import edit
from .memory import MemoryStore
from .plan import Choice
from .sources import rows_at_once
from .state import Segment, State


def derived_state(state: State, metric: Derived) -> State:
    """Each segment keeps the features of the latest metric in memory, through additions and removals."""
    state_of_features, segments = replace(state, normalize=False, choice=Choice("auto", None)), []
    for segment in state.segments:
        known, made = segment.derived.get("features", (None, None))
        if known != metric:
            segment.derived.pop("features", None)
            made = _segment_of_features(state_of_features, segment, metric, state.normalize)
        if made.removed is not segment.removed:
            made = replace(made, removed=segment.removed)
        segment.derived["features"] = metric, made
        segments.append(made)
    return replace(
        state_of_features, segments=tuple(segments), shape=segments[0].values.shape[1:] if segments else None
    )


def _segment_of_features(state: State, segment: Segment, metric: Derived, normalize: bool) -> Segment:
    store, count = MemoryStore(), len(segment.ids)
    parts = np.array_split(np.arange(count), min(-(-count // rows_at_once(segment.values)), count))
    chunks = (metric.features(segment.take(rows), normalize) for rows in parts)
    return edit.with_features(store, state, replace(store.keep(chunks, np.dtype(float)), ids=segment.ids))
