"""`gpusim demo`."""

import time
from argparse import Namespace

import numpy as np

from .. import Index, matrix_profile
from ..output.result import columns_of
from ..output.text import as_text

SAMPLES, WINDOW = 100_000, 200
MOTIF_STARTS, ANOMALY_START = (12_000, 47_000, 81_000), 64_000
SERIES, LENGTH, QUERIES = 100_000, 128, 1000


def synthetic_recording() -> np.ndarray:
    """A noisy rhythm of wandering pace, with three copies of one shape and one burst of fast ripples."""
    random = np.random.default_rng(0)
    pace = np.interp(np.arange(SAMPLES), np.arange(0, SAMPLES, 50), random.uniform(0.04, 0.09, SAMPLES // 50))
    phase = pace.cumsum()
    x = np.sin(phase) + 0.4 * np.sin(2 * phase + 1) + random.normal(0, 0.08, SAMPLES)
    t = np.linspace(0, 1, WINDOW)
    for start in MOTIF_STARTS:
        x[start : start + WINDOW] = 1.5 * np.sin(14 * t**2) + random.normal(0, 0.02, WINDOW)
    x[ANOMALY_START : ANOMALY_START + WINDOW] += 2 * np.sin(180 * t**1.5) * np.hanning(WINDOW)
    return x


def run(options: Namespace) -> None:
    _search_a_recording(options.device)
    _search_an_archive(options.device)


def _search_an_archive(device: str) -> None:
    random = np.random.default_rng(0)
    archive = random.standard_normal((SERIES, LENGTH), np.float32).cumsum(axis=1)
    sources = random.choice(SERIES, QUERIES, replace=False)
    queries = 3 * archive[sources] + 100 + random.standard_normal((QUERIES, LENGTH), np.float32)
    print(f"\nSynthetic archive (seeded, not real data): {SERIES:,} random walks of length {LENGTH}")
    print(f"Queries: {QUERIES:,} of them, rescaled and with noise; the first was id {sources[0]}", flush=True)
    index = Index(archive, device=device)
    index.search(queries[0])  # loads the kernels

    started = time.perf_counter()
    distances, ids = index.search(queries, k=3)
    seconds = time.perf_counter() - started
    first = {"query": np.zeros(3, int), "id": ids[0], "distance": distances[0]}
    print(f"\nNearest series\n{''.join(as_text(first))}")
    print(f"Exact search in {seconds:.3f} s; {np.sum(ids[:, 0] == sources):,} queries found their source first")


def _search_a_recording(device: str) -> None:
    x = synthetic_recording()
    print(f"Synthetic recording (seeded, not real data): {SAMPLES:,} samples, window {WINDOW}")
    print(f"Planted: a motif at {', '.join(map(str, MOTIF_STARTS))} and an anomaly at {ANOMALY_START}")
    print("Loading kernels (the first run ever compiles them) ...", flush=True)
    matrix_profile(x, WINDOW, device=device)

    started = time.perf_counter()
    profile = matrix_profile(x, WINDOW, device=device)
    seconds = time.perf_counter() - started
    print(f"\nTop motif\n{''.join(as_text(columns_of(profile.motifs(k=1))))}")
    print(f"Top discord\n{''.join(as_text(columns_of(profile.discords(k=1))))}")
    print(f"Exact matrix profile in {seconds:.2f} s on {profile.device}")
