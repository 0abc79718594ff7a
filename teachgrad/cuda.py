"""`torch.cuda`, so that a program can ask for a GPU, learn that there is none, and go on."""

from teachgrad.arrays.devices import Device, module_for


def device_count() -> int:
    return 0  # teachgrad computes on the CPU only


def is_available() -> bool:
    return device_count() > 0


def synchronize(device: Device = None) -> None:
    """Raises, as PyTorch does on a machine without a GPU."""
    module_for("cuda" if device is None else device)
