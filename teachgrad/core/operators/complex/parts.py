"""Taking complex numbers apart, and putting them together.

None of this has a complex derivative, so each formula is worked out from the definition of the
gradient of x + iy, which is dL/dx + i dL/dy.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, dtypes, xp
from teachgrad.core.arrays.dtypes import dtype_of
from teachgrad.core.arrays.layout import as_pairs
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.op import Op
from teachgrad.core.engine.views import Restriction
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.creation.factories import as_tensor, zeros_like
from teachgrad.core.operators.kinds import Operand, Pointwise, View

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = [
    "angle",
    "complex",
    "conj",
    "conj_physical",
    "conj_physical_",
    "imag",
    "is_conj",
    "is_neg",
    "isreal",
    "polar",
    "real",
    "resolve_conj",
    "resolve_neg",
    "view_as_complex",
    "view_as_real",
]


class ViewAsRealBackward0(View):
    restriction = Restriction.OTHER_TYPE

    @staticmethod
    def forward(input: Array) -> Array:
        return as_pairs(input)

    def d_input(self, grad: Tensor) -> Tensor:
        return view_as_complex(grad if _lies_in_pairs(grad) else grad._contiguous_copy())


def view_as_real(input: Tensor) -> Tensor:
    check_tensors("view_as_real", input=input)
    if not input.is_complex():
        raise user_error(RuntimeError, "view_as_real is only supported for complex tensors.")
    return ViewAsRealBackward0.apply(input)


class ViewAsComplexBackward0(View):
    restriction = Restriction.OTHER_TYPE

    @staticmethod
    def forward(input: Array) -> Array:
        return input.view(dtype_of(input.dtype).to_complex().array_type)[..., 0]

    def d_input(self, grad: Tensor) -> Tensor:
        return view_as_real(grad)


def _lies_in_pairs(input: Tensor) -> bool:
    *outer, last = input.stride()
    steps = [step for step, size in zip(outer, input.shape, strict=False) if size > 1]
    return last == 1 and all(step % 2 == 0 for step in (*steps, input.storage_offset()))


@autocasting
def view_as_complex(input: Tensor) -> Tensor:
    _check_parts("view_as_complex", input, input)
    if input.shape[-1:] != (2,):
        raise user_error(
            RuntimeError,
            "Tensor must have a last dimension of size 2, for the real and the imaginary part. "
            f"Its shape is {list(input.shape)}.",
        )
    if not _lies_in_pairs(input):
        raise user_error(
            RuntimeError,
            "Tensor must have a last dimension with stride 1, and other strides and an offset "
            "divisible by 2: the two parts of a complex number are neighbours in memory.",
            fix="pass its `.clone(memory_format=torch.contiguous_format)`.",
        )
    return ViewAsComplexBackward0.apply(input)


def real(input: Tensor) -> Tensor:
    check_tensors("real", input=input)
    return view_as_real(input).select(-1, 0) if input.is_complex() else input


def imag(input: Tensor) -> Tensor:
    check_tensors("imag", input=input)
    if not input.is_complex():
        raise user_error(RuntimeError, "imag is not implemented for non-complex dtypes.")
    return view_as_real(input).select(-1, 1)


def set_real(input: Tensor, value: Operand) -> None:
    """`z.real = value`"""
    part = as_tensor(value, input.dtype.to_real(), input.device)
    input.copy_(complex(part, imag(input.clone())) if input.is_complex() else part)


def set_imag(input: Tensor, value: Operand) -> None:
    part = as_tensor(value, imag(input).dtype, input.device)
    input.copy_(complex(real(input.clone()), part))


def isreal(input: Tensor) -> Tensor:
    return (imag(input) if input.is_complex() else zeros_like(input)).eq(0)


class ConjBackward0(Op):
    @staticmethod
    def forward(input: Array) -> Array:
        return xp(input).conjugate(input)

    def d_input(self, grad: Tensor) -> Tensor:
        return conj(grad)


class ConjPhysicalBackward0(ConjBackward0):
    """PyTorch's `conj` only sets a flag, and this one computes. Here both compute."""


def conj(input: Tensor) -> Tensor:
    check_tensors("conj", input=input)
    return ConjBackward0.apply(input) if input.is_complex() else input


def conj_physical(input: Tensor) -> Tensor:
    check_tensors("conj_physical", input=input)
    return ConjPhysicalBackward0.apply(input) if input.is_complex() else input


def conj_physical_(input: Tensor) -> Tensor:
    return ConjPhysicalBackward0.apply_(input) if input.is_complex() else input


def is_conj(input: Tensor) -> bool:
    """Whether a conjugation is still to be done. Here none is ever put off."""
    return False


def resolve_conj(input: Tensor) -> Tensor:
    return input


is_neg, resolve_neg = is_conj, resolve_conj


class AngleBackward0(Pointwise):
    floating = True

    @staticmethod
    def forward(input: Array) -> Array:
        module = xp(input)
        if input.dtype.kind == "c":
            return module.arctan2(input.imag, input.real)
        angles = (input < 0).astype(input.dtype) * math.pi
        return module.where(module.isnan(input), input, angles)

    def d_input(self, grad: Tensor, input: Tensor) -> Tensor:
        """The angle grows along i * z, and the more slowly the further z is from zero."""
        if not input.is_complex():
            return zeros_like(input)
        return (grad * input * 1j / input.abs() ** 2).masked_fill(input == 0, 0)


def angle(input: Tensor) -> Tensor:
    return AngleBackward0.apply(input)


def _joined(real: Array, imag: Array) -> Array:
    """Not `real + 1j * imag`, in which an infinite `imag` would make the real part NaN."""
    shape = (real + imag).shape
    made = xp(real).empty(shape, dtype_of(real.dtype).to_complex().array_type)
    pairs = as_pairs(made)
    pairs[..., 0], pairs[..., 1] = real, imag
    return made


def _check_parts(operation: str, first: Tensor, second: Tensor) -> None:
    check_tensors(operation, input=first, other=second)
    if first.dtype not in (dtypes.float32, dtypes.float64) or second.dtype is not first.dtype:
        raise user_error(
            RuntimeError,
            f"{operation}() expected both parts to be float32, or both float64, but got "
            f"{first.dtype} and {second.dtype}.",
            fix="convert them with `.float()`.",
        )


class ComplexBackward0(Pointwise):
    saves = ("imag", "real")

    @staticmethod
    def forward(real: Array, imag: Array) -> Array:
        return _joined(real, imag)

    def d_real(self, grad: Tensor) -> Tensor:
        return real(grad)

    def d_imag(self, grad: Tensor) -> Tensor:
        return imag(grad)


def complex(real: Tensor, imag: Tensor) -> Tensor:
    _check_parts("complex", real, imag)
    return ComplexBackward0.apply(real, imag)


class PolarBackward0(Pointwise):
    differentiable = ("abs", "angle")

    @staticmethod
    def forward(abs: Array, angle: Array) -> Array:
        return _joined(abs * xp(abs).cos(angle), abs * xp(abs).sin(angle))

    def d_all(self, grad: Tensor, result: Tensor) -> tuple[Tensor, Tensor]:
        """Each gets the share of `grad` that points the way in which it moves the result."""
        outwards, around = result.sgn(), result * 1j
        return real(conj(grad) * outwards), real(conj(grad) * around)


@autocasting
def polar(abs: Tensor, angle: Tensor) -> Tensor:
    """`abs * exp(1j * angle)`, for an `abs` that is not negative."""
    _check_parts("polar", abs, angle)
    return PolarBackward0.apply(abs, angle)
