"""Exact similarity search on time series, on a CPU or an NVIDIA GPU."""

from .errors import DeviceError, GpusimError, InputError, MemoryBudgetError, StoreError
from .index.index import Index
from .metrics.euclidean import Euclidean
from .profile.distance import distance_profile, sliding_dot_product
from .profile.matrix import MatrixProfile, discords, matrix_profile, motifs
from .runtime.settings import settings

__version__ = "0.1.0"

__all__ = [
    "DeviceError",
    "Euclidean",
    "GpusimError",
    "Index",
    "InputError",
    "MatrixProfile",
    "MemoryBudgetError",
    "StoreError",
    "discords",
    "distance_profile",
    "matrix_profile",
    "motifs",
    "settings",
    "sliding_dot_product",
]
