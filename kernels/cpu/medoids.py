"""Swapping medoids, as in Schubert and Rousseeuw's FasterPAM."""

import math

import numpy as np

from ..layout import Array
from .jit import helper, kernel


def swap_medoids(distances: np.ndarray, medoids: np.ndarray) -> int:
    """Try each series in place of the best of two or more medoids, which it changes. It counts the swaps."""
    count = len(distances)
    return _swap(distances, medoids, np.empty(count, np.int64), np.empty((2, count)), np.empty((2, len(medoids))))


@helper
def _assign(distances: Array, medoids: Array, owners: Array, nearest: Array, second: Array, losses: Array) -> float:
    """Each series' two nearest medoids, what removing each medoid would cost, and the total distance."""
    nearest[:] = second[:] = math.inf
    for m in range(len(medoids)):
        row = distances[medoids[m]]
        for i in range(len(row)):
            owners[i] = m if row[i] < nearest[i] else owners[i]
            nearest[i], second[i] = min(row[i], nearest[i]), min(max(row[i], nearest[i]), second[i])
    losses[:] = cost = 0.0
    for i in range(len(owners)):
        losses[owners[i]] += second[i] - nearest[i]
        cost += nearest[i]
    return cost


@kernel
def _swap(distances: Array, medoids: Array, owners: Array, apart: Array, costs: Array) -> int:
    nearest, second, losses, changes, swaps = apart[0], apart[1], costs[0], costs[1], 0
    cost = _assign(distances, medoids, owners, nearest, second, losses)
    for candidate in range(len(distances)):
        row, gain, best = distances[candidate], 0.0, 0
        if nearest[candidate] == 0:
            continue
        for m in range(len(medoids)):
            changes[m] = losses[m]
        for i in range(len(row)):
            if row[i] < second[i]:
                gain += max(nearest[i] - row[i], 0.0)
                changes[owners[i]] += max(row[i], nearest[i]) - second[i]
        for m in range(len(medoids)):
            best = m if changes[m] < changes[best] else best
        if changes[best] - gain < -1e-10 * (cost + losses[best]):  # more than rounding, or it might never end
            medoids[best], swaps = candidate, swaps + 1
            cost = _assign(distances, medoids, owners, nearest, second, losses)
    return swaps
