"""How far apart in time two samples may be paired."""

import numbers
import re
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


def check_band(band: object) -> None:
    whole = isinstance(band, numbers.Integral) and not isinstance(band, bool) and int(band) >= 0
    if not (whole or band is None or (isinstance(band, str) and re.fullmatch(r"\s*(\d+(\.\d+)?|\.\d+)\s*%\s*", band))):
        raise InputError(
            f"band must be a number of samples (an int of 0 or more), a share such as '10%', or None, not {band!r}"
        )
