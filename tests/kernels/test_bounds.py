"""The screen passes every pair that is under a bar, however narrowly; and it needs its slack for that."""

import numpy as np
import pytest

from gpusim.kernels import bounds, rounding
from gpusim.kernels.bounds import Bound, Frame, make_grid
from gpusim.kernels.layout import SETTLED
from gpusim.profile.join import Side
from gpusim.profile.series import prepare
from gpusim.runtime.devices import cpu_backend
from tests import oracle, signals


def screen(backend, x, m, stride, normalize, diagonal, precision=np.float32, side=0, spoil=lambda terms: terms):
    """Put each window's bar just above its pair on one diagonal. Returns the shares lost there and passed elsewhere."""
    (series,) = prepare(m, x)
    loaded = Side.load(backend, series, m, skip_flat=normalize)
    rows, count = oracle.windows(x, m, normalize), len(loaded)
    scores = ((rows[:-diagonal] - rows[diagonal:]) ** 2).sum(axis=1) * (1 / (2 * m) if normalize else series.scale**2)
    wanted = ~(loaded.absent[:-diagonal] | loaded.absent[diagonal:])
    bars = np.full((2, count), SETTLED)
    bars[side, side * diagonal :][: len(scores)] = np.where(wanted, scores * (1 + 1e-12) + 1e-28, SETTLED)
    bars[:, loaded.absent] = np.nan

    # Joining runs would hide a lost block.
    grid = spoil(make_grid(count, count, m, stride, np.dtype(precision))._replace(bridge=0))
    passed = np.zeros((count + 256, backend.strip), bool)
    with backend.stream():
        bound = Bound(backend, loaded.windows, m, grid, Frame.fit(series.samples), normalize, np.dtype(precision))
        limits = [bound.limits(backend.upload(loaded.unsearched(one).bar)) for one in bars]
        cores = spoil(bound.cores)
        for runs in backend.screen(cores, cores, *limits, grid, np.array([1])):
            for row, column, length in backend.download(runs):
                passed[row : row + length, column - row - 1] = True
    assert wanted.any()
    return (~passed[: len(scores), diagonal - 1])[wanted].mean(), passed[: len(scores)].mean()


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_no_block_is_lost(backend, kind, normalize):
    for seed, (m, stride, diagonal) in enumerate([(3, 1, 5), (64, 1, 24), (8, 2, 48), (61, 4, 64), (255, 16, 36)]):
        x = signals.make(kind, 2500, seed)
        for precision in [np.float32, np.float64][: 1 + backend.screens_in_float64]:
            for side in 0, 1:
                assert screen(backend, x, m, stride, normalize, diagonal, precision, side)[0] == 0


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("stride", [1, 4])
def test_most_other_blocks_are_ruled_out(backend, normalize, stride):
    x = np.tile(signals.make("walk", 60), 40) + 0.01 * signals.make("noise", 2400)
    lost, passed = screen(backend, x, 120, stride, normalize, diagonal=60)
    assert lost == 0
    assert passed < 0.05


def after_bursts():
    x = np.tile(signals.make("noise", 40), 100) + 0.1 * signals.make("noise", 4000, seed=1)
    return x * np.where(np.arange(4000) % 256 < 10, 300, 1)


def without(name, value):
    def spoil(terms):
        return terms._replace(**{name: value(getattr(terms, name))}) if name in terms._fields else terms

    return spoil


@pytest.mark.parametrize(
    ("x", "m", "normalize", "spoil"),
    [
        (after_bursts(), 16, True, without("drift", lambda drift: drift * 0)),
        (
            np.sin(np.arange(8300) * np.pi / 2 + 0.7) + 1e-5 * signals.make("noise", 8300),
            8000,
            True,
            without("opening", lambda x: x * 0),
        ),
        (after_bursts(), 16, False, without("keep", lambda keep: 1.0)),
    ],
    ids=["drift", "opening", "keep"],
)
def test_each_running_slack_is_needed(x, m, normalize, spoil):
    assert screen(cpu_backend(), x, m, 1, normalize, 40)[0] == 0
    assert screen(cpu_backend(), x, m, 1, normalize, 40, spoil=spoil)[0] > 0


def test_the_slack_for_rounded_levels_is_needed(monkeypatch):
    x = signals.make("noise", 2000) + 1e5 * (np.arange(2000) > 1300)
    assert screen(cpu_backend(), x, 16, 1, False, 40)[0] == 0
    keep = make_grid(1, 1, 16, 1, np.dtype(np.float32)).keep
    monkeypatch.setitem(rounding.SCREEN_UNIT, 4, 0.0)
    assert screen(cpu_backend(), x, 16, 1, False, 40, spoil=without("keep", lambda _: keep))[0] > 0


def test_the_slack_for_blurred_segment_sums_is_needed(monkeypatch):
    x = np.tile(signals.make("noise", 40), 75) + 0.01 * signals.make("noise", 3000, seed=1)
    x[:1800] += 1e15  # most samples, so the others lose their digits when the tile's level is taken off
    assert screen(cpu_backend(), x, 15, 2, True, 40)[0] == 0
    monkeypatch.setattr(bounds.elements, "distance_to_level", _no_reach)
    assert screen(cpu_backend(), x, 15, 2, True, 40)[0] > 0


def _no_reach(i, x, offset, norm, level, root, out):
    out[i] = 0


@pytest.mark.parametrize("angle", [1e-4, 0.01, 0.5, 1.5])
def test_a_limit_allows_for_both_cores_having_turned(angle):
    limit = np.empty(1)
    bounds.elements.cosine_limits(0, [np.sin(angle) ** 2], [1.0], rounding.SCREEN_UNIT[8], limit)
    assert np.cos(angle + 3 * rounding.TILT) - 1e-12 < limit[0] < np.cos(angle + 2 * rounding.TILT)
