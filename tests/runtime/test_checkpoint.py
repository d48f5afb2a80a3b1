import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import gpusim
from gpusim.runtime import checkpoint
from tests import oracle, signals
from tests.long_jobs import SERIES, X, assert_same


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.checkpoint"


def test_a_job_goes_on_from_any_byte(call, small_tiles, computed, path):
    with gpusim.settings(threads=2):
        expected, everything = call(device="cpu"), len(computed)
        assert_same(call(device="cpu", checkpoint=path), expected)
    whole, counts = path.read_bytes(), []
    for number, kept in enumerate([*np.sort(np.random.default_rng(0).integers(30, len(whole), 5))[1:], len(whole)]):
        path.write_bytes(whole[:kept] + b"torn" * (number % 2))
        computed.clear()
        with gpusim.settings(threads=1 + number % 3, memory=f"{1 + number}GB"):
            assert_same(call(device="cpu", checkpoint=path), expected)
        counts.append(len(computed))
        assert path.read_bytes().removesuffix(b"torn") == whole
    assert everything > 3 and counts == sorted(counts, reverse=True) and counts[-2] < everything and counts[-1] == 0


def test_damage_in_the_middle_costs_only_what_follows(small_tiles, path):
    expected = gpusim.matrix_profile(X, 32, checkpoint=path)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    assert gpusim.matrix_profile(X, 32, checkpoint=path).indices.tolist() == expected.indices.tolist()


def changed(array):
    array = array.copy()
    array.flat[-1] += 1
    return array


@pytest.mark.parametrize(
    ("function", "arguments", "others"),
    [
        (
            gpusim.matrix_profile,
            {"x": X, "window": 32},
            [{"x": changed(X)}, {"window": 33}, {"k": 2}, {"normalize": False}, {"exclusion": 9}, {"other": X}],
        ),
        (gpusim.motifs, {"x": X, "window": 32}, [{"k": 4}, {"radius": 1}, {"annotation": np.arange(2569) > 5}]),
        (gpusim.discords, {"x": X, "window": 32}, [{"k": 4}, {"annotation": np.linspace(0.1, 1, 2569)}]),
        (gpusim.multichannel_profile, {"x": [X, -X], "window": 9}, [{"farthest": True}, {"include": [1]}]),
        (
            gpusim.find,
            {"query": X[:30], "x": X},
            [{"x": changed(X)}, {"query": X[1:31]}, {"k": 3}, {"metric": gpusim.DTW(1)}],
        ),
        (gpusim.pairwise, {"X": SERIES}, [{"X": changed(SERIES)}, {"Y": SERIES}, {"normalize": False}]),
        (
            lambda archive=SERIES, normalize=True, **how: gpusim.Index(archive, normalize).search(**how),
            {"queries": SERIES[:5]},
            [
                {"archive": changed(SERIES)},
                {"normalize": False},
                {"queries": changed(SERIES[:5])},
                {"queries": None},
                {"k": 2},
            ],
        ),
    ],
)
def test_another_job_is_refused(small_tiles, path, function, arguments, others):
    function(**arguments, checkpoint=path)
    saved = path.read_bytes()
    for other in others:
        with pytest.raises(gpusim.StoreError, match="from another job"):
            function(**arguments | other, checkpoint=path)
    assert path.read_bytes() == saved


def test_an_index_of_another_shape_or_plan_is_refused(path, tmp_path, many_lists):
    gpusim.Index(SERIES, path=tmp_path / "a").search(checkpoint=path)
    with pytest.raises(gpusim.StoreError, match="from another job"):
        gpusim.Index(SERIES.reshape(-1, 2, 12), path=tmp_path / "b").search(checkpoint=path)
    path.unlink()
    gpusim.Index(SERIES, features="pca").search(approximate=1, checkpoint=path)
    with pytest.raises(gpusim.StoreError, match="from another job"):
        gpusim.Index(SERIES, features="dft").search(approximate=1, checkpoint=path)


def test_findings_go_on_without_their_budget(small_tiles, path):
    with pytest.warns(UserWarning, match="partial"):
        gpusim.motifs(X, 32, time_budget=1e-9, checkpoint=path)
    assert_same(gpusim.motifs(X, 32, checkpoint=path), gpusim.motifs(X, 32, time_budget=1e12), exactly=False)


def test_other_files_and_other_jobs_are_left_alone(path):
    for content, message in (b"notes\n", "is no checkpoint"), (b"gpusim checkpoint 99\n", "a later gpusim"):
        path.write_bytes(content)
        with pytest.raises(gpusim.StoreError, match=message):
            gpusim.matrix_profile(X, 32, checkpoint=path)
        assert path.read_bytes() == content
    path.unlink()
    with checkpoint.checkpointed(path), pytest.raises(gpusim.StoreError, match="another job is using"):
        gpusim.matrix_profile(X, 32, checkpoint=path)


def test_a_time_budget_gives_true_distances_and_can_be_resumed(small_tiles, path, monkeypatch):
    expected, ticks = gpusim.matrix_profile(X, 32, device="cpu"), iter(range(0, 10**9, 1000))
    monkeypatch.setattr("gpusim.runtime.deadline.time", type("Clock", (), {"monotonic": lambda: next(ticks)}))
    coverages = []
    with pytest.warns(UserWarning, match="partial"):
        while (profile := gpusim.matrix_profile(X, 32, device="cpu", checkpoint=path, time_budget=8500)).partial:
            rows = np.flatnonzero(profile.indices >= 0)
            windows = oracle.windows(X, 32, True)
            direct = np.linalg.norm(windows[rows] - windows[profile.indices[rows]], axis=1)
            np.testing.assert_allclose(profile.distances[rows], direct, rtol=1e-6)
            assert "partial" in repr(profile) and profile.discords()["partial"].all()
            coverages.append(profile.coverage)
        assert "partial" in gpusim.discords(X, 32, time_budget="1s")
    assert len(coverages) > 1 and coverages == sorted(set(coverages))
    assert_same((profile.distances, profile.indices), (expected.distances, expected.indices))


@pytest.fixture
def command(tmp_path, path):
    """One that runs for a second or two."""
    np.save(tmp_path / "x.npy", x := signals.make("noise", 150_000))
    line = [sys.executable, "-m", "gpusim", "discords", tmp_path / "x.npy", "-w", "24", "--json", "--checkpoint", path]
    return line, gpusim.discords(x, 24).to_dict("records")


def test_kills_at_random_moments(command, path):
    line, expected = command
    random, sizes = np.random.default_rng(0), [100]
    for kill in signal.SIGKILL, signal.SIGTERM, signal.SIGKILL:
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (path.exists() and path.stat().st_size > sizes[-1] + 1000):
                time.sleep(0.002)
            time.sleep(random.uniform(0, 0.1))
            process.send_signal(kill)
        sizes.append(path.stat().st_size)
    assert json.loads(subprocess.check_output(line)) == expected
    assert sizes[0] < sizes[1] < path.stat().st_size


def test_a_full_disk_stops_the_job_and_loses_nothing(command, path):
    resource, (line, expected) = pytest.importorskip("resource"), command
    full = subprocess.run(
        line,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6)),
    )
    assert (full.returncode, full.stdout, full.stderr.count("\n")) == (2, "", 1) and "cannot be written" in full.stderr
    kept = path.read_bytes()
    assert json.loads(subprocess.check_output(line)) == expected
    assert len(kept) == 10**6 and path.read_bytes().startswith(kept)
