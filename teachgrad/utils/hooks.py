"""`torch.utils.hooks`"""

from teachgrad.engine.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
