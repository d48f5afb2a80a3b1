"""Tables of motifs and discords, from one profile or from several that compete."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import warn
from ..kernels.rounding import TOLERANCE
from ..series.clock import Clock
from ..series.timed import with_times
from .claims import Claims
from .distance import distance_profile
from .series import norm_of

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Layer:
    """One profile: of one length, over one count of channels."""

    x: np.ndarray  # (channels, time)
    window: int
    normalize: bool
    device: str
    barred: np.ndarray  # (channels, windows): these are never an occurrence
    distances: np.ndarray
    indices: np.ndarray
    annotation: np.ndarray | None = None
    channels_of: Callable[[int], dict[int, Any]] | None = None  # those that count for a window, with their names

    def motif_ranks(self, starts: np.ndarray) -> np.ndarray:
        distances = self.distances[starts]
        return distances if self.annotation is None else distances + (1 - self.annotation[starts]) * distances.max()

    def discord_ranks(self, starts: np.ndarray) -> np.ndarray:
        return -self.distances[starts] * (1 if self.annotation is None else self.annotation[starts])

    def typical(self, starts: np.ndarray) -> tuple[float, float]:
        """The median distance, and the median deviation from it, which for exact repeats is only the tolerance."""
        median, deviation = _median_and_deviation(self.distances[starts])
        samples = self.x[:, starts[:: len(starts) // 1000 + 1]]
        known = [row[np.isfinite(row)] for row in samples if np.isfinite(row).any()]
        unit = 1 if self.normalize else max(_median_and_deviation(row)[1] for row in known)
        return median, max(deviation, TOLERANCE * math.sqrt(self.window) * unit) or 1.0

    def around(self, start: int) -> tuple[np.ndarray, float]:
        """The distance from a window to each one, and its absolute tolerance."""
        channels = list(self.channels_of(start)) if self.channels_of else [0]
        profiles, sizes = [], []
        for channel in channels:
            x = self.x[channel]
            query = x[start : start + self.window]
            profiles.append(distance_profile(query, x, normalize=self.normalize, device=self.device))
            profiles[-1][self.barred[channel]] = np.inf
            sizes.append(norm_of(query, self.normalize))
        apart = profiles[0] if len(channels) == 1 else (np.array(profiles) / len(channels)).sum(axis=0)
        return apart, TOLERANCE * max(sizes)


class Findings:
    """Up to k rows, chosen greedily. None overlaps an earlier one."""

    def __init__(self, k: int, samples: int, windows: list[int], scored: bool = False) -> None:
        self.k, self.rows = k, list[dict[str, Any]]()
        self._scored, self._named = scored, False
        self._claims = _claims(samples, windows)

    def free(self, window: int) -> np.ndarray:
        """Whether each window could still be reported."""
        return ~self._claims[window].blocked

    def table(
        self, clock: Clock | None = None, neighbors_clock: Clock | None = None, coverage: float = 1
    ) -> "pd.DataFrame":
        import pandas as pd

        kinds = (
            self._columns() | ({"channels": object} if self._named else {}) | ({"score": float} if self._scored else {})
        )
        columns = {name: np.fromiter((row[name] for row in self.rows), kind) for name, kind in kinds.items()}
        if coverage < 1:
            columns["partial"] = np.ones(len(self.rows), bool)
            warn(f"these findings are partial: time ran out with {coverage:.1%} of the search done")
        return with_times(pd.DataFrame(columns, copy=False), clock, neighbors_clock)

    def _columns(self) -> dict[str, Any]:
        return {"start": np.int64, "neighbor": np.int64, "distance": float, "window": np.int64}

    def _candidates(
        self, layers: list[Layer], ranks_of: Callable[[Layer, np.ndarray], np.ndarray], sign: int
    ) -> Iterator[tuple[Layer, dict[str, Any]]]:
        """Free windows, best first, until k rows are held. `sign` is that of a distance in its rank."""

        def ranked(number: int, layer: Layer) -> Iterator[tuple[float, int, int]]:
            starts = np.flatnonzero(np.isfinite(layer.distances))
            if len(starts):
                ranks = ranks_of(layer, starts)
                centre, spread = layer.typical(starts) if self._scored else (0.0, 1.0)
                for start in self._claims[layer.window].free(starts, ranks):
                    yield (float(ranks[starts.searchsorted(start)]) - sign * centre) / spread, number, start

        self._named = any(layer.channels_of for layer in layers)
        merged = heapq.merge(*(ranked(number, layer) for number, layer in enumerate(layers)))
        while len(self.rows) < self.k and (best := next(merged, None)):
            rank, layer, start = best[0], layers[best[1]], best[2]
            if not self._claims[layer.window].blocked[start]:
                row = {"start": start, "neighbor": int(layer.indices[start]), "distance": layer.distances[start]}
                names = layer.channels_of and list(layer.channels_of(start).values())
                yield layer, row | {"window": layer.window, "score": -rank, "channels": names, "layer": layer}


class Discords(Findings):
    def pick(self, layers: list[Layer]) -> "Discords":
        for layer, row in self._candidates(layers, Layer.discord_ranks, -1):
            _claim(self._claims, row["start"], layer.window)
            self.rows.append(row)
        return self


class Motifs(Findings):
    def __init__(
        self, k: int, samples: int, windows: list[int], scored: bool = False, radius: float | None = None,
        other_samples: int | None = None,
    ) -> None:  # fmt: skip
        super().__init__(k, samples, windows, scored)
        self._radius = radius
        self._other_claims = self._claims if other_samples is None else _claims(other_samples, windows)

    def pick(self, layers: list[Layer]) -> "Motifs":
        """It may be called again, with windows that rank after all earlier ones."""
        for layer, row in self._candidates(layers, Layer.motif_ranks, 1):
            # A window whose nearest neighbour is already claimed is a variant of that earlier motif.
            if not self._other_claims[layer.window].blocked[row["neighbor"]]:
                self.rows.append(row | {"occurrences": self._claim_occurrences(layer, row["start"], row["neighbor"])})
        return self

    def _claim_occurrences(self, layer: Layer, start: int, neighbor: int) -> list[int]:
        _claim(self._claims, start, layer.window)
        _claim(self._other_claims, neighbor, layer.window)
        (apart, tolerance), distance = layer.around(start), float(layer.distances[start])
        # The tolerance keeps rounding from deciding, above all among exact copies, where the radius is 0.
        reach = (2 * distance if self._radius is None else self._radius) * (1 + TOLERANCE) + tolerance
        occurrences = [start, neighbor] if self._other_claims is self._claims and distance <= reach else [start]
        near = np.flatnonzero(np.isfinite(apart) & (apart <= reach))
        for occurrence in self._claims[layer.window].free(near, apart[near]):
            _claim(self._claims, occurrence, layer.window)
            occurrences.append(occurrence)
        return occurrences

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"occurrences": object}


def _claims(samples: int, windows: list[int]) -> dict[int, Claims]:
    return {window: Claims(samples - window + 1, window) for window in windows}


def _claim(claims: dict[int, Claims], start: int, length: int) -> None:
    for one in claims.values():
        one.claim(start, length)


def _median_and_deviation(values: np.ndarray) -> tuple[float, float]:
    median = float(np.median(values / 2))  # halves, so that no sum overflows
    return 2 * median, 2 * float(np.median(abs(values / 2 - median)))
