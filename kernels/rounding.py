"""Constants of the rounding-error bounds. docs/exactness.md derives them."""

UNIT32 = 2.0**-24
UNIT64 = 2.0**-53

# The normalised screen pays for its rounding in advance, this many steps at a time.
DRIFT_STEPS = 16
MAX_STEPS = 8192

# Sizes, in units of a typical sample, between which float32 products neither underflow nor overflow.
SMALLEST_CORE = 2.0**-30
LARGEST_CORE = 2.0**40
NORM_FLOOR = 2.0**-56

# A float64 step errs by at most STEP_ERROR times the size of its terms, plus UNDERFLOW.
STEP_ERROR = 64 * UNIT64
UNDERFLOW = 2.0**-1000

# A score is trusted when its error moves the distance by under a quarter of the promised tolerance:
# error² <= TRUST_NORMALIZED * score, or error <= TRUST_RAW * score. Other scores are recomputed.
TRUST_NORMALIZED = 1e-13
TRUST_RAW = 2.5e-7

# A normalised score this small is a distance under half the absolute tolerance.
NEGLIGIBLE = 1e-13


def direct_error(window: int) -> float:
    """Bound the relative error of a score, a norm product or a covariance that was summed afresh."""
    return (6 * window + 256) * UNIT64


def raw_keep(segments: int) -> float:
    """The share of each square that the raw screen adds: the rest pays for all rounding it causes."""
    return max(0.0, 1 - 4 * (segments + 4) * UNIT32)
