"""Choosing window lengths, findings across lengths, and the pan profile."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest

import gpusim
from tests import profile_oracle, signals


def cycles(period, n=6000):
    return np.sin(np.arange(n) * 2 * np.pi / period) ** 3 + 0.2 * signals.make("noise", n)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x,
        lambda x: x * 1e-200,
        lambda x: x * 1e300,
        lambda x: x + 1e12,
        lambda x: x + np.arange(len(x)) / 20,
        lambda x: x + signals.make("walk", len(x), seed=3) / 30,
        lambda x: np.where(np.arange(len(x)) % 997 == 0, 1e9, x),
        lambda x: np.where(np.arange(len(x)) % 2000 < 300, np.nan, x),
        lambda x: [x, signals.make("noise", len(x)) * 1e6],
    ],
)
def test_a_period_is_found_in_spite_of(spoil):
    ladder = gpusim.suggest_windows(spoil(cycles(70)))
    assert ladder.window.tolist() == [35, 70, 140]
    assert set(ladder.period) == {70}
    assert ladder.evidence[0] == "half of a period of 70"


def test_breathing_does_not_hide_a_heartbeat(data):
    x = data.ecg(100)[:40_000] + 20 * np.sin(np.arange(40_000) * 2 * np.pi / 1440)
    assert abs(gpusim.suggest_windows(x).period[0] - 290) < 10


@pytest.mark.parametrize("normalize", [True, False])
def test_rounding_noise_has_no_score(normalize):
    assert gpusim.discords(np.sin(np.arange(4000) * np.pi / 50), normalize=normalize).score.max() < 1


def test_two_periods_and_a_short_one():
    assert set(gpusim.suggest_windows(cycles(24) + np.repeat(np.arange(250) % 7 == 0, 24)).period) >= {24, 168}
    assert gpusim.suggest_windows(cycles(7)).window.tolist() == [10, 21, 42]


@pytest.mark.parametrize("n", [12, 50, 700, 20_000])
@pytest.mark.parametrize("kind", ["noise", "walk", "smooth", "gaps"])
def test_no_period_gives_doublings(kind, n):
    ladder = gpusim.suggest_windows(signals.make(kind, n))
    assert not ladder.period.any()
    assert 1 <= len(ladder) <= 6 and ladder.window.min() >= 3 and ladder.window.max() <= n / 3
    assert (ladder.window[1:].to_numpy() == 2 * ladder.window[:-1].to_numpy()).all()


@pytest.mark.parametrize("x", [np.zeros(200), np.full(200, np.nan)])
def test_nothing_to_find(x):
    assert gpusim.motifs(x).empty and gpusim.discords(x).empty


def test_the_length_of_a_planted_motif_wins():
    x = signals.make("noise", 4000)
    x[2500:2630] = x[700:830] + 0.05 * signals.make("noise", 130, seed=1)
    top = gpusim.motifs(x).iloc[0]
    assert (top.window, top.neighbor - top.start) == (128, 1800)


def test_lengths_compete_by_their_scores(device):
    x, lengths = signals.make("gaps", 400), [10, 25, 40]
    table = gpusim.discords(x, lengths, 6, device=device)
    scores = {}
    for m in lengths:
        nearest = profile_oracle.matrix(x, m).min(axis=1)
        median = np.median(finite := nearest[np.isfinite(nearest)])
        scores[m] = np.where(np.isfinite(nearest), (nearest - median) / np.median(abs(finite - median)), -np.inf)
    assert len(table) == 6
    for row in table.itertuples():
        assert row.score == pytest.approx(scores[row.window][row.start])
        assert row.score == pytest.approx(max(map(np.max, scores.values())))
        for m in lengths:
            scores[m][max(row.start - m + 1, 0) : row.start + row.window] = -np.inf


def test_motifs_of_different_lengths_do_not_overlap():
    table = gpusim.motifs(signals.make("walk", 3000), range(20, 100, 15), 12, radius=0)
    assert table.window.nunique() > 1 and table.score.is_monotonic_decreasing
    for one, another in combinations(table.itertuples(), 2):
        for first, second in ((a, b) for a in (one.start, one.neighbor) for b in (another.start, another.neighbor)):
            assert first + one.window <= second or second + another.window <= first


def test_an_annotation_for_several_lengths_is_a_function():
    x = cycles(70, 2000)
    x[1000:1030] = 3
    assert abs(gpusim.discords(x).start[0] - 1000) < 140
    table = gpusim.discords(x, annotation=lambda window: gpusim.annotate.avoid(x, window, (1000, 1030)))
    assert ((table.start + table.window <= 1000) | (table.start >= 1030)).all()
    with pytest.raises(gpusim.InputError, match="only one window length"):
        gpusim.discords(x, annotation=np.ones(1931))


@pytest.mark.parametrize("columns", [7, 300])
def test_the_pan_profile_keeps_the_extremes(device, columns):
    x = signals.make("gaps", 300)
    pan = gpusim.pan_profile(x, [60, 8, 21], columns, device=device)
    assert pan.windows.tolist() == [8, 21, 60] and len(pan.starts) <= columns
    for row, m in enumerate(pan.windows):
        values = profile_oracle.matrix(x, m).min(axis=1) / np.sqrt(m)
        for column, part in enumerate(np.split(values, pan.starts[1:])):
            finite, cell = part[np.isfinite(part)], (row, column)
            expected = (finite.min(), finite.max()) if len(finite) else (np.inf, np.inf)
            assert (pan.lowest[cell], pan.highest[cell]) == pytest.approx(expected)
            places = [pan.lowest_at[cell], pan.highest_at[cell]]
            assert values[places] == pytest.approx(expected) if len(finite) else places == [-1, -1]


def test_the_pan_profile_holds_one_profile_at_a_time():
    def peak(lengths):
        tracemalloc.start()
        gpusim.pan_profile(x, lengths, 100, device="cpu")
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    x = signals.make("walk", 6000)
    peak([30])
    assert peak(range(30, 70)) < 1.5 * peak([30])


@pytest.mark.parametrize(
    ("window", "message"), [([], "no window lengths"), ([8, 2], "at least 3"), ([8, 999], "longer"), ("8", "whole")]
)
def test_bad_lengths(window, message):
    for call in gpusim.motifs, gpusim.pan_profile:
        with pytest.raises(gpusim.InputError, match=message):
            call(np.arange(99), window)
