"""Warping images, as a spatial transformer does."""

from __future__ import annotations

from collections.abc import Sequence

from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import FLOATS, check_kind, check_tensors
from teachgrad.core.operators.layers import grid_sampling
from teachgrad.core.tensor import Tensor

__all__ = ["affine_grid", "grid_sample"]


def _aligned(align_corners: bool | None) -> bool:
    if align_corners is None:
        warn("Default grid_sample and affine_grid behavior is align_corners=False: say which.")
    return bool(align_corners)


def _number_of(name: str, given: str, choices: Sequence[str]) -> int:
    if given not in choices:
        raise user_error(ValueError, f"grid_sample(): expected {name} in {choices}, not {given!r}.")
    return choices.index(given)


@autocasting
def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """The values of `input` at the places (x, y) in `grid`, where (-1, -1) is the upper left."""
    check_tensors("grid_sample", input=input, grid=grid)
    check_kind("grid_sample", input.dtype.array_type, FLOATS)
    interpolation = _number_of("mode", mode, ("bilinear", "nearest", "bicubic"))
    padding = _number_of("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    sides = input.ndim - 2
    if not (
        sides in ((2,) if mode == "bicubic" else (2, 3))
        and (grid.ndim, grid.dtype) == (input.ndim, input.dtype)
        and (len(grid), grid.shape[-1]) == (len(input), sides)
        and all(input.shape[2:])
    ):
        raise user_error(
            RuntimeError,
            "grid_sampler(): expected an input (N, C, H, W) with a grid (N, h, w, 2) of the same "
            "dtype or, unless bicubic, (N, C, D, H, W) with (N, d, h, w, 3). Got "
            f"{input.dtype} {list(input.shape)} and {grid.dtype} {list(grid.shape)}.",
        )
    op = (
        grid_sampling.GridSampler2DBackward0 if sides == 2 else grid_sampling.GridSampler3DBackward0
    )
    return op.apply(input, grid, interpolation, padding, _aligned(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid for an output of shape `size`: each place `p` reads from `theta @ (*p, 1)`."""
    check_tensors("affine_grid", theta=theta)
    sides = len(size) - 2
    if sides not in (2, 3):
        raise user_error(NotImplementedError, f"affine_grid only supports 4D and 5D sizes: {size}.")
    if theta.shape[1:] != (sides, sides + 1) or not theta.is_floating_point() or min(size) <= 0:
        raise user_error(
            ValueError,
            f"Expected a positive size, and float matrices of shape Nx{sides}x{sides + 1}. "
            f"Got size {list(size)} and {theta.dtype} {list(theta.shape)}.",
        )
    if len(theta) != size[0]:
        raise user_error(RuntimeError, f"Expected {size[0]} matrices in theta, not {len(theta)}.")
    op = grid_sampling.AffineGridGeneratorBackward0
    return op.apply(theta, tuple(size), _aligned(align_corners))
