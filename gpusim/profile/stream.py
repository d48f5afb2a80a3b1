"""A matrix profile that is kept current while samples arrive."""

import numbers
from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..inputs import as_count, as_series
from ..kernels.layout import PAD, UNMATCHED, Best
from ..runtime.devices import Device, gpu_number
from ..runtime.tiles import require_memory
from .best import part_of
from .flats import admit_flats
from .join import held_bytes
from .matrix import MatrixProfile
from .nearest import Neighbors, Search
from .request import Request, as_exclusion, as_window
from .ticker import Progress, Ticker

if TYPE_CHECKING:
    import pandas as pd

_WIDEST_RESCALING = 2.0**64  # of the samples; after a greater change the bars might have underflowed
_MOST_TICKS = 32  # samples at a time; for more, a sweep is faster
_GONE = -2  # a neighbour that has left the history


class StreamingProfile:
    """The profile of all samples so far, or of the last `history` of them, exactly as `matrix_profile` would give it.

    Positions count from the first sample ever appended. Appending only stores samples; the profile is brought up to
    date when it is next read, which is fastest once for each block. The keywords mean what they do in
    `matrix_profile`, but `direction` cannot be "right".
    """

    def __init__(
        self, window: int, history: int | None = None, *, k: int = 1, normalize: bool = True,
        exclusion: int | None = None, direction: str = "both", device: Device = "auto",
    ) -> None:  # fmt: skip
        self.window = as_window(window)
        self.history = None if history is None else as_count(history, "history", self.window)
        if direction not in ("both", "left"):
            raise InputError(f"the direction of a stream must be 'both' or 'left', not {direction!r}")
        gpu_number(device)
        self._options: dict[str, Any] = {"k": as_count(k, "k", 1), "exclusion": as_exclusion(exclusion, self.window)}
        self._options |= {"normalize": normalize, "direction": direction, "device": device}
        self.stop = 0  # how many samples have been appended
        self._blocks: deque[np.ndarray] = deque()  # those that the state has not seen
        self._waiting = 0
        self._state: Progress | Ticker | None = None
        self._profile: MatrixProfile | None = None  # of the state, once it has been asked for
        self._may_tick, self._most_ticks = False, float(_MOST_TICKS)

    @property
    def start(self) -> int:
        """The position of the oldest sample that is kept, which is the window of `distances[0]`."""
        return 0 if self.history is None else max(self.stop - self.history, 0)

    def append(self, samples: Any) -> None:
        """Add one sample or a block of them. NaN marks a missing one."""
        samples = [samples] if isinstance(samples, numbers.Number) else samples
        if getattr(samples, "shape", None) == (0,) or (isinstance(samples, list | tuple) and not samples):
            return
        block = as_series(samples, "samples")
        self._blocks.append(block[-(self.history or len(block)) :].copy())
        self.stop, self._waiting = self.stop + len(block), self._waiting + len(self._blocks[-1])
        while self.history is not None and self._waiting - len(self._blocks[0]) >= self.history:
            self._waiting -= len(self._blocks.popleft())

    @property
    def distances(self) -> np.ndarray:
        """As in `MatrixProfile`. Empty until there is a whole window."""
        if ticker := self._ticked():
            return ticker.distances[ticker.kept].copy()
        return self.snapshot().distances.copy() if self.stop >= self.window else self._none(np.float64)

    @property
    def indices(self) -> np.ndarray:
        if ticker := self._ticked():
            neighbors = ticker.nearest.neighbors[ticker.kept]
            return np.where(neighbors < 0, -1, neighbors + np.int64(ticker.origin))
        indices = self.snapshot().indices if self.stop >= self.window else self._none(np.int64)
        return np.where(indices < 0, -1, indices + self.start)

    def motifs(self, *arguments: Any, **options: Any) -> "pd.DataFrame":
        """See `MatrixProfile.motifs`."""
        table = self._shifted(self.snapshot().motifs(*arguments, **options))
        return table.assign(occurrences=table["occurrences"].map(lambda starts: [self.start + one for one in starts]))

    def discords(self, *arguments: Any, **options: Any) -> "pd.DataFrame":
        """See `MatrixProfile.discords`."""
        return self._shifted(self.snapshot().discords(*arguments, **options))

    def snapshot(self) -> MatrixProfile:
        """The profile of the samples that are kept. Its positions count from `start`."""
        if self.stop < self.window:
            raise InputError(f"the stream has {self.stop:,} samples, and a window needs {self.window:,}; append more")
        if self._profile is None or self._blocks:
            # Nothing changes until this succeeds, so an interrupted update can be repeated.
            old = self._state
            state, self._profile = self._advance(old.progress() if isinstance(old, Ticker) else old)
            self._state, self._blocks, self._waiting = state if self._blocks else old, deque(), 0
        return self._profile

    def _ticked(self) -> Ticker | None:
        """The state, if it is up to date without a sweep."""
        state, options = self._state, self._options
        if not self._blocks or self._waiting > self._most_ticks or not self._may_tick or state is None:
            return state if isinstance(state, Ticker) and not self._blocks else None
        if isinstance(state, Progress):
            mutual = options["direction"] == "both"
            state = self._state = Ticker(state, self.window, bool(options["normalize"]), options["exclusion"], mutual)
        # It changes in place. Should it be interrupted, the next read starts afresh from the samples.
        block, blocks = np.concatenate(self._blocks), self._blocks
        self._state, self._profile, self._blocks = None, None, deque([state.samples[state.first : state.stop], block])
        waiting, self._waiting = self._waiting, sum(map(len, self._blocks))
        if done := state.origin + state.stop + len(block) == self.stop and state.advance(block, self.start):
            blocks, waiting, self._most_ticks = deque(), 0, min(max(state.ticks_in_a_sweep(), 1), _MOST_TICKS)
        self._state, self._blocks, self._waiting = state, blocks, waiting
        return state if done else None

    def _none(self, dtype: Any) -> np.ndarray:
        return np.empty((0,) if self._options["k"] == 1 else (0, self._options["k"]), dtype)

    def _shifted(self, table: "pd.DataFrame") -> "pd.DataFrame":
        return table.assign(start=table["start"] + self.start, neighbor=table["neighbor"] + self.start)

    def _advance(self, old: Progress | None) -> tuple[Progress, MatrixProfile]:
        samples = np.concatenate([old.samples, *self._blocks] if old else self._blocks)[self.start - self.stop :]
        require_memory(2 * held_bytes(len(samples), 0, self._options["k"]), "keep a shorter history")  # old and new
        request = Request.of(samples, self.window, **self._options)
        search = request.open(include_flat=True, rows=self._waiting)
        join, best = search.join, search.join.own.unsearched(k=request.k)
        known = Neighbors(np.empty((request.k, request.count)), np.full((request.k, request.count), _GONE))
        wanted = np.ones(request.count, bool)
        if old and (kept := _carry_over(old, self.start - old.start, search, best, known)):
            wanted[:kept] = (best.neighbors[:, :kept] == _GONE).any(axis=0)
            lost = np.flatnonzero(wanted[:kept])
            best.bars[:, lost], best.neighbors[:, lost] = UNMATCHED, -1
        search.improve(best, wanted, best if request.direction == "both" else None)

        shown = best
        if search.admits_flats and join.has_flats:
            admit_flats(join, shown := part_of(best, slice(-PAD)))
        neighbors = shown.neighbors[::-1, :-PAD]
        same = (neighbors == known.indices).all(axis=0)
        found = search.measure(np.where(same, -1, neighbors))
        for kept_array, fresh in zip(known, found, strict=True):
            np.copyto(fresh, kept_array, where=same)
            kept_array[:] = fresh
        self._may_tick = request.k == 1 and search.backend.name == "cpu" and not (request.normalize and join.has_flats)
        return Progress(self.start, request.x, search.scale, best, known), MatrixProfile.of(request, search, found)


def _carry_over(old: Progress, dropped: int, search: Search, best: Best, known: Neighbors) -> int:
    """Copy what the windows that are left had found. Returns how many they are, or 0 if all must start afresh."""
    kept, growth = old.found.indices.shape[1] - dropped, 1.0 if search.join.normalize else search.scale / old.scale
    if kept <= 0 or not 1 / _WIDEST_RESCALING < growth < _WIDEST_RESCALING:
        return 0

    def moved(places: np.ndarray) -> np.ndarray:
        return np.where(places < dropped, np.where(places < 0, -1, _GONE), places - dropped) if dropped else places

    bars = best.bars[:, :kept]
    bars[:], best.neighbors[:, :kept] = old.best.bars[:, dropped:-PAD], moved(old.best.neighbors[:, dropped:-PAD])
    if growth != 1:
        np.multiply(bars, growth**2, out=bars, where=abs(bars) < UNMATCHED)
    known.distances[:, :kept] = old.found.distances[:, dropped:]
    known.indices[:, :kept] = moved(old.found.indices[:, dropped:])
    return kept
