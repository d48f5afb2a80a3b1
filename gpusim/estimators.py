"""scikit-learn estimators: nearest neighbours by the exact search, and clustering."""

from .analysis.clustering.distances import Hierarchical, KMedoids
from .analysis.clustering.energy import WaveletEnergyClustering
from .analysis.clustering.means import KMeans, WaveletKMeans
from .analysis.clustering.models import AutoregressiveClustering
from .analysis.neighbors import KNeighborsClassifier, KNeighborsRegressor, KNeighborsTransformer

__all__ = [
    "AutoregressiveClustering",
    "Hierarchical",
    "KMeans",
    "KMedoids",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "WaveletEnergyClustering",
    "WaveletKMeans",
]
