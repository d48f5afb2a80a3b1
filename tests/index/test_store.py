"""A saved index is whole after any failure, and damage is refused."""

import errno
import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import faiss
import numpy as np
import pytest

import gpusim
from gpusim.index import folder
from gpusim.kernels.cpu.rows import checksums
from gpusim.kernels.lists import Rows
from tests import oracle, signals

SERIES = signals.archive("walks", 300, 24)
CHANGES = {
    "add": lambda path: gpusim.Index.open(path).add(SERIES[200:], names=map(str, range(200, 300))),
    "remove": lambda path: gpusim.Index.open(path).remove(range(1, 20)),
    "remove most": lambda path: gpusim.Index.open(path).remove(range(1, 150)),
}


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "índex 1"
    gpusim.Index(SERIES[:200], path=path, names=map(str, range(200)), features="pca").remove(0)
    return path


def check_whole(path):
    index = gpusim.Index.open(path)
    index.verify()
    assert index.names(index.ids).tolist() == list(map(str, index.ids))
    oracle.check_search(index, SERIES[::60], SERIES, 3, device="cpu")
    return index.ids.tolist()


def snapshots(path, change, monkeypatch):
    """What a kill would leave before each step that writes, with the newest unsynced file whole or half written."""
    copies = []

    def watch(owner, name):
        step = getattr(owner, name)

        def watched(*arguments, **options):
            if path.exists() and len(copies) == busy[0]:
                busy[0] = -1
                copies.append(shutil.copytree(path, path.with_name(f"copy {len(copies)}")))
                if name == "fsync" and os.path.isfile(link := f"/proc/self/fd/{arguments[0]}"):
                    os.truncate(copies[-1] / Path(os.readlink(link)).name, os.path.getsize(link) // 2)
                busy[0] = len(copies)
            return step(*arguments, **options)

        patch.setattr(owner, name, watched)

    busy = [0]
    with monkeypatch.context() as patch:
        for owner, name in (os, "fsync"), (os, "replace"), (Path, "unlink"):
            watch(owner, name)
        change(path)
    return copies


@pytest.mark.parametrize("change", CHANGES)
def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(saved, monkeypatch, change):
    old = check_whole(saved)
    copies = snapshots(saved, CHANGES[change], monkeypatch)
    new, states = check_whole(saved), [check_whole(copy) for copy in copies]
    assert states == [old] * states.count(old) + [new] * states.count(new) and old in states and new in states
    for copy in copies[: states.count(old)]:
        CHANGES[change](copy)
        assert check_whole(copy) == new
        assert len(os.listdir(copy)) == len(os.listdir(saved))


def test_a_killed_build_can_be_run_again(tmp_path, monkeypatch):
    def build(path):
        gpusim.Index(SERIES, path=path, names=map(str, range(300)))

    unfinished = 0
    for copy in snapshots(tmp_path / "index", build, monkeypatch):
        if not (copy / "manifest.json").exists():
            with pytest.raises(gpusim.StoreError, match="has not finished"):
                gpusim.Index.open(copy)
            unfinished += 1
            build(copy)
        assert len(check_whole(copy)) == 300
    assert unfinished >= 5


@pytest.mark.parametrize("change", CHANGES)
def test_a_full_disk_leaves_the_old_state(saved, change):
    old, files, failures = check_whole(saved), sorted(os.listdir(saved)), 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in np.geomspace(50, 1e5, 25).astype(int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
        try:
            CHANGES[change](saved)
            break
        except gpusim.StoreError as error:
            assert os.strerror(errno.EFBIG) in str(error)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        failures += 1
        assert (check_whole(saved), sorted(os.listdir(saved))) == (old, files)
    assert failures > 5 and check_whole(saved) != old


def test_a_full_disk_while_faiss_writes_is_named(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    gpusim.Index(np.eye(900)[:1])
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # the padded block is the largest file
    try:
        with pytest.raises(gpusim.StoreError, match=os.strerror(errno.EFBIG)):
            gpusim.Index(np.eye(900)[:1], path=tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


WRITER = """
import sys, numpy, gpusim
index = gpusim.Index.open(sys.argv[1])
for _ in range(int(sys.argv[2])):
    value = numpy.random.default_rng().random()
    print(index.add([value, 0, 0])[0], value, flush=True)
"""


def test_writers_take_turns_while_others_read_and_one_is_killed(tmp_path):
    gpusim.Index([[0, 0, 0]], False, tmp_path)
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, count], stdout=subprocess.PIPE, text=True)
        for count in ("60", "60", "100000")
    ]
    first, sizes = writers[2].stdout.readline(), []
    while None in (writers[0].poll(), writers[1].poll()):
        sizes.append(len(gpusim.Index.open(tmp_path)))
        if sizes[-1] > 60:
            writers[2].kill()
    writers[2].kill()
    lines = (first + "".join(writer.stdout.read() for writer in writers)).splitlines()
    assert [writer.wait() for writer in writers] == [0, 0, -9] and sizes == sorted(sizes)

    index = gpusim.Index.open(tmp_path)
    assert len(index) - 1 - len(lines) in (0, 1)  # the last may be saved but not yet reported
    for number, value in map(str.split, lines):
        assert index.series(int(number))[0] == float(value)


def test_a_reader_keeps_its_state_and_a_writer_catches_up(saved):
    reader, writer = gpusim.Index.open(saved), gpusim.Index.open(saved)
    CHANGES["remove most"](saved)
    assert len(reader) == 199
    oracle.check_search(reader, SERIES[:5], SERIES, 3)
    writer.add(SERIES[200], "200")
    assert check_whole(saved) == writer.ids.tolist() == list(range(150, 201))


def test_opening_starts_again_if_a_writer_deletes_a_file_meanwhile(saved, monkeypatch):
    read = folder.Folder.read

    def overtaken(self, entry):
        monkeypatch.undo()
        CHANGES["remove most"](saved)
        return read(self, entry)

    monkeypatch.setattr(folder.Folder, "read", overtaken)
    assert len(gpusim.Index.open(saved)) == 50


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[int(place * (len(content) - 2))] ^= 4
    path.write_bytes(content)


HARMS = {
    "missing": lambda path: path.unlink(),
    "emptied": lambda path: os.truncate(path, 0),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 9),
    "first byte": lambda path: flip(path, 0),
    "middle byte": lambda path: flip(path, 0.5),
    "last byte": lambda path: flip(path, 1),
}


@pytest.mark.parametrize("harm", HARMS)
def test_damage_to_any_file_is_refused_by_name(saved, tmp_path, harm):
    names = set(os.listdir(saved)) - {"gpusim.lock"}
    assert len(names) == 7
    for name in names:
        copy = shutil.copytree(saved, tmp_path / f"without {name[:-1]}")
        HARMS[harm](copy / name)
        with pytest.raises(gpusim.StoreError, match=name):
            gpusim.Index.open(copy).search(SERIES[:200], 1)


@pytest.mark.parametrize(
    "use",
    [
        lambda index: index.search(SERIES[100], 1),
        lambda index: index.range_search(SERIES[100], 0),
        lambda index: index.search(k=1),
        lambda index: index.series(100),
        lambda index: index.add(SERIES[200:]),  # which would merge it
        lambda index: index.verify(),
    ],
)
def test_a_damaged_series_is_never_used(device, saved, use):
    np.load(next(saved.glob("*.values.npy")), mmap_mode="r+")[100, [3, 4]] = SERIES[100, [4, 3]]
    with pytest.raises(gpusim.StoreError, match=r"values\.npy is damaged"):
        use(gpusim.Index.open(saved, device=device))


def test_a_newer_format_is_refused(saved):
    (saved / "manifest.json").write_text('{"format": 2}')
    with pytest.raises(gpusim.StoreError, match=r"has format 2, .* up to format 1; upgrade"):
        gpusim.Index.open(saved)


def test_nothing_is_ever_built_over(saved, tmp_path):
    index = gpusim.Index.open(saved)
    with pytest.raises(gpusim.StoreError, match="already an index"):
        gpusim.Index(SERIES, path=saved)
    (saved / "manifest.json").unlink()
    files = sorted(tmp_path.rglob("*"))
    for path in saved, tmp_path, saved / "gpusim.lock":
        with pytest.raises(gpusim.StoreError, match="holds other data"):
            gpusim.Index(SERIES, path=path)
    with pytest.raises(gpusim.StoreError, match="not an index"):
        index.add(SERIES)
    assert sorted(tmp_path.rglob("*")) == files


def test_the_files_open_in_their_own_libraries(saved):
    np.testing.assert_array_equal(np.load(next(saved.glob("*.values.npy"))), SERIES[:200])
    table = np.load(next(saved.glob("*.series.npy")))
    assert (table["ids"].tolist(), table["lengths"].tolist()) == (list(range(200)), [24] * 200)
    shutil.copy(next(saved.glob("*.faiss")), copy := saved.parent / "lists.faiss")
    assert faiss.read_index(str(copy)).invlists.list_size(0) == 256


def test_a_second_feature_set_is_kept(saved):
    manifest = json.loads((saved / "manifest.json").read_text())
    (record,) = manifest["segments"]
    record["features"]["other"] = record["features"]["euclidean"]
    record["files"].update({f"other {part}": record["files"][f"euclidean {part}"] for part in ("lists", "bounds")})
    folder.Folder(saved).commit({key: value for key, value in manifest.items() if key != "checksum"})
    CHANGES["remove"](saved)
    assert set(gpusim.Index.open(saved)._state.segments[0].features) == {"euclidean", "other"}


def test_a_writer_deletes_only_its_own_files(saved):
    np.save(mine := saved / "1704067200000001.npy", SERIES[200:])
    gpusim.Index.open(saved).add(mine, names=map(str, range(200, 300)))
    assert mine.exists() and len(check_whole(saved)) == 299


def test_a_stale_manifest_costs_no_data(saved):
    index, stale = gpusim.Index.open(saved), (saved / "manifest.json").read_bytes()
    index.add(SERIES[200:])
    files = sorted(os.listdir(saved))
    (saved / "manifest.json").write_bytes(stale)
    with pytest.raises(gpusim.StoreError, match="is missing"):
        index.add(SERIES)
    assert sorted(os.listdir(saved)) == files


def test_another_index_at_the_same_path_is_left_alone(saved):
    old = gpusim.Index.open(saved)
    shutil.rmtree(saved)
    gpusim.Index(np.eye(9), path=saved)
    with pytest.raises(gpusim.StoreError, match="another index"):
        old.remove(5)


@pytest.mark.parametrize("part", ["series.npy", "names.json", "faiss"])
def test_damage_after_opening_is_not_passed_on(saved, part):
    index = gpusim.Index.open(saved)
    np.memmap(next(saved.glob(f"*.{part}")))[300] ^= 1
    for use in index.verify, lambda: index.add(SERIES[200:]):
        with pytest.raises(gpusim.StoreError, match=f"{part} is damaged"):
            use()


@pytest.mark.parametrize("part", ["values.npy", "series.npy", "names.json", "faiss"])
def test_truncation_after_opening_is_refused(saved, part):
    index = gpusim.Index.open(saved)
    os.truncate(next(saved.glob(f"*.{part}")), 0)
    with pytest.raises(gpusim.StoreError, match="truncated"):
        index.search(SERIES)


@pytest.mark.parametrize("values", [(0, 1), (-1, 1), (3, 4.5)])
def test_checksums_tell_similar_series_apart(values):
    series = np.array(values, float)[np.arange(2**14)[:, None] >> np.arange(14) & 1]
    assert len(set(checksums(Rows.of(series, False), np.arange(len(series))))) == len(series)
