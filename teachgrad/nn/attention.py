"""`torch.nn.attention`: choosing how `scaled_dot_product_attention` is computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum

__all__ = ["SDPBackend", "sdpa_kernel"]


class SDPBackend(Enum):
    MATH = 0  # plain operations, each with its node; they have second derivatives
    FLASH_ATTENTION = 1  # one node, which is faster and keeps less
    EFFICIENT_ATTENTION = 2  # these two may be allowed, but teachgrad never chooses them
    CUDNN_ATTENTION = 3


allowed_backends = ContextVar("allowed_backends", default=frozenset(SDPBackend))


@contextmanager
def sdpa_kernel(backends: SDPBackend | list[SDPBackend]) -> Iterator[None]:
    """Allow only these backends within the block."""
    token = allowed_backends.set(frozenset(backends if isinstance(backends, list) else [backends]))
    try:
        yield
    finally:
        allowed_backends.reset(token)
