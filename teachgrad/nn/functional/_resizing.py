"""Changing an image's size: padding, interpolating, and trading channels for pixels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.borders import Reflection, Replication, margins, padded_size
from teachgrad.core.arrays.interpolation import Antialiased, Blended, Nearest
from teachgrad.core.arrays.shapes import as_ints
from teachgrad.core.errors import unsupported, user_error, warn
from teachgrad.core.operators.layers.resampling import (
    PAD,
    UPSAMPLE,
    UPSAMPLE_ANTIALIASED,
    ConstantPadNdBackward0,
    PixelShuffleBackward0,
    PixelUnshuffleBackward0,
)
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional import _pooling
from teachgrad.nn.functional._spatial import Sizes, check_floating, check_not_empty, check_tensor

__all__ = ["interpolate", "pad", "pixel_shuffle", "pixel_unshuffle", "upsample"]


def pad(
    input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Tensor:
    """`pad` is (left, right, top, bottom, …): pairs, starting from the last dimension."""
    check_tensor("pad", "input", input)
    if not isinstance(pad, tuple | list):
        raise user_error(TypeError, f"pad(): argument 'pad' must be tuple of ints, not {pad!r}.")
    amounts = as_ints([pad], "pad")
    if len(amounts) % 2 or len(amounts) > 2 * input.ndim:
        raise user_error(
            RuntimeError,
            f"Padding length must be divisible by 2, and at most twice the input's {input.ndim} "
            f"dimensions, but got {amounts}.",
        )
    if mode == "constant":
        return _pad_constant(input, amounts, 0 if value is None else value)
    dims = len(amounts) // 2
    _check_mode(input, dims, mode, value)
    size, new_size = tuple(input.shape[-dims:]), padded_size(input.shape, amounts)
    if min(new_size) < (0 if mode == "circular" else 1):
        raise user_error(RuntimeError, f"input {size} is too small for the padding {amounts}.")
    spare = min(n - max(margin) for n, margin in zip(size, margins(amounts), strict=True))
    if (mode == "reflect" and spare < 1) or (mode == "circular" and spare < 0):
        verb = "reflect" if mode == "reflect" else "wrap around"
        raise user_error(
            RuntimeError,
            f"Padding size should be less than the corresponding input dimension: the padding "
            f"{amounts} would {verb} more than all of {size}.",
        )
    if mode == "circular":
        return _pad_circular(input, amounts)
    plan = (Reflection if mode == "reflect" else Replication)(size, new_size, amounts)
    return PAD[mode, dims].apply(input, plan)


def _check_mode(input: Tensor, dims: int, mode: str, value: float | None) -> None:
    if mode not in ("reflect", "replicate", "circular"):
        raise user_error(
            NotImplementedError,
            f"Unrecognised padding mode {mode!r}.",
            fix="use 'constant', 'reflect', 'replicate' or 'circular'.",
        )
    if value:
        raise user_error(RuntimeError, f'Padding mode "{mode}" doesn\'t take in value argument.')
    if not 1 <= dims <= 3 or input.ndim - dims not in (1, 2):
        raise user_error(
            NotImplementedError,
            f"Padding size {2 * dims} is not supported for {input.ndim}D input in mode {mode!r}, "
            "which pads all dimensions after (batch, channels) or after (channels).",
            fix="add the missing dimensions with `unsqueeze(0)`, or give 0 for those to leave.",
        )
    check_not_empty("pad", input, dims)


def _pad_constant(input: Tensor, amounts: Shape, value: float) -> Tensor:
    cuts = tuple([min(amount, 0) for amount in amounts])
    if min(padded_size(input.shape, cuts), default=0) < 0:
        raise user_error(
            RuntimeError, f"negative padding {amounts} cuts off more than {list(input.shape)}."
        )
    return ConstantPadNdBackward0.apply(input, amounts, float(value))


def _pad_circular(input: Tensor, amounts: Shape) -> Tensor:
    """Copy the input into the middle, then fill each margin from the far end of the middle."""
    first = input.ndim - len(amounts) // 2
    output = input.new_zeros((*input.shape[:first], *padded_size(input.shape, amounts)))
    middle, kept = output, input
    for dim, (before, after) in enumerate(margins(amounts), first):
        length = output.shape[dim] - max(before, 0) - max(after, 0)
        middle = middle.narrow(dim, max(before, 0), length)
        kept = kept.narrow(dim, max(-before, 0), length)
    middle.copy_(kept)
    for dim, (before, after) in enumerate(margins(amounts), first):
        start, end = max(before, 0), output.shape[dim] - max(after, 0)
        if before > 0:
            output.narrow(dim, 0, before).copy_(output.narrow(dim, end - before, before))
        if after > 0:
            output.narrow(dim, end, after).copy_(output.narrow(dim, start, after))
    return output


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after (batch, channels), to a `size` or by a `scale_factor`."""
    check_tensor("interpolate", "input", input)
    old_size, picks = tuple(input.shape[2:]), mode in ("nearest", "nearest-exact", "area")
    if picks and align_corners is not None:
        raise user_error(
            ValueError, "align_corners option can only be set with the interpolating modes."
        )
    if size is not None and recompute_scale_factor:
        raise user_error(ValueError, "recompute_scale_factor is not meaningful with a size.")
    new_size, factors = _target(old_size, size, scale_factor)
    dims = len(old_size)
    if mode == "lanczos":
        raise unsupported("interpolating with mode='lanczos'")
    if antialias and (mode, dims) not in UPSAMPLE_ANTIALIASED:
        raise user_error(ValueError, "Anti-alias option is restricted to bilinear and bicubic.")
    if mode == "area" and 1 <= dims <= 3:
        output: Tensor = getattr(_pooling, f"adaptive_avg_pool{dims}d")(input, new_size)
        return output
    if (mode, dims) not in UPSAMPLE:
        modes = [name for name, count in UPSAMPLE if count == dims]
        raise user_error(
            NotImplementedError,
            f"Got {input.ndim}D input, which mode {mode!r} cannot resize. The first two dimensions "
            "count as batch and channels.",
            fix=f"use one of {modes}, or reshape the input." if modes else "add those dimensions.",
        )
    if min(old_size + new_size) < 1:
        raise user_error(
            RuntimeError,
            f"Input and output sizes should be greater than 0: {old_size}, {new_size}.",
        )
    if input.dtype is dtypes.uint8 and not picks:
        raise unsupported(f"{mode} interpolation of uint8 images; convert them with `.float()`")
    if input.dtype is not dtypes.uint8:
        check_floating(f"upsample_{mode}{dims}d", input)
    kind = Nearest if picks else Antialiased if antialias else Blended
    factors = None if recompute_scale_factor else factors
    plan = kind(old_size, new_size, mode, bool(align_corners), factors)
    return (UPSAMPLE_ANTIALIASED if antialias else UPSAMPLE)[mode, dims].apply(input, plan)


def _target(
    old_size: Shape, size: Any, scale_factor: Any
) -> tuple[Shape, tuple[float, ...] | None]:
    """The new size, and the scale factors if it came from those."""
    if (size is None) == (scale_factor is None):
        raise user_error(ValueError, "either size or scale_factor should be defined, not both.")
    given = scale_factor if size is None else size
    each = list(given) if isinstance(given, tuple | list) else [given] * len(old_size)
    if len(each) != len(old_size):
        raise user_error(
            ValueError,
            f"Input and output must have the same number of spatial dimensions, but got {old_size} "
            f"and {given}. The input's first two dimensions count as batch and channels.",
        )
    if size is not None:
        return as_ints([each]), None
    factors = tuple(map(float, each))
    return tuple([math.floor(n * f) for n, f in zip(old_size, factors, strict=True)]), factors


def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    warn("`nn.functional.upsample` is deprecated. Use `nn.functional.interpolate` instead.")
    return interpolate(input, size, scale_factor, mode, align_corners)


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """(…, channels * r * r, height, width) -> (…, channels, height * r, width * r)"""
    if input.ndim < 3 or upscale_factor < 1 or input.shape[-3] % upscale_factor**2:
        raise user_error(
            RuntimeError,
            "pixel_shuffle expects (…, channels, height, width) with channels divisible by the "
            f"square of upscale_factor={upscale_factor}, but got {list(input.shape)}.",
        )
    return PixelShuffleBackward0.apply(input, upscale_factor)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    if input.ndim < 3 or downscale_factor < 1 or math.gcd(*input.shape[-2:]) % downscale_factor:
        raise user_error(
            RuntimeError,
            "pixel_unshuffle expects (…, channels, height, width) with height and width divisible "
            f"by downscale_factor={downscale_factor}, but got {list(input.shape)}.",
        )
    return PixelUnshuffleBackward0.apply(input, downscale_factor)
