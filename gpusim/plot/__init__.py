"""Pictures of results. Each function returns a matplotlib figure, which a notebook shows and `savefig` saves.

Pass `figure=plt.figure()` to draw on one of pyplot's, for `plt.show()`, or on a subfigure of your own.
"""

from .clusters import calendar, dendrogram, mds, members
from .comparisons import alignment, matches, neighbors
from .evidence import windows
from .findings import discords, motifs, profile, recording
from .measures import bursts, dependence, tightness

__all__ = [
    "alignment",
    "bursts",
    "calendar",
    "dendrogram",
    "dependence",
    "discords",
    "matches",
    "mds",
    "members",
    "motifs",
    "neighbors",
    "profile",
    "recording",
    "tightness",
    "windows",
]
