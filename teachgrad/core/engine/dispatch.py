"""Running a kernel whose arrays may be complex, on a GPU, or batched by `vmap`.

A batched operation uses its rule from batching_rules.py. If it has none, or the rule declines, the
kernel runs once for each example, which is slower and gives the same result.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, devices, dtypes, xp
from teachgrad.core.arrays.batched import (
    BatchedArray,
    Level,
    Levels,
    batched,
    independent_levels,
    levels_of,
    open_vmaps,
    sizes_of,
)
from teachgrad.core.engine import complex_numbers
from teachgrad.core.engine.batching_rules import BatchedCall, rule_for
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.engine.op import Op


def compute(op: type[Op], arrays: list[Any]) -> Any:
    if not dtypes.only_real:
        complex_numbers.check_supported(op, arrays)
    if op.handles_batches:
        return devices.run_on(devices.device_of(arrays[0]), op._compute, arrays)
    if not Level.alive:
        return devices.compute(op, arrays)
    listed = (arrays[op._recipe.arguments.index(name)] for name in op.tensor_lists)
    operands = arrays + [each._array for tensors in listed for each in tensors if each is not None]
    is_random = "generator" in op._recipe.arguments
    levels = levels_of(operands, independent_levels() if is_random else ())
    if not levels:
        return devices.compute(op, arrays)
    if is_random:
        return _stacked(_draw(op, arrays, levels), levels)
    where = devices.device_of(next(each for each in operands if type(each) is BatchedArray))
    if rule := rule_for(op):
        made = devices.run_on(where, rule, BatchedCall(op, arrays, levels))
        if made is not NotImplemented:
            return made
    indices = np.ndindex(sizes_of(levels))
    return _stacked([_one_example(op, arrays, levels, index) for index in indices], levels)


def _one_example(op: type[Op], arrays: list[Any], levels: Levels, index: Sequence[int]) -> Any:
    position = dict(zip(levels, index, strict=True))

    def pick(value: Any) -> Any:
        if type(value) is BatchedArray:
            return value.data[*[position[level] for level in value.levels], ...]
        if isinstance(value, _tensor.Tensor):
            return _tensor.wrap(pick(value._array))
        return value

    picked = [pick(each) for each in arrays]
    for at in map(op._recipe.arguments.index, op.tensor_lists):
        picked[at] = tuple(map(pick, arrays[at]))
    return devices.compute(op, picked)


def _draw(op: type[Op], arrays: list[Any], levels: Levels) -> list[Any]:
    """Examples that differ only at levels with `randomness="same"` get the same numbers."""
    generator = arrays[op._recipe.arguments.index("generator")] or _tensor.Tensor._generator
    independent = [level.randomness == "different" for level in levels]
    starts: dict[tuple[int, ...], Any] = {}
    results = []
    open_vmaps.drawing = True
    try:
        for index in np.ndindex(sizes_of(levels)):
            key = tuple(i for i, differs in zip(index, independent, strict=True) if differs)
            now = generator.get_state()
            generator.set_state(starts.setdefault(key, now))
            results.append(_one_example(op, arrays, levels, index))
            if starts[key] is not now:
                generator.set_state(now)
    finally:
        open_vmaps.drawing = False
    return results


def _stacked(results: Sequence[Any], levels: Levels) -> Any:
    first = results[0]
    if first is None:
        return None
    if isinstance(first, tuple | list):
        return tuple([_stacked(column, levels) for column in zip(*results, strict=True)])
    if any(each.shape != first.shape for each in results):
        raise user_error(
            RuntimeError,
            "vmap: We do not support batching operators that can output dynamic shape. The "
            "examples' results differ in size, so they cannot be stacked.",
            fix="keep every element, and blank the unwanted ones with `torch.where`.",
        )
    where = devices.CPU if xp(first) is np else devices.device_of(first)  # it may be a scalar
    stack: Array = devices.run_on(where, xp(first).stack, results)
    return batched(stack.reshape(*sizes_of(levels), *first.shape), levels)
