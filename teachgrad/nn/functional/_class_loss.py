"""Losses over many classes, which lie along dimension 1, or along dimension 0 for one sample."""

from __future__ import annotations

import math

from teachgrad.core.arrays import dtypes
from teachgrad.core.engine import autocast
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.layers import likelihood, losses
from teachgrad.core.operators.layers.losses import Reduction
from teachgrad.core.operators.pointwise.arithmetic import add_scalar, div_scalar, mul_scalar
from teachgrad.core.operators.pointwise.exponential import xlogy
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._loss_arguments import (
    as_reduction,
    check_dtype,
    check_pair,
    reduced,
    reduction_name,
)

__all__ = ["cross_entropy", "kl_div", "nll_loss"]


def _check_labels(input: Tensor, target: Tensor) -> None:
    if input.ndim == 0:
        raise user_error(ValueError, "Expected 1 or more dimensions of input, for the classes.")
    expected = input.shape[:1] + input.shape[2:] if input.ndim > 1 else ()
    if target.shape != expected and (input.ndim, target.shape) != (1, (1,)):
        kind: type[Exception] = RuntimeError
        given = target.shape[0] if target.ndim else 0
        if input.ndim > 1 and given != input.shape[0]:
            kind = ValueError
            problem = (
                f"Expected input batch_size ({len(input)}) to match target batch_size ({given})"
            )
        elif input.ndim > 2:
            problem = f"Expected target size {list(expected)}, got {list(target.shape)}"
        elif target.ndim > 1:
            problem = "0D or 1D target tensor expected, multi-target not supported"
        else:
            kind, problem = ValueError, "A 1D input is one sample, and takes a 0D target"
        raise user_error(
            kind,
            f"{problem}: the input is {list(input.shape)} and the target {list(target.shape)}.",
            fix="give scores of shape (batch, classes, ...) and labels of shape (batch, ...).",
        )
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise user_error(
            RuntimeError,
            f"expected target dtype to be Long or Byte, but got {target.dtype.legacy_name}: the "
            "target holds the numbers of classes.",
            fix="pass `target.long()`.",
        )


def _check_class_weights(weight: Tensor, classes: int) -> None:
    if weight.shape != (classes,):
        raise user_error(
            RuntimeError,
            f"weight tensor should be defined either for all {classes} classes or no classes, and "
            f"it has shape {list(weight.shape)}.",
        )


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the score of each sample's true class. `input` should hold log probabilities."""
    if state.layers and autocast.applies("nll_loss", input):
        given = input, target, weight, size_average, ignore_index, reduce, reduction
        return autocast.run("nll_loss", nll_loss, *given)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    check_pair(input, target, weight=weight)
    _check_labels(input, target)
    losses.check_floating("nll_loss", input._array)
    if weight is not None:
        _check_class_weights(weight, input.shape[likelihood.class_dim(input)])
        check_dtype("weight", weight, input)
    return likelihood.nll_loss(input, target, weight, how, ignore_index)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`log_softmax`, then `nll_loss`. A `target` of the input's shape holds probabilities."""
    if state.layers and autocast.applies("cross_entropy", input):
        given = input, target, weight, size_average, ignore_index, reduce, reduction
        return autocast.run("cross_entropy", cross_entropy, *given, label_smoothing)
    reduction = reduction_name(size_average, reduce, reduction)
    how, smoothing = as_reduction(reduction), label_smoothing
    check_pair(input, target)
    if smoothing > 1:
        raise user_error(RuntimeError, f"label_smoothing must be between 0 and 1, not {smoothing}.")
    log_probs = input.log_softmax(likelihood.class_dim(input))
    if input.shape == target.shape:
        _check_probabilities(target, ignore_index)
        return _cross_entropy_of_probabilities(log_probs, target, weight, how, smoothing)
    loss = nll_loss(log_probs, target, weight, ignore_index=ignore_index, reduction=reduction)
    if smoothing <= 0:
        return loss
    # A smoothed target is a mixture of the label and of all classes alike, and so is its loss.
    of_all = _loss_of_all_classes(log_probs, target, weight, how, ignore_index)
    share = smoothing / input.shape[likelihood.class_dim(input)]
    of_all = mul_scalar(of_all, share)
    return mul_scalar(loss, 1 - smoothing) + of_all


def _by_class(values: Tensor, weight: Tensor | None) -> Tensor:
    if weight is None:
        return values
    dim = likelihood.class_dim(values)
    _check_class_weights(weight, values.shape[dim])
    return values * weight.view([-1 if each == dim else 1 for each in range(values.ndim)])


def _loss_of_all_classes(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, how: Reduction, ignore_index: int
) -> Tensor:
    ignored = target == ignore_index
    each = -_by_class(log_probs, weight).sum(likelihood.class_dim(log_probs))
    each.masked_fill_(ignored, 0.0)
    if how is not Reduction.MEAN:
        return reduced(each, how)
    counts = ~ignored if weight is None else weight[target.masked_fill(ignored, 0)] * ~ignored
    return each.sum() / counts.sum()


def _check_probabilities(target: Tensor, ignore_index: int) -> None:
    if not target.is_floating_point():
        raise user_error(
            RuntimeError,
            "Expected floating point type for target with class probabilities, got "
            f"{target.dtype.legacy_name}. A target of the input's shape is read as probabilities.",
            fix="for labels, give the input one more dimension: (batch, classes).",
        )
    if ignore_index >= 0:
        raise user_error(RuntimeError, "ignore_index is not supported for floating point target.")


def _cross_entropy_of_probabilities(
    log_probs: Tensor, target: Tensor, weight: Tensor | None, how: Reduction, smoothing: float
) -> Tensor:
    dim, shape = likelihood.class_dim(log_probs), log_probs.shape
    if smoothing > 0:
        target = add_scalar(mul_scalar(target, 1 - smoothing), smoothing / shape[dim])
    terms = _by_class(log_probs * target, weight)
    if how is Reduction.NONE:
        return -terms.sum(dim)
    samples = math.prod(shape[:dim] + shape[dim + 1 :])
    return div_scalar(-terms.sum(), samples) if how is Reduction.MEAN else -terms.sum()


@autocasting
def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """How far the distribution `exp(input)` is from `target`. The definition is 'batchmean'."""
    check_pair(input, target)
    reduction = reduction_name(size_average, reduce, reduction)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise user_error(RuntimeError, "kl_div: Integral inputs not supported.")
    if reduction == "mean":
        warn(
            "reduction: 'mean' divides by the number of classes as well as by the batch size. "
            "The KL divergence is what reduction='batchmean' gives."
        )
    if log_target:
        difference = target - input
        each = target.exp() * difference
    else:
        cross = target * input
        each = xlogy(target, target) - cross
    if reduction != "batchmean":
        return reduced(each, as_reduction(reduction))
    return each.sum() / len(input) if input.ndim else each.sum()
