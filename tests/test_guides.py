"""The guides, as they are written."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from gpusim.cli.main import main

GUIDES = sorted((Path(__file__).parents[1] / "docs" / "guides").glob("*.md"))


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_runs_and_prints_what_it_shows(guide, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for pattern in "recordings/mitdb/100.*", "archives/ECG5000*", "recordings/hemoglobin.csv", "recordings/vic_*":
        for path in data.FOLDER.glob(pattern):
            Path(path.name).symlink_to(path)
    text = guide.read_text()
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        assert main(shlex.split(line)[1:]) == 0
    examples = doctest.DocTestParser().get_doctest(text.replace("```", "\n"), {}, guide.name, None, 0)
    assert doctest.DocTestRunner().run(examples) == (0, text.count(">>> "))
    assert all(Path(name).stat().st_size for name in re.findall(r"\w+\.(?:png|html)", text))
