"""Attention in one piece: `softmax(query @ key.T * scale + mask) @ value`, and its gradients.

The weights are its largest array, one for each pair of a query and a key. They are not kept: the
logarithm of each row's sum is enough to compute them again.

Arrays are (batch, heads, length, features). Neighbouring heads of the query may share one head of
the key and value.
"""

from __future__ import annotations

import math

from teachgrad.core.arrays.backend import Array, xp
from teachgrad.core.arrays.reducing import total, widened


def attend(
    query: Array, key: Array, value: Array, mask: Array | None, is_causal: bool, scale: float
) -> tuple[Array, Array]:
    """The output, and the logsumexp of each query's scores."""
    module, weights = xp(query), _scores(query, key, mask, is_causal, scale)
    largest = weights.max(-2, keepdims=True)
    module.copyto(largest, 0, where=largest == -math.inf)  # a query that may see nothing gets zeros
    weights -= largest
    module.exp(weights, out=weights)
    sums = total(weights, (2,))
    module.copyto(sums, 1, where=sums == 0)
    weights /= sums
    output = module.empty_like(query)  # laid out as the query is, so that heads join for free
    output[...] = weights.swapaxes(-1, -2) @ _for_each_head(value, query)
    return output, (module.log(sums) + largest)[..., 0, :]


def attention_gradients(
    grad: Array,
    inputs: tuple[Array, Array, Array],
    results: tuple[Array, Array],
    mask: Array | None,
    is_causal: bool,
    scale: float,
) -> tuple[Array, ...]:
    """The gradients of the query, the key and the value."""
    (query, key, value), (output, logsumexp), grad = inputs, results, widened(grad)
    weights = _scores(query, key, mask, is_causal, scale)
    weights -= logsumexp[..., None, :]
    xp(query).exp(weights, out=weights)
    for_scores = _for_each_head(value, query) @ grad.swapaxes(-1, -2)
    for_scores -= total(grad, (3,), times=output).swapaxes(-1, -2)
    for_scores *= weights
    for_query = for_scores.swapaxes(-1, -2) @ _for_each_head(key, query) * scale
    found = for_query, for_scores @ widened(query) * scale, weights @ grad
    return tuple([_summed_into(each, like) for each, like in zip(found, inputs, strict=True)])


def _scores(query: Array, key: Array, mask: Array | None, is_causal: bool, scale: float) -> Array:
    """(batch, heads, keys, queries): NumPy is faster at reducing columns than short rows."""
    module = xp(query)
    scores = _for_each_head(key, query) @ (widened(query) * scale).swapaxes(-1, -2)
    if mask is not None:
        scores += mask.swapaxes(-1, -2)
    if is_causal:
        keys, queries = map(module.arange, scores.shape[-2:])
        module.copyto(scores, -math.inf, where=keys[:, None] > queries)
    return scores


def _for_each_head(shared: Array, query: Array) -> Array:
    sharing = query.shape[1] // shared.shape[1]
    return widened(shared if sharing == 1 else shared.repeat(sharing, 1))


def _summed_into(gradient: Array, like: Array) -> Array:
    """Undo `_for_each_head`."""
    if gradient.shape != like.shape:
        gradient = gradient.reshape(*like.shape[:2], -1, *like.shape[2:]).sum(2)
    return gradient.astype(like.dtype, copy=False)
