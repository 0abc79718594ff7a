"""A custom Function's `forward` under `vmap`, through the `vmap` method that the user wrote."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad.core.arrays.batched import Level, levels_of
from teachgrad.core.engine.batches import add_batch_dim, remove_batch_dim
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor, wrap

if TYPE_CHECKING:
    from teachgrad.autograd.function import Function


class VmapInfo(NamedTuple):
    batch_size: int
    randomness: str


def forward_under_vmap(function: type[Function], args: tuple[Any, ...]) -> Any:
    """The method gets the innermost batch as a dimension, and usually calls `apply` again."""
    levels = levels_of([arg._array for arg in args if isinstance(arg, Tensor)])
    has_method = sum("vmap" in vars(kind) for kind in function.__mro__) > 1
    if not levels or (function.generate_vmap_rule and not has_method):
        return function.forward(*args)
    if function.generate_vmap_rule == has_method:
        raise user_error(
            RuntimeError,
            f"You tried to vmap over {function.__name__}, but it does not have vmap support: it "
            "needs a `vmap` staticmethod or `generate_vmap_rule = True`, and not both.",
        )
    level = levels[-1]
    dims = tuple(
        [0 if level in levels_of([getattr(arg, "_array", None)]) else None for arg in args]
    )
    whole = [
        a if dim is None else remove_batch_dim(a, 0, level)
        for a, dim in zip(args, dims, strict=True)
    ]
    answer = function.vmap(VmapInfo(level.size, level.randomness), dims, *whole)
    if not (isinstance(answer, tuple) and len(answer) == 2):
        raise user_error(
            RuntimeError, "Expected the vmap staticmethod to return (output, out_dims)."
        )
    output, out_dims = answer
    if not isinstance(output, tuple):
        return _batched(output, out_dims, level)
    out_dims = out_dims if isinstance(out_dims, tuple) else [out_dims] * len(output)
    return tuple([_batched(*pair, level) for pair in zip(output, out_dims, strict=True)])


def _batched(value: Any, dim: int | None, level: Level) -> Any:
    if dim is None or not isinstance(value, Tensor):
        return value
    return wrap(add_batch_dim(value, dim % value.ndim, level)._array)
