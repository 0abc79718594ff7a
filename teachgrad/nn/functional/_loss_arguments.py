"""What all losses take: a prediction, a target, and a way to reduce the result to one number."""

from __future__ import annotations

from teachgrad.core.engine.modes import is_grad_enabled
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.arguments import check_tensors
from teachgrad.core.operators.layers.losses import Reduction
from teachgrad.core.tensor import Tensor

_REDUCTIONS = {each.name.lower(): each for each in Reduction}


def reduction_name(size_average: bool | None, reduce: bool | None, reduction: str) -> str:
    """`reduction`, unless one of the two flags that it replaced is given."""
    if size_average is None and reduce is None:
        return reduction
    reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
    warn(f"size_average and reduce args will be deprecated: use reduction='{reduction}' instead.")
    return reduction


def as_reduction(name: str) -> Reduction:
    if name not in _REDUCTIONS:
        raise user_error(
            ValueError,
            f"{name} is not a valid value for reduction.",
            fix="use 'mean', 'sum' or 'none'.",
        )
    return _REDUCTIONS[name]


def reduced(each: Tensor, reduction: Reduction) -> Tensor:
    if reduction is Reduction.NONE:
        return each
    return each.mean() if reduction is Reduction.MEAN else each.sum()


def check_pair(input: object, target: object, **constants: Tensor | None) -> None:
    """`constants` are optional tensors, such as weights, for which the loss has no gradient."""
    given = {name: constant for name, constant in constants.items() if constant is not None}
    check_tensors("loss", input=input, target=target, **given)
    for name, constant in given.items():
        if constant.requires_grad and is_grad_enabled():
            raise user_error(
                RuntimeError,
                f"This loss is not differentiable with respect to argument '{name}'.",
                fix=f"pass `{name}.detach()`, or use reduction='none' and multiply yourself.",
            )


def check_dtype(name: str, tensor: Tensor, input: Tensor) -> None:
    if tensor.dtype is not input.dtype:
        raise user_error(
            RuntimeError,
            f"Found dtype {tensor.dtype.legacy_name} but expected {input.dtype.legacy_name}: the "
            f"loss's {name} must have the dtype of its input.",
            fix=f"pass `{name}.to({input.dtype})`.",
        )
