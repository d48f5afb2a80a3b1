"""Checkpoints of format 1, each without its last tile. They must always resume."""

import gzip
from pathlib import Path

import numpy as np
import pytest

import gpusim
from gpusim.runtime import checkpoint

FOLDER = Path(__file__).parent / "format-1"

# Whole numbers by plain arithmetic, which no library's upgrade can change.
X = np.cumsum((np.arange(60_000) ** 2 * 7919 % 10_007) % 21 - 10).astype(float)
SERIES = X[:48_000].reshape(-1, 16)
CALLS = {
    "profile": lambda **how: gpusim.matrix_profile(X[:9000], 32, X[30_000:39_000], **how).distances,
    "find": lambda **how: gpusim.find(X[:40] ** 2, np.tile(X, 4), 3, **how)[0],
    "search": lambda **how: gpusim.Index(SERIES).search(SERIES[:1500] ** 2, 1, **how)[0],
    "elastic": lambda **how: gpusim.Index(SERIES).search(SERIES[:40] ** 2, 1, gpusim.DTW(2), **how)[0],
    "pairwise": lambda **how: gpusim.pairwise(X[:60_000].reshape(60, -1), None, gpusim.DTW(), **how),
}


@pytest.mark.parametrize("name", CALLS)
def test_it_resumes(name, tmp_path, monkeypatch):
    saved = gzip.decompress((FOLDER / f"{name}.gz").read_bytes())
    (path := tmp_path / "job").write_bytes(saved)
    expected, written, save = CALLS[name](device="cpu"), [], checkpoint.save
    monkeypatch.setattr(checkpoint, "save", lambda name, *rest: written.append(name) or save(name, *rest))
    np.testing.assert_allclose(CALLS[name](device="cpu", checkpoint=path), expected, atol=1e-5)
    assert written == ["tile"] and path.read_bytes().startswith(saved)
