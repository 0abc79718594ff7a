"""`torch.accelerator`: asking for a GPU without naming its kind. The only kind here is CUDA."""

from teachgrad import cuda
from teachgrad.arrays import devices


def is_available() -> bool:
    return cuda.is_available()


def device_count() -> int:
    return cuda.device_count()


def current_accelerator(check_available: bool = False) -> devices.device | None:
    return devices.device("cuda") if is_available() else None


def synchronize(device: devices.Device = None, /) -> None:
    cuda.synchronize(device)
