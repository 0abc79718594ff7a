"""Two kinds of operation with habits of their own: those that promote, and those that share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.blocks import BLOCK, can_go_in_blocks, in_blocks
from teachgrad.core.arrays.layout import lay_out_like
from teachgrad.core.arrays.promotion import floating_type, result_type
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine import complex_numbers
from teachgrad.core.engine.op import Op
from teachgrad.core.engine.versions import check_not_inference, count_write
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import ANY_TYPE, check_kind

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

Operand: TypeAlias = "Tensor | Number"

FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")


class Pointwise(Op):
    """Works element by element, on operands that are broadcast and promoted to one type.

    The arrays are promoted and not the tensors, so a cast adds no node to the graph.
    """

    operands: ClassVar[Sequence[str]] = ()  # by default, the arguments that have a formula
    floating: ClassVar[bool] = False  # whether integers are first made floats, as for `exp`
    accepts: ClassVar[str] = ANY_TYPE  # the kinds of element that it is defined for
    unrounded: ClassVar[Sequence[str]] = ()  # as scalars, these meet a half tensor in float32
    _positions: ClassVar[Sequence[int]]  # of the operands
    _first_and_others: ClassVar[tuple[int, tuple[int, ...]]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if hasattr(cls, "forward"):
            names = cls._recipe.arguments
            named = [names.index(name) for name in cls.operands]
            cls._positions = named or cls._recipe.inputs or range(len(names))
            cls._first_and_others = cls._positions[0], tuple(cls._positions[1:])

    @classmethod
    def _compute(cls, arrays: list[Any]) -> Any:
        first, others = cls._first_and_others
        array_type = getattr(arrays[first], "dtype", None)
        for position in others:
            operand = arrays[position]
            is_number = type(operand) is float or type(operand) is int
            if not is_number and getattr(operand, "dtype", 0) is not array_type:
                array_type = None
        if array_type is FLOAT32 or array_type is FLOAT64:  # here NumPy promotes as PyTorch does
            result = cls.forward(*arrays)
        else:
            result = cls._promote_and_forward(arrays)
        return result if result.ndim < 2 else _laid_out(result, arrays)

    @classmethod
    def _compute_in_place(cls, arrays: list[Any]) -> Any:
        """An optimizer's update of a large weight needs no second copy of it."""
        target = arrays[0]
        if target.size <= BLOCK or target.dtype.kind != "f" or not can_go_in_blocks(arrays):
            return cls._compute(arrays)
        return in_blocks(lambda *blocks: cls._compute([*blocks]), *arrays, out=target)

    @classmethod
    def _promote_and_forward(cls, arrays: list[Any]) -> Array:
        """Half precision is only for storing: the work is done in float32, and rounded once."""
        given = list(arrays)
        cls._promote(arrays)
        common = arrays[cls._positions[0]].dtype
        if common.itemsize != 2 or common.kind in "iu":
            return cls.forward(*arrays)
        for at in cls._positions:
            is_scalar = cls._recipe.arguments[at] in cls.unrounded and not np.ndim(given[at])
            operand = given[at] if is_scalar else arrays[at]
            arrays[at] = as_array_of(xp(arrays[at]), operand, FLOAT32)
        result = cls.forward(*arrays)
        return result.astype(common) if result.dtype == FLOAT32 else result

    @classmethod
    def _promote(cls, arrays: list[Any]) -> None:
        operands = {at: cls._as_operand(arrays[at]) for at in cls._positions}
        common = result_type(*operands.values())
        if cls.floating:
            common = floating_type(common)
        check_kind(cls.operation(), common, cls.accepts)
        if common.kind == "c":
            complex_numbers.check_supported(cls, arrays)
        with_memory = [each for each in operands.values() if hasattr(each, "ndim")]
        if not with_memory and len(operands) == 1:
            raise user_error(TypeError, f"{cls.operation()}'s input must be Tensor, not a number.")
        module = xp(with_memory[0]) if with_memory else np
        for at, operand in operands.items():
            arrays[at] = as_array_of(module, operand, common)

    @classmethod
    def _as_operand(cls, value: Any) -> Array | Number:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, bool | int | float | complex) or hasattr(value, "strides"):
            return value
        raise user_error(
            TypeError,
            f"unsupported operand type for {cls.operation()}: {type(value).__name__}.",
            fix="give a tensor or a Python number.",
        )

    @classmethod
    def _explained(cls, args: Sequence[Any], cause: Exception) -> Exception:
        try:
            broadcast_shape(arg.shape for arg in args if isinstance(arg, _tensor.Tensor))
        except RuntimeError as mismatch:
            return mismatch
        return super()._explained(args, cause)


def _laid_out(result: Array, arrays: list[Any]) -> Array:
    first = arrays[0]
    if getattr(first, "shape", 0) == result.shape and first.flags.c_contiguous:
        return result
    return lay_out_like(result, [array for array in arrays if getattr(array, "ndim", 0)])


class View(Op):
    """Its result shows the memory of its first argument. `forward` must not copy."""

    is_view = True

    @classmethod
    def _write(cls, target: Tensor, array: Array, node: Op | None) -> Tensor:
        """`t_()` and the like change no element, so the history of a base stays as it is."""
        check_not_inference(target)
        target._array = array
        count_write(target, cls.operation())
        if node is not None:
            node._set_outputs((target,))
            if target._view is not None:  # its node is up to date, and must not be rebuilt
                target._view.version = target._version
        return target
