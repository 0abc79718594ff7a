"""Helpers for writing a distribution."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine.modes import enable_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.tensor import Tensor


class lazy_property(cached_property[Any]):
    """Computed once, and with a graph even if it is first read under `no_grad`, as by `sample`."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        with enable_grad():
            return super().__get__(instance, owner)


def broadcast_all(*values: Any) -> list[Tensor]:
    """Tensors of one shape. Numbers take the type and the device of the first tensor."""
    if not all(
        isinstance(each, Tensor | int | float) or hasattr(each, "is_integer") for each in values
    ):
        raise user_error(ValueError, "Input arguments must all be numbers or tensors.")
    like = next((each for each in values if isinstance(each, Tensor)), tensor(0.0))
    tensors = [each if isinstance(each, Tensor) else like.new_tensor(each) for each in values]
    shape = broadcast_shape([each.shape for each in tensors])
    return [each if each.shape == shape else each.expand(shape) for each in tensors]


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities off 0 and 1, so that their logarithms are finite."""
    eps = finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    """The sum over the last `dim` dimensions."""
    return value.flatten(-dim).sum(-1) if dim else value


def _probs_or_logits(probs: Any, logits: Any) -> tuple[str, Any]:
    """The name and the value of the one that was given."""
    if (probs is None) == (logits is None):
        raise user_error(ValueError, "Either `probs` or `logits` must be specified, but not both.")
    return ("probs", probs) if logits is None else ("logits", logits)
