import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, image
from matplotlib.figure import Figure

import gpusim
from gpusim import plot
from gpusim.plot.traces import envelope
from tests import signals

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = signals.make("walk", 900)


def standard(values):
    return (values - values.mean()) / values.std()


def drawn(line):
    """A short series has each sample twice, as its own least and greatest value."""
    return line.get_ydata()[::2]


def pixels(figure):
    return image.imread(io.BytesIO(figure._repr_png_()))


@pytest.mark.parametrize("length", [1, 2499, 2501, 3_000_017])
def test_envelopes_hold_every_extreme(length):
    values = np.random.default_rng(length).standard_normal(length)
    values[5:1300], values[7::1000] = np.nan, np.inf
    starts, lows, highs = envelope(values)
    groups = pd.Series(values).replace(np.inf, np.nan).groupby(np.searchsorted(starts, np.arange(length), "right"))
    np.testing.assert_array_equal([lows, highs], [groups.min(), groups.max()])
    assert len(starts) <= 2500


@pytest.mark.parametrize("around", [0, np.nan], ids=["spike", "between gaps"])
def test_one_sample_in_millions_shows(around):
    x = np.zeros(5_000_000, np.float32)
    x[3_000_000:3_500_000], x[3_210_987] = around, 1
    picture = pixels(figure := plot.recording(x))
    column, row = figure.axes[0].transData.transform([3_210_987, 0.995]).round().astype(int)
    assert picture[len(picture) - row - 2 : len(picture) - row + 3, column - 2 : column + 3, :3].min() < 0.7


def test_zooming_brings_out_the_samples():
    x = np.random.default_rng(0).standard_normal(10**6)
    axes = plot.recording(gpusim.Recording(x, 1000)).axes[0]
    axes.set_xlim(10.0001, 10.01)  # minutes
    assert drawn(axes.lines[0]).tolist() == x[600_006:600_602].tolist()


def test_a_profile_marks_its_findings_in_clock_time():
    x = pd.Series(X, pd.date_range("2024", periods=900, freq="h"), name="flow")
    profile = gpusim.matrix_profile(x, "1D")
    rug, above, below = plot.profile(profile, table := profile.discords(2), x=x).axes
    assert [label.get_text() for label in rug.get_yticklabels()] == ["discord 1", "discord 2"]
    assert (above.get_ylabel(), drawn(above.lines[0]).tolist()) == ("flow", X.tolist())
    assert drawn(below.lines[0]).tolist() == profile.distances.tolist()
    assert below.lines[1].get_xydata().tolist() == [[dates.date2num(table["time"][0]), table["distance"][0]]]


def test_motifs_and_discords_are_drawn_as_compared():
    table = gpusim.motifs(X, 30, 1, radius=3)
    lines = plot.motifs(X, table).axes[0].lines
    assert len(lines) == len(table["occurrences"][0]) > 2
    for line, start in zip(lines, table["occurrences"][0], strict=True):
        np.testing.assert_allclose(drawn(line), standard(X[start : start + 30]), atol=1e-9)
    table = gpusim.discords(X[:100], 30, 1, other=X[300:], normalize=False)
    own, nearest = plot.discords(X[:100], table, other=X[300:], normalize=False).axes[0].lines
    assert np.linalg.norm(drawn(own) - drawn(nearest)) == pytest.approx(table["distance"][0])


def test_queries_are_drawn_with_their_results():
    index = gpusim.Index(series := X.reshape(30, 30), names=[f"${number}_" for number in range(30)])
    distances, ids = index.search(series[4], 3)
    lines = plot.neighbors(series[4], index, ids, distances).axes[0].lines
    assert [np.linalg.norm(drawn(line) - drawn(lines[0])) for line in lines[1:]] == pytest.approx(distances, abs=1e-6)
    distances, starts = gpusim.find(X[40:70], X, 3)
    above, below = plot.matches(X[40:70], X, starts, distances).axes
    assert [patch.get_x() for patch in above.patches] == starts.tolist() and len(below.lines) == 4


@pytest.mark.parametrize("metric", [gpusim.DTW(5), gpusim.LCSS(0.3, "10%")])
def test_an_alignment_shows_its_path_and_envelope(metric):
    _, path, around = plot.alignment(X[:60], X[5:70], metric).axes
    assert path.lines[0].get_xydata().tolist() == gpusim.warping_path(X[:60], X[5:70], metric)[1].tolist()
    assert around.collections[0].get_paths()[0].vertices[:, 1].max() == pytest.approx(
        standard(X[:60]).max() + getattr(metric, "epsilon", 0)
    )


def test_the_evidence_names_the_period():
    x = gpusim.Recording(np.sin(np.arange(3000) * 2 * np.pi / 50) + signals.make("noise", 3000) / 9, 100)
    assert "period of 50 samples (500 ms)" in plot.windows(x).axes[0].get_legend().get_texts()[1].get_text()


def test_awkward_input_is_drawn():
    channels = np.array([X, np.where(np.arange(900) % 300 < 40, np.nan, 1e-19 * X), np.zeros(900)])
    x = gpusim.Recording(channels, 4096, "2024-01-01T12:00+05:30", [r"$\oops$", "_hidden", "a\nb"])
    profile = gpusim.multichannel_profile(x, 30)
    for figure in (
        plot.profile(profile),
        plot.discords(x, profile.discords()),
        plot.motifs(x, profile.motifs()[:0]),
        plot.recording([1.0]),
    ):
        assert pixels(figure)[..., :3].min() < 0.7
    assert plot.recording(X, figure=(own := Figure())) is own


def test_a_table_of_another_series_is_refused():
    with pytest.raises(gpusim.InputError, match="pass the series that was searched"):
        plot.motifs(X[:50], gpusim.motifs(X, 30))
    with pytest.raises(gpusim.InputError, match="one query"):
        plot.matches(X[:30], X, np.zeros((2, 3), int))
    with pytest.raises(gpusim.InputError, match="as they were in the search"):
        plot.discords(X[:450], gpusim.discords(X[:450], 30, other=X[450:]))
    with pytest.raises(gpusim.InputError, match="before the distances"):
        plot.matches(X[:30], X, *gpusim.find(X[:30], X))


def test_the_channel_of_a_finding_is_among_those_shown():
    channels = np.sin(np.arange(12 * 400).reshape(12, 400) / 5) + signals.make("noise", 400) / 99
    channels[11, 200:210] += 3
    figure = plot.recording(channels, gpusim.discords(channels, 30, 1, channels=1))
    assert (figure.axes[1].get_title("left"), figure.axes[-1].get_ylabel()) == ("8 of 12 channels", "channel 11")


def test_no_line_crosses_a_jump_in_time():
    x = pd.Series(X, pd.date_range("2024", periods=900, freq="h")).drop(
        pd.date_range("2024-01-09", "2024-01-30", freq="h")
    )
    assert np.flatnonzero(np.isnan(drawn(plot.recording(x).axes[0].lines[0]))).tolist() == [192]
