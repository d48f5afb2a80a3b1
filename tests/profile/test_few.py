"""The one-call functions skip most of the profile, and give the same findings."""

from functools import partial
from unittest.mock import Mock

import numpy as np
import pytest

import gpusim
from gpusim.profile import few, nearest
from tests import profile_oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])


def cases(device, force, kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize])
    for round_ in range(4 if device == "cpu" else 1):
        force(device, tile=128)
        m, n = int(random.choice([32, 45])), 4000 if device == "cpu" else 900
        x, other = signals.make(kind, n, round_), signals.make(kind, 700, 99) if round_ == 3 else None
        allowed = np.repeat(random.random(n) > 0.2, 100)[: n - m + 1] if round_ == 2 else None
        yield x, m, other, allowed, int(random.choice([1, 3, 6]))


@both_measures
@pytest.mark.parametrize("kind", ["walk", "noise", "gaps", "dropouts", "spikes", "offset", "swelling"])
def test_motifs_are_those_of_the_whole_profile(device, force, kind, normalize):
    for number, (x, m, other, allowed, k) in enumerate(cases(device, force, kind, normalize)):
        options, radius = {"other": other, "normalize": normalize}, [None, 0][number % 2]
        table = gpusim.motifs(x, m, k, annotation=allowed, radius=radius, device=device, **options)
        expected = gpusim.matrix_profile(x, m, device="cpu", **options).motifs(k, allowed, radius=radius)
        np.testing.assert_allclose(table.distance, expected.distance, rtol=1e-6, atol=1e-5 * normalize)
        assert (kind == "spikes" and normalize) or table.drop(columns="distance").equals(
            expected.drop(columns="distance")
        )


@both_measures
@pytest.mark.parametrize("kind", ["walk", "noise", "gaps", "dropouts", "offset", "few values", "nearly periodic"])
def test_discords_are_those_of_the_whole_profile(device, force, kind, normalize):
    for number, (x, m, other, allowed, k) in enumerate(cases(device, force, kind, normalize)):
        weights = None if allowed is None else allowed * np.linspace(0.5, 1, len(allowed))
        options = {"other": other, "normalize": normalize, "direction": "left" if number == 1 else "both"}
        table = gpusim.discords(x, m, k, annotation=weights, device=device, **options)
        expected = gpusim.matrix_profile(x, m, device="cpu", **options).discords(k, weights)
        np.testing.assert_allclose(table.distance, expected.distance, rtol=1e-6, atol=1e-5 * normalize)


@both_measures
def test_exact_repeats_are_findings_at_zero(device, force, normalize):
    force(device, tile=128)
    x, options = np.tile(signals.make("noise", 50), 12), {"normalize": normalize, "device": device}
    assert gpusim.discords(x, 32, **options).distance.tolist() == [0, 0, 0]
    assert gpusim.motifs(x, 32, 1, **options).distance.tolist() == [0]


def test_discords_agree_with_the_oracle(device, force):
    force(device, tile=128)
    x = signals.make("dropouts", 1100)
    expected = profile_oracle.discords(profile_oracle.matrix(x, 32, include_flat=False).min(axis=1), 32, 2)
    assert gpusim.discords(x, 32, 2, device=device).start.tolist() == expected


@pytest.mark.parametrize("kind", ["gaps", "dropouts"])
def test_poor_seeds_are_mended_from_a_sample(device, force, monkeypatch, kind):
    force(device, tile=128)
    for module, name in (few, "_ROOM"), (nearest, "_WORTH_A_SAMPLE"):
        monkeypatch.setattr(module, name, 0)
    x, sampled = signals.make(kind, 6000), Mock(side_effect=nearest.Search.sampled)
    monkeypatch.setattr(nearest.Search, "sampled", lambda search: sampled(search))
    table = gpusim.discords(x, 32, 1, device=device)
    assert sampled.called
    np.testing.assert_allclose(table.distance, gpusim.matrix_profile(x, 32, device="cpu").discords(1).distance, 1e-6)


@pytest.mark.parametrize("windows", [0, 3, 10**6])
def test_no_threshold_changes_the_motifs(force, monkeypatch, windows):
    force("cpu", tile=128)
    monkeypatch.setattr(few, "_WINDOWS_EACH", windows)
    x = signals.make("walk", 3000)
    assert gpusim.motifs(x, 64, 8, radius=0).equals(gpusim.matrix_profile(x, 64).motifs(8, radius=0))


@pytest.mark.parametrize("find", [partial(gpusim.motifs, radius=0), gpusim.discords])
def test_few_windows_get_a_neighbour(monkeypatch, find):
    measured, measure = [], nearest.measure

    def counting(backend, join, neighbors):
        measured.append(np.count_nonzero(neighbors >= 0))
        return measure(backend, join, neighbors)

    monkeypatch.setattr(nearest, "measure", counting)
    assert len(find(signals.make("walk", 60_000), 128, device="cpu")) == 3
    assert 0 < sum(measured) < 6000
