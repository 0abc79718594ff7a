"""`torch.accelerator`: asking for a GPU without naming its kind. The only kind here is CUDA."""

from teachgrad.core.arrays import devices
from teachgrad.cuda import current_device as current_device_index
from teachgrad.cuda import device as device_index
from teachgrad.cuda import (
    device_count,
    empty_cache,
    is_available,
    max_memory_allocated,
    max_memory_reserved,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
    synchronize,
)
from teachgrad.cuda import set_device as set_device_index

__all__ = [
    "current_accelerator", "current_device_index", "device_count", "device_index", "empty_cache",
    "is_available", "max_memory_allocated", "max_memory_reserved", "memory_allocated",
    "memory_reserved", "reset_peak_memory_stats", "set_device_index", "synchronize",
]  # fmt: skip


def current_accelerator(check_available: bool = False) -> devices.device | None:
    """Nothing is compiled in, so availability is always checked."""
    return devices.device("cuda") if is_available() else None
