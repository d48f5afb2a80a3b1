"""Exact similarity search on time series, on a CPU or an NVIDIA GPU."""

from . import bounds
from .analysis.pairwise import pairwise
from .analysis.path import warping_path
from .errors import DeviceError, GpusimError, InputError, MemoryBudgetError, StoreError
from .index.index import Index
from .metrics.elastic import DTW, LCSS
from .metrics.euclidean import Euclidean
from .profile.distance import distance_profile, sliding_dot_product
from .profile.find import find
from .profile.matrix import MatrixProfile, discords, matrix_profile, motifs
from .runtime.settings import settings

__version__ = "0.1.0"

__all__ = [
    "DTW",
    "LCSS",
    "DeviceError",
    "Euclidean",
    "GpusimError",
    "Index",
    "InputError",
    "MatrixProfile",
    "MemoryBudgetError",
    "StoreError",
    "bounds",
    "discords",
    "distance_profile",
    "find",
    "matrix_profile",
    "motifs",
    "pairwise",
    "settings",
    "sliding_dot_product",
    "warping_path",
]
