from concurrent.futures import ThreadPoolExecutor

import pytest

import gpusim
from gpusim.runtime.settings import current


def test_blocks_nest_restore_and_stay_in_their_thread():
    default = current()
    with gpusim.settings(threads=7, memory="1.5 GiB"):
        with pytest.raises(KeyError), gpusim.settings(threads=9, progress=True):
            assert (current().threads, current().memory, current().progress) == (9, 3 * 2**29, True)
            raise KeyError
        assert (current().threads, current().progress) == (7, None)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(current).result() == default
    assert current() == default


@pytest.mark.parametrize(
    ("given", "size"), [("8GB", 8 * 10**9), ("512mib", 2**29), ("2G", 2 * 10**9), (4e9, 4 * 10**9)]
)
def test_sizes(given, size):
    with gpusim.settings(memory=given):
        assert current().memory == size


@pytest.mark.parametrize(
    "bad", [{"threads": 0}, {"threads": "2"}, {"memory": "lots"}, {"memory": "8XB"}, {"memory": 0}]
)
def test_bad_settings(bad):
    with pytest.raises(gpusim.InputError, match=f"{next(iter(bad))} must be"), gpusim.settings(**bad):
        pass
