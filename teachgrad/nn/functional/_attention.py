"""Attention: each query takes an average of the values, weighted by how well it fits their keys."""

from __future__ import annotations

import functools
import math

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.shapes import can_expand
from teachgrad.core.engine import autocast
from teachgrad.core.engine.forward_mode import in_forward_mode
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.operators.layers.attention import (
    SafeSoftmaxBackward0,
    ScaledDotProductFlashAttentionForCpuBackward0,
)
from teachgrad.core.operators.pointwise.arithmetic import mul_scalar
from teachgrad.core.tensor import Tensor
from teachgrad.nn.attention import SDPBackend, allowed_backends
from teachgrad.nn.functional._dropout import dropout
from teachgrad.nn.functional._spatial import check_tensor

__all__ = ["scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`softmax(query @ key.mT * scale + mask) @ value`, for tensors of (…, length, features).

    A boolean mask is True where a query may look, the opposite of `MultiheadAttention`'s masks.
    """
    if state.layers and autocast.applies("attention", query):
        attend = functools.partial(scaled_dot_product_attention, scale=scale, enable_gqa=enable_gqa)
        return autocast.run("attention", attend, query, key, value, attn_mask, dropout_p, is_causal)
    _check_arguments(query, key, value, attn_mask, enable_gqa)
    if attn_mask is not None and attn_mask.dtype is dtypes.bool_:
        attn_mask = as_scores(~attn_mask, query.dtype)
    if scale is None:
        scale = 1 / math.sqrt(query.shape[-1] or 1)
    allowed, tensors = allowed_backends.get(), (query, key, value, attn_mask)
    # The fused kernel has only a first backward formula, and forward mode needs more.
    may_fuse = SDPBackend.FLASH_ATTENTION in allowed and not dropout_p and not in_forward_mode()
    if may_fuse and _can_fuse(*tensors, enable_gqa):
        fused = ScaledDotProductFlashAttentionForCpuBackward0
        return fused.apply_all(*tensors, bool(is_causal), scale)[0]
    if SDPBackend.MATH not in allowed:
        raise user_error(
            RuntimeError,
            "No viable backend for scaled_dot_product_attention was found.",
            fix="add `SDPBackend.MATH`, which takes any input, to those that `sdpa_kernel` allows.",
        )
    if is_causal and attn_mask is not None:
        raise user_error(RuntimeError, "Explicit attn_mask should not be set when is_causal=True.")
    if is_causal:
        future = query.new_ones(query.shape[-2], key.shape[-2], dtype=dtypes.bool_).triu(1)
        attn_mask = as_scores(future, query.dtype)
    if query.dtype in dtypes.HALVES:  # its scores would overflow
        wide = query.float(), key.float(), value.float()
        return _step_by_step(*wide, attn_mask, dropout_p, scale, enable_gqa).to(query.dtype)
    return _step_by_step(query, key, value, attn_mask, dropout_p, scale, enable_gqa)


def as_scores(hidden: Tensor, dtype: dtypes.dtype) -> Tensor:
    """A boolean mask as something to add: softmax gives a score of -inf no weight."""
    return hidden.new_zeros(hidden.shape, dtype=dtype).masked_fill_(hidden, -math.inf)


def _step_by_step(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    scale: float,
    enable_gqa: bool,
) -> Tensor:
    root = math.sqrt(abs(scale))  # scaling both factors keeps their product small
    query = mul_scalar(query, math.copysign(root, scale))
    if enable_gqa and not query.shape[-3] == key.shape[-3] == value.shape[-3]:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ mul_scalar(key.transpose(-2, -1), root)
    if mask is not None:
        scores = scores.add_(mask)
    weights = SafeSoftmaxBackward0.apply(scores, scores.ndim - 1)
    return dropout(weights, dropout_p) @ value


def _can_fuse(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, enable_gqa: bool
) -> bool:
    """Whether PyTorch would, on a CPU."""
    if any(x.ndim != 4 or not x.numel() or x.stride(-1) != 1 for x in (query, key, value)):
        return False
    batch, heads, queries, features = query.shape
    keys = key.shape[2]
    key_heads = key.shape[1] if enable_gqa else heads
    if not key.shape == value.shape == (batch, key_heads, keys, features):
        return False
    return mask is None or (
        mask.ndim in (2, 4)
        and not mask.requires_grad
        and can_expand(mask.shape, (batch, heads, queries, keys))
    )


def _check_arguments(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, enable_gqa: bool
) -> None:
    for what, each in ("query", query), ("key", key), ("value", value):
        check_tensor("scaled_dot_product_attention", what, each)
        if each.dtype is not query.dtype or not each.dtype.is_floating_point:
            raise user_error(
                RuntimeError,
                "Expected query, key, and value to have the same dtype, a floating one, but "
                f"query is {query.dtype} and {what} is {each.dtype}.",
            )
        if each.ndim < 2:
            raise user_error(
                RuntimeError, f"Expected {what} to be at least 2 dimensional: (length, features)."
            )
        if enable_gqa and query.size(-3) % each.size(-3):
            raise user_error(
                RuntimeError, f"Number of heads in {what} must divide the number of heads in query."
            )
    if mask is not None and mask.dtype not in (dtypes.bool_, dtypes.float32, query.dtype):
        raise user_error(
            RuntimeError,
            f"Expected attn_mask dtype to be bool or float or to match query dtype, {query.dtype}, "
            f"but got {mask.dtype}.",
        )
