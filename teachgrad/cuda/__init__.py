"""`torch.cuda`: asking about the GPUs, waiting for them, and seeing what they hold.

What PyTorch lets a program call on a machine without a GPU, it may call here too.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from teachgrad import random
from teachgrad._compat import lazy
from teachgrad.core.arrays import devices, gpu
from teachgrad.core.arrays.devices import Device
from teachgrad.core.arrays.gpu import OutOfMemoryError as OutOfMemoryError
from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.casting import TENSOR_TYPES
from teachgrad.core.tensor import Tensor

BoolTensor = TENSOR_TYPES["torch.cuda.BoolTensor"]
ByteTensor = TENSOR_TYPES["torch.cuda.ByteTensor"]
CharTensor = TENSOR_TYPES["torch.cuda.CharTensor"]
ShortTensor = TENSOR_TYPES["torch.cuda.ShortTensor"]
IntTensor = TENSOR_TYPES["torch.cuda.IntTensor"]
LongTensor = TENSOR_TYPES["torch.cuda.LongTensor"]
BFloat16Tensor = TENSOR_TYPES["torch.cuda.BFloat16Tensor"]
HalfTensor = TENSOR_TYPES["torch.cuda.HalfTensor"]
FloatTensor = TENSOR_TYPES["torch.cuda.FloatTensor"]
DoubleTensor = TENSOR_TYPES["torch.cuda.DoubleTensor"]


# Which GPUs there are


def device_count() -> int:
    return gpu.survey()[0]


def is_available() -> bool:
    return device_count() > 0


def init() -> None:
    gpu.library()


def is_initialized() -> bool:
    return gpu.cupy is not None


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """CuPy has it from version 14 on, and teachgrad computes it in float32 on any GPU."""
    return (
        is_available()
        and including_emulation
        and int(gpu.library().__version__.split(".")[0]) >= 14
    )


def _index(device: Device) -> int:
    named = devices.device("cuda" if device is None else device)
    if named.type != "cuda":
        raise user_error(ValueError, f"Expected a cuda device, but got: {named}.")
    return gpu.checked_index(named.index)


@dataclass(frozen=True)
class _CudaDeviceProperties:
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def get_device_properties(device: Device = None) -> _CudaDeviceProperties:
    found = gpu.library().cuda.runtime.getDeviceProperties(_index(device))
    numbers = [found[key] for key in ("major", "minor", "totalGlobalMem", "multiProcessorCount")]
    return _CudaDeviceProperties(found["name"].decode(), *numbers)


def get_device_name(device: Device = None) -> str:
    return get_device_properties(device).name


def get_device_capability(device: Device = None) -> tuple[int, int]:
    properties = get_device_properties(device)
    return properties.major, properties.minor


# The current one, which is what a plain "cuda" means


def current_device() -> int:
    return _index(None)


def _means_no_gpu(device: Device) -> bool:
    return isinstance(device, int) and device < 0  # scripts write -1 for that


def set_device(device: Device) -> None:
    if not _means_no_gpu(device):
        gpu.library().cuda.runtime.setDevice(_index(device))


class device:
    """Makes a GPU the current one for a `with` block. None and -1 change nothing."""

    def __init__(self, device: Device) -> None:
        self.idx = -1 if device is None or _means_no_gpu(device) else _index(device)
        self.prev_idx = -1

    def __enter__(self) -> None:
        if self.idx >= 0:
            self.prev_idx = current_device()
            set_device(self.idx)

    def __exit__(self, *exc_info: object) -> None:
        set_device(self.prev_idx)


class device_of(device):
    def __init__(self, obj: Tensor) -> None:
        super().__init__(obj.get_device())


# Waiting. An operation only queues its work, so a clock must wait for the queue to empty.


def synchronize(device: Device = None) -> None:
    gpu.library().cuda.Device(_index(device)).synchronize()


class Event:
    """A mark in the current GPU's queue of work."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False) -> None:
        self._event = gpu.library().cuda.Event(block=blocking, disable_timing=not enable_timing)
        self._is_timed, self._is_recorded = enable_timing, False

    def record(self) -> None:
        self._event.record()
        self._is_recorded = True

    def query(self) -> bool:
        return bool(self._event.done)

    def synchronize(self) -> None:
        self._event.synchronize()

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds."""
        if not all(each._is_timed and each._is_recorded for each in (self, end_event)):
            raise user_error(
                ValueError,
                "Both events must be created with argument 'enable_timing=True', and recorded, "
                "before calculating elapsed time.",
            )
        end_event.synchronize()
        return float(gpu.cupy.cuda.get_elapsed_time(self._event, end_event._event))


# Memory. What a tensor frees stays in CuPy's pool for the next one, until `empty_cache`.

_earlier_peaks: dict[int, int] = {}


def _ask_pool(question: str, device: Device) -> Any:
    if not is_initialized():
        return 0
    return gpu.run(_index(device), getattr(gpu.cupy.get_default_memory_pool(), question))


def memory_allocated(device: Device = None) -> int:
    """The bytes that tensors take up, each rounded up to a multiple of 512."""
    return int(_ask_pool("used_bytes", device))


def memory_reserved(device: Device = None) -> int:
    return int(_ask_pool("total_bytes", device))


def max_memory_reserved(device: Device = None) -> int:
    earlier = _earlier_peaks.get(_index(device), 0) if is_initialized() else 0
    return max(earlier, memory_reserved(device))


# CuPy keeps no peak of what is in use. The size to which its pool grew is an upper bound.
max_memory_allocated = max_memory_reserved


def reset_peak_memory_stats(device: Device = None) -> None:
    _earlier_peaks.pop(_index(device), None)
    _ask_pool("free_all_blocks", device)


reset_max_memory_allocated = reset_peak_memory_stats


def empty_cache() -> None:
    for index in range(device_count() if is_initialized() else 0):
        _earlier_peaks[index] = max_memory_reserved(index)
        _ask_pool("free_all_blocks", index)


def mem_get_info(device: Device = None) -> tuple[int, int]:
    """Free and total bytes, as the driver sees them."""
    free, total = gpu.library().cuda.Device(_index(device)).mem_info
    return free, total


# Random numbers. One generator, on the host, serves every device.


def manual_seed(seed: int) -> None:
    """As in PyTorch, it does nothing on a machine without a GPU."""
    if is_available():
        random.manual_seed(seed)


def seed() -> None:
    if is_available():
        random.seed()


manual_seed_all, seed_all = manual_seed, seed


def initial_seed() -> int:
    init()
    return random.initial_seed()


def get_rng_state(device: Device = "cuda") -> Tensor:
    _index(device)
    return random.get_rng_state()


def get_rng_state_all() -> list[Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state(new_state: Tensor, device: Device = "cuda") -> None:
    if is_available():
        _index(device)
        random.set_rng_state(new_state)


def set_rng_state_all(new_states: list[Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


lazy.explain_missing_names(__name__)
