"""Measures that let series stretch in time."""

import numbers
from dataclasses import dataclass

from ..errors import InputError
from ..series.band import Band, check_band


@dataclass(frozen=True)
class DTW:
    """Dynamic time warping: the root of the least sum of squared differences along a warping path.

    band: how far the path may stray from the diagonal: samples, a share such as "10%", or None for no limit.
    """

    band: Band = None

    def __post_init__(self) -> None:
        check_band(self.band)


@dataclass(frozen=True)
class LCSS:
    """One less the share of the shorter series that is in the longest common subsequence.

    epsilon: samples match when they differ by at most this in every channel, after any normalising.
    band: as for DTW.
    """

    epsilon: float
    band: Band = None

    def __post_init__(self) -> None:
        if isinstance(self.epsilon, bool) or not (isinstance(self.epsilon, numbers.Real) and self.epsilon >= 0):
            raise InputError(f"epsilon must be a difference of 0 or more, not {self.epsilon!r}")
        check_band(self.band)
