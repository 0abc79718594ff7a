"""Pooling. As in PyTorch, a sequence is pooled as an image of one row."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.indices import extremes
from teachgrad.core.arrays.pooling import AdaptivePools, Pools, SlidingPools
from teachgrad.core.arrays.windows import Window
from teachgrad.core.errors import user_error
from teachgrad.core.operators.layers.pooling import ADAPTIVE_MAX_POOL, MAX_POOL, MAX_UNPOOL, MaxPool
from teachgrad.core.operators.layers.resampling import ADAPTIVE_AVG_POOL, AVG_POOL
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
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool2d",
    "adaptive_max_pool3d",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

OutputSize: TypeAlias = int | Sequence[int | None]  # None keeps that dimension's size


def _window(
    dims: int, kernel_size: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes = 1
) -> Window:
    return Window(
        per_dim(kernel_size, dims, "kernel_size"),
        per_dim(kernel_size if stride in (None, (), []) else stride, dims, "stride"),
        per_dim(padding, dims, "padding", least=0),
        per_dim(dilation, dims, "dilation"),
    )


def _sliding_pools(name: str, input: Tensor, window: Window, ceil_mode: bool) -> SlidingPools:
    dims = len(window.stride)
    check_spatial(name, input, dims, IndexError if name == "avg_pool2d" else RuntimeError)
    check_not_empty(name, input, dims)
    if any(p > k // 2 for p, k in zip(window.padding, window.kernel_size, strict=True)):
        raise user_error(
            RuntimeError,
            f"pad should be at most half of effective kernel size, but got "
            f"padding={window.padding} and kernel_size={window.kernel_size}.",
        )
    size = tuple(input.shape[-dims:])
    stops = _stops_rounding_up(size, window) if ceil_mode else window.stops(size)
    if min(stops) < 1:
        raise user_error(
            RuntimeError,
            f"Given input size {size}, {name} calculated {stops}. Output size is too small.",
            fix="use a larger input, or shrink it less in earlier layers.",
        )
    row = (1,) * (dims == 1)
    return SlidingPools(
        row + size,
        row + stops,
        row + window.kernel_size,
        row + window.stride,
        (0,) * len(row) + window.padding,
        row + window.dilation,
        bool(ceil_mode),
    )


def _stops_rounding_up(size: Shape, window: Window) -> Shape:
    """The last window may hang over the end, provided that it starts inside the input."""
    stops = window.stops(tuple([n + s - 1 for n, s in zip(size, window.stride, strict=True)]))
    each = zip(stops, size, window.stride, window.padding, strict=True)
    return tuple([count - ((count - 1) * stride >= n + p) for count, n, stride, p in each])


def _adaptive_pools(name: str, input: Tensor, dims: int, output_size: OutputSize) -> AdaptivePools:
    size = tuple(input.shape[-dims:])
    if isinstance(output_size, tuple | list) and len(output_size) == dims:
        output_size = [old if n is None else n for n, old in zip(output_size, size, strict=True)]
    new_size = per_dim(output_size, dims, "output_size", least=0)  # type: ignore[arg-type]
    if set(new_size) != {1}:
        check_not_empty(name, input, dims - 1)
    row = (1,) * (dims == 1)
    return AdaptivePools(row + size, row + new_size)


def _as_row(input: Tensor, dims: int) -> Tensor:
    return input.unsqueeze(-2) if dims == 1 else input


def _from_row(output: Tensor, dims: int) -> Tensor:
    return output.squeeze(-2) if dims == 1 else output


def _maxima(
    nodes: dict[int, type[MaxPool]], input: Tensor, dims: int, pools: Pools, return_indices: bool
) -> Tensor | tuple[Tensor, Tensor]:
    values, indices = nodes[max(dims, 2)].apply_all(_as_row(input, dims), pools)
    values = _from_row(values, dims)
    return (values, _from_row(indices, dims)) if return_indices else values


def _max_pool(dims: int) -> Callable[..., Any]:
    def max_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The largest element of each window, and optionally where in its channel that is."""
        window = _window(dims, kernel_size, stride, padding, dilation)
        pools = _sliding_pools(max_pool.__name__, input, window, ceil_mode)
        if input.dtype is dtypes.bool_:
            check_floating(max_pool.__name__, input)
        return _maxima(MAX_POOL, input, dims, pools, return_indices)

    return for_dims(max_pool, dims)


def _avg_pool(dims: int) -> Callable[..., Tensor]:
    def avg_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The mean of each window."""
        window = _window(dims, kernel_size, stride, padding)
        pools = _sliding_pools(avg_pool.__name__, input, window, ceil_mode)
        if input.dtype is not dtypes.int64:
            check_floating(avg_pool.__name__, input)
        if divisor_override == 0:
            raise user_error(RuntimeError, "divisor must be not zero.")
        pools = replace(
            pools, count_include_pad=bool(count_include_pad), divisor_override=divisor_override
        )
        return _from_row(AVG_POOL[max(dims, 2)].apply(_as_row(input, dims), pools), dims)

    return for_dims(avg_pool, dims)


def _adaptive_max_pool(dims: int) -> Callable[..., Any]:
    def adaptive_max_pool(
        input: Tensor, output_size: OutputSize, return_indices: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Max pooling with whatever windows give `output_size`."""
        name = adaptive_max_pool.__name__
        check_spatial(name, input, dims)
        check_not_empty(name, input, dims)
        check_floating(name, input)
        pools = _adaptive_pools(name, input, dims, output_size)
        return _maxima(ADAPTIVE_MAX_POOL, input, dims, pools, return_indices)

    return for_dims(adaptive_max_pool, dims)


def _adaptive_avg_pool(dims: int) -> Callable[..., Tensor]:
    def adaptive_avg_pool(input: Tensor, output_size: OutputSize) -> Tensor:
        """Average pooling with whatever windows give `output_size`."""
        name = adaptive_avg_pool.__name__
        check_tensor(name, "input", input)
        if input.ndim != 2 or dims != 2 or output_size not in (1, (1, 1), [1, 1]):  # a plain mean
            check_spatial(name, input, dims)
        check_floating(name, input)
        pools, input = _adaptive_pools(name, input, dims, output_size), _as_row(input, dims)
        if set(pools.output_size) == {1}:
            output = input.mean((-1, -2, -3)[: max(dims, 2)], keepdim=True)
        else:
            output = ADAPTIVE_AVG_POOL[max(dims, 2)].apply(input, pools)
        return _from_row(output, dims)

    return for_dims(adaptive_avg_pool, dims)


def _max_unpool(dims: int) -> Callable[..., Tensor]:
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Put each maximum back where max pooling found it, among zeros."""
        check_spatial(max_unpool.__name__, input, dims)
        check_tensor(max_unpool.__name__, "indices", indices)
        window = _window(dims, kernel_size, stride, padding)
        size = _unpooled_size(input.shape[-dims:], window, output_size)
        _check_indices(input, indices, size)
        if dims > 1:
            return MAX_UNPOOL[dims].apply(input, indices, size)
        column = input.unsqueeze(-1), indices.unsqueeze(-1), (*size, 1)
        return MAX_UNPOOL[2].apply(*column).squeeze(-1)

    return for_dims(max_unpool, dims)


def _unpooled_size(pooled: Shape, window: Window, output_size: Sequence[int] | None) -> Shape:
    usual, dims = window.covered(pooled), len(pooled)
    if output_size is None:
        return usual
    size = tuple(output_size[-dims:])
    each = zip(size, usual, window.stride, strict=False)
    if len(output_size) not in (dims, dims + 2) or any(abs(a - b) >= s for a, b, s in each):
        raise user_error(
            ValueError,
            f"invalid output_size {list(output_size)}: it must be within one stride of {usual}.",
        )
    return size


def _check_indices(input: Tensor, indices: Tensor, size: Shape) -> None:
    if indices.dtype is not dtypes.int64 or indices.shape != input.shape:
        raise user_error(
            RuntimeError,
            f"Expected indices of type int64 and of the input's shape {list(input.shape)}, but got "
            f"{indices.dtype} and {list(indices.shape)}.",
        )
    if not all(0 <= extreme < math.prod(size) for extreme in extremes(indices._array)):
        raise user_error(
            RuntimeError,
            f"Found an invalid max index: some lie outside an output of size {size}.",
            fix="pass the size of the tensor that was pooled as `output_size`.",
        )


max_pool1d, max_pool2d, max_pool3d = map(_max_pool, (1, 2, 3))
avg_pool1d, avg_pool2d, avg_pool3d = map(_avg_pool, (1, 2, 3))
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = map(_adaptive_max_pool, (1, 2, 3))
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = map(_adaptive_avg_pool, (1, 2, 3))
max_unpool1d, max_unpool2d, max_unpool3d = map(_max_unpool, (1, 2, 3))
