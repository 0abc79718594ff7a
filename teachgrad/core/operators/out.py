"""The `out=` argument, added once to every function that has it in PyTorch.

It is the same for all of them, so no operation has to mention it: compute, then copy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.copies.casting import can_cast
from teachgrad.core.overrides import public

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

FACTORIES = "arange empty eye full linspace logspace ones rand randint randn randperm zeros"
OTHERS = """
    abs absolute acos acosh add addcdiv addcmul addmm addmv all amax amin aminmax any arccos
    arccosh arcsin arcsinh arctan arctan2 arctanh argmax argmin argsort asin asinh atan atan2
    atanh baddbmm bernoulli bitwise_and bitwise_left_shift bitwise_not bitwise_or
    bitwise_right_shift bitwise_xor bmm cat ceil clamp clamp_max clamp_min clip column_stack
    concat concatenate copysign cos cosh cross cummax cummin cumprod cumsum deg2rad diag diff
    div divide dot dstack eq erf erfc erfinv exp exp2 expm1 fix floor floor_divide fmax fmin
    fmod frac gather ge ger greater greater_equal gt hardshrink histc hstack hypot index_add
    index_copy index_reduce index_select inner isin isneginf isposinf kron kthvalue le lerp less
    less_equal log log10 log1p log2 log_softmax logaddexp logcumsumexp logical_and logical_not
    logical_or logical_xor logit logsumexp lt masked_select matmul max maximum mean median min
    minimum mm mode msort mul multinomial multiply mv nan_to_num nanmean nanmedian nansum ne neg
    negative nonzero norm normal not_equal outer pow prod quantile rad2deg reciprocal remainder
    round row_stack rsqrt scatter scatter_add scatter_reduce sgn sigmoid sign signbit sin sinh
    softmax sort split_copy sqrt square stack std sub subtract sum take take_along_dim tan tanh
    tensordot threshold topk tril triu true_divide trunc var vdot vstack where xlogy
    diagonal_copy view_copy angle complex conj_physical polar
"""


def add_out_arguments(functions: dict[str, Any]) -> None:
    for name in FACTORIES.split() + OTHERS.split():
        functions[name] = with_out(functions[name], name)


def with_out(
    function: Callable[..., Any], name: str, module: str = "teachgrad"
) -> Callable[..., Any]:
    is_factory = name in FACTORIES.split()

    def call(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        if out is None:
            return function(*args, **kwargs)
        targets = tuple(out) if isinstance(out, tuple | list) else (out,)
        if not all(isinstance(each, _tensor.Tensor) for each in targets):
            raise user_error(TypeError, f"{name}(): argument 'out' must be Tensor, or several.")
        if is_factory:
            tracked = kwargs.pop("requires_grad", False)
            made = function(*args, **{"dtype": out.dtype, "device": out.device, **kwargs})
            return _write(name, made, out).requires_grad_(tracked or out.requires_grad)
        result = function(*args, **kwargs)
        results = result if isinstance(result, tuple) else (result,)
        if len(results) != len(targets):
            kind = RuntimeError if name == "split_copy" else TypeError  # its count is not fixed
            raise user_error(kind, f"{name}(): 'out' must hold {len(results)} tensors.")
        written = [_write(name, *pair) for pair in zip(results, targets, strict=True)]
        return getattr(result, "_make", tuple)(written) if result is results else written[0]

    return public(function, name, module, with_out=call)


def _write(name: str, result: Tensor, out: Tensor) -> Tensor:
    if state.grad_enabled and (result.requires_grad or out.requires_grad):
        raise user_error(
            RuntimeError,
            f"{name}(): functions with out=... arguments don't support automatic differentiation, "
            "and a tensor here is tracked.",
            fix="use the result that the function returns, or work under `no_grad()`.",
        )
    if not can_cast(result.dtype, out.dtype):
        raise user_error(
            RuntimeError,
            f"result type {result.dtype.legacy_name} can't be cast to the desired output type "
            f"{out.dtype.legacy_name}.",
        )
    if out.shape != result.shape:
        if out.numel():
            warn(
                f"An output with one or more elements was resized, from {list(out.shape)} to "
                f"{list(result.shape)}. Give `out` the result's shape, or no elements."
            )
        out.data = out.data.resize_(result.shape)  # through `.data`: it is one write, not two
    return out.copy_(result)
