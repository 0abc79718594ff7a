"""Convolution, plain and transposed, in any number of dimensions; and its two halves on their own.

A transposed convolution is the gradient of a plain one, so both use the same three kernels.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.convolution import convolve, convolve_transposed, correlate
from teachgrad.core.arrays.reducing import total, widened
from teachgrad.core.arrays.windows import (
    Window,
    add_to_windows,
    batch_first,
    batch_last,
    blank_windows,
    windows_of,
)
from teachgrad.core.engine.node import Grads
from teachgrad.core.operators.layers.configured import ConfiguredOp, Gradients, sum_of_present

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


@dataclass(frozen=True)
class Convolution(Window):
    groups: int
    transposed: bool
    output_padding: Shape

    def output_size(self, size: Shape) -> Shape:
        if not self.transposed:
            return self.stops(size)
        return tuple(map(sum, zip(self.covered(size), self.output_padding, strict=True)))


class ConvolutionBackward0(ConfiguredOp):
    differentiable = ("input", "weight", "bias")
    format_sources = 2
    saves = ("bias_shape",)
    pytorch_names = {}  # noqa: RUF012 (a ClassVar of Op)
    shown = ("dilation", "groups", "output_padding", "padding", "stride", "transposed")

    @staticmethod
    def forward(input: Array, weight: Array, bias: Array | None, plan: Convolution) -> Array:
        kernel = convolve_transposed if plan.transposed else convolve
        size = plan.output_size(input.shape[2:])
        result = kernel(widened(input), widened(weight), plan, plan.groups, size)
        if bias is not None:
            result += bias.reshape(-1, *[1] * len(plan.stride))
        return result.astype(input.dtype, copy=False)

    def d_all(
        self, grad: Tensor, input: Tensor, weight: Tensor, plan: Convolution, wanted: Sequence[bool]
    ) -> Grads:
        return ConvolutionBackwardBackward0.apply_all(grad, input, weight, plan, wanted)

    @property
    def _saved_bias_sym_sizes_opt(self) -> Shape:
        return tuple(self._kept_by_name("bias_shape") or (0,))


class ConvolutionBackwardBackward0(Gradients):
    differentiable = ("grad_output", "input", "weight")
    pytorch_names = ConvolutionBackward0.pytorch_names
    shown = ConvolutionBackward0.shown

    @staticmethod
    def forward(
        grad_output: Array, input: Array, weight: Array, plan: Convolution, mask: Sequence[bool]
    ) -> tuple[Array | None, ...]:
        array_type = input.dtype
        grad_output, input, weight = widened(grad_output), widened(input), widened(weight)
        kernel = convolve if plan.transposed else convolve_transposed
        images, features = (grad_output, input) if plan.transposed else (input, grad_output)
        found = (
            kernel(grad_output, weight, plan, plan.groups, input.shape[2:]) if mask[0] else None,
            correlate(images, features, plan, plan.groups) if mask[1] else None,
            total(grad_output, (0, *range(2, input.ndim))).reshape(-1) if mask[2] else None,
        )
        return tuple(
            each if each is None else each.astype(array_type, copy=False) for each in found
        )

    def d_all(
        self,
        grads: Grads,
        grad_output: Tensor,
        input: Tensor,
        weight: Tensor,
        plan: Convolution,
        wanted: Sequence[bool],
    ) -> Grads:
        """Convolution is linear in each argument, so a gradient can stand in for that argument."""
        as_input, as_weight, as_bias = grads
        forward, backward = ConvolutionBackward0.apply, ConvolutionBackwardBackward0.apply_all
        terms, for_input, for_weight = [], None, None
        if as_input is not None and wanted[0]:
            terms.append(forward(as_input, weight, None, plan))
        if as_weight is not None and wanted[0]:
            terms.append(forward(input, as_weight, None, plan))
        if as_bias is not None and wanted[0]:
            terms.append(as_bias.reshape(-1, *[1] * len(plan.stride)).expand(grad_output.shape))
        if as_input is not None and wanted[2]:
            for_weight = backward(grad_output, as_input, weight, plan, (False, True, False))[1]
        if as_weight is not None and wanted[1]:
            for_input = backward(grad_output, input, as_weight, plan, (True, False, False))[0]
        return sum_of_present(terms), for_input, for_weight


class Im2ColBackward0(ConfiguredOp):
    """`unfold`: (batch, channels, *size) -> (batch, elements of a window, windows)."""

    shown = ("dilation", "kernel_size", "padding", "stride")

    @staticmethod
    def forward(input: Array, plan: Window) -> Array:
        images = input.reshape(math.prod(input.shape[:-3]), *input.shape[-3:])
        stops = plan.stops(input.shape[-2:])
        windows = batch_first(windows_of(batch_last(images), plan, stops)).copy()
        per_window = input.shape[-3] * math.prod(plan.kernel_size)
        return windows.reshape(*input.shape[:-3], per_window, math.prod(stops))

    def d_input(self, grad: Tensor, input_shape: Shape, plan: Window) -> Tensor:
        return Col2ImBackward0.apply(grad, input_shape[-2:], plan)


class Col2ImBackward0(ConfiguredOp):
    """`fold`, which adds the windows back into an image."""

    shown = Im2ColBackward0.shown

    @staticmethod
    def forward(input: Array, size: Shape, plan: Window) -> Array:
        batch, channels = input.shape[:-2], input.shape[-2] // math.prod(plan.kernel_size)
        windows = input.reshape(math.prod(batch), channels, *plan.kernel_size, *plan.stops(size))
        images, places = blank_windows(batch_last(windows), size, plan, plan.stops(size))
        add_to_windows(places, batch_last(windows), plan)
        return batch_first(images).copy().reshape(*batch, channels, *size)

    def d_input(self, grad: Tensor, plan: Window) -> Tensor:
        return Im2ColBackward0.apply(grad, plan)
