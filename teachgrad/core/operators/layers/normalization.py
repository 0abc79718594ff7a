"""Batch, layer and group normalisation: `(input - mean) * rstd * weight + bias`.

`rstd` is 1 / sqrt(variance + eps). It and the mean are extra results, kept for the gradient.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.normalization import (
    Grouping,
    centre,
    scale_and_shift,
    standardising_gradients,
)
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.engine.node import Grads
from teachgrad.core.operators.layers.configured import ConfiguredOp, Gradients, sum_of_present

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

Arrays: TypeAlias = "tuple[Array | None, ...]"


@dataclass(frozen=True)
class Normalization(Grouping):
    eps: float
    normalized_shape: Shape  # of the weight and of the bias
    saved_shape: Shape  # in which the mean and rstd are kept
    training: bool = True  # False: use running statistics, which do not depend on the input
    momentum: float = 0.0


def _rstd(variance: Array, plan: Normalization) -> Array:
    return 1 / xp(variance).sqrt(widened(variance) + plan.eps)


def _at_least_float32(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype.itemsize < 4 else tensor


def _finish(
    input: Array, centred: Array, rstd: Array, weight: Array, bias: Array, plan: Normalization
) -> Array:
    result = scale_and_shift(centred, rstd, weight, bias, plan)
    return xp(input).ascontiguousarray(result.reshape(input.shape), input.dtype)


class Normalize(ConfiguredOp):
    differentiable = ("input", "weight", "bias")
    results = ("result", "mean", "rstd")
    pytorch_names = {"mean": "result1", "rstd": "result2"}  # noqa: RUF012 (a ClassVar of Op)

    @staticmethod
    def forward(input: Array, weight: Array, bias: Array, plan: Normalization) -> Arrays:
        centred, mean, variance = centre(input, plan)
        rstd = _rstd(variance, plan)
        result = _finish(input, centred, rstd, weight, bias, plan)
        return result, mean.reshape(plan.saved_shape), rstd.reshape(plan.saved_shape)

    def d_all(
        self,
        grad: Tensor,
        input: Tensor,
        weight: Tensor | None,
        mean: Tensor,
        rstd: Tensor,
        plan: Normalization,
        wanted: Sequence[bool],
    ) -> Grads:
        return self.partner.apply_all(grad, input, weight, mean, rstd, plan, wanted)


class NormalizeGradients(Gradients):
    differentiable = ("grad_out", "input", "weight")
    pytorch_names = {}  # noqa: RUF012 (a ClassVar of Op)

    @staticmethod
    def forward(
        grad_out: Array,
        input: Array,
        weight: Array | None,
        mean: Array,
        rstd: Array,
        plan: Normalization,
        mask: Sequence[bool],
    ) -> Arrays:
        found = standardising_gradients(grad_out, input, weight, (mean, rstd), plan, plan.training)
        shapes = input.shape, plan.normalized_shape, plan.normalized_shape
        return tuple(
            gradient.reshape(shape).astype(input.dtype, copy=False) if want else None
            for gradient, shape, want in zip(found, shapes, mask, strict=True)
        )

    def d_all(
        self,
        grads: Grads,
        grad_out: Tensor,
        input: Tensor,
        weight: Tensor | None,
        mean: Tensor,
        rstd: Tensor,
        plan: Normalization,
    ) -> Grads:
        """The first derivatives, with z for the standardised input, were

            for the input    slope(grad_out * weight)
            for the weight   sum(grad_out * z)
            for the bias     sum(grad_out)

        `slope(v)` is the change in z for a change v in the input. It is its own transpose.
        """

        def average(each: Tensor) -> Tensor:
            return each.mean(plan.statistic_axes, keepdim=True)

        def slope(v: Tensor) -> Tensor:
            return rstd * (v - average(v) - z * average(v * z) if plan.training else v)

        def viewed(each: Tensor | None, shape: Shape) -> Tensor | None:
            return None if each is None else each.reshape(shape)

        x, g = input.reshape(plan.shape), grad_out.reshape(plan.shape)
        if plan.training:  # the saved statistics have no graph, which a third derivative needs
            centred = x - average(x)
            rstd = (average(centred * centred) + plan.eps).rsqrt()
        else:
            centred = x - mean.reshape(plan.statistic_shape)
            rstd = rstd.reshape(plan.statistic_shape)
        z = centred * rstd
        a = viewed(grads[0], plan.shape)
        w, b, c = (viewed(each, plan.parameter_shape) for each in (weight, *grads[1:]))

        for_grad_out, for_input, for_weight = [], [], None
        if a is not None:
            slope_a, h = slope(a), g if w is None else g * w
            for_grad_out.append(slope_a if w is None else slope_a * w)
            if w is not None:
                for_weight = (g * slope_a).sum(plan.parameter_axes).reshape(plan.normalized_shape)
            if plan.training:  # `slope` itself depends on the input, through rstd and twice by z
                slope_h = slope(h)
                bend = (
                    z * average(a * slope_h) + slope_a * average(h * z) + slope_h * average(a * z)
                )
                for_input.append(-rstd * bend)
        if b is not None:
            for_grad_out.append(b * z)
            for_input.append(slope(b * g))
        if c is not None:
            for_grad_out.append(c.expand(plan.shape))
        sums = (viewed(sum_of_present(terms), input.shape) for terms in (for_grad_out, for_input))
        return *sums, for_weight


class LayerNormalize(Normalize):
    saves = ("bias",)
    format_sources = 0


NativeLayerNormBackward0 = LayerNormalize.named(
    "NativeLayerNormBackward0", NormalizeGradients, "normalized_shape"
)
NativeGroupNormBackward0 = Normalize.named("NativeGroupNormBackward0", NormalizeGradients, "eps")


class BatchNormalize(Normalize):
    """In training it also updates the running statistics, without counting that as a write."""

    @staticmethod
    def forward(  # type: ignore[override]
        input: Array,
        weight: Array | None,
        bias: Array | None,
        running_mean: Array | None,
        running_var: Array | None,
        plan: Normalization,
    ) -> Arrays:
        if not plan.training:
            mean, variance = running_mean[:, None], running_var[:, None]  # type: ignore[index]
            centred = widened(input).reshape(plan.shape) - mean
            result = _finish(input, centred, _rstd(variance, plan), weight, bias, plan)
            return result, *xp(input).empty((2, 0), input.dtype)
        centred, mean, variance = centre(input, plan)
        unbiased = variance * plan.count / (plan.count - 1)
        for running, latest in (running_mean, mean), (running_var, unbiased):
            if running is not None:
                running[...] = (1 - plan.momentum) * running + plan.momentum * latest.ravel()
        rstd = _rstd(variance, plan)
        return _finish(input, centred, rstd, weight, bias, plan), mean.ravel(), rstd.ravel()

    def d_all(  # type: ignore[override]
        self,
        grad: Tensor,
        input: Tensor,
        weight: Tensor | None,
        running_mean: Tensor,
        running_var: Tensor,
        mean: Tensor,
        rstd: Tensor,
        plan: Normalization,
        wanted: Sequence[bool],
    ) -> Grads:
        if not plan.training:
            mean, rstd = running_mean, (_at_least_float32(running_var) + plan.eps).rsqrt()
        return super().d_all(grad, input, weight, mean, rstd, plan, wanted)


NativeBatchNormBackward0 = BatchNormalize.named(
    "NativeBatchNormBackward0", NormalizeGradients, "eps training"
)
