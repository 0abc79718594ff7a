"""Losses: the checks on their arguments, and those that are built from other operations."""

from __future__ import annotations

import math

from teachgrad._errors import user_error, warn
from teachgrad._tensor import Tensor
from teachgrad.arrays import dtypes
from teachgrad.arrays.shapes import broadcast_shape, can_expand
from teachgrad.engine.modes import is_grad_enabled
from teachgrad.operators import likelihood, losses
from teachgrad.operators.arithmetic import add_scalar, div_scalar, mul_scalar
from teachgrad.operators.exponential import xlogy
from teachgrad.operators.losses import Reduction

__all__ = [
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "cross_entropy", "huber_loss",
    "kl_div", "l1_loss", "mse_loss", "nll_loss", "smooth_l1_loss",
]  # fmt: skip

_REDUCTIONS = {each.name.lower(): each for each in Reduction}


def reduction_name(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """`reduction`, unless one of the two flags that it replaced is given."""
    if size_average is None and reduce is None:
        return reduction
    reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
    warn(f"size_average and reduce args will be deprecated: use reduction='{reduction}' instead.")
    return reduction


def as_reduction(name: str) -> Reduction:
    if name not in _REDUCTIONS:
        raise user_error(
            ValueError,
            f"{name} is not a valid value for reduction.",
            fix="use 'mean', 'sum' or 'none'.",
        )
    return _REDUCTIONS[name]


def reduced(each: Tensor, reduction: Reduction) -> Tensor:
    if reduction is Reduction.NONE:
        return each
    return each.mean() if reduction is Reduction.MEAN else each.sum()


def _check_tensors(input: object, target: object, **constants: Tensor | None) -> None:
    for name, value in ("input", input), ("target", target):
        if not isinstance(value, Tensor):
            raise user_error(
                TypeError, f"a loss's argument '{name}' must be Tensor, not {type(value).__name__}."
            )
    for name, constant in constants.items():
        if constant is not None and constant.requires_grad and is_grad_enabled():
            raise user_error(
                RuntimeError,
                f"This loss is not differentiable with respect to argument '{name}'.",
                fix=f"pass `{name}.detach()`, or use reduction='none' and multiply yourself.",
            )


def _check_dtype(name: str, tensor: Tensor, input: Tensor) -> None:
    if tensor.dtype is not input.dtype:
        raise user_error(
            RuntimeError,
            f"Found dtype {tensor.dtype.legacy_name} but expected {input.dtype.legacy_name}: the "
            f"loss's {name} must have the dtype of its input.",
            fix=f"pass `{name}.to({input.dtype})`.",
        )


def _sizes_differ(input: Tensor, target: Tensor) -> str:
    return f"Using a target size ({target.shape}) that is different to the input size ({input.shape})"


# Regression


def _broadcast(input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    _check_tensors(input, target)
    if input.shape == target.shape:
        return input, target
    warn(
        f"{_sizes_differ(input, target)}. They are broadcast, which may compare every prediction "
        "with every target. Give them the same shape, with `squeeze` or `unsqueeze`."
    )
    shape = broadcast_shape([input.shape, target.shape])
    input, target = (each if each.shape == shape else each.expand(shape) for each in (input, target))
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
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """The squared error."""
    input, target = _broadcast(input, target)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    if weight is not None:
        return _weighted_average((input - target) ** 2, weight, how)
    return losses.MseLossBackward0.apply(input, target, how)


def l1_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
    """The absolute error."""
    input, target = _broadcast(input, target)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    errors = (input - target).abs()
    return reduced(errors, how) if weight is None else _weighted_average(errors, weight, how)


def smooth_l1_loss(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", beta: float = 1.0,
) -> Tensor:  # fmt: skip
    """The absolute error, with its corner rounded off within `beta` of zero."""
    if beta < 0:
        raise user_error(RuntimeError, "smooth_l1_loss does not support negative values for beta.")
    if beta == 0:
        return l1_loss(input, target, size_average, reduce, reduction)
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    return losses.SmoothL1LossBackward0.apply(*_broadcast(input, target), how, float(beta))


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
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
    _check_tensors(input, target, **weights)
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


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """Cross entropy for an `input` that holds probabilities."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_binary(input, target, weight=weight)
    _check_dtype("target", target, input)
    for name, array in ("input", input._array), ("target", target._array):
        if not ((array >= 0) & (array <= 1)).all():
            raise user_error(
                RuntimeError,
                f"all elements of {name} should be between 0 and 1, and they run from "
                f"{array.min():.4g} to {array.max():.4g}.",
                fix="for raw scores use `BCEWithLogitsLoss`." if name == "input" else "",
            )
    return losses.BinaryCrossEntropyBackward0.apply(input, target, weight, how)


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    reduce: bool | None = None, reduction: str = "mean", pos_weight: Tensor | None = None,
) -> Tensor:  # fmt: skip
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


# Many classes. They lie along dimension 1, or along dimension 0 for a single sample.


def _check_labels(input: Tensor, target: Tensor) -> None:
    if input.ndim == 0:
        raise user_error(ValueError, "Expected 1 or more dimensions of input, for the classes.")
    expected = input.shape[:1] + input.shape[2:] if input.ndim > 1 else ()
    if target.shape != expected:
        kind: type[Exception] = RuntimeError
        given = target.shape[0] if target.ndim else 0
        if input.ndim > 1 and given != input.shape[0]:
            kind = ValueError
            problem = f"Expected input batch_size ({len(input)}) to match target batch_size ({given})"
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
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    ignore_index: int = -100, reduce: bool | None = None, reduction: str = "mean",
) -> Tensor:  # fmt: skip
    """Minus the score of each sample's true class. `input` should hold log probabilities."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_tensors(input, target, weight=weight)
    _check_labels(input, target)
    losses.check_floating("nll_loss", input._array)
    if weight is not None:
        _check_class_weights(weight, input.shape[likelihood.class_dim(input)])
        _check_dtype("weight", weight, input)
    return likelihood.nll_loss(input, target, weight, how, ignore_index)


def cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None = None, size_average: bool | None = None,
    ignore_index: int = -100, reduce: bool | None = None, reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:  # fmt: skip
    """`log_softmax`, then `nll_loss`. A `target` of the input's shape holds probabilities."""
    reduction = reduction_name(size_average, reduce, reduction)
    how, smoothing = as_reduction(reduction), label_smoothing
    _check_tensors(input, target)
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


def kl_div(
    input: Tensor, target: Tensor, size_average: bool | None = None, reduce: bool | None = None,
    reduction: str = "mean", log_target: bool = False,
) -> Tensor:  # fmt: skip
    """How far the distribution `exp(input)` is from `target`. The definition is 'batchmean'."""
    _check_tensors(input, target)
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
