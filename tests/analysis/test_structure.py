"""Regimes, chains, snippets, the consensus motif and MPdist."""

import numpy as np
import pandas as pd
import pytest

import gpusim
from tests import oracle, profile_oracle, signals

both_measures = pytest.mark.parametrize("normalize", [True, False])
some_kinds = pytest.mark.parametrize("kind", ["walk", "gaps", "dropouts", "offset"])


def three_regimes():
    t = np.arange(400)
    shapes = np.sin(t * np.pi / 10), t % 20 / 10, np.sign(np.sin(t * np.pi / 5 + 0.1))
    return np.concatenate(shapes) + 0.05 * signals.make("noise", 1200)


@pytest.mark.parametrize("filling", [None, np.nan, 0])
def test_regimes(device, filling):
    x = three_regimes()
    if filling is not None:
        x[130 : 200 if filling == 0 else 260] = filling
    found = gpusim.regimes(x, 20, 3, device=device)
    np.testing.assert_allclose(found.boundaries, [400, 800], atol=20)
    np.testing.assert_array_equal(gpusim.matrix_profile(x, 20, device=device).regimes(3).curve, found.curve)


def test_a_flat_stretch_is_a_regime():
    on, off = three_regimes()[:400], np.zeros(400)
    np.testing.assert_allclose(gpusim.regimes(np.r_[on, off], 20).boundaries, [400], atol=20)
    for x in np.r_[off, on, off], np.r_[on, off, on]:
        np.testing.assert_allclose(gpusim.regimes(x, 20, 3).boundaries, [400, 800], atol=20)


def test_the_curve_counts_arcs():
    x = signals.make("walk", 300)
    neighbors, starts = profile_oracle.matrix(x, 10).argmin(axis=1), np.arange(291)
    arcs = [np.count_nonzero((starts <= place) != (neighbors <= place)) for place in starts[7:-7]]
    expected = np.minimum(arcs / (2 * (starts + 1) * (290 - starts) / 291)[7:-7], 1)
    np.testing.assert_allclose(gpusim.regimes(x, 10, margin=7).curve, np.pad(expected, 7, constant_values=1))
    assert len(gpusim.regimes(x, 10, 99).boundaries) < 5
    assert len(gpusim.regimes(np.zeros(300), 10).boundaries) == 0


@both_measures
@some_kinds
def test_chains(device, kind, normalize):
    x, options = signals.make(kind, 400), {"normalize": normalize, "device": device}
    truth = profile_oracle.matrix(x, 12, normalize=normalize, include_flat=False)
    table = gpusim.chains(x, 12, 4, **options)
    assert table.links[0] == max((profile_oracle.chain(truth, start) for start in range(len(truth))), key=len)
    assert table.links.tolist() == [profile_oracle.chain(truth, start) for start in table.start]
    assert table.length.tolist() == sorted(map(len, table.links), reverse=True)
    assert abs(np.subtract.outer(table.links[0], table.links[1:].sum())).min() >= 12
    assert gpusim.chains(x, 12, anchor=table.links[0][1], **options).links[0] == table.links[0][1:]


def test_a_drifting_shape_is_a_chain():
    x, starts = 0.3 * signals.make("noise", 2000), list(range(100, 1900, 200))
    for step, start in enumerate(starts):
        angle = step * np.pi / 12
        x[start : start + 50] = np.cos(angle) * signals.make("noise", 50, 1) + np.sin(angle) * signals.make(
            "noise", 50, 2
        )
    links = np.array(gpusim.chains(x, 50).links[0])
    assert set(starts) <= set(links - (links[0] + 50) % 100 + 50)
    assert gpusim.chains(np.zeros(99), 8).empty


@both_measures
@some_kinds
def test_mpdist(device, kind, normalize):
    x, other = signals.make(kind, 200), signals.make(kind, 130, seed=1)
    for share in 0, 0.05, 0.5, 1:
        found = gpusim.mpdist(x, other, 14, share, normalize=normalize, device=device)
        assert found == pytest.approx(profile_oracle.mpdist(x, other, 14, share, normalize))


def test_mpdist_ignores_order_and_needs_windows():
    x = signals.make("walk", 300)
    assert gpusim.mpdist(x, np.roll(x, 140), 20) == 0
    assert gpusim.mpdist(x, np.full(50, np.nan), 20) == np.inf


@both_measures
@some_kinds
def test_consensus_motif(device, kind, normalize):
    recordings, m = [signals.make(kind, n, n) for n in (150, 90, 200, 120)], 11
    table = gpusim.consensus_motif(recordings, m, normalize=normalize, device=device)
    options = {"normalize": normalize, "include_flat": False}
    nearest = [
        np.array([profile_oracle.matrix(x, m, other, **options).min(axis=1) for other in recordings])
        for x in recordings
    ]
    radius = min(one.max(axis=0).min() for one in nearest)
    assert table.distance.max() == pytest.approx(radius)
    totals = [one.sum(axis=0)[one.max(axis=0) <= radius * (1 + 1e-9)].min(initial=np.inf) for one in nearest]
    assert table.distance.sum() == pytest.approx(min(totals))
    assert sorted(table.recording) == [0, 1, 2, 3]
    motif = recordings[table.recording[0]][table.start[0] :][:m]
    for row in table.itertuples():
        assert row.distance == pytest.approx(
            oracle.distance_profile(motif, recordings[row.recording], normalize)[row.start]
        )


@both_measures
@pytest.mark.parametrize("noise", [0, 1e-7, 0.1])
def test_a_shape_in_every_recording_is_the_consensus(real_device, normalize, noise):
    recordings, starts = signals.archive("walks", 4, 12_000), [500, 9000, 31, 4444]
    for x, start in zip(recordings, starts, strict=True):
        x[start : start + 64] = 9 * signals.make("noise", 64) + noise * signals.make("noise", 64, start)
    table = gpusim.consensus_motif(pd.DataFrame(recordings.T), 64, normalize=normalize, device=real_device)
    shifts = table.sort_values("recording").start - np.array(starts)
    assert shifts.nunique() == 1 and shifts.abs().max() == 0
    assert gpusim.consensus_motif([recordings[0], np.zeros(99)], 64).empty


@both_measures
@pytest.mark.parametrize(
    ("kind", "subwindow", "share"),
    [
        ("walk", 8, 0.05),
        ("gaps", 3, 0.3),
        ("dropouts", 6, 0.4),
        ("offset", 16, 0.05),
        ("spikes", 11, 1),
        ("noise", 9, 0),
    ],
)
def test_snippets(device, kind, subwindow, share, normalize):
    x, m = signals.make(kind, 150), 16
    whole = np.flatnonzero(np.isfinite(oracle.windows(x, m, False)[:, 0]))
    candidates = whole[whole % m == 0]
    truth = np.array(
        [
            [profile_oracle.mpdist(x[a : a + m], x[b : b + m], subwindow, share, normalize) for b in whole]
            for a in candidates
        ]
    )
    table = gpusim.snippets(x, m, 3, subwindow=subwindow, share=share, normalize=normalize, device=device)
    nearest, picks = np.full(len(whole), np.inf), truth[candidates.searchsorted(table.start)]
    assert len(table) == 3
    for row, own in zip(table.itertuples(), picks, strict=True):
        assert row.distance == pytest.approx(np.minimum(truth, nearest).mean(axis=1).min(), 1e-6, 1e-5)
        nearest = np.minimum(nearest, own)
        starts = np.concatenate([np.arange(*ends) for ends in row.ranges])
        assert row.fraction == len(starts) / len(whole)
        np.testing.assert_allclose(
            own[whole.searchsorted(starts)], picks.min(axis=0)[whole.searchsorted(starts)], 1e-6, 1e-5
        )
    assert table.fraction.sum() == pytest.approx(1)


def test_raw_snippets_near_the_largest_float():
    x = signals.make("walk", 200)
    small, large = (gpusim.snippets(x * scale, 16, normalize=False) for scale in (1, 1e306))
    np.testing.assert_allclose(large[["start", "distance"]], small[["start", "distance"]] * [1, 1e306])


def test_snippets_of_three_regimes_under_any_budget():
    x = np.tile(three_regimes(), 8) + 0.01 * signals.make("noise", 9600)
    table = gpusim.snippets(x, 40)
    assert sorted(table.start % 1200 // 400) == [0, 1, 2]
    np.testing.assert_allclose(table.fraction, 1 / 3, atol=0.05)
    with gpusim.settings(memory="30MB"):
        pd.testing.assert_frame_equal(gpusim.snippets(x, 40), table)
    assert len(gpusim.snippets(np.zeros(200), 20)) == 1
    assert gpusim.snippets(np.full(200, np.nan), 20).empty


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: gpusim.regimes(x, 8, 0), "k must be at least 1"),
        (lambda x: gpusim.matrix_profile(x, 8, direction="left").regimes(), "both directions"),
        (lambda x: gpusim.chains(x, 8, anchor=93), "below 93"),
        (lambda x: gpusim.mpdist(x, x, 8, 5), "share must be a number from 0 to 1"),
        (lambda x: gpusim.mpdist(x, None, 8), "two recordings"),
        (lambda x: gpusim.consensus_motif(x, 8), "two or more recordings"),
        (lambda x: gpusim.consensus_motif([x, x[:5]], 8), "longer than recording 1"),
        (lambda x: gpusim.snippets(x, 51), "fewer than two windows"),
        (lambda x: gpusim.snippets(x, 8, subwindow=9), "at most the window"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call(signals.make("walk", 100))
