"""Transformers: a stack of encoder layers, a stack of decoder layers, and the two together."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import full
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn import init
from teachgrad.nn.functional._multihead import additive_masks
from teachgrad.nn.modules.container import ModuleList
from teachgrad.nn.modules.module import Module
from teachgrad.nn.modules.normalization import LayerNorm
from teachgrad.nn.modules.transformer_layers import (
    Sublayer,
    TransformerDecoderLayer,
    TransformerEncoderLayer,
)

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]


def _get_clones(module: Module, N: int) -> ModuleList:
    """The copies start with equal weights, but do not share them."""
    return ModuleList([copy.deepcopy(module) for _ in range(N)])


def _is_causal(mask: Tensor | None, hint: bool | None) -> bool:
    """The caller's word for it, or else whether the mask hides exactly the future."""
    if hint is not None or mask is None:
        return bool(hint)
    causal = Transformer.generate_square_subsequent_mask(mask.shape[-1], mask.device)
    return mask.shape == causal.shape and bool((mask == causal.to(mask.dtype)).all())


class TransformerEncoder(Module):
    """`num_layers` copies of a layer, and then `norm`."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm
        self.enable_nested_tensor = enable_nested_tensor
        self.mask_check = mask_check  # False allows skipping a check, which is made all the same
        self.use_nested_tensor = enable_nested_tensor and _has_usual_form(encoder_layer)

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Any:
        mask, padding = additive_masks(mask, src_key_padding_mask, src.dtype)
        is_causal, output = _is_causal(mask, is_causal), src
        for layer in self.layers:
            output = layer(output, src_mask=mask, is_causal=is_causal, src_key_padding_mask=padding)
        if padding is not None and mask is None and self._skips_padding(src, padding != 0):
            output = output.masked_fill((padding != 0).unsqueeze(-1), 0)
        return output if self.norm is None else self.norm(output)

    def _skips_padding(self, src: Tensor, padded: Tensor) -> bool:
        """In inference, PyTorch computes nothing for padding at the end, and leaves zeros there."""
        first = self.layers[0]
        if not self.use_nested_tensor or first.training or src.ndim != 3:
            return False
        if state.grad_enabled and any(each.requires_grad for each in (src, *first.parameters())):
            return False
        return bool((padded[:, 1:] >= padded[:, :-1]).all())


def _has_usual_form(layer: Module) -> bool:
    """Whether PyTorch has a fused kernel for this layer."""
    if not isinstance(layer, TransformerEncoderLayer) or layer.norm_first:
        return False
    attention = layer.self_attn
    return (
        attention.batch_first
        and attention.in_proj_bias is not None
        and attention.num_heads % 2 == 0
        and layer.activation_relu_or_gelu != 0
    )


class TransformerDecoder(Module):
    """`num_layers` copies of a layer, which all read `memory`, and then `norm`."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Any:
        tgt_is_causal, output = _is_causal(tgt_mask, tgt_is_causal), tgt
        for layer in self.layers:
            output = layer(
                output,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return output if self.norm is None else self.norm(output)


class Transformer(Module):
    """The encoder and decoder of "Attention Is All You Need", without the embeddings."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Sublayer = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

        def build(stack: Callable[..., Module], layer: Callable[..., Module], count: int) -> Module:
            sizes = d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps
            first = layer(*sizes, batch_first, norm_first, bias, device, dtype)
            return stack(
                first, count, LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype)
            )

        if custom_encoder is None:
            custom_encoder = build(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = build(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Any:
        self._check_inputs(src, tgt)
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    def _check_inputs(self, src: Tensor, tgt: Tensor) -> None:
        sizes, batch_dim = f"{list(src.shape)} and {list(tgt.shape)}", 0 if self.batch_first else 1
        if src.dim() == 3 and src.size(batch_dim) != tgt.size(batch_dim):
            raise user_error(
                RuntimeError,
                f"the batch number of src and tgt must be equal: dimension {batch_dim} of {sizes}.",
                fix="" if self.batch_first else "pass `batch_first=True` if the batch comes first.",
            )
        if not src.size(-1) == tgt.size(-1) == self.d_model:
            raise user_error(
                RuntimeError,
                f"the feature number of src and tgt must be equal to d_model, {self.d_model}, but "
                f"their sizes are {sizes}.",
            )

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: Device = None, dtype: dtypes.dtype | None = None
    ) -> Tensor:
        """-inf above the diagonal and 0 elsewhere, so that no position sees a later one."""
        return full((sz, sz), -math.inf, dtype=dtype, device=device).triu(1)
