"""`torch.utils.hooks`"""

from teachgrad.core.engine.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
