"""`torch.utils`"""

from teachgrad.utils import hooks

__all__ = ["hooks"]
