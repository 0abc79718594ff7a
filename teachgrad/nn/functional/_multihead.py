"""Multi-head attention: project, split the features into heads, attend in each, join, project.

Tensors arrive as (length, batch, features). In a boolean mask, True hides a key.
"""

from __future__ import annotations

import math

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._attention import as_scores, scaled_dot_product_attention
from teachgrad.nn.functional._dropout import dropout
from teachgrad.nn.functional._linear import linear
from teachgrad.nn.functional._resizing import pad

__all__ = ["multi_head_attention_forward"]


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """The output, and the weights if they are needed. `is_causal` only describes `attn_mask`."""
    _check_inputs(query, key, value, embed_dim_to_check, num_heads)
    keys = len(key) if static_k is None else static_k.shape[1]
    _check_masks(attn_mask, key_padding_mask, is_causal, query.shape, keys, num_heads)
    is_batch, padding = query.ndim == 3, key_padding_mask
    if not is_batch:
        query, key, value = query.unsqueeze(1), key.unsqueeze(1), value.unsqueeze(1)
        padding = None if padding is None else padding.unsqueeze(0)
    length, batch, width = query.shape
    mask, padding = additive_masks(attn_mask, padding, query.dtype)
    is_causal = is_causal and padding is None and not need_weights  # only then can it stand in

    if use_separate_proj_weight:
        separate = q_proj_weight, k_proj_weight, v_proj_weight
        q, k, v = _project_each((query, key, value), separate, in_proj_bias)
    else:
        q, k, v = _project(query, key, value, _given(in_proj_weight), in_proj_bias)
    if is_causal:
        mask = None
    elif mask is not None and mask.ndim == 2:
        mask = mask.unsqueeze(0)
    if bias_k is not None or bias_v is not None:  # one more key and value, which are learned
        k, v = (cat([x, _given(b).repeat(1, batch, 1)]) for x, b in ((k, bias_k), (v, bias_v)))
        mask, padding = _with_one_more_key(mask), _with_one_more_key(padding)
    q = _split_heads(q, num_heads)
    k = _split_heads(k, num_heads) if static_k is None else static_k
    v = _split_heads(v, num_heads) if static_v is None else static_v
    if add_zero_attn:  # one more, of zeros
        k, v = (cat([x, x.new_zeros(len(x), 1, x.shape[2])], 1) for x in (k, v))
        mask, padding = _with_one_more_key(mask), _with_one_more_key(padding)
    if padding is not None:
        padding = padding.view(batch, 1, 1, k.shape[1]).expand(-1, num_heads, -1, -1)
        padding = padding.reshape(len(k), 1, k.shape[1])
        mask = padding if mask is None else mask + padding

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        weights = dropout(_scores(q, k, mask).softmax(-1), dropout_p)
        output = weights.bmm(v).transpose(0, 1)
    else:
        output = _attend(q, k, v, mask, num_heads, dropout_p, is_causal).permute(2, 0, 1, 3)
    output = linear(output.reshape(length * batch, width), out_proj_weight, out_proj_bias)
    output = output.view(length, batch, output.shape[1])
    if weights is not None:
        weights = weights.view(batch, num_heads, length, k.shape[1])
        weights = weights.mean(1) if average_attn_weights else weights
    if is_batch:
        return output, weights
    return output.squeeze(1), None if weights is None else weights.squeeze(0)


def _project(
    query: Tensor, key: Tensor, value: Tensor, weight: Tensor, bias: Tensor | None
) -> tuple[Tensor, ...]:
    """`weight` stacks the three projections. Those with the same input share one product."""
    if key is not value:
        return _project_each((query, key, value), weight.chunk(3), bias)
    if query is key:
        return _cut(linear(query, weight, bias), 3)
    sizes = [query.shape[-1], 2 * query.shape[-1]]
    weights, biases = weight.split(sizes), (None, None) if bias is None else bias.split(sizes)
    return linear(query, weights[0], biases[0]), *_cut(linear(key, weights[1], biases[1]), 2)


def _project_each(
    inputs: tuple[Tensor, ...], weights: tuple[Tensor | None, ...], bias: Tensor | None
) -> tuple[Tensor, ...]:
    each = zip(inputs, weights, (None,) * 3 if bias is None else bias.chunk(3), strict=True)
    return tuple([linear(input, _given(weight), part) for input, weight, part in each])


def _cut(joined: Tensor, count: int) -> tuple[Tensor, ...]:
    """Like `chunk` along the features, but each part is contiguous."""
    parts = joined.unflatten(-1, (count, joined.shape[-1] // count))
    parts = parts.unsqueeze(0).transpose(0, -2).squeeze(-2).contiguous()
    return tuple([parts[number] for number in range(count)])


def _split_heads(x: Tensor, heads: int) -> Tensor:
    """(length, batch, features) -> (batch * heads, length, features / heads)"""
    length, batch, width = x.shape
    return x.view(length, batch * heads, width // heads).transpose(0, 1)


def _scores(q: Tensor, k: Tensor, mask: Tensor | None) -> Tensor:
    q, k = q * math.sqrt(1 / q.shape[-1]), k.transpose(-2, -1)
    return q.bmm(k) if mask is None else mask.baddbmm(q, k)


def _attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, heads: int, p: float, is_causal: bool
) -> Tensor:
    def by_head(x: Tensor) -> Tensor:
        return x.view(len(x) // heads, heads, *x.shape[1:])

    if mask is not None:
        mask = mask.unsqueeze(0) if len(mask) == 1 else by_head(mask)
    return scaled_dot_product_attention(by_head(q), by_head(k), by_head(v), mask, p, is_causal)


def _with_one_more_key(mask: Tensor | None) -> Tensor | None:
    return None if mask is None else pad(mask, (0, 1))


def additive_masks(
    attn_mask: Tensor | None, key_padding_mask: Tensor | None, dtype: dtypes.dtype
) -> tuple[Tensor | None, Tensor | None]:
    """Both masks as numbers to add to the scores."""
    masks = attn_mask, key_padding_mask
    kinds = {mask.dtype for mask in masks if mask is not None}
    if not all(kind.is_floating_point or kind is dtypes.bool_ for kind in kinds):
        raise user_error(
            AssertionError,
            "only bool and floating types of attn_mask and key_padding_mask are supported.",
            fix="if 0 marks what to hide, pass `mask == 0`.",
        )
    if len(kinds) > 1:
        warn("Support for mismatched key_padding_mask and attn_mask is deprecated: use one dtype.")
    first, second = (
        as_scores(mask, dtype) if mask is not None and mask.dtype is dtypes.bool_ else mask
        for mask in masks
    )
    return first, second


def _given(weight: Tensor | None) -> Tensor:
    if weight is None:
        raise user_error(AssertionError, "A weight that these settings need is None.")
    return weight


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, width: int, heads: int) -> None:
    shapes = f"query {list(query.shape)}, key {list(key.shape)} and value {list(value.shape)}"
    if query.dim() not in (2, 3) or not query.ndim == key.dim() == value.dim():
        problem = "query, key and value should all be unbatched 2D or all be batched 3D tensors"
    elif query.shape[-1] != width:
        problem = f"was expecting embedding dimension of {width}"
    elif width % heads:
        problem = f"embed_dim {width} is not divisible by num_heads {heads}"
    elif key.shape[:-1] != value.shape[:-1]:
        problem = "key's sequence and batch dims do not match value's"
    elif query.shape[1:-1] != key.shape[1:-1]:
        raise user_error(
            RuntimeError,
            f"The batch sizes differ, with the sequence as dimension 0: got {shapes}.",
            fix="build the layer with `batch_first=True` if the batch comes first.",
        )
    else:
        return
    raise user_error(AssertionError, f"{problem}; got {shapes}.")


def _check_masks(
    mask: Tensor | None,
    padding: Tensor | None,
    is_causal: bool,
    query: Shape,
    keys: int,
    heads: int,
) -> None:
    queries, *batch, _ = query
    if is_causal and mask is None:
        raise user_error(
            RuntimeError,
            "Need attn_mask if specifying the is_causal hint: the hint does not make the mask.",
            fix="pass `nn.Transformer.generate_square_subsequent_mask(length)` as well.",
        )
    shapes = (queries, keys), (math.prod(batch) * heads, queries, keys)
    if mask is not None and mask.shape not in shapes:
        raise user_error(
            RuntimeError if mask.ndim in (2, 2 + len(batch)) else AssertionError,
            f"The shape of the {mask.ndim}D attn_mask is {list(mask.shape)}, but should be "
            f"{shapes[0]}, which is (queries, keys), or {shapes[1]}, with one for each head.",
        )
    if padding is not None and padding.shape != (*batch, keys):
        raise user_error(
            AssertionError,
            f"Expected key_padding_mask of shape {(*batch, keys)}, but got {list(padding.shape)}.",
            fix="its batch comes first, whatever `batch_first` is.",
        )
