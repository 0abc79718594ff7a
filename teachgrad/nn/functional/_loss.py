"""Losses that compare each element of a prediction with the same element of its target."""

from __future__ import annotations

from teachgrad.core.arrays.indices import extremes
from teachgrad.core.arrays.shapes import can_expand
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.layers import losses
from teachgrad.core.operators.layers.losses import Reduction
from teachgrad.core.operators.views.dimensions import broadcast_tensors
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._loss_arguments import (
    as_reduction,
    check_dtype,
    check_pair,
    reduced,
    reduction_name,
)

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "huber_loss", "l1_loss",
    "mse_loss", "smooth_l1_loss",
]  # fmt: skip


def _sizes_differ(input: Tensor, target: Tensor) -> str:
    return (
        f"Using a target size ({target.shape}) that is different to the input size ({input.shape})"
    )


# Regression


def _broadcast(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    check_pair(input, target)
    if input.shape == target.shape:
        return input, target
    warn(
        f"{_sizes_differ(input, target)}. They are broadcast, which may compare every prediction "
        "with every target. Give them the same shape, with `squeeze` or `unsqueeze`."
    )
    input, target = broadcast_tensors(input, target)
    return input, target


def _weighted(each: Tensor, weight: Tensor) -> Tensor:
    if weight.shape != each.shape:
        raise user_error(
            ValueError,
            f"Weights and input must have the same size, not {weight.shape} and {each.shape}.",
        )
    return each * weight


def _weighted_average(each: Tensor, weight: Tensor, reduction: Reduction) -> Tensor:
    if reduction is Reduction.MEAN:
        return _weighted(each, weight).sum() / weight.sum()
    return reduced(_weighted(each, weight), reduction)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared error."""
    input, target = _broadcast(input, target)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    if weight is not None:
        return _weighted_average((input - target) ** 2, weight, how)
    return losses.MseLossBackward0.apply(input, target, how)


@autocasting
def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error."""
    input, target = _broadcast(input, target)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    errors = (input - target).abs()
    return reduced(errors, how) if weight is None else _weighted_average(errors, weight, how)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute error, with its corner rounded off within `beta` of zero."""
    if beta < 0:
        raise user_error(RuntimeError, "smooth_l1_loss does not support negative values for beta.")
    if beta == 0:
        return l1_loss(input, target, size_average, reduce, reduction)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    return losses.SmoothL1LossBackward0.apply(*_broadcast(input, target), how, float(beta))


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared error within `delta` of zero, and a straight line beyond."""
    if delta <= 0:
        raise user_error(RuntimeError, "huber_loss does not support non-positive values for delta.")
    pair, how = _broadcast(input, target), as_reduction(reduction)
    if weight is None:
        return losses.HuberLossBackward0.apply(*pair, how, float(delta))
    each = losses.HuberLossBackward0.apply(*pair, Reduction.NONE, float(delta))
    return reduced(_weighted(each, weight), how)


# Two classes


def _check_binary(input: Tensor, target: Tensor, **weights: Tensor | None) -> None:
    check_pair(input, target, **weights)
    if input.shape != target.shape:
        raise user_error(
            ValueError,
            f"{_sizes_differ(input, target)}. Target size must be the same as input size.",
            fix="give them the same shape, with `squeeze` or `unsqueeze`.",
        )
    for name, weight in weights.items():
        if weight is not None and not can_expand(weight.shape, input.shape):
            raise user_error(
                RuntimeError,
                f"{name} has shape {list(weight.shape)}, which doesn't match the broadcast shape "
                f"{list(input.shape)} of the input.",
            )


@autocasting
def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Cross entropy for an `input` that holds probabilities."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_binary(input, target, weight=weight)
    check_dtype("target", target, input)
    for name, array in ("input", input._array), ("target", target._array):
        lowest, highest = extremes(array) or (0, 1)
        if not 0 <= lowest <= highest <= 1:
            raise user_error(
                RuntimeError,
                f"all elements of {name} should be between 0 and 1, and they run from "
                f"{lowest:.4g} to {highest:.4g}.",
                fix="for raw scores use `BCEWithLogitsLoss`." if name == "input" else "",
            )
    if weight is not None:
        weight = weight.expand(input.shape)
    return losses.BinaryCrossEntropyBackward0.apply(input, target, weight, how)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """Cross entropy for an `input` that holds raw scores: it applies the sigmoid itself."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_binary(input, target, weight=weight, pos_weight=pos_weight)
    if not target.is_floating_point():
        raise user_error(
            RuntimeError,
            "result type Float can't be cast to the desired output type "
            f"{target.dtype.legacy_name}: this loss takes its targets as floats.",
            fix="pass `target.float()`.",
        )
    op = losses.BinaryCrossEntropyWithLogitsBackward0
    return op.apply(input, target, weight, pos_weight, how, target._array.dtype)
