"""Constants of the rounding-error bounds. docs/exactness.md derives them."""

import math

UNIT64 = 2.0**-53
TOLERANCE = 1e-6  # of a distance: relative, plus this much of the norm of a window

# What the screen allows for each rounding, by the bytes in its numbers. In float64 that also has to
# cover the errors of the statistics it starts from.
SCREEN_UNIT = {4: 2.0**-24, 8: 2.0**-45}

# The normalised screen pays for its rounding in advance, this many steps at a time.
DRIFT_STEPS = 16
MAX_STEPS = 8192

# Sizes, in units of a typical sample, between which float32 products neither underflow nor overflow.
SMALLEST_CORE = 2.0**-30
LARGEST_CORE = 2.0**40

# Every limit allows for cores that the rounding of their segment sums has turned by this angle.
TILT = 2.0**-26

# A step of the refine errs by at most STEP_ERROR times the size of its terms, plus UNDERFLOW.
STEP_ERROR = 64 * UNIT64
UNDERFLOW = 2.0**-1000

# A neighbour sets its window's bar a little under its own score, and only pairs under the bar matter.
# The gap is at most SCORE_GAP (relative, for raw scores), and when normalising also at most ROOT_GAP in
# the root of the score, which is 92% of the absolute tolerance.
SCORE_GAP = 1e-9
ROOT_GAP = 6.5e-7

# With several channels, the root of a channel's score may be CHANNEL_GAP too low (relative, for raw scores). A total
# of such roots sets a bar that is CHANNEL_SHRINK times as large, and when normalising lower by CHANNEL_GAP for each.
CHANNEL_GAP = 2e-7
CHANNEL_SHRINK = 1 - 3e-7
UNOPENED = 2.0**1000  # the error of a running sum that has not started: more than any sum can be

# A distance profile keeps a score whose error moves the distance by under half the tolerance:
# error² <= TRUST_NORMALIZED * score, or error <= TRUST_RAW * score. Others are summed afresh.
TRUST_NORMALIZED = 1e-13
TRUST_RAW = 2.5e-7


def norm_error(length: int) -> float:
    """Bound the relative error of a squared norm, or of a product of two norms."""
    return (64 + 16 * math.sqrt(length)) * UNIT64


def sum_error(length: int) -> float:
    """Bound the relative error that adding up its squares gives a direct score, with 16 or more lanes."""
    return (16 + length / 16) * UNIT64


# Archive search. Lengths are in units of a list, where a typical series is at most 2^9 from the origin.
LEAST_LENGTH = 2.0**-50  # added to every error, which covers all underflow in float32
LEAST_REACH = 2.0**-160  # taken off the distance to a list, which covers underflow in float64
FARTHEST_QUERY = 2.0**40  # beyond this, float32 may overflow and every series passes
CODE_SUM_ERROR = 2.0**-16  # of a float32 sum over up to 64 stages, relative to the size of its terms
LARGEST_VALUE = 1e290  # sums of differences of such values stay finite
# Numbers between TINY and its inverse can be squared. Others are first scaled by RESCUE or its inverse.
TINY, RESCUE = 2.0**-400, 2.0**600


def feature_error(width: int, features: int, unit: float) -> float:
    """Bound the error of a vector of features, relative to the norm of the series. Sums may run in any order."""
    return 1.1 * (width + 4) * math.sqrt(features) * unit


# Elastic measures. A *rough* value is a float32 copy of a sample, in units of a typical one.
FARTHEST_LEVEL = 2.0**23  # beyond so many units from 0, a window's float64 segment sums may be less exact than it


def path_errors(terms: int, unit: float) -> tuple[float, float]:
    """Two errors of the root of a sum of squared differences: relative to itself, and to the largest value.

    The first is from summing. The second allows each difference to have erred by 8 units of that value.
    """
    return 1.1 * (terms + 16) * unit, 8 * math.sqrt(terms) * unit
