"""Exact similarity search on time series, on a CPU or an NVIDIA GPU."""

from importlib import import_module
from typing import Any

from . import annotate, bounds, forecast, measures
from .analysis.chains import chains
from .analysis.consensus import consensus_motif
from .analysis.describing.summary import describe
from .analysis.estimating import Estimate, estimate
from .analysis.matrices import mds
from .analysis.mpdist import mpdist
from .analysis.pairwise import pairwise
from .analysis.path import warping_path
from .analysis.snippets import snippets
from .analysis.splitting import split
from .errors import DeviceError, GpusimError, InputError, MemoryBudgetError, StoreError
from .index.index import Index
from .io.read import read
from .metrics.derived import Autocorrelation, Burst, ComplexityInvariant, Correlation, Periodic, Slopes
from .metrics.elastic import DTW, LCSS
from .metrics.euclidean import Euclidean
from .profile.channels import MultichannelProfile, multichannel_profile
from .profile.discover import discords, motifs
from .profile.distance import distance_profile, sliding_dot_product
from .profile.find import find
from .profile.lengths import suggest_windows
from .profile.matrix import MatrixProfile, matrix_profile
from .profile.pan import PanProfile, pan_profile
from .profile.regimes import Regimes, regimes
from .profile.stream import StreamingProfile
from .runtime.settings import settings
from .series.archive import Archive
from .series.recording import Recording

__version__ = "0.1.0"

__all__ = [
    "DTW",
    "LCSS",
    "Archive",
    "Autocorrelation",
    "Burst",
    "ComplexityInvariant",
    "Correlation",
    "DeviceError",
    "Estimate",
    "Euclidean",
    "GpusimError",
    "Index",
    "InputError",
    "MatrixProfile",
    "MemoryBudgetError",
    "MultichannelProfile",
    "PanProfile",
    "Periodic",
    "Recording",
    "Regimes",
    "Slopes",
    "StoreError",
    "StreamingProfile",
    "annotate",
    "bounds",
    "chains",
    "consensus_motif",
    "describe",
    "discords",
    "distance_profile",
    "estimate",
    "find",
    "forecast",
    "matrix_profile",
    "mds",
    "measures",
    "motifs",
    "mpdist",
    "multichannel_profile",
    "pairwise",
    "pan_profile",
    "read",
    "regimes",
    "settings",
    "sliding_dot_product",
    "snippets",
    "split",
    "suggest_windows",
    "warping_path",
]


def __getattr__(name: str) -> Any:
    """These load matplotlib or scikit-learn, so they wait until they are used."""
    if name in ("estimators", "plot", "representations"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
