"""Checkpointing runs forward again

The block reruns during backward. Only the reentrant kind
starts a nested pass; the other refills its saved tensors.
"""

import torch
from torch.utils.checkpoint import checkpoint


def block(x):
    print("  block runs, grad mode:", torch.is_grad_enabled())
    hidden = x * x
    return hidden * x

for reentrant in (True, False):
    print("forward, use_reentrant =", reentrant)
    x = torch.tensor(2.0, requires_grad=True)
    y = checkpoint(block, x, use_reentrant=reentrant)
    print("backward from", y.grad_fn.name())
    y.backward()
    print("  x.grad:", x.grad)
