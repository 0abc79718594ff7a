"""Convolutions, and `unfold` and `fold`, which are their gathering and scattering halves."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from teachgrad.core.arrays import Shape
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.arrays.windows import Window
from teachgrad.core.engine import autocast
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.layers.convolution import (
    Col2ImBackward0,
    Convolution,
    ConvolutionBackward0,
    Im2ColBackward0,
)
from teachgrad.core.operators.layers.resampling import ConstantPadNdBackward0
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._spatial import (
    Sizes,
    check_floating,
    check_not_empty,
    check_spatial,
    check_tensor,
    for_dims,
    per_dim,
)

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "fold",
    "unfold",
]


def convolution(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
    output_padding: Sizes | None = None,
) -> Tensor:
    """Over `dims` spatial dimensions. It is transposed if it has an `output_padding`."""
    if state.layers and autocast.applies("convolution", input):
        given = dims, input, weight, bias, stride, padding, dilation, groups, output_padding
        return autocast.run("convolution", convolution, *given)
    transposed = output_padding is not None
    name = f"conv{'_transpose' * transposed}{dims}d"
    check_spatial(name, input, dims)
    _check_parameters(name, dims, input, weight, bias)
    is_batch = input.ndim == dims + 2
    input = input if is_batch else input.unsqueeze(0)
    if isinstance(padding, str) and not transposed:
        stride, dilation = per_dim(stride, dims, "stride"), per_dim(dilation, dims, "dilation")
        input, padding = _pad_by_name(input, padding, weight.shape[2:], stride, dilation)
    settings = stride, padding, dilation, groups, output_padding
    plan = plan_convolution(dims, weight.shape[2:], *settings)
    check_convolution(input, weight, bias, plan)
    output = ConvolutionBackward0.apply(input, weight, bias, plan)
    return output if is_batch else output.squeeze(0)


def plan_convolution(
    dims: int,
    kernel_size: Sizes,
    stride: Sizes,
    padding: Any,
    dilation: Sizes,
    groups: int,
    output_padding: Sizes | None = None,
) -> Convolution:
    return Convolution(
        per_dim(kernel_size, dims, "kernel size"),
        per_dim(stride, dims, "stride"),
        per_dim(padding, dims, "padding", least=0),
        per_dim(dilation, dims, "dilation"),
        as_int(groups, "groups"),
        output_padding is not None,
        per_dim(output_padding or 0, dims, "output_padding", least=0),
    )


def check_convolution(
    input: Tensor, weight: Tensor, bias: Tensor | None, plan: Convolution
) -> None:
    _check_channels(input, weight, bias, plan)
    _check_size(input.shape[2:], plan)


def same_padding(kernel_size: Shape, dilation: Shape) -> list[tuple[int, int]]:
    """(before, after) for each dimension, such that the size stays the same."""
    totals = [(k - 1) * d for k, d in zip(kernel_size, dilation, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


def check_padding_name(padding: str, stride: Shape, kind: type[Exception]) -> None:
    if padding not in ("same", "valid"):
        raise user_error(kind, f"Invalid padding string {padding!r}: use 'same' or 'valid'.")
    if padding == "same" and set(stride) != {1}:
        raise user_error(
            kind,
            "padding='same' is not supported for strided convolutions.",
            fix="give the padding as a number, such as `kernel_size // 2`.",
        )


def _pad_by_name(
    input: Tensor, padding: str, kernel_size: Shape, stride: Shape, dilation: Shape
) -> tuple[Tensor, Sizes]:
    check_padding_name(padding, stride, RuntimeError)
    if padding == "valid":
        return input, 0
    margins = same_padding(kernel_size, dilation)
    extra = tuple([n for before, after in reversed(margins) for n in (0, after - before)])
    if any(extra):  # the operation can only pad both sides alike
        warn("Using padding='same' with even kernel lengths and odd dilation copies the input.")
        input = ConstantPadNdBackward0.apply(input, extra, 0)
    return input, [before for before, _ in margins]


def _check_parameters(
    name: str, dims: int, input: Tensor, weight: Tensor, bias: Tensor | None
) -> None:
    for what, parameter in ("weight", weight), ("bias", weight if bias is None else bias):
        check_tensor(name, what, parameter)
        if parameter.dtype is not input.dtype:
            raise user_error(
                RuntimeError,
                f"Input type ({input.dtype}) and {what} type ({parameter.dtype}) should be the "
                "same.",
                fix=f"convert the input with `.to({parameter.dtype})`.",
            )
    if input.dtype.name == "bool":
        check_floating(name, input)
    if weight.ndim != dims + 2:
        raise user_error(
            RuntimeError,
            f"The weight of {name} should have {dims + 2} dimensions, two for the channels and "
            f"{dims} for the kernel, but has size {list(weight.shape)}.",
        )


def _check_channels(input: Tensor, weight: Tensor, bias: Tensor | None, plan: Convolution) -> None:
    given, groups = f"Given groups={plan.groups}, weight of size {list(weight.shape)}", plan.groups
    if groups < 1 or weight.shape[0] < groups or weight.shape[0] % groups:
        raise user_error(
            RuntimeError, f"{given}: the weight's dimension 0 must be divisible into the groups."
        )
    channels = weight.shape[1] * groups, weight.shape[0]
    read, written = reversed(channels) if plan.transposed else channels
    if input.shape[1] != read:
        raise user_error(
            RuntimeError,
            f"{given}, expected input{list(input.shape)} to have {read} channels, but got "
            f"{input.shape[1]} channels instead.",
            fix="match `in_channels` to the input, whose channels come right after the batch.",
        )
    if bias is not None and bias.shape != (written,):
        raise user_error(
            RuntimeError,
            f"{given}, expected bias to be 1-dimensional with {written} elements, but got bias of "
            f"size {list(bias.shape)} instead.",
        )


def _check_size(size: Shape, plan: Convolution) -> None:
    if not plan.transposed:
        _check_window_fits(size, plan)
    elif min(plan.output_size(size)) < 1:
        raise user_error(
            RuntimeError,
            f"Output size is too small: the padding turns {size} into {plan.output_size(size)}.",
        )
    limits = map(max, plan.stride, plan.dilation)
    if any(extra >= limit for extra, limit in zip(plan.output_padding, limits, strict=True)):
        raise user_error(
            RuntimeError,
            f"output padding must be smaller than either stride or dilation, but got "
            f"{plan.output_padding} with stride {plan.stride} and dilation {plan.dilation}.",
        )


def _check_window_fits(size: Shape, window: Window) -> None:
    if min(window.stops(size)) < 1:
        raise user_error(
            RuntimeError,
            f"Kernel size can't be greater than actual input size: the kernel spans {window.span} "
            f"and the padded input is {window.padded(size)}.",
            fix="use a larger input or more padding, or shrink it less in earlier layers.",
        )


def _plain(dims: int) -> Callable[..., Tensor]:
    def conv(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """`weight` is (out_channels, in_channels / groups, *kernel_size)."""
        return convolution(dims, input, weight, bias, stride, padding, dilation, groups)

    return for_dims(conv, dims)


def _transposed(dims: int) -> Callable[..., Tensor]:
    def conv_transpose(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        dilation: Sizes = 1,
    ) -> Tensor:
        """`weight` is (in_channels, out_channels / groups, *kernel_size)."""
        settings = stride, padding, dilation, groups, output_padding
        return convolution(dims, input, weight, bias, *settings)

    return for_dims(conv_transpose, dims)


conv1d, conv2d, conv3d = map(_plain, (1, 2, 3))
conv_transpose1d, conv_transpose2d, conv_transpose3d = map(_transposed, (1, 2, 3))


def _window(kernel_size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Window:
    return Window(
        per_dim(kernel_size, 2, "kernel_size"),
        per_dim(stride, 2, "stride"),
        per_dim(padding, 2, "padding", least=0),
        per_dim(dilation, 2, "dilation"),
    )


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Each window of an image as a column: (batch, channels * kernel elements, windows)."""
    check_spatial("unfold", input, 2, IndexError)
    check_not_empty("unfold", input, 2)
    window = _window(kernel_size, dilation, padding, stride)
    _check_window_fits(input.shape[-2:], window)
    return Im2ColBackward0.apply(input, window)


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Put the columns of `unfold` back. Where windows overlap they are added, not averaged."""
    check_spatial("fold", input, 1)
    window = _window(kernel_size, dilation, padding, stride)
    size = per_dim(output_size, 2, "output_size")
    _check_window_fits(size, window)
    elements, windows = math.prod(window.kernel_size), math.prod(window.stops(size))
    if input.shape[-2] % elements or input.shape[-1] != windows:
        raise user_error(
            RuntimeError,
            f"Given output_size={size}, fold expected {windows} sliding blocks, each of a size "
            f"divisible by {elements}, but got input of size {list(input.shape)}.",
        )
    return Col2ImBackward0.apply(input, size, window)
