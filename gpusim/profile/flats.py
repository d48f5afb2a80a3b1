"""Flat windows in a normalised profile.

A flat window normalises to zero, so it is 0 from another flat one and sqrt(window) from all others.
The sweep leaves them out, as they have no direction to screen by; this rule puts them back.
"""

import math

import numpy as np

from .join import Join


def admit_flats(join: Join, distances: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A profile that lets flat windows take part, from one that left them out."""
    own, other = join.own, join.other
    if not (own.flat.any() or other.flat.any()):
        return distances, indices
    distances, indices = distances.copy(), indices.copy()

    def offer(takers: np.ndarray, partners: np.ndarray, distance: float) -> None:
        if not partners.any():
            return
        # If any partner lies outside a window's exclusion zone, the first or the last does.
        for partner in np.flatnonzero(partners)[[0, -1]]:
            better = takers & (distance < distances)
            if join.is_self:
                better[max(partner - join.exclusion, 0) : partner + join.exclusion + 1] = False
            distances[better], indices[better] = distance, partner

    offer(own.flat, other.flat, 0.0)
    offer(own.flat, ~other.absent, math.sqrt(join.window))
    offer(~own.absent, other.flat, math.sqrt(join.window))
    return distances, indices
