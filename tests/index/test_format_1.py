"""Indexes that were saved in format 1. The files in format-1/ must never be made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import gpusim
from tests import oracle

FOLDER = Path(__file__).with_name("format-1")


def test_an_index_with_features_names_gaps_and_removals(device, tmp_path):
    index = gpusim.Index.open(shutil.copytree(FOLDER / "filter", tmp_path / "copy"), device=device)
    index.verify()
    assert (index.shape, index.normalize, index.gaps) == ((128, 2, 17), True, 1)
    assert index.ids.tolist() == [number for number in range(129) if number != 3]
    assert index.names([0, 99, 100]).tolist() == ["série 0", "série 99", None]
    assert index.series(index.ids[index.ids != 105]).sum() == 4384
    distances, ids = index.search(index.series(7) + np.arange(17), 3)
    assert ids.tolist() == [7, 11, 42] and distances == pytest.approx([3.72109676, 4.14068702, 4.16779756])

    series = np.zeros((131, 2, 17))
    series[index.ids] = index.series(index.ids)
    oracle.check_search(index, None, series, 2)
    assert index.add(series[130]).tolist() == [130]
    oracle.check_search(gpusim.Index.open(index.path), series[::9], series, 4)


def test_a_raw_index_that_is_scanned(device):
    index = gpusim.Index.open(FOLDER / "scan", device=device)
    series = index.series(range(20))
    assert not index.normalize and series.sum() == pytest.approx(340000042.9, abs=1e-5)
    oracle.check_search(index, None, series, 3)


def test_an_index_of_any_length(device):
    index = gpusim.Index.open(FOLDER / "any-length", device=device)
    index.verify()
    series = index.series(index.ids)
    assert (index.shape, index.gaps) == ((19, 2, None), 1)
    assert [x.shape[1] for x in series] == [5 + number % 7 for number in range(20) if number != 6]
    assert sum(x.sum() for x in np.delete(series, 4)) == 111
    truth = np.insert(oracle.elastic_matrix(series, series, gpusim.DTW(1)), 6, np.inf, axis=1)
    oracle.check_neighbors(*index.search(series, 3, gpusim.DTW(1)), truth)


def test_an_index_with_paa_features(device, capsys):
    index = gpusim.Index.open(FOLDER / "paa", device=device)
    index.explain()
    series = index.series(index.ids)
    assert "4 PAA features of 4 samples" in capsys.readouterr().out and series.sum() == 629540
    truth = oracle.elastic_matrix(series + 1, series, gpusim.DTW(1), normalize=False)
    found = index.range_search(series + 1, 20, gpusim.DTW(1))[1]
    assert [sorted(ids) for ids in found] == [np.flatnonzero(row <= 20).tolist() for row in truth]
