"""The three kernels of `torch.fft`: complex to complex, real to complex, and complex to real.

A Fourier transform multiplies by a symmetric matrix. Its gradient multiplies by the conjugate of
that matrix, which is the transform in the other direction, with the same `scale`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.complex.parts import real
from teachgrad.core.operators.layers.resampling import ConstantPadNdBackward0

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

# NumPy's names for leaving a transform unscaled, in each direction.
_FORWARD: dict[str, Any] = {"norm": "backward"}
_INVERSE: dict[str, Any] = {"norm": "forward"}


def _scaled(sums: Array, scale: float, like: Array) -> Array:
    """With the precision of `like`."""
    dtype = dtype_of(like.dtype)
    dtype = dtype.to_complex() if sums.dtype.kind == "c" else dtype.to_real()
    return (sums if scale == 1 else sums * scale).astype(dtype.array_type, copy=False)


def resized(input: Tensor, dim: int, size: int) -> Tensor:
    """Cut short along `dim`, or with zeros added at the end."""
    missing = size - input.shape[dim]
    if missing <= 0:
        return input.narrow(dim, 0, size) if missing else input
    return ConstantPadNdBackward0.apply(input, (*[0, 0] * (input.ndim - 1 - dim), 0, missing), 0)


class FftC2CBackward0(Op):
    @staticmethod
    def forward(input: Array, dim: Shape, scale: float, forward: bool) -> Array:
        fft = xp(input).fft
        if forward:
            return _scaled(fft.fftn(input, axes=dim, **_FORWARD), scale, input)
        return _scaled(fft.ifftn(input, axes=dim, **_INVERSE), scale, input)

    def d_input(self, grad: Tensor, dim: Shape, scale: float, forward: bool) -> Tensor:
        return FftC2CBackward0.apply(grad, dim, scale, not forward)


class FftR2CBackward0(Op):
    """Half of a real signal's spectrum mirrors the other half. `onesided` leaves that half out."""

    @staticmethod
    def forward(input: Array, dim: Shape, scale: float, onesided: bool) -> Array:
        transform = xp(input).fft.rfftn if onesided else xp(input).fft.fftn
        return _scaled(transform(input, axes=dim, **_FORWARD), scale, input)

    def d_input(self, grad: Tensor, input: Tensor, dim: Shape, scale: float) -> Tensor:
        whole = resized(grad, dim[-1], input.shape[dim[-1]])
        return real(FftC2CBackward0.apply(whole, dim, scale, False))


class FftC2RBackward0(Op):
    """From half a spectrum back to a real signal, whose last transformed dimension has `size`."""

    @staticmethod
    def forward(input: Array, dim: Shape, scale: float, size: int) -> Array:
        sizes = [*[input.shape[each] for each in dim[:-1]], size]
        return _scaled(xp(input).fft.irfftn(input, s=sizes, axes=dim, **_INVERSE), scale, input)

    def d_input(self, grad: Tensor, dim: Shape, scale: float, size: int) -> Tensor:
        """A frequency that also stands for its mirror image was used twice."""
        half = FftR2CBackward0.apply(grad, dim, scale, True)
        count = half.shape[dim[-1]]
        uses = grad.new_ones(count)
        uses[1 : size - count + 1] = 2
        return half * uses.view(count, *[1] * (grad.ndim - 1 - dim[-1]))
