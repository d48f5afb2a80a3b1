"""The series that a search has measured, held on the GPU so that the host sees little more than the neighbours."""

from typing import TYPE_CHECKING

import numpy as np

from ..cpu.found import offer_all
from ..layout import Array
from ..lists import Barred, Found
from .sources import THREADS, Variant

if TYPE_CHECKING:
    from .backend import CudaBackend

_MOST_SLOTS = 256  # an offer takes time in proportion, so more neighbours are left to the host's heaps
_MOST_BATCHES = 12  # between flushes, which take a launch for each


class Shortlist:
    """`bars` are on the GPU, and fall after each batch. `found` is complete only after a `flush`."""

    def __init__(self, backend: "CudaBackend", barred: Barred, found: Found) -> None:
        room = int(found.starts[1])
        self._backend, self._found, self._slots = backend, found, room * (found.nearest and room <= _MOST_SLOTS)
        self.bars, own, removed = map(backend.upload, (found.bars, barred.own, barred.removed.view(np.uint8)))
        least = backend.xp.full((max(self._slots, 1), len(found.bars)), np.inf)
        self._farthest, self._terms = least[-1], (own, removed, len(removed), least.view(np.uint64), self._slots)
        self._batches: list[tuple[Array, Array]] = []

    def offer(self, pairs: Array, distances: Array) -> None:
        """Each (query, row) may be offered only once."""
        launch, count, queries = self._backend.launch, len(pairs), len(self.bars)
        if len(self._batches) == _MOST_BATCHES or self._held + count > self._backend.queue:
            self.flush()
        launch(Variant("offer_pairs"), -(-count // THREADS), pairs, distances, count, self.bars, queries, *self._terms)
        self._batches.append((pairs, distances))
        if self._slots:
            launch(Variant("lower_bars"), -(-queries // THREADS), self._farthest, queries, self.bars)
        elif self._found.nearest:
            self.flush()
            self.bars.set(self._found.bars)

    @property
    def _held(self) -> int:
        return sum(len(pairs) for pairs, _ in self._batches)

    def flush(self) -> None:
        if not self._batches:
            return
        backend, xp = self._backend, self._backend.xp
        kept, counter = (xp.empty((self._held, 2), np.int32), xp.empty(self._held)), xp.zeros(1, np.uint32)
        while self._batches:
            pairs, distances = self._batches.pop()
            blocks = -(-len(pairs) // THREADS)
            backend.launch(
                Variant("gather_pairs"), blocks, pairs, distances, len(pairs), self._farthest, *kept, counter
            )
        count = int(backend.download(counter)[0])
        offer_all(self._found, *(backend.download(array[:count]) for array in kept))
