"""Each case has a match at the edge of its radius, which is lost without the term that it is named after."""

import numpy as np
import pytest

import gpusim
from gpusim import DTW, LCSS
from gpusim.metrics.limits import Slack, seeded_bar

SMALL = np.r_[np.tile([-1.0, 0, 1], 5), 0]
FAINT, SWAMPED = np.full(64, 2 * 0.6**0.5 * 2**-74.5), np.r_[1024, np.full(8191, 0.2525)]
HUGE, HIGH = np.r_[SMALL[:15], 1e60], 2.0**52 + np.arange(16) % 3


pytestmark = pytest.mark.usefixtures("every_stage")

CASES = {
    "the query's size": (np.r_[SMALL, 2**24 + 0.9], np.r_[SMALL, 2**24 + 1.1], DTW(0), 0.21),
    "underflow": (0 * FAINT, FAINT, DTW(0), np.linalg.norm(FAINT)),
    "summing": (0 * SWAMPED, SWAMPED, DTW(0), np.linalg.norm(SWAMPED)),
    "the query's size, in epsilon": (np.r_[SMALL, 2**24 + 0.9], np.r_[SMALL, 2**24 + 1.1], LCSS(0.25, 0), 0),
    "the size of epsilon": ([0, 0, -0.6], [0, 0, 2**23 + 1.6], LCSS(2**23 + 2.3, 0), 0),
    "overflow": (HUGE, HUGE, LCSS(0.1, 0), 0),
    "a far level": (HIGH, HIGH, DTW(0), 0),
}


@pytest.mark.parametrize("name", CASES)
def test_a_raw_match_survives(device, name):
    query, x, metric, radius = CASES[name]
    assert gpusim.find(query, x, metric=metric, radius=radius, normalize=False, device=device)[1].tolist() == [0]


def test_a_far_level_when_normalising(device):
    assert gpusim.find(HIGH, HIGH, metric=DTW(0), radius=0, device=device)[1].tolist() == [0]


def test_the_rough_moments_of_a_long_window():
    x = np.r_[np.full(2**18 - 1, 0.1), 1]
    assert gpusim.find(x, x, metric=LCSS(1e-9, 0), radius=0)[1].tolist() == [0]


def test_underflow_in_epsilon(device):
    tiny = 2.0**-148
    index = gpusim.Index([[-1, 0, 1]] * 3 + [[0, 0, 0.6 * tiny]], False, device=device)
    assert index.range_search([0, 0, 0.4 * tiny], 0, LCSS(0.3 * tiny, 0))[1].tolist() == [3]


@pytest.mark.parametrize("radius", [1 / 18653, 1 - 18652 / 18653])
def test_an_lcss_radius_however_it_was_rounded(radius):
    x = np.eye(1, 18653)
    assert gpusim.find(0 * x[0], x[0], metric=LCSS(0.5, 0), radius=radius, normalize=False)[1].tolist() == [0]
    assert gpusim.Index(x, False).range_search(0 * x[0], radius, LCSS(0.5, 0))[1].tolist() == [0]


@pytest.mark.parametrize(("shared", "unit"), [(1e80, 1e-9), (1e240, 1), (1e-100, 1e-200)])
def test_a_shared_spike_hides_no_difference(device, shared, unit):
    archive = [[shared, steps * unit, 0] for steps in (3, 2, 1)]
    distances, ids = gpusim.Index(archive, False, device=device).search([shared, 0, 0], 1, DTW(0))
    assert ids.tolist() == [2] and distances[0] == pytest.approx(unit, rel=1e-12, abs=0)


@pytest.mark.parametrize("misses", [1, 2, 7, 1000, 30_000])
def test_a_seed_is_within_the_lcss_limit_that_it_sets(misses):
    lengths = np.arange(2**15, 2**20)
    slack = Slack(1.0, np.ones(len(lengths)), lengths, terms=1, unit=0, epsilon=1)
    np.testing.assert_array_equal(slack.limits(seeded_bar(misses / lengths)), misses - lengths)
