"""Standardising: subtract the mean and divide by the deviation, then scale and shift.

Batch, layer and group normalisation differ only in which elements share a mean and which share a
weight. A `Grouping` says so, and the kernels serve all three.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from teachgrad.core.arrays.backend import Array, Shape
from teachgrad.core.arrays.reducing import reduced_shape, total, widened


@dataclass(frozen=True)
class Grouping:
    shape: Shape  # the input is viewed in this shape
    statistic_axes: Shape  # the elements along these axes have one mean and one variance
    parameter_axes: Shape  # those along these have one weight and one bias

    @property
    def count(self) -> int:
        return math.prod(self.shape[axis] for axis in self.statistic_axes)

    @property
    def statistic_shape(self) -> Shape:
        return reduced_shape(self.shape, self.statistic_axes)

    @property
    def parameter_shape(self) -> Shape:
        return reduced_shape(self.shape, self.parameter_axes)


def centre(input: Array, grouping: Grouping) -> tuple[Array, Array, Array]:
    """`input - mean`, the mean and the biased variance."""
    grouped, axes = widened(input).reshape(grouping.shape), grouping.statistic_axes
    mean = total(grouped, axes) / grouping.count
    centred = grouped - mean
    return centred, mean, total(centred, axes, times=centred) / grouping.count


def scale_and_shift(
    centred: Array, rstd: Array, weight: Array | None, bias: Array | None, grouping: Grouping
) -> Array:
    """`centred * rstd * weight + bias`, written over `centred`. `rstd` is 1 / deviation."""
    centred *= rstd
    if weight is not None:
        centred *= weight.reshape(grouping.parameter_shape)
    if bias is not None:
        centred += bias.reshape(grouping.parameter_shape)
    return centred


def standardising_gradients(
    grad: Array,
    input: Array,
    weight: Array | None,
    statistics: tuple[Array, Array],
    grouping: Grouping,
    from_input: bool,
) -> tuple[Array, Array, Array]:
    """The gradients of input, weight and bias. `from_input`: the statistics are the input's."""
    mean, rstd = (each.reshape(grouping.statistic_shape) for each in statistics)
    grad = widened(grad).reshape(grouping.shape)
    standard = widened(input).reshape(grouping.shape) - mean
    standard *= rstd
    for_weight = total(grad, grouping.parameter_axes, times=standard)
    for_bias = total(grad, grouping.parameter_axes)
    for_input = grad.copy() if weight is None else grad * weight.reshape(grouping.parameter_shape)
    if from_input:  # then shifting or stretching all of a group changes nothing: take those out
        axes = grouping.statistic_axes
        standard *= total(for_input, axes, times=standard) / grouping.count
        for_input -= total(for_input, axes) / grouping.count
        for_input -= standard
    for_input *= rstd
    return for_input, for_weight, for_bias
