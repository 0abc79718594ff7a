"""A machine without CuPy, without a driver or without a device."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import teachgrad as torch
from tests.gpu.hardware import cupy_replaced

pytestmark = pytest.mark.gpu


def failing(message):
    def count():
        raise RuntimeError(message)

    return SimpleNamespace(cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=count)))


@pytest.mark.parametrize(
    ("cupy", "reason"),
    [
        (None, "CuPy is not installed"),
        (failing("cudaErrorInsufficientDriver: CUDA driver version is…"), "no NVIDIA driver"),
        (failing("cudaErrorNoDevice: no CUDA-capable device is detected"), "No CUDA GPUs"),
        (failing("cudaErrorUnknown: unknown error"), "reports cudaErrorUnknown"),
    ],
)
def test_asking_for_cuda_says_what_is_missing(cupy, reason):
    with cupy_replaced({"cupy": cupy}):
        assert not torch.cuda.is_available() and torch.cuda.device_count() == 0
        for ask in torch.ones(1).cuda, torch.nn.Linear(1, 1).cuda, torch.cuda.synchronize:
            with pytest.raises(RuntimeError, match=f"(?s){reason}.*cuda12.*cuda13"):
                ask()


def test_what_scripts_call_in_passing_does_nothing():
    with cupy_replaced({"cupy": None}):
        torch.manual_seed(1)
        torch.cuda.manual_seed_all(2)
        torch.cuda.empty_cache()
        torch.cuda.set_device(-1)
        assert torch.initial_seed() == 1 and torch.cuda.get_rng_state_all() == []
        assert torch.cuda.memory_allocated() == torch.cuda.max_memory_allocated() == 0


def test_cupy_is_not_imported_until_it_is_asked_for():
    program = "import sys, teachgrad; teachgrad.ones(1).exp(); print('cupy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
