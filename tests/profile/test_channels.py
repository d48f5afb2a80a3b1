"""The profile of several channels."""

import numpy as np
import pandas as pd
import pytest

import gpusim
from tests import oracle, profile_oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])


def check(x, m, device, normalize=True, **options):
    profile = gpusim.multichannel_profile(x, m, normalize=normalize, device=device, **options)
    truth = profile_oracle.channel_means(x, m, normalize, **options)
    assert profile.distances.shape == profile.indices.shape == truth.shape[:2]
    for level, row in np.ndindex(truth.shape[:2]):
        atol = oracle.ATOL * np.sqrt(m) * normalize
        oracle.check_row(profile.distances[level, row], profile.indices[level, row], truth[level, row], atol)


@both_measures
@pytest.mark.parametrize("kind", signals.KINDS)
def test_random_plans_agree_with_the_oracle(device, force, kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize])
    for round_ in range(3 if device == "cpu" else 1):
        m, channels = int(random.choice([3, 8, 21, 50])), int(random.integers(1, 7)) if device == "cpu" else 3
        n, kinds = m + random.integers(30, 250), [kind, kind, *random.choice(list(signals.KINDS), 4)]
        x = np.array([signals.make(one, n, seed) for seed, one in enumerate(kinds[:channels])])
        options = {"include": random.permutation(channels)[: random.integers(3)], "farthest": bool(random.integers(2))}
        force(device, tile=int(random.choice([64, 1024])))
        with gpusim.settings(threads=1 + round_):
            check(x, m, device, normalize, exclusion=[None, 0, 40][round_], **options)


@both_measures
def test_more_channels_than_fit_in_registers(device, normalize):
    check(np.array([signals.make("gaps", 70, seed) for seed in range(64)]), 6, device, normalize)


@both_measures
def test_long_diagonals_after_a_spike(device, normalize):
    x = np.array([signals.make(kind, 1300) for kind in ("spikes", "nearly periodic", "level jumps")])
    check(x, 16, device, normalize, farthest=normalize)


def test_a_loose_bound_does_not_win_a_tie_at_zero(device):
    random = np.random.default_rng(9)
    x = [np.resize(random.standard_normal(5), 300) + 6e-7 * random.standard_normal(300)]
    x.append(np.resize(random.standard_normal(15), 300))
    x[1][random.integers(300, size=4)] = 1e12
    check(np.array(x), 4, device)


def test_the_error_of_opening_a_sum_counts(device):
    t = np.arange(4216)
    x = 100.0 * (t % 40) + 0.6215 * (-1.0) ** (t // 40) + 1.4213 / 80 * t
    x[0] = 2.0**27 + 1000
    check(x[None], 4096, device, normalize=False, exclusion=0)


def test_channels_that_only_repeat(device):
    t = np.arange(300)
    check(np.array([t, np.sin(t * np.pi / 10), 0 * t, signals.make("walk", 300)]), 25, device)


def test_ties_fall_the_same_way_on_every_run(device, force):
    force(device, tile=128)
    x = [signals.make("few values", 400, seed) for seed in range(3)]
    with gpusim.settings(threads=4):
        first, second = (gpusim.multichannel_profile(x, 6, device=device).indices for _ in range(2))
    np.testing.assert_array_equal(first, second)


def planted(kind="walk"):
    table = pd.DataFrame({name: signals.make(kind, 900, seed) for seed, name in enumerate("abc")})
    for seed, name in enumerate("ac", 10):
        for start in 100, 420, 700:
            shape = 3 * signals.make("noise", 50, seed) + 0.1 * signals.make("noise", 50, start + seed)
            table.loc[start : start + 49, name] = table[name][start] + shape
    return table


@pytest.mark.parametrize("kind", ["walk", "noise"])
def test_a_motif_names_its_channels(device, kind):
    table = planted(kind)
    found = gpusim.motifs(table, 50, device=device)
    assert (found.channels[0], sorted(found.occurrences[0])) == (["a", "c"], [100, 420, 700])
    assert found.equals(gpusim.multichannel_profile(table, 50, device=device).motifs())
    assert gpusim.motifs(table.to_numpy().T, 50, 1, channels=2, device=device).channels[0] == [0, 2]
    assert "b" in gpusim.multichannel_profile(table, 50, include="b", device=device).motifs(1, channels=2).channels[0]


def test_findings_follow_annotations_and_leave_out_flats(device):
    x = planted().to_numpy(copy=True).T[:, :500]
    x[1, 200:330] = 1
    allowed = gpusim.annotate.avoid(x, 50, (120, 121))
    options = {"allowed": allowed > 0, "include_flat": False}
    profile = gpusim.multichannel_profile(x, 50, device=device)
    top = profile.motifs(1, allowed, channels=1).iloc[0]
    assert top.distance == pytest.approx(profile_oracle.channel_means(x, 50, **options)[0].min())
    assert allowed[profile.discords(9, allowed)[["start", "neighbor"]]].all()


@both_measures
def test_a_window_with_gaps_is_judged_by_its_other_channels(device, force, normalize):
    force(device, tile=1024)
    x = np.array([signals.make(kind, 330, 4) for kind in ("gaps", "dropouts", "walk")] + [np.zeros(330)])
    each = np.array([profile_oracle.matrix(channel, 12, normalize=normalize, include_flat=False) for channel in x])
    missing = np.isinf(each).all(axis=2, keepdims=True)
    ranked = np.sort(np.where(missing, 0, each), axis=0)[::-1]
    for channels in 1, 3:
        nearest = np.where((~missing).sum(axis=0) < channels, np.inf, ranked[:channels].mean(axis=0)).min(axis=1)
        table = gpusim.discords(x, 12, 30, channels=channels, normalize=normalize, device=device)
        np.testing.assert_allclose(table.distance, nearest[profile_oracle.discords(nearest, 12, 30)])
        assert not any(missing[row.channels, row.start].any() for row in table.itertuples())


def test_a_channel_that_is_hardly_live_makes_no_discord(device):
    x = np.sin(np.arange(800) * np.pi / 10 + np.arange(3)[:, None]) + 0.05 * signals.archive("noise", 3, 800)
    x[0, 600:610] *= -1
    x[2] = np.arange(800) == 200
    assert abs(gpusim.discords(x, 20, device=device).start[0] - 600) < 20
    assert gpusim.multichannel_profile(x, 20, include=2, device=device).discords().empty


def test_a_discord_in_one_channel_with_no_window_given():
    x = np.sin(np.arange(2000) * np.pi / 20 + np.arange(3)[:, None]) + 0.05 * signals.archive("noise", 3, 2000)
    x[1, 1200:1220] *= -1
    x[2, 1100:1300] = np.nan
    top = gpusim.discords(x).iloc[0]
    assert top.channels == [1] and top.start < 1220 and top.start + top.window > 1200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: gpusim.multichannel_profile(x.T, 8), "pass x.T"),
        (lambda x: gpusim.motifs(x[:1].T, 8), "pass x.T"),
        (lambda x: gpusim.multichannel_profile(x, 8, include=[3]), "include names the channel 3"),
        (lambda x: gpusim.multichannel_profile(x, 200), "longer than x"),
        (lambda x: gpusim.motifs(x, 8, channels=4), "at most 3"),
        (lambda x: gpusim.motifs(x[0], 8, channels=1), "only one"),
        (lambda x: gpusim.motifs(x, 8, other=x[0]), "only to one channel"),
        (lambda x: gpusim.discords(x, 8, neighbors=2), "only to one channel"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call(signals.archive("walks", 3, 100))
