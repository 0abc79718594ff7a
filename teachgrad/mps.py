"""`torch.mps`: Apple's GPUs. A program that looks for a device learns that there is none."""

from teachgrad.xpu import device_count, is_available

__all__ = ["device_count", "is_available"]
