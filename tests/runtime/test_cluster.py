"""A real Dask cluster of two worker processes, on the loopback address."""

import json
import os
import signal

import dask.array
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster

import gpusim
from gpusim.cli.main import main
from gpusim.runtime import cluster, tiles
from tests import oracle, signals
from tests.long_jobs import CALLS, SERIES, X, Y, _index, assert_same


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "scheduler_port": 0}
    with LocalCluster(dashboard_address=None, **options) as local, Client(local, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def two_workers(client, small_tiles, monkeypatch):
    monkeypatch.setattr(cluster, "_GROWTH", {})  # so that the small tiles hold
    client.wait_for_workers(2)


def tasks_done(client):
    counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
    return np.array([counts[name] for name in sorted(counts)])


def test_a_cluster_gives_the_same_answer(client, call, tmp_path):
    before = tasks_done(client)
    found = call(device=client, checkpoint=tmp_path / "job")
    assert (after := tasks_done(client)).sum() > before.sum() + 3
    assert_same(found, call(device="cpu"), exactly=False)
    assert_same(call(device=client, checkpoint=tmp_path / "job"), found)
    assert tasks_done(client).tolist() == after.tolist()


@pytest.mark.parametrize("name", ["profile", "search"])
def test_killing_a_worker_changes_nothing(client, monkeypatch, name):
    expected, merge, merged = CALLS[name](device=client), tiles._merge, []
    victim = next(iter(client.run(os.getpid).values()))

    def kill_midway(job, tile, outcome):
        merged.extend([tile] * (job.portable and job.label != "seeding"))
        if len(merged) == 3:
            os.kill(victim, signal.SIGKILL)
        merge(job, tile, outcome)

    monkeypatch.setattr(tiles, "_merge", kill_midway)
    assert_same(CALLS[name](device=client), expected)
    assert len(merged) > 12 and victim not in client.run(os.getpid).values()


def test_an_archive_is_sharded_and_sent_once(client, monkeypatch, tmp_path):
    index, scatter, homes = gpusim.Index(SERIES[:150], path=tmp_path / "index"), client.scatter, []
    index.add(SERIES[150:])

    def noting(*arguments, **options):
        futures = scatter(*arguments, **options)
        homes.extend(client.who_has(futures).values())
        return futures

    monkeypatch.setattr(client, "scatter", noting)
    for queries in SERIES[:30] + 1, SERIES[30:60] + 1:
        oracle.check_neighbors(
            *index.search(queries, 5, device=client), oracle.elastic_matrix(queries, SERIES, gpusim.DTW(0))
        )
    assert [len(workers) for workers in homes] == [1, 1] and homes[0] != homes[1]


def test_workers_see_every_edit(client):
    index, queries = gpusim.Index(SERIES), SERIES[:30]
    for number, metric in enumerate([gpusim.Euclidean(), gpusim.DTW(2), gpusim.Euclidean(), gpusim.DTW(2)]):
        index.remove(number)
        assert_same(index.search(queries, 3, metric, device=client), index.search(queries, 3, metric), exactly=False)


def test_recordings_too_large_to_share_travel_in_parts(client):
    with gpusim.settings(memory="16MB"):
        recordings = [np.tile(X, 60), Y[:50], -Y]
        assert_same(gpusim.find(Y[:40], recordings, 4, device=client), gpusim.find(Y[:40], recordings, 4))


def test_a_mistake_found_on_a_worker_reaches_the_caller(client):
    with pytest.raises(gpusim.InputError, match="query 17 holds a value over"):
        _index(SERIES).search(
            np.where(np.arange(30)[:, None] == 17, 1e300, SERIES[:30].astype(float)) * SERIES[:30], device=client
        )


@pytest.mark.parametrize("library", ["dask", "zarr"])
def test_lazy_arrays_are_sources(client, tmp_path, library):
    def lazy(array):
        chunks = (*array.shape[:-1], 500) if array.shape[-1] > 500 else (50, array.shape[-1])
        if library == "dask":
            return dask.array.from_array(array, chunks)
        return zarr.create_array(tmp_path / str(len(os.listdir(tmp_path))), data=array, chunks=chunks)

    both = np.array([X, Y])
    for device in "cpu", client:
        assert_same(
            gpusim.find(X[:40], lazy(X), 3, gpusim.DTW(2), device=device), gpusim.find(X[:40], X, 3, gpusim.DTW(2))
        )
        assert_same(
            gpusim.find(both[:, :40], [lazy(both), lazy(-both)], device=device),
            gpusim.find(both[:, :40], [both, -both]),
        )
    assert_same(gpusim.Index(lazy(SERIES)).search(lazy(SERIES[:60])), gpusim.Index(SERIES).search(SERIES[:60]))
    assert_same(gpusim.motifs(lazy(X), 20), gpusim.motifs(X, 20))
    assert_same(gpusim.pairwise(lazy(SERIES)), gpusim.pairwise(SERIES))


def test_find_reads_a_lazy_recording_a_stretch_at_a_time(monkeypatch):
    sizes, read = [], dask.array.Array.__array__
    monkeypatch.setattr(dask.array.Array, "__array__", lambda part, *how, **more: sizes.append(part.size) or read(part))
    assert_same(gpusim.find(X[:40], dask.array.from_array(X, 100)), gpusim.find(X[:40], X))
    assert 0 < max(sizes) < 600


def test_the_command_line(client, tmp_path, capsys):
    np.save(path := tmp_path / "x.npy", x := signals.make("walk", 3000))
    before = tasks_done(client).sum()
    assert main(["motifs", str(path), "-w", "20", "--json", "--scheduler", client.scheduler.address]) == 0
    assert json.loads(capsys.readouterr().out) == gpusim.motifs(x, 20).to_dict("records")
    assert tasks_done(client).sum() > before
