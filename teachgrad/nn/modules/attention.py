"""Multi-head attention, as a layer."""

from __future__ import annotations

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import empty
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn import init
from teachgrad.nn.modules.linear import NonDynamicallyQuantizableLinear
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Module):
    """`output, weights = layer(query, key, value)`, on tensors of (length, batch, features).

    It uses the parameters of `out_proj` without calling it, so hooks on `out_proj` never fire.
    """

    in_proj_weight: Parameter | None  # the next three stacked, if all have one size
    q_proj_weight: Parameter | None
    k_proj_weight: Parameter | None
    v_proj_weight: Parameter | None
    in_proj_bias: Parameter | None

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        sizes = f"got embed_dim={embed_dim} and num_heads={num_heads}"
        if embed_dim <= 0 or num_heads <= 0:
            raise user_error(
                ValueError, f"embed_dim and num_heads must be greater than 0: {sizes}."
            )
        if embed_dim % num_heads:
            raise user_error(AssertionError, f"embed_dim must be divisible by num_heads: {sizes}.")
        super().__init__()
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim = embed_dim if kdim is None else kdim
        self.vdim = embed_dim if vdim is None else vdim
        self.dropout, self.batch_first, self.add_zero_attn = dropout, batch_first, add_zero_attn
        self._qkv_same_embed_dim = stacked = self.kdim == self.vdim == embed_dim

        def parameter(present: bool, *shape: int) -> Parameter | None:
            return Parameter(empty(shape, device=device, dtype=dtype)) if present else None

        self.register_parameter("in_proj_weight", parameter(stacked, 3 * embed_dim, embed_dim))
        for name, size in ("q", embed_dim), ("k", self.kdim), ("v", self.vdim):
            self.register_parameter(f"{name}_proj_weight", parameter(not stacked, embed_dim, size))
        self.register_parameter("in_proj_bias", parameter(bias, 3 * embed_dim))
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self.bias_k = parameter(add_bias_kv, 1, 1, embed_dim)
        self.bias_v = parameter(add_bias_kv, 1, 1, embed_dim)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        projections = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        for weight in self.in_proj_weight, *projections:
            if weight is not None:
                init.xavier_uniform_(weight)
        for bias in self.in_proj_bias, self.out_proj.bias:
            if bias is not None:
                init.zeros_(bias)
        for extra in self.bias_k, self.bias_v:
            if extra is not None:
                init.xavier_normal_(extra)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        transposed = self.batch_first and query.dim() == 3
        if transposed:
            query, key, value = _time_first(query, key, value)
        output, weights = F.multi_head_attention_forward(
            query,
            key,
            value,
            self.embed_dim,
            self.num_heads,
            self.in_proj_weight,
            self.in_proj_bias,
            self.bias_k,
            self.bias_v,
            self.add_zero_attn,
            self.dropout,
            self.out_proj.weight,
            self.out_proj.bias,
            self.training,
            key_padding_mask,
            need_weights,
            attn_mask,
            not self._qkv_same_embed_dim,
            self.q_proj_weight,
            self.k_proj_weight,
            self.v_proj_weight,
            average_attn_weights=average_attn_weights,
            is_causal=is_causal,
        )
        return output.transpose(1, 0) if transposed else output, weights


def _time_first(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Swap batch and time. Inputs that were one tensor stay so, and share a projection."""
    q = query.transpose(1, 0)
    k = q if query is key is value else key.transpose(1, 0)
    return q, k, k if key is value else value.transpose(1, 0)
