"""A set of features for some series: a faiss index that holds their bytes, and the bounds that go with it."""

from dataclasses import dataclass, field
from typing import Any, BinaryIO

import numpy as np

from ..kernels.caching import cached_property
from ..kernels.lists import BLOCK, Lists, padded

# `Lists` without the addresses, which differ in every process.
BOUNDS = tuple(name for name in Lists._fields if name not in ("words", "positions"))


@dataclass(eq=False)
class FeatureSet:
    kind: str
    count: int
    reason: str
    arrays: dict[str, np.ndarray]  # BOUNDS, and those that docs/index-format.md lists
    inverted: Any  # the faiss index
    mapped: np.ndarray | None = None  # the file that faiss reads in place
    on_devices: dict[str, Any] = field(default_factory=dict)  # copies that stay on each GPU

    @cached_property
    def lists(self) -> Lists:
        inverted = self.inverted.invlists
        numbers = range(len(self.arrays["sizes"]))
        words = np.array([int(inverted.get_codes(number)) for number in numbers], np.int64)
        positions = np.array([int(inverted.get_ids(number)) for number in numbers], np.int64)
        return Lists._make([*(self.arrays[name] for name in BOUNDS), words, positions])

    @property
    def bytes(self) -> int:
        return self.inverted.ntotal * (self.inverted.code_size + 8) + sum(a.nbytes for a in self.arrays.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureSet, (self.kind, self.count, self.reason, self.arrays, self.inverted)


def empty_inverted(anchors: np.ndarray, sizes: np.ndarray, stages: int) -> Any:
    """A faiss index with a list of whole blocks for each anchor. Its bytes are filled in place."""
    import faiss

    count, features = anchors.shape
    code_size = features + 4 * stages
    quantizer = faiss.IndexFlatL2(code_size)
    with np.errstate(over="ignore"):
        quantizer.add(np.pad(anchors.astype(np.float32), [(0, 0), (0, 4 * stages)]))
    inverted = faiss.IndexIVFScalarQuantizer(quantizer, code_size, count, faiss.ScalarQuantizer.QT_8bit_direct)
    inverted.is_trained = True
    inverted.ntotal = sum(padded(size, BLOCK) for size in sizes.tolist())
    return inverted


def append_blocks(inverted: Any, number: int, size: int, done: int, positions: np.ndarray, words: np.ndarray) -> None:
    """Put blocks after the first `done` series of a list that will hold `size`."""
    import faiss

    inverted.invlists.resize(number, padded(size, BLOCK))
    ids = np.full(len(words) * BLOCK, -1)
    ids[: len(positions)] = positions
    inverted.invlists.update_entries(number, done, len(ids), faiss.swig_ptr(ids), faiss.swig_ptr(words.view(np.uint8)))


def write_inverted(inverted: Any, file: BinaryIO) -> None:
    import faiss

    failures: list[BaseException] = []

    def write(content: bytes) -> int:  # faiss would print an exception and raise one of its own
        try:
            return 0 if failures else file.write(content)
        except BaseException as error:
            failures.append(error)
            return 0

    try:
        faiss.write_index(inverted, faiss.PyCallbackIOWriter(write))
    finally:
        if failures:
            raise failures[0] from None


def read_inverted(mapped: np.ndarray) -> Any:
    import faiss

    return faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(mapped), len(mapped)))
