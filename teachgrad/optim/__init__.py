"""`torch.optim`"""

from teachgrad.optim.optimizer import Optimizer

__all__ = ["Optimizer"]
