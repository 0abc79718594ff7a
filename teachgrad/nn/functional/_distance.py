"""Lengths, angles and distances of vectors, and the losses that compare by them."""

from __future__ import annotations

from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.promotion import result_type
from teachgrad.core.arrays.shapes import Dims, broadcast_shape
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.pointwise.arithmetic import add_scalar, sub_scalar
from teachgrad.core.tensor import Tensor, wrap
from teachgrad.nn.functional._loss_arguments import as_reduction, reduced, reduction_name

__all__ = [
    "cosine_embedding_loss", "cosine_similarity", "margin_ranking_loss", "normalize",
    "pairwise_distance", "triplet_margin_loss",
]  # fmt: skip


def normalize(input: Tensor, p: float = 2.0, dim: Dims = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1. One that is shorter than `eps` stays short."""
    check_tensors("normalize", input=input)
    return input / input.norm(p, dim, keepdim=True).clamp_min(eps).expand_as(input)


@autocasting
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between the vectors along `dim`."""
    check_tensors("cosine_similarity", x1=x1, x2=x2)
    common = dtype_of(result_type(x1._array, x2._array))
    if eps < 0 or not common.is_floating_point:
        raise user_error(
            RuntimeError, "cosine_similarity expected floating point input and a non-negative eps."
        )
    x1, x2 = (each if each.is_floating_point() else each.to(common) for each in (x1, x2))
    if x1.shape != x2.shape:
        shape = broadcast_shape([x1.shape, x2.shape])
        x1, x2 = x1.expand(shape), x2.expand(shape)
    lengths = [each.norm(2, dim, keepdim=True).clone() for each in (x1, x2)]
    for length in lengths:  # behind the graph's back, so that a short vector keeps its gradient
        wrap(length._array).clamp_min_(eps)
    return ((x1 / lengths[0]) * (x2 / lengths[1])).sum(dim)


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The distance from each row of `x1` to the same row of `x2`."""
    check_tensors("pairwise_distance", x1=x1, x2=x2)
    return add_scalar(x1 - x2, eps).norm(p, -1, keepdim)


def _check_same_dims(loss: str, **tensors: Tensor) -> None:
    check_tensors(loss, **tensors)
    if len({tensor.ndim for tensor in tensors.values()}) > 1:
        shapes = ", ".join(f"{name} is {list(tensor.shape)}" for name, tensor in tensors.items())
        raise user_error(
            RuntimeError, f"{loss} needs tensors with the same number of dimensions: {shapes}."
        )


@autocasting
def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Asks `input1` to lead by `margin` where the target is 1, and `input2` where it is -1."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_same_dims("margin_ranking_loss", input1=input1, input2=input2, target=target)
    lead = input1 - input2
    return reduced(add_scalar(-target * lead, margin).clamp_min(0), how)


@autocasting
def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Asks `anchor` to be nearer to `positive` than to `negative`, by `margin`."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    _check_same_dims("triplet_margin_loss", anchor=anchor, positive=positive, negative=negative)
    if margin <= 0:
        raise user_error(ValueError, f"margin must be greater than 0, got {margin}.")
    near, far = (pairwise_distance(anchor, other, p, eps) for other in (positive, negative))
    if swap:
        far = far.minimum(pairwise_distance(positive, negative, p, eps))
    return reduced((add_scalar(near, margin) - far).clamp_min(0), how)


@autocasting
def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Asks for a cosine of 1 where the target is 1, and of at most `margin` where it is -1."""
    how = as_reduction(reduction_name(size_average, reduce, reduction))
    check_tensors("cosine_embedding_loss", input1=input1, input2=input2, target=target)
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise user_error(
            RuntimeError,
            "cosine_embedding_loss expects 2D inputs with a 1D target, or 1D inputs with a 0D one.",
        )
    product = (input1 * input2).sum(-1)
    first, second = (add_scalar((each * each).sum(-1), 1e-12) for each in (input1, input2))
    cosine = product / (first * second).sqrt()
    alike, unlike = cosine.new_ones(()) - cosine, sub_scalar(cosine, margin).clamp_min(0)
    return reduced(alike.where(target == 1, 0) + unlike.where(target == -1, 0), how)
