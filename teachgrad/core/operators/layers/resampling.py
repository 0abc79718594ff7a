"""Average pooling, padding and upsampling.

All are linear. So the gradient of each is its transpose, and the gradient of that is itself again.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Number, Shape
from teachgrad.core.arrays.borders import pad_with_constant
from teachgrad.core.arrays.resampling import Resampling, resample, resample_transposed
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.layers.configured import ConfiguredOp, KeepsFormat

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class ConstantPadNdBackward0(KeepsFormat):
    @staticmethod
    def forward(input: Array, pad: Shape, value: Number) -> Array:
        return pad_with_constant(input, pad, value)

    def d_input(self, grad: Tensor, pad: Shape) -> Tensor:
        return ConstantPadNdBackward0.apply(grad, tuple([-amount for amount in pad]), 0)


class PixelShuffleBackward0(KeepsFormat):
    @staticmethod
    def forward(input: Array, upscale_factor: int) -> Array:
        (*batch, channels, height, width), r = input.shape, upscale_factor
        parts = input.reshape(math.prod(batch), channels // r**2, r, r, height, width)
        moved = parts.transpose(0, 1, 4, 2, 5, 3).copy()
        return moved.reshape(*batch, channels // r**2, height * r, width * r)

    def d_input(self, grad: Tensor, upscale_factor: int) -> Tensor:
        return PixelUnshuffleBackward0.apply(grad, upscale_factor)


class PixelUnshuffleBackward0(KeepsFormat):
    @staticmethod
    def forward(input: Array, downscale_factor: int) -> Array:
        (*batch, channels, height, width), r = input.shape, downscale_factor
        parts = input.reshape(math.prod(batch), channels, height // r, r, width // r, r)
        moved = parts.transpose(0, 1, 3, 5, 2, 4).copy()
        return moved.reshape(*batch, channels * r**2, height // r, width // r)

    def d_input(self, grad: Tensor, downscale_factor: int) -> Tensor:
        return PixelShuffleBackward0.apply(grad, downscale_factor)


class Resample(ConfiguredOp):
    @staticmethod
    def forward(input: Array, plan: Resampling) -> Array:
        return resample(input, plan)

    def d_input(self, grad: Tensor, input: Tensor, plan: Resampling) -> Tensor:
        return self.partner.apply(grad, plan, input)


class Transposed(ConfiguredOp):
    @staticmethod
    def forward(grad_output: Array, plan: Resampling, input: Array | None = None) -> Array:
        return resample_transposed(grad_output, plan)

    def d_grad_output(self, grad: Tensor, plan: Resampling) -> Tensor:
        return self.partner.apply(grad, plan)


class TransposedWithInput(Transposed):
    """PyTorch hands it the input for its shape alone, and that still makes an edge."""

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


class Upsample(Resample):
    """Unlike the others, it does not keep its input."""

    saves = ("input_shape",)

    def d_input(self, grad: Tensor, plan: Resampling) -> Tensor:  # type: ignore[override]
        return self.partner.apply(grad, plan)


def _resample(name: str, shown: str = "") -> type[Resample]:
    return Resample.named(name, TransposedWithInput, shown)


def _upsample(name: str, shown: str = "align_corners") -> type[Resample]:
    return Upsample.named(name, Transposed, f"output_size {shown}")


# The nodes, by their number of spatial dimensions.

_POOL = "ceil_mode count_include_pad divisor_override kernel_size padding stride"
AVG_POOL = {2: _resample("AvgPool2DBackward0", _POOL), 3: _resample("AvgPool3DBackward0", _POOL)}
ADAPTIVE_AVG_POOL = {
    2: _resample("AdaptiveAvgPool2DBackward0"),
    3: _resample("AdaptiveAvgPool3DBackward0"),
}
PAD = {
    ("reflect", 1): _resample("ReflectionPad1DBackward0", "padding"),
    ("reflect", 2): _resample("ReflectionPad2DBackward0", "padding"),
    ("reflect", 3): _resample("ReflectionPad3DBackward0", "padding"),
    ("replicate", 1): _resample("ReplicationPad1DBackward0", "padding"),
    ("replicate", 2): _resample("ReplicationPad2DBackward0", "padding"),
    ("replicate", 3): _resample("ReplicationPad3DBackward0", "padding"),
}
UPSAMPLE = {
    ("nearest", 1): _upsample("UpsampleNearest1DBackward0", ""),
    ("nearest", 2): _upsample("UpsampleNearest2DBackward0", ""),
    ("nearest", 3): _upsample("UpsampleNearest3DBackward0", ""),
    ("nearest-exact", 1): _upsample("UpsampleNearestExact1DBackward0", ""),
    ("nearest-exact", 2): _upsample("UpsampleNearestExact2DBackward0", ""),
    ("nearest-exact", 3): _upsample("UpsampleNearestExact3DBackward0", ""),
    ("linear", 1): _upsample("UpsampleLinear1DBackward0"),
    ("bilinear", 2): _upsample("UpsampleBilinear2DBackward0"),
    ("trilinear", 3): _upsample("UpsampleTrilinear3DBackward0"),
    ("bicubic", 2): _upsample("UpsampleBicubic2DBackward0"),
}
UPSAMPLE_ANTIALIASED = {
    ("bilinear", 2): _upsample("UpsampleBilinear2DAaBackward0"),
    ("bicubic", 2): _upsample("UpsampleBicubic2DAaBackward0"),
}
