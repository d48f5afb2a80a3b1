"""Measures that let series stretch in time."""

import numbers
import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from ..errors import InputError

Band = int | str | None


def band_at(band: Band, length: int) -> int:
    """In samples, for a pair whose longer series has this length."""
    if isinstance(band, str):
        numerator, denominator = _share(band)
        band = numerator * length // denominator
    return length if band is None else min(int(band), length)


@lru_cache
def _share(percentage: str) -> tuple[int, int]:
    return (Fraction(percentage.replace("%", "").strip()) / 100).as_integer_ratio()


def _check(band: object) -> None:
    whole = isinstance(band, numbers.Integral) and not isinstance(band, bool) and int(band) >= 0
    if not (whole or band is None or (isinstance(band, str) and re.fullmatch(r"\s*(\d+(\.\d+)?|\.\d+)\s*%\s*", band))):
        raise InputError(
            f"band must be a number of samples (an int of 0 or more), a share such as '10%', or None, not {band!r}"
        )


@dataclass(frozen=True)
class DTW:
    """Dynamic time warping: the root of the least sum of squared differences along a warping path.

    band: how far the path may stray from the diagonal: samples, a share such as "10%", or None for no limit.
    """

    band: Band = None

    def __post_init__(self) -> None:
        _check(self.band)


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
        _check(self.band)
