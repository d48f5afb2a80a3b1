"""Periods, bursts, complexity, entropy, predictability and dependence. docs/describing.md has the manual."""

from .analysis.describing.dependence import dependence
from .analysis.describing.entropy import entropy, entropy_rate, lempel_ziv, permutation_entropy
from .analysis.describing.predictability import fano_limit, kaboudan, lag_r2
from .analysis.describing.rhythm import bursts, fisher_test, periodic_part, periodicity_transform, periods, spectra

__all__ = [
    "bursts",
    "dependence",
    "entropy",
    "entropy_rate",
    "fano_limit",
    "fisher_test",
    "kaboudan",
    "lag_r2",
    "lempel_ziv",
    "periodic_part",
    "periodicity_transform",
    "periods",
    "permutation_entropy",
    "spectra",
]
