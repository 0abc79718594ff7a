"""Which operations take complex numbers, and how their formulas carry over.

For a real loss L, the gradient of z = x + iy is dL/dx + i dL/dy, so that a step against it goes
downhill. If w = f(z) has a complex derivative (f is holomorphic), the chain rule becomes

    grad_z = grad_w * conj(f'(z))

That is the formula for real numbers, given the conjugate of each value that the node has kept.
So no formula mentions `conj`: `Op._backward` does it for all of them. A real input takes the real
part of what reaches it, in `checks.fit`.

An operation that is in neither list below refuses complex numbers. Views are always allowed.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.errors import user_error

# By `Op.operation()`, which is the name of the node without "Backward0".
HOLOMORPHIC = """
    Add Sub Rsub Neg Mul Div Pow Sqrt Rsqrt Reciprocal Exp Exp2 Expm1 Log Log2 Log10 Log1P
    Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Sigmoid TanhBackward SigmoidBackward
    Lerp Addcmul Addcdiv Where MaskedFill
    Sum SumToSize Mean Cumsum Prod Cumprod Trace
    Mm Addmm Bmm Baddbmm Mv Addmv Dot Vdot Trilinear LinalgCross Convolution ConvolutionBackward
    LinalgInvEx InverseOrNan LinalgSolveEx LinalgSolveTriangular LinalgDet Cofactors LinalgMatrixExp
    Clone ToCopy Copy Fill Zero Uniform Normal set_ UnsafeView AddBatchDim RemoveBatchDim
    Cat Stack Flip Rot90 Roll Repeat Tril Triu DiagEmbed BlockDiag Im2Col Col2Im ConstantPadNd
    Index IndexPut IndexPutImpl IndexSelect IndexAdd IndexCopy IndexFill MaskedSelect MaskedScatter
    Gather Scatter ScatterAdd Take Embedding EmbeddingDenseBackward
    SelectBackward SliceBackward DiagonalBackward UnfoldBackward
    ReflectionPad1D ReflectionPad2D ReflectionPad3D ReplicationPad1D ReplicationPad2D
    ReplicationPad3D ReflectionPad1DBackward ReflectionPad2DBackward ReflectionPad3DBackward
    ReplicationPad1DBackward ReplicationPad2DBackward ReplicationPad3DBackward
    PixelShuffle PixelUnshuffle Diagonal View Split UnsafeSplit UnsafeSplitWithSizes
"""
# Their formulas are written with complex numbers in mind, or they have no gradient.
WRITTEN_FOR_COMPLEX = """
    Abs Sgn Angle Conj ConjPhysical FftC2C FftC2R
    LinalgQr LinalgSvd LinalgEigh LinalgPinv LinalgSlogdet
    LinalgCholeskyEx Cholesky CholeskySolve CholeskyInverse FailingOrders
    Compare Eq Ne Classify IsClose Quantify
"""


@functools.cache
def _is_holomorphic(op: Any) -> bool:
    return op.is_view or op.operation() in HOLOMORPHIC.split()


@functools.cache
def _takes_complex(op: Any) -> bool:
    return _is_holomorphic(op) or op.operation() in WRITTEN_FOR_COMPLEX.split()


def is_complex(value: Any) -> bool:
    """Whether it is a complex tensor, array or number."""
    if isinstance(value, _tensor.Tensor):
        value = value._array
    return isinstance(value, complex) or getattr(getattr(value, "dtype", None), "kind", "") == "c"


def check_supported(op: Any, arguments: Sequence[Any]) -> None:
    if not _takes_complex(op) and any(map(is_complex, arguments)):
        raise refusal(op.operation())


def refusal(operation: str) -> Exception:
    return user_error(
        NotImplementedError,
        f"{operation} is not implemented for complex numbers.",
        fix="apply it to `.real`, `.imag` or `.abs()`. If PyTorch's takes complex numbers, run the "
        "script there, with `--engine torch`.",
    )


def for_formulas(op: Any, kept: list[Any]) -> list[Any]:
    """What the formulas of `op` are given, in place of the values that its node has `kept`."""
    if not _is_holomorphic(op):
        return kept
    return [_conjugate(value) if is_complex(value) else value for value in kept]


def _conjugate(value: Any) -> Any:
    return value.conj() if isinstance(value, _tensor.Tensor) else value.conjugate()
