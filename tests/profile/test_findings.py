from itertools import combinations

import numpy as np
import pytest

import gpusim
from tests import oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])


def two_shapes():
    x = signals.make("noise", 700)
    for seed, starts, noise in (1, (20, 200, 480), 0.01), (2, (100, 600), 0.05):
        for start in starts:
            x[start : start + 40] = signals.make("noise", 40, seed) + noise * signals.make("noise", 40, start)
    return x


@both_measures
def test_more_motifs_asked_for_than_exist(device, normalize):
    table = gpusim.motifs(two_shapes(), 40, k=100, normalize=normalize, device=device)
    assert list(table) == ["start", "neighbor", "distance", "window", "occurrences"]
    assert [sorted(starts) for starts in table.occurrences[:2]] == [[20, 200, 480], [100, 600]]
    assert len(table) < 100
    assert table.distance.is_monotonic_increasing


def without_flats(x, m, normalize):
    matrix, flat = oracle.distance_matrix(x, m, normalize=normalize), oracle.flat_windows(x, m)
    matrix[flat], matrix[:, flat] = np.inf, np.inf
    return matrix


@both_measures
@pytest.mark.parametrize("kind", ["walk", "gaps", "dropouts"])
def test_motifs_are_greedy_and_apart(kind, normalize):
    x, m = signals.make(kind, 1200), 24
    nearest = without_flats(x, m, normalize)
    table = gpusim.matrix_profile(x, m, normalize=normalize).motifs(k=6)
    assert len(table) > 1
    free = np.isfinite(nearest.min(axis=1))
    for motif in table.itertuples():
        candidates = free & free[nearest.argmin(axis=1)]
        assert motif.distance == pytest.approx(nearest.min(axis=1)[candidates].min())
        assert motif.distance == pytest.approx(nearest[motif.start, motif.neighbor])
        assert motif.occurrences[:2] == [motif.start, motif.neighbor]
        assert free[motif.occurrences].all()
        pairs = list(combinations(motif.occurrences, 2))[1:]
        assert all(abs(one - another) >= m for one, another in pairs)

        apart = oracle.distance_profile(x[motif.start : motif.start + m], x, normalize)
        assert (apart[motif.occurrences] <= 2.00001 * motif.distance).all()
        for start in motif.occurrences:
            free[max(start - m + 1, 0) : start + m] = False
        assert (apart[free] > 2 * motif.distance).all()


@both_measures
@pytest.mark.parametrize("kind", ["walk", "gaps", "dropouts"])
def test_discords_are_greedy_and_apart(kind, normalize):
    x, m = signals.make(kind, 600), 24
    nearest = without_flats(x, m, normalize).min(axis=1)
    table = gpusim.matrix_profile(x, m, normalize=normalize).discords(k=1000)
    assert list(table) == ["start", "neighbor", "distance", "window"]
    free = np.isfinite(nearest)
    for discord in table.itertuples():
        assert free[discord.start]
        assert discord.distance == pytest.approx(nearest[free].max(), abs=1e-5)
        free[max(discord.start - m + 1, 0) : discord.start + m] = False
    assert not free.any()


@both_measures
def test_flat_windows_are_gaps_unless_asked_for(device, normalize):
    x = signals.make("noise", 400)
    x[100:200] = 0.0  # nearer to raw noise than other noise is
    flat = np.flatnonzero(oracle.flat_windows(x, 30))
    profile = gpusim.matrix_profile(x, 30, normalize=normalize, device=device)
    assert np.isin(np.delete(profile.indices, flat), flat).any()

    for find in gpusim.motifs, gpusim.discords:
        table = find(x, 30, k=20, normalize=normalize, device=device)
        assert not np.isin([table.start, table.neighbor], flat).any()
        assert table.equals(getattr(profile, find.__name__)(20))
    assert not np.isin(profile.motifs(20).occurrences.sum(), flat).any()
    assert profile.motifs(1, include_flat=True).start[0] in flat
    assert gpusim.motifs(x, 30, 1, normalize=normalize, include_flat=True, device=device).start[0] in flat


@both_measures
def test_exact_copies_are_all_occurrences(normalize):
    x, shape = signals.make("noise", 500), signals.make("walk", 30, seed=1)
    for start, scale in (10, 1), (100, 3), (250, 0.7), (400, 1):
        x[start : start + 30] = shape * (scale if normalize else 1)
    assert sorted(gpusim.motifs(x, 30, 1, normalize=normalize).occurrences[0]) == [10, 100, 250, 400]


def test_radius():
    profile = gpusim.matrix_profile(two_shapes(), 40)
    assert len(profile.motifs(1, radius=0).occurrences[0]) == 1
    assert len(profile.motifs(1, radius=1).occurrences[0]) == 3
    assert len(profile.motifs(1, radius=np.inf).occurrences[0]) > 9


def test_findings_against_another_series(device):
    x, other = two_shapes(), signals.make("noise", 300, seed=7)
    other[110:150] = x[100:140]
    motif = gpusim.motifs(x, 40, 1, other=other, radius=1, device=device).iloc[0]
    assert (motif.start, motif.neighbor, motif.occurrences) == (100, 110, [100, 600])
    discord = gpusim.discords(x, 40, 1, other=other, device=device).iloc[0]
    assert discord.distance == pytest.approx(oracle.distance_matrix(x, 40, other).min(axis=1).max())


def test_occurrences_near_the_largest_float():
    x = 10 + signals.make("noise", 200)
    tables = [gpusim.motifs(x * scale, 16, normalize=False, radius=0) for scale in (1, 1e307)]
    assert tables[1].occurrences.tolist() == tables[0].occurrences.tolist()
