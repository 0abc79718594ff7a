"""`torch.cpu`: for programs that ask the CPU what they would ask `torch.cuda`."""

from teachgrad._compat import lazy


def is_available() -> bool:
    return True


def device_count() -> int:
    return 1


def current_device() -> str:
    return "cpu"


def synchronize(device: object = None) -> None:
    """There is nothing to wait for: an operation on the CPU is done when it returns."""


lazy.explain_missing_names(__name__)
