"""Standardising: subtract the mean and divide by the deviation, then scale and shift.

Batch, layer and group normalisation differ only in which elements share a mean and which share a
weight. A `Grouping` says so, and the kernels serve all three.
"""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.reducing import widened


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
        return _reduced(self.shape, self.statistic_axes)

    @property
    def parameter_shape(self) -> Shape:
        return _reduced(self.shape, self.parameter_axes)


def _reduced(shape: Shape, axes: Shape) -> Shape:
    return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])


def _sum_of_product(axes: Shape, *factors: Array) -> Array:
    """`(a * b).sum(axes, keepdims=True)` in one pass, with no array for the product."""
    if xp(factors[0]) is not np:  # CuPy would make it a batch of thin matrix products
        return reduce(operator.mul, factors).sum(axes, keepdims=True)
    letters = "abcd"[: factors[0].ndim]
    kept = "".join(letter for axis, letter in enumerate(letters) if axis not in axes)
    total = np.einsum(f"{','.join([letters] * len(factors))}->{kept}", *factors)
    return total.reshape(_reduced(factors[0].shape, axes))


def centre(input: Array, grouping: Grouping) -> tuple[Array, Array, Array]:
    """`input - mean`, the mean and the biased variance."""
    grouped, axes = widened(input).reshape(grouping.shape), grouping.statistic_axes
    mean = _sum_of_product(axes, grouped) / grouping.count
    centred = grouped - mean
    return centred, mean, _sum_of_product(axes, centred, centred) / grouping.count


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
    """For the input, the weight and the bias. `from_input`: are the statistics the input's own?"""
    mean, rstd = (each.reshape(grouping.statistic_shape) for each in statistics)
    grad = widened(grad).reshape(grouping.shape)
    standard = widened(input).reshape(grouping.shape) - mean
    standard *= rstd
    for_weight = _sum_of_product(grouping.parameter_axes, grad, standard)
    for_bias = _sum_of_product(grouping.parameter_axes, grad)
    for_input = grad.copy() if weight is None else grad * weight.reshape(grouping.parameter_shape)
    if from_input:  # then shifting or stretching all of a group changes nothing: take those out
        axes = grouping.statistic_axes
        standard *= _sum_of_product(axes, for_input, standard) / grouping.count
        for_input -= _sum_of_product(axes, for_input) / grouping.count
        for_input -= standard
    for_input *= rstd
    return for_input, for_weight, for_bias
