"""`vmap`: a function of one example becomes a function of a batch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from teachgrad.core.arrays.batched import Level
from teachgrad.core.engine.batches import add_batch_dim, batch_level, remove_batch_dim
from teachgrad.core.engine.modes import inside_transform
from teachgrad.core.errors import user_error
from teachgrad.core.functions import cat
from teachgrad.core.tensor import Tensor
from teachgrad.utils._pytree import TreeSpec, spread_over, tree_flatten, tree_unflatten


def vmap(
    func: Callable[..., Any],
    in_dims: Any = 0,
    out_dims: Any = 0,
    randomness: str = "error",
    *,
    chunk_size: int | None = None,
) -> Callable[..., Any]:
    """`func` runs once, on tensors that look like one example and hold them all (`vmap-runs-once`).

    `in_dims` says which dimension of each argument is the batch, or None if all examples share it.
    """
    if randomness not in ("error", "different", "same"):
        raise user_error(
            RuntimeError, f"randomness must be 'error', 'different' or 'same', not {randomness!r}."
        )
    if chunk_size is not None and chunk_size <= 0:
        raise user_error(ValueError, f"vmap: chunk_size must be above 0, not {chunk_size}.")

    @functools.wraps(func, updated=())  # it may be a module, whose attributes are not ours
    def mapped(*args: Any, **kwargs: Any) -> Any:
        leaves, form = tree_flatten(args)
        dims = _input_dims(in_dims, leaves, form)
        size = _batch_size(leaves, dims)

        def run(start: int, length: int) -> tuple[list[Any], list[Any], TreeSpec]:
            with inside_transform(), batch_level(length, randomness) as level:
                given = [_chunk(*each, start, level) for each in zip(leaves, dims, strict=True)]
                outputs, spec = tree_flatten(func(*tree_unflatten(given, form), **kwargs))
                places = _output_dims(out_dims, outputs, spec)
                pairs = zip(outputs, places, strict=True)
                return [_whole(*pair, level) for pair in pairs], places, spec

        step = chunk_size or size or 1
        chunks = [run(start, min(step, size - start)) for start in range(0, size or 1, step)]
        outputs, places, spec = chunks[0]
        for at, dim in enumerate(places):
            if len(chunks) > 1 and dim is not None:
                outputs[at] = cat([chunk[at] for chunk, _, _ in chunks], dim)
        return tree_unflatten(outputs, spec)

    return mapped


def _refusal(problem: str) -> ValueError:
    return user_error(ValueError, f"vmap: {problem}.")


def _input_dims(in_dims: Any, leaves: list[Any], form: TreeSpec) -> list[int | None]:
    if not isinstance(in_dims, int | tuple) or (dims := spread_over(in_dims, form)) is None:
        raise _refusal(
            f"in_dims={in_dims!r} is not compatible with the structure of the inputs. Give one "
            "int, or a tuple with an int or None for each argument"
        )
    for leaf, dim in zip(leaves, dims, strict=True):
        if dim is not None and not (isinstance(dim, int) and isinstance(leaf, Tensor)):
            raise _refusal(
                f"Got in_dim={dim!r} for an input of type {type(leaf).__name__}. Only a tensor "
                "can be mapped over, so give None for it"
            )
        if dim is not None and not -leaf.ndim <= dim < leaf.ndim:
            raise _refusal(f"Got in_dim={dim} for a tensor with {leaf.ndim} dimensions")
    return [dim and dim % leaf.ndim for leaf, dim in zip(leaves, dims, strict=True)]


def _batch_size(leaves: list[Any], dims: list[int | None]) -> int:
    sizes = [leaf.shape[dim] for leaf, dim in zip(leaves, dims, strict=True) if dim is not None]
    if not sizes:
        raise _refusal("Expected at least one Tensor to vmap over")
    if len(set(sizes)) > 1:
        raise _refusal(
            f"Expected all tensors to have the same size in the mapped dimension, got {sizes}"
        )
    return int(sizes[0])


def _chunk(value: Any, dim: int | None, start: int, level: Level) -> Any:
    if dim is None:
        return value
    part = value if value.shape[dim] == level.size else value.narrow(dim, start, level.size)
    return add_batch_dim(part, dim, level)


def _output_dims(out_dims: Any, outputs: list[Any], spec: TreeSpec) -> list[Any]:
    is_single = spec.type is None and isinstance(out_dims, tuple) and len(out_dims) == 1
    dims = spread_over(out_dims[0] if is_single else out_dims, spec)
    if dims is None:
        raise _refusal(f"out_dims={out_dims!r} is not compatible with the structure of the outputs")
    return dims


def _whole(value: Any, dim: int | None, level: Level) -> Any:
    if dim is None:
        if level in getattr(getattr(value, "_array", None), "levels", ()):
            raise _refusal("out_dim is None for a result that differs between the examples")
        return value
    if not isinstance(value, Tensor):
        raise _refusal(f"the function must only return Tensors, and gave {type(value).__name__}")
    if not -value.ndim - 1 <= dim <= value.ndim:
        raise user_error(IndexError, f"Dimension out of range: out_dim={dim} for {value.ndim + 1}.")
    return remove_batch_dim(value, dim % (value.ndim + 1), level)
