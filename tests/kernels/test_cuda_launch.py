"""What only the CUDA launchers and kernels can get wrong."""

import numpy as np
import pytest

import gpusim
from gpusim.kernels.cuda.sources import Variant
from gpusim.runtime.devices import choose_backend
from tests import oracle, profile_oracle, signals
from tests.emulator.build import KernelFault
from tests.emulator.cupy_like import RawKernel


@pytest.fixture
def checked(emulated, monkeypatch):
    monkeypatch.setattr(RawKernel, "checked", True)
    return emulated


def exercise(device, m=24, normalize=True):
    x, other = signals.make("gaps", m + 170), signals.make("walk", m + 1200)
    for partner in None, other:
        profile = gpusim.matrix_profile(x, m, partner, normalize=normalize, device=device)
        oracle.check_profile(profile, x, m, partner, normalize)
    oracle.check_distance_profile(gpusim.distance_profile(other[:300], other, device=device), other[:300], other)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("m", "stride"), [(24, 1), (24, 4), (200, 64)])
def test_no_races_or_overruns(checked, force, m, stride, normalize):
    force(checked, stride=stride, tile=128 if stride == 4 else None)
    exercise(checked, m, normalize)


@pytest.mark.parametrize("normalize", [True, False])
def test_no_races_or_overruns_with_several_neighbours_or_channels(checked, normalize):
    x, options = signals.make("gaps", 190), {"normalize": normalize, "device": checked}
    for separate in False, True:
        profile = gpusim.matrix_profile(x, 9, k=3, separate=separate, **options)
        truth = profile_oracle.matrix(x, 9, normalize=normalize)
        profile_oracle.check_rows(profile.distances, profile.indices, truth, x, 9, normalize, separate)
    channels = [x, signals.make("spikes", 190), x[::-1]]
    expected = profile_oracle.channel_means(channels, 9, normalize).min(axis=2)
    np.testing.assert_allclose(gpusim.multichannel_profile(channels, 9, **options).distances, expected, 1e-6, 1e-5)


@pytest.mark.parametrize(
    ("right", "wrong", "fault"),
    [
        ("__syncthreads();\n    float held", "float held", "shared memory"),
        ("| after;\n    }\n    __syncthreads();", "| after;\n    }", "race on shared memory"),
        ("atomicAdd(count, (length + 32ull) / 64 << 32 | 1)", "(*count)++", "race on global memory"),
        ("c < OUTPUTS && first + c < count", "c < OUTPUTS && first + c <= count", "out of bounds"),
        ("if (pair >= count) return;", "if (pair >= count || lane == 7) return;", "never reaches"),
        ("if (steps <= 0) return;", "if (steps <= 0 || threadIdx.x > 95) return;", "same barrier"),
        ("const double* __restrict__ query", "const float* query", "takes"),
    ],
)
def test_the_emulator_catches_planted_faults(checked, monkeypatch, right, wrong, fault):
    code = Variant.code.fget
    assert any(right in code(Variant(name)) for name in ("screen_strips", "refine_runs", "sliding_dot"))
    monkeypatch.setattr(Variant, "code", property(lambda variant: code(variant).replace(right, wrong)))
    with pytest.raises((KernelFault, TypeError), match=fault):
        exercise(checked)


@pytest.mark.parametrize(("limit", "value"), [("queue", 1), ("refine_pairs", 20_000)])
def test_a_full_queue_is_retried(cuda_device, monkeypatch, limit, value):
    backend, launches, batches = choose_backend(cuda_device), [], []
    launch, screen = backend.launch, backend.screen

    def counted_launch(variant, *arguments):
        launches.append(variant.name)
        launch(variant, *arguments)

    def counted_screen(*arguments):
        for runs in screen(*arguments):
            batches.append(len(runs))
            yield runs

    monkeypatch.setattr(backend, limit, value)
    monkeypatch.setattr(backend, "launch", counted_launch)
    monkeypatch.setattr(backend, "screen", counted_screen)
    x = signals.make("noise", 2400)
    profile = gpusim.matrix_profile(x, 8, device=cuda_device)
    assert launches.count("screen_strips") > len(batches)
    oracle.check_profile(profile, x, 8)
    np.testing.assert_allclose(profile.distances, gpusim.matrix_profile(x, 8, device="cpu").distances, rtol=1e-6)


def test_channels_are_joined_in_several_launches(cuda_device, monkeypatch):
    monkeypatch.setattr(choose_backend(cuda_device), "refine_pairs", 1)
    monkeypatch.setattr("gpusim.kernels.cuda.backend._FEWEST_BLOCKS", 4)
    x = signals.archive("walks", 2, 1200)
    found, expected = (gpusim.multichannel_profile(x, 9, device=device).distances for device in (cuda_device, "cpu"))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_many_neighbours_count_against_the_memory_of_a_gpu(emulated):
    with gpusim.settings(memory="1000GB"), pytest.raises(gpusim.DeviceError, match="MB there"):
        gpusim.matrix_profile(np.zeros(10**5), 8, k=2000, device=emulated)
