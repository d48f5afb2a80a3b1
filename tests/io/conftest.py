import pytest

import gpusim


@pytest.fixture
def read(tmp_path):
    """Save some content, and read it."""

    def read(content, column=None, name="a.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gpusim.read(tmp_path / name, column, **options)

    return read
