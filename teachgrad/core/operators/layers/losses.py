"""Losses that compare a prediction with its target element by element, and reduce the result.

A loss's gradient is often a single kernel too, and so an operation with a node of its own, named
`…BackwardBackward0`. That node appears only in a graph made under `create_graph`.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.dtypes import REAL_FLOATS, ArrayType, dtype_of
from teachgrad.core.arrays.reducing import grand_total
from teachgrad.core.errors import user_error
from teachgrad.core.operators.kinds import Pointwise
from teachgrad.core.operators.pointwise.arithmetic import div_scalar
from teachgrad.core.operators.pointwise.soft_activations import logsigmoid

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class Reduction(IntEnum):
    NONE = 0
    MEAN = 1
    SUM = 2


def reduce(losses: Array, reduction: Reduction) -> Array:
    if reduction is Reduction.NONE:
        return losses
    count = losses.size if reduction is Reduction.MEAN else 1
    return (grand_total(losses) / count).astype(losses.dtype, copy=False)


def _spread(grad_output: Array, input: Array, reduction: Reduction) -> Array:
    """The gradient of each element's loss, given that of the reduced one."""
    return grad_output / input.size if reduction is Reduction.MEAN else grad_output


def _averaged(grad: Tensor, input: Tensor, reduction: Reduction) -> Tensor:
    return div_scalar(grad, input.numel()) if reduction is Reduction.MEAN else grad


def _weighted(values: Array, weight: Array | None) -> Array:
    """`values` times `weight`, if there is one. It takes arrays or tensors."""
    return values if weight is None else values * weight


def check_floating(loss: str, array: Array) -> None:
    if array.dtype.kind not in REAL_FLOATS:
        raise user_error(
            NotImplementedError,
            f"{loss} is not implemented for {dtype_of(array.dtype)}.",
            fix="convert the tensors with `.float()`.",
        )


class Loss(Pointwise):
    @classmethod
    def _promote(cls, arrays: list[Any]) -> None:
        super()._promote(arrays)
        check_floating(cls.operation(), arrays[0])


# Squared error


class MseLossBackward0(Loss):
    @staticmethod
    def forward(input: Array, target: Array, reduction: Reduction) -> Array:
        error = input - target
        return reduce(error * error, reduction)

    def d_input(self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction) -> Tensor:
        return MseLossBackwardBackward0.apply(grad, input, target, reduction)

    def d_target(self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction) -> Tensor:
        return MseLossBackwardBackward0.apply(grad, target, input, reduction)


class MseLossBackwardBackward0(Pointwise):
    @staticmethod
    def forward(grad_output: Array, input: Array, target: Array, reduction: Reduction) -> Array:
        return (input - target) * (2 * _spread(grad_output, input, reduction))

    def d_grad_output(
        self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction
    ) -> Tensor:
        return self.apply(grad, input, target, reduction)

    def d_input(
        self, grad: Tensor, grad_output: Tensor, input: Tensor, reduction: Reduction
    ) -> Tensor:
        return _averaged(2 * (grad * grad_output), input, reduction)

    def d_target(
        self, grad: Tensor, grad_output: Tensor, target: Tensor, reduction: Reduction
    ) -> Tensor:
        return -self.d_input(grad, grad_output, target, reduction)


# Huber's loss: squared while the error is within `delta`, and linear beyond. Smooth L1 is the
# same curve divided by `delta`, which it calls `beta`.


class HuberLossBackwardBackward0(Pointwise):
    @staticmethod
    def forward(
        grad_output: Array, input: Array, target: Array, reduction: Reduction, delta: float
    ) -> Array:
        slope = xp(input).clip(input - target, -delta, delta)
        return slope * _spread(grad_output, input, reduction)

    def _curvature(self, is_near: Tensor, delta: float) -> Tensor:
        return is_near

    def d_grad_output(
        self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction, delta: float
    ) -> Tensor:
        return self.apply(grad, input, target, reduction, delta)

    def d_input(
        self,
        grad: Tensor,
        grad_output: Tensor,
        input: Tensor,
        target: Tensor,
        reduction: Reduction,
        delta: float,
    ) -> Tensor:
        is_near = ((input - target).abs() < delta).to(grad.dtype)
        return _averaged(grad * grad_output * self._curvature(is_near, delta), input, reduction)

    def d_target(
        self,
        grad: Tensor,
        grad_output: Tensor,
        input: Tensor,
        target: Tensor,
        reduction: Reduction,
        delta: float,
    ) -> Tensor:
        return -self.d_input(grad, grad_output, input, target, reduction, delta)


class HuberLossBackward0(Loss):
    slope = HuberLossBackwardBackward0

    @staticmethod
    def forward(input: Array, target: Array, reduction: Reduction, delta: float) -> Array:
        distance = abs(input - target)
        near, far = 0.5 * distance * distance, delta * (distance - 0.5 * delta)
        return reduce(xp(input).where(distance < delta, near, far), reduction)

    def d_input(
        self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction, delta: float
    ) -> Tensor:
        return self.slope.apply(grad, input, target, reduction, delta)

    def d_target(
        self, grad: Tensor, input: Tensor, target: Tensor, reduction: Reduction, delta: float
    ) -> Tensor:
        return self.slope.apply(grad, target, input, reduction, delta)


class SmoothL1LossBackwardBackward0(HuberLossBackwardBackward0):
    pytorch_names = {"input": "self", "delta": "beta"}  # noqa: RUF012

    @staticmethod
    def forward(
        grad_output: Array, input: Array, target: Array, reduction: Reduction, delta: float
    ) -> Array:
        huber = HuberLossBackwardBackward0.forward(grad_output, input, target, reduction, delta)
        return huber / delta

    def _curvature(self, is_near: Tensor, delta: float) -> Tensor:
        return is_near / delta


class SmoothL1LossBackward0(HuberLossBackward0):
    pytorch_names = SmoothL1LossBackwardBackward0.pytorch_names
    slope = SmoothL1LossBackwardBackward0

    @staticmethod
    def forward(input: Array, target: Array, reduction: Reduction, delta: float) -> Array:
        return HuberLossBackward0.forward(input, target, reduction, delta) / delta


# Cross entropy between two outcomes

_LOWEST_LOG = -100  # keeps the loss finite for a prediction of exactly 0 or 1
_LEAST_VARIANCE = 1e-12  # and this does the same for its gradient


class BinaryCrossEntropyBackward0(Loss):
    @staticmethod
    def forward(input: Array, target: Array, weight: Array | None, reduction: Reduction) -> Array:
        module = xp(input)
        log_yes = module.maximum(module.log(input), _LOWEST_LOG)
        log_no = module.maximum(module.log1p(-input), _LOWEST_LOG)
        losses = _weighted((target - 1) * log_no - target * log_yes, weight)
        return reduce(losses.astype(input.dtype, copy=False), reduction)

    def d_input(
        self, grad: Tensor, input: Tensor, target: Tensor, weight: Tensor, reduction: Reduction
    ) -> Tensor:
        return BinaryCrossEntropyBackwardBackward0.apply(grad, input, target, weight, reduction)

    def d_target(self, grad: Tensor, input: Tensor, weight: Tensor, reduction: Reduction) -> Tensor:
        log_odds = (input / (1 - input)).log()
        return _averaged(_weighted(-log_odds * grad, weight), input, reduction)


class BinaryCrossEntropyBackwardBackward0(Pointwise):
    @staticmethod
    def forward(
        grad_output: Array, input: Array, target: Array, weight: Array | None, reduction: Reduction
    ) -> Array:
        slope = (input - target) / xp(input).maximum(input * (1 - input), _LEAST_VARIANCE)
        return _weighted(slope * _spread(grad_output, input, reduction), weight)

    def d_grad_output(
        self, grad: Tensor, input: Tensor, target: Tensor, weight: Tensor, reduction: Reduction
    ) -> Tensor:
        return self.apply(grad, input, target, weight, reduction)

    def d_input(
        self,
        grad: Tensor,
        grad_output: Tensor,
        input: Tensor,
        target: Tensor,
        weight: Tensor,
        reduction: Reduction,
    ) -> Tensor:
        variance = (input + _LEAST_VARIANCE) * (1 - input + _LEAST_VARIANCE)
        curvature = (input * input - 2 * input * target + target) / (variance * variance)
        return _averaged(_weighted(curvature * grad * grad_output, weight), input, reduction)

    def d_target(
        self, grad: Tensor, grad_output: Tensor, input: Tensor, weight: Tensor, reduction: Reduction
    ) -> Tensor:
        variance = (input * (1 - input)).clamp(min=_LEAST_VARIANCE)
        return _averaged(_weighted(-grad * grad_output / variance, weight), input, reduction)


class BinaryCrossEntropyWithLogitsBackward0(Loss):
    """The sigmoid and the loss in one step: exact even where the sigmoid rounds to 0 or 1."""

    @staticmethod
    def forward(
        input: Array,
        target: Array,
        weight: Array | None,
        pos_weight: Array | None,
        reduction: Reduction,
        array_type: ArrayType,
    ) -> Array:
        module = xp(input)
        log_yes = module.minimum(input, 0) - module.log1p(module.exp(-abs(input)))
        if pos_weight is not None:
            log_yes = log_yes * (1 + (pos_weight - 1) * target)
        losses = _weighted((1 - target) * input - log_yes, weight)
        return reduce(losses.astype(array_type, copy=False), reduction)

    def d_input(
        self,
        grad: Tensor,
        input: Tensor,
        target: Tensor,
        weight: Tensor,
        pos_weight: Tensor | None,
        reduction: Reduction,
    ) -> Tensor:
        if pos_weight is None:
            slope = input.sigmoid() - target
        else:
            slope = (pos_weight * target + 1 - target) * input.sigmoid() - pos_weight * target
        return _averaged(_weighted(slope * grad, weight), input, reduction)

    def d_target(
        self,
        grad: Tensor,
        input: Tensor,
        weight: Tensor,
        pos_weight: Tensor | None,
        reduction: Reduction,
    ) -> Tensor:
        slope = -input
        if pos_weight is not None:
            slope = slope + (1 - pos_weight) * logsigmoid(input)
        return _averaged(_weighted(slope * grad, weight), input, reduction)
