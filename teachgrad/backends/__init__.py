"""`torch.backends`: PyTorch's vendor libraries. teachgrad uses none, but programs ask for them."""

from teachgrad.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
