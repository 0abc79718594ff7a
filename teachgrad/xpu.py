"""`torch.xpu`: Intel's GPUs. A program that looks for a device learns that there is none."""


def is_available() -> bool:
    return False


def device_count() -> int:
    return 0
