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


def test_known_guided_findings(data, device):
    table = data.table("hemoglobin.csv")[6000:14000]
    still = gpusim.annotate.motion(table["Sensor Acceleration"], 600, limit=10_000)
    top = gpusim.motifs(table["Hemoglobin Concentration"], 600, 1, annotation=still, device=device).iloc[0]
    assert (top.start, top.neighbor, top.distance) == pytest.approx((1779, 2471, 6.07399), abs=1e-5)

    x = data.table("eog.csv")["Electric Potential"]
    profile, unclipped = gpusim.matrix_profile(x, 450, device=device), gpusim.annotate.clipping(x, 450)
    top = profile.motifs(1, unclipped).iloc[0]
    assert (top.start, top.neighbor, top.distance) == pytest.approx((6922, 8867, 7.61155), abs=1e-5)
    assert profile.discords(1, unclipped).start[0] == 9073


@pytest.mark.parametrize("name", ["135", "152", "nyc_taxi"])
def test_the_top_discord_with_no_window_is_a_labelled_anomaly(data, real_device, name):
    x, ranges = data.labelled(name)
    top = gpusim.discords(x, device=real_device).iloc[0]
    assert any(top.start <= last and first < top.start + top.window for first, last in ranges)
