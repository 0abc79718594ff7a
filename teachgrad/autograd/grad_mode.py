"""`torch.autograd.grad_mode`, which is where PyTorch keeps these."""

from teachgrad._compat.tuning import set_multithreading_enabled
from teachgrad.core.engine.modes import enable_grad, inference_mode, no_grad, set_grad_enabled

__all__ = [
    "enable_grad",
    "inference_mode",
    "no_grad",
    "set_grad_enabled",
    "set_multithreading_enabled",
]
