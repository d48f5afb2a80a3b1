"""After every block, a stream holds the profile of the samples that it keeps."""

import pickle

import numpy as np
import pytest

import gpusim
from gpusim.kernels.rounding import norm_error
from gpusim.profile import nearest, reserves
from gpusim.profile.ticker import Ticker
from gpusim.runtime.devices import cpu_backend
from tests import profile_oracle, signals


def check(stream, x, **options):
    kept, m, k = x[stream.start : stream.stop], stream.window, options.pop("k", 1)
    if len(kept) < m:
        assert stream.distances.shape == stream.indices.shape == (0, k)[: 1 + (k > 1)]
        return
    indices = np.where(stream.indices < 0, -1, stream.indices - stream.start)
    truth = profile_oracle.matrix(kept, m, **options)
    profile_oracle.check_rows(stream.distances, indices, truth, kept, m, options.get("normalize", True))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_random_blocks_agree_with_the_oracle(device, kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize])
    for round_ in range(3 if device == "cpu" else 1):
        m, x = int(random.choice([3, 8, 20])), signals.make(kind, 420 if device == "cpu" else 240, round_)
        options = {"normalize": normalize, "k": int(random.choice([1, 1, 3]))}
        options["direction"] = str(random.choice(["both", "both", "left"]))
        history = [None, 200, 60][random.integers(3)]
        stream = gpusim.StreamingProfile(m, history, device=device, **options)
        while stream.stop < len(x):
            stream.append(x[stream.stop : stream.stop + random.choice([1, 2, 9, 30, 100])])
            assert stream.start == max(stream.stop - (history or len(x)), 0)
            if random.random() < 0.8:
                check(stream, x, **options)


@pytest.mark.parametrize("history", [None, 25_000])
@pytest.mark.parametrize("direction", ["both", "left"])
def test_a_long_stream_matches_the_batch_profile(real_device, history, direction):
    x, stream = (
        signals.make("gaps", 32_000),
        gpusim.StreamingProfile(64, history, direction=direction, device=real_device),
    )
    for block in np.split(x, [20_000, 29_000, 29_001, 29_003, 29_050, 31_000]):
        stream.append(block)
        expected = gpusim.matrix_profile(x[stream.start : stream.stop], 64, direction=direction, device="cpu")
        np.testing.assert_allclose(stream.distances, expected.distances, rtol=1e-6)


@pytest.mark.parametrize("block", [[1.0], [np.nan], [0.0] * 40])
def test_an_update_does_not_search_old_windows(monkeypatch, block):
    stream, rows = gpusim.StreamingProfile(16), []
    stream.append(np.r_[signals.make("walk", 3000), np.zeros(20)])
    stream.snapshot()
    monkeypatch.setattr(nearest, "sweep", lambda backend, join, *others: rows.append(len(join.own)))
    stream.append(block)
    stream.snapshot()
    assert rows == [1] * (block[0] == 1)


def test_findings_count_from_the_first_sample():
    x, stream = signals.make("walk", 900), gpusim.StreamingProfile(30, history=500)
    for sample in x:
        stream.append(sample)
    stream.append([])
    motifs, expected = stream.motifs(2), gpusim.motifs(x[400:], 30, 2)
    assert motifs.occurrences.tolist() == [[400 + start for start in starts] for starts in expected.occurrences]
    assert motifs.neighbor.equals(expected.neighbor + 400)
    assert stream.discords().start.equals(gpusim.discords(x[400:], 30).start + 400)
    assert stream.snapshot().discords().start.equals(gpusim.discords(x[400:], 30).start)


def test_a_stream_survives_its_input_an_interrupt_and_a_pickle(monkeypatch):
    x, stream = signals.make("walk", 300), gpusim.StreamingProfile(12, history=200)
    for block in np.split(x.copy(), [250]):
        stream.distances[:] = 0
        stream.append(block)
        block[:] = 0

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(nearest.Search, "measure", interrupt)
        stream.snapshot()
    check(pickle.loads(pickle.dumps(stream)), x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gpusim.StreamingProfile(8, history=5), "history must be at least 8"),
        (lambda: gpusim.StreamingProfile(8, direction="right"), "'both' or 'left'"),
        (lambda: gpusim.StreamingProfile(8, device="gpu"), "device must be"),
        (lambda: gpusim.StreamingProfile(8).append([[1, 2], [3, 4]]), "one dimension"),
        (lambda: gpusim.StreamingProfile(8).motifs(), "append more"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(gpusim.InputError, match=message):
        call()


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_reading_after_every_few_samples(kind, normalize):
    random = np.random.default_rng([*kind.encode(), normalize, 1])
    for round_, history in enumerate([None, 90, 24]):
        m, x = int(random.choice([3, 8, 20])), signals.make(kind, 200, round_)
        options = {"normalize": normalize, "direction": str(random.choice(["both", "both", "left"]))}
        stream = gpusim.StreamingProfile(m, history, **options)
        while stream.stop < len(x):
            stream.append(x[stream.stop : stream.stop + random.choice([1, 1, 1, 2, 7])])
            if len(stream.distances) and random.random() < 0.1:
                np.testing.assert_array_equal(stream.distances, stream.snapshot().distances)
            if random.random() < 0.3:
                check(stream, x, **options)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("history", [None, 700])
def test_carried_covariances_survive_a_spike_without_a_sweep(monkeypatch, normalize, history):
    x, stream = signals.make("noise", 1400), gpusim.StreamingProfile(16, history, normalize=normalize)
    x[[300, 600]] = 1e9
    stream.append(x[:500])
    stream.snapshot()
    with monkeypatch.context() as patch:
        patch.setattr(nearest, "sweep", None)
        for sample in x[500:]:
            stream.append(sample)
            assert len(stream.distances) == stream.stop - stream.start - 15
    check(pickle.loads(pickle.dumps(stream)), x, normalize=normalize)


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", signals.KINDS)
def test_reserves_stand_in_for_lost_neighbours(monkeypatch, kind, normalize, together):
    monkeypatch.setattr(reserves, "_SMALL_SEARCH", 0)
    monkeypatch.setattr(reserves, "_SWEEP_SAMPLE", -np.inf if together else np.inf)
    random = np.random.default_rng([*kind.encode(), normalize, 2])
    m, x = int(random.choice([3, 8, 20])), signals.make(kind, 260)
    options = {"normalize": normalize, "direction": str(random.choice(["both", "both", "left"]))}
    options["exclusion"] = int(random.choice([0, 2, 30]))
    stream = gpusim.StreamingProfile(m, 120, **options)
    stream.append(x[:110])
    while stream.stop < len(x):
        check(stream, x, **options)
        stream.append(x[stream.stop : stream.stop + random.choice([1, 1, 2, 7])])


def test_a_long_sliding_stream_seldom_searches_its_whole_history(monkeypatch):
    x, stream, spans = signals.make("walk", 20_600), gpusim.StreamingProfile(128, 20_000, device="cpu"), []
    search = Ticker._search
    monkeypatch.setattr(Ticker, "_search", lambda *given: spans.append(given[3] - given[2]) or search(*given))
    read_each(stream, x, 20_000)
    assert sum(span > 1000 for span in spans) < len(spans) / 30
    np.testing.assert_allclose(stream.distances, gpusim.matrix_profile(x[600:], 128).distances, rtol=1e-6)


def test_blocks_are_swept_where_ticks_prove_slow():
    kinds = {}
    for kind in "smooth", "noise":
        x, stream = signals.make(kind, 20_096), gpusim.StreamingProfile(500, normalize=False, device="cpu")
        for block in np.split(x, [20_000, 20_032, 20_064]):
            stream.append(block)
            assert len(stream.distances) == stream.stop - 499
        kinds[kind] = isinstance(stream._state, Ticker)
    assert kinds == {"smooth": False, "noise": True}


def test_an_interrupted_tick_loses_nothing(monkeypatch):
    x, stream = signals.make("walk", 300), gpusim.StreamingProfile(12, history=200)
    for block in np.split(x, [290, 295]):
        stream.distances[:] = 0
        stream.append(block)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("gpusim.profile.ticker.Ticker._drop", None)
        stream.distances[:] = 0
    check(stream, x)


def read_each(stream, x, first):
    """Append the first samples at once and the rest one by one, reading after each."""
    for block in np.split(x, range(first, len(x))):
        stream.append(block)
        assert len(stream.distances) == stream.stop - stream.start - stream.window + 1
    return stream


def test_tiny_samples_regain_their_digits_when_a_large_one_leaves():
    x = np.r_[1, signals.make("noise", 59) * 1e-290, 0]
    stream = read_each(gpusim.StreamingProfile(8, 60, normalize=False, device="cpu"), x, 60)
    expected = gpusim.matrix_profile(x[1:] * 1e290, 8, normalize=False).distances
    np.testing.assert_allclose(stream.distances * 1e290, expected, rtol=1e-6)


def test_many_windows_that_lose_their_neighbour_at_once_are_swept(monkeypatch):
    x = np.r_[np.zeros(128), signals.make("noise", 888)]
    x[128] = 50  # only the first window is all zeros, and it is nearest to most of the others
    stream = read_each(gpusim.StreamingProfile(128, 1015, normalize=False, device="cpu"), x[:-1], 1014)
    assert (stream.indices == 0).sum() > 50
    monkeypatch.delattr(Ticker, "_drop")
    stream.append(x[-1:])
    check(stream, x, normalize=False)


def test_a_window_that_searches_again_allows_for_the_error_of_its_dot_products(monkeypatch):
    monkeypatch.setattr(cpu_backend(), "longest_direct_query", 0)
    x = signals.make("noise", 760)
    x[690] = 1e20
    check(read_each(gpusim.StreamingProfile(260, 700, device="cpu"), x, 700), x)


@pytest.mark.parametrize("normalize", [True, False])
def test_a_tick_allows_for_the_error_of_the_norms(normalize):
    x = np.tile(signals.make("noise", 20), 2)
    ticker = read_each(gpusim.StreamingProfile(16, normalize=normalize, device="cpu"), x, 39)._state
    carried = ticker.windows.norm * ticker.windows.norm[24]
    ticker.windows.norm[[4, 24]] *= 1 + norm_error(16) / 2
    ticker.nearest.bars[24], ticker.nearest.neighbors[24] = 1e-20, -1
    ticker._offer(24, 4, 5, carried[4:], np.zeros(len(carried)), stepping=False)
    assert ticker.nearest.neighbors[24] == 4
