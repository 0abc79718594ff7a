"""The nodes of `scaled_dot_product_attention`: one for all of it, and a softmax for its parts."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.attention import attend, attention_gradients
from teachgrad.core.engine.node import Grads
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.reductions.softmax import SoftmaxBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class SafeSoftmaxBackward0(SoftmaxBackward0):
    """Gives zeros for a row that is all -inf, where softmax gives NaN."""

    @staticmethod
    def forward(input: Array, dim: int) -> Array:
        weights = SoftmaxBackward0.forward(input, dim)
        xp(input).copyto(weights, 0, where=(input == -math.inf).all(dim, keepdims=True))
        return weights


class ScaledDotProductFlashAttentionForCpuBackward0(Op):
    differentiable = ("query", "key", "value")
    results = ("output", "logsumexp")

    @staticmethod
    def forward(
        query: Array,
        key: Array,
        value: Array,
        attn_mask: Array | None,
        is_causal: bool,
        scale: float,
    ) -> tuple[Array, Array]:
        return attend(query, key, value, attn_mask, is_causal, scale)

    def d_all(
        self,
        grad: Tensor,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        output: Tensor,
        logsumexp: Tensor,
        attn_mask: Tensor | None,
        is_causal: bool,
        scale: float,
    ) -> Grads:
        kept = output, logsumexp, attn_mask, is_causal, scale
        return FlashAttentionGradients.apply_all(grad, query, key, value, *kept)


class FlashAttentionGradients(Op):
    differentiable = ("grad_out", "query", "key", "value", "output")
    tracked_results = None

    @staticmethod
    def forward(
        grad_out: Array,
        query: Array,
        key: Array,
        value: Array,
        output: Array,
        logsumexp: Array,
        attn_mask: Array | None,
        is_causal: bool,
        scale: float,
    ) -> tuple[Array, ...]:
        inputs, results = (query, key, value), (output, logsumexp)
        return attention_gradients(grad_out, inputs, results, attn_mask, is_causal, scale)

    def d_all(self) -> Grads:
        raise user_error(
            RuntimeError,
            "derivative for aten::_scaled_dot_product_flash_attention_for_cpu_backward is not "
            "implemented: as in PyTorch, fused attention can be differentiated only once.",
            fix="run the forward pass under `torch.nn.attention.sdpa_kernel(SDPBackend.MATH)`.",
        )
