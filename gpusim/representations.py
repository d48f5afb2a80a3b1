"""Short codes for series, behind one interface, and wavelet analysis. docs/representations.md has the manual."""

from .analysis.tightness import compare
from .features.bases import DCT, DFT, PCA, BestCoefficients, Chebyshev, StreamingPCA, Wavelet
from .features.representation import Representation
from .features.segments import APCA, PAA, PLA, SAX, BoundingBoxes, ImportantPoints
from .features.singular import SingularSpectrum
from .features.wavelets import WaveletStream, best_basis, decompose, modwt, multiresolution

__all__ = [
    "APCA",
    "DCT",
    "DFT",
    "PAA",
    "PCA",
    "PLA",
    "SAX",
    "BestCoefficients",
    "BoundingBoxes",
    "Chebyshev",
    "ImportantPoints",
    "Representation",
    "SingularSpectrum",
    "StreamingPCA",
    "Wavelet",
    "WaveletStream",
    "best_basis",
    "compare",
    "decompose",
    "modwt",
    "multiresolution",
]
