"""The negative log likelihood: minus the score that each sample gave to its true class."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.indices import extremes
from teachgrad.core.arrays.reducing import grand_total
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.layers.losses import Reduction

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def class_dim(input: Array | Tensor) -> int:
    return 1 if input.ndim > 1 else 0


def _true_classes(input: Array, target: Array, counted: Array) -> tuple[Array, ...]:
    """The key that finds each sample's true class in `input`. Ignored samples point at class 0."""
    module, classes = xp(input), xp(input).asarray(target * counted, "int64")
    if input.ndim == 1:
        return (classes,)
    if input.ndim == 2:
        return module.arange(len(input)), classes
    samples, *pixels = module.ix_(*map(module.arange, target.shape))
    return samples, classes, *pixels


def _sample_weights(input: Array, classes: Array, counted: Array, weight: Array | None) -> Array:
    if weight is None:
        return counted.astype(input.dtype)
    return xp(input).where(counted, weight[classes], 0)


def _check_classes(classes: Array, count: int) -> None:
    for extreme in extremes(classes):
        if not 0 <= extreme < count:
            raise user_error(
                IndexError,
                f"Target {extreme} is out of bounds: the input has scores for {count} classes.",
                fix=f"number the classes from 0 to {count - 1}, or widen the last layer.",
            )


class NllLossBackwardBackward0(Op):
    """The gradient: zero everywhere but at each sample's true class."""

    @staticmethod
    def forward(
        grad_output: Array,
        input: Array,
        target: Array,
        weight: Array | None,
        reduction: Reduction,
        ignore_index: int,
        total_weight: Array,
    ) -> Array:
        module, counted = xp(input), target != ignore_index
        key = _true_classes(input, target, counted)
        if reduction is Reduction.MEAN:
            grad_output = grad_output / total_weight
        slopes = -grad_output * _sample_weights(input, key[class_dim(input)], counted, weight)
        grad_input = module.zeros(input.shape, input.dtype)
        grad_input[key] = module.where(counted, slopes, 0)
        return grad_input

    def d_grad_output(
        self, grad: Tensor, target: Tensor, weight: Tensor, reduction: Reduction, ignore_index: int
    ) -> Tensor:
        return nll_loss(grad, target, weight, reduction, ignore_index)

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


class NllLossBackward0(Op):
    results = ("result", "total_weight")
    slope: ClassVar[type[Op]] = NllLossBackwardBackward0

    @staticmethod
    def forward(
        input: Array, target: Array, weight: Array | None, reduction: Reduction, ignore_index: int
    ) -> tuple[Array, Array]:
        module, counted, dim = xp(input), target != ignore_index, class_dim(input)
        key = _true_classes(input, target, counted)
        _check_classes(key[dim], input.shape[dim])
        scores, weights = input[key], _sample_weights(input, key[dim], counted, weight)
        losses, total_weight = module.where(counted, -scores * weights, 0), grand_total(weights)
        if reduction is not Reduction.NONE or input.ndim == 1:
            losses = grand_total(losses) / (total_weight if reduction is Reduction.MEAN else 1)
        return losses.astype(input.dtype, copy=False), total_weight

    def d_input(
        self,
        grad: Tensor,
        input: Tensor,
        target: Tensor,
        weight: Tensor,
        reduction: Reduction,
        ignore_index: int,
        total_weight: Tensor,
    ) -> Tensor:
        return self.slope.apply(grad, input, target, weight, reduction, ignore_index, total_weight)


# The same for images, where every pixel is a sample.


class NllLoss2DBackwardBackward0(NllLossBackwardBackward0):
    pass


class NllLoss2DBackward0(NllLossBackward0):
    slope = NllLoss2DBackwardBackward0


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: Reduction, ignore_index: int
) -> Tensor:
    if input.ndim in (1, 2, 4):
        op = NllLoss2DBackward0 if input.ndim == 4 else NllLossBackward0
        return op.apply_all(input, target, weight, reduction, ignore_index)[0]
    # Any other number of dimensions is treated as an image of one row.
    batch, classes, width = *input.shape[:2], input.shape[2:].numel()
    image = input.contiguous().view(batch, classes, 1, width)
    labels = target.reshape(batch, 1, width)
    loss = nll_loss(image, labels, weight, reduction, ignore_index)
    return loss.view(target.shape) if reduction is Reduction.NONE else loss
