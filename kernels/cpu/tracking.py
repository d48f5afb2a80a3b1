"""Principal components that follow a stream of series."""

from ..layout import Array
from .jit import kernel


@kernel
def track(rows: Array, forgetting: float, axes: Array, energies: Array) -> None:
    """Update the axes and their energies with each row in turn. The rows are overwritten."""
    for x in rows:
        if energies[0] == 0:  # from nothing, the first step could throw an axis arbitrarily far
            for value in x:
                energies[0] += value * value
            energies[1:] = energies[0]
        for number in range(len(axes)):
            axis, score = axes[number], 0.0
            for t in range(len(x)):
                score += axis[t] * x[t]
            if score * score > 0:
                energies[number] = forgetting * energies[number] + score * score
                step = score / energies[number]
                for t in range(len(x)):
                    axis[t] += step * (x[t] - score * axis[t])
                    x[t] -= score * axis[t]
