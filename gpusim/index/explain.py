"""An index's plan, and what a search did with it, in words."""

from collections.abc import Iterator

import numpy as np

from ..kernels.lists import FIRST_STAGE, REFINED
from .state import EUCLIDEAN, Segment, State


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 10**5 else f"{count / 1e3:.1f} kB"


def describe(state: State) -> str:
    shape = state.shape or ()
    form = f" of length {shape[-1]:,}" if shape else ""
    form += f" with {shape[0]:,} channels" if len(shape) == 2 else ""
    return f"{state.count:,} series{form}, {'normalised' if state.normalize else 'raw'}"


def explanation(state: State, query_count: int, tallies: dict[Segment, np.ndarray]) -> Iterator[str]:
    gaps = sum(segment.gaps for segment in state.segments)
    yield describe(state) + (f"; {gaps:,} with NaN or inf, which are never neighbours" if gaps else "")
    for segment in state.segments:
        yield f"\nIds {segment.ids[0]:,} to {segment.ids[-1]:,}: {segment.count:,} series"
        yield from _plan(segment)
        if segment in tallies:
            yield from _stages(segment, query_count, tallies[segment])


def _plan(segment: Segment) -> Iterator[str]:
    features, raw_bytes = segment.features[EUCLIDEAN], segment.values.nbytes
    lists = len(features.arrays["sizes"])
    what = "a blocked scan of all" if features.kind == "scan" else "filter on"
    which = "samples" if features.kind == "scan" else f"{features.kind} features"
    where = f"in {lists:,} list{'s' * (lists != 1)}"
    yield f"  plan    {what} {features.count:,} {which}, a byte each, {where}; then refine"
    yield f"  reason  {features.reason}"
    held = "mapped" if segment.mapped else "in memory"
    share = features.bytes / raw_bytes
    yield f"  memory  raw series {_size(raw_bytes)}, {held}; features {_size(features.bytes)} ({share:.0%} of that)"


def _stages(segment: Segment, query_count: int, tally: np.ndarray) -> Iterator[str]:
    features = segment.features[EUCLIDEAN]
    labels = ["list bounds", *(f"first {min(end, features.count):,} features" for end in features.arrays["ends"])]
    entering = [query_count * int(features.arrays["sizes"].sum()), *tally[FIRST_STAGE:], tally[REFINED]]
    yield f"  {'stage':24}{'candidates':>18}{'removed':>18}{'share':>10}"
    for label, before, after in zip(labels, entering, entering[1:], strict=False):
        yield f"  {label:24}{before:18,}{before - after:18,}{(before - after) / max(entering[0], 1):10.3%}"
    yield f"  {'refined in float64':24}{entering[-1]:18,}"
