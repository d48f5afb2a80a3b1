"""Known results on public data. The values are STUMPY 1.14.1's."""

import numpy as np
import pytest

import gpusim
from tests import oracle


@pytest.mark.parametrize(
    ("name", "column", "rows", "m", "expected"),
    [
        ("steamgen.csv", "steam flow", slice(None), 640, (643, 8724, 5.49162)),
        ("hemoglobin.csv", "Hemoglobin Concentration", slice(6000, 14000), 600, (3995, 5995, 4.10635)),
        ("eog.csv", "Electric Potential", slice(None), 450, (681, 1421, 7.19428)),
    ],
)
def test_known_motifs(data, device, name, column, rows, m, expected):
    top = gpusim.motifs(data.table(name)[column][rows], m, k=1, device=device).iloc[0]
    assert (top.start, top.neighbor, top.distance) == pytest.approx(expected, abs=1e-5)


def test_known_discord(data, device):
    top = gpusim.discords(data.table("steamgen.csv")["steam flow"], 640, k=1, device=device).iloc[0]
    assert (top.start, top.distance) == pytest.approx((3864, 23.47617), abs=1e-5)


def test_a_dropout_is_not_a_finding(data, device):
    x = data.table("steamgen.csv")["steam flow"].to_numpy(copy=True)
    x[6000:7000] = x[6000]
    profile = gpusim.matrix_profile(x, 640, device=device)
    motifs, discords = profile.motifs(10), profile.discords(10)
    reported = [*motifs.occurrences.sum(), *discords.start, *discords.neighbor]
    assert (motifs.start[0], len(discords)) == (643, 10)
    assert not oracle.flat_windows(x, 640)[reported].any()


@pytest.mark.parametrize("normalize", [True, False])
def test_strain_near_1e_minus_19(data, device, normalize):
    x = data.ligo()[: 40_000 if device == "cpu" else 900]
    rows = range(0, len(x) - 128, len(x) // 12)
    profile = gpusim.matrix_profile(x, 128, normalize=normalize, device=device)
    oracle.check_profile(profile, x, 128, normalize=normalize, rows=rows)
    distances = gpusim.distance_profile(x[300:428], x, normalize=normalize, device=device)
    oracle.check_distance_profile(distances, x[300:428], x, normalize)
    assert distances[300] == 0


def test_a_whole_ecg_record(data, real_device):
    x = data.ecg(100)
    profile = gpusim.matrix_profile(x, 256, device=real_device)
    sampled = np.random.default_rng(0).integers(len(x) - 255, size=4)
    rows = [*sampled, profile.motifs(1).start[0], profile.discords(1).start[0]]
    oracle.check_profile(profile, x, 256, rows=rows)
