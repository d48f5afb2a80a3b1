"""Euclidean distance."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Euclidean:
    """The root of the summed squared differences, over all samples and channels."""
