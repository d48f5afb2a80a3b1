"""Pictures of results. Each function returns a matplotlib figure, which a notebook shows and `savefig` saves.

Pass `figure=plt.figure()` to draw on one of pyplot's, for `plt.show()`, or on a subfigure of your own.
"""

from .comparisons import alignment, matches, neighbors
from .evidence import windows
from .findings import discords, motifs, profile, recording

__all__ = ["alignment", "discords", "matches", "motifs", "neighbors", "profile", "recording", "windows"]
