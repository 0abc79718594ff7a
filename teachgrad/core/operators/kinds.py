"""Two kinds of operation with habits of their own: those that promote, and those that share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeAlias

import numpy as np

from teachgrad.core import observer
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, xp
from teachgrad.core.arrays.backend import silent_context
from teachgrad.core.arrays.layout import lay_out_like
from teachgrad.core.arrays.promotion import floating_type, result_type
from teachgrad.core.arrays.reading import as_array_of
from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.op import Op
from teachgrad.core.engine.versions import check_not_inference, count_write
from teachgrad.core.engine.views import Restriction, make_view
from teachgrad.core.errors import user_error
from teachgrad.core.operators.arguments import ANY_TYPE, check_kind

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

Operand: TypeAlias = "Tensor | Number"


class Pointwise(Op):
    """Works element by element, on operands that are broadcast and promoted to one type.

    The arrays are promoted and not the tensors, so a cast adds no node to the graph.
    """

    operands: ClassVar[Sequence[str]] = ()  # by default, the arguments that have a formula
    floating: ClassVar[bool] = False  # whether integers are first made floats, as for `exp`
    accepts: ClassVar[str] = ANY_TYPE  # the kinds of element that it is defined for
    _positions: ClassVar[Sequence[int]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if hasattr(cls, "forward"):
            names = cls._recipe.arguments
            named = [names.index(name) for name in cls.operands]
            cls._positions = named or cls._recipe.inputs or range(len(names))

    @classmethod
    def apply(cls, *args: Any) -> Tensor:
        """`Op.apply`, with a short cut for NumPy arrays of one floating type and Python numbers."""
        arrays: list[Any] = []
        array_type, Tensor = None, _tensor.Tensor
        for arg in args:
            if isinstance(arg, Tensor):
                arg = arg._array
                if not arrays:
                    array_type = arg.dtype
                if arg.dtype is not array_type or type(arg) is not np.ndarray:
                    return super().apply(*args)
            elif type(arg) is not float and type(arg) is not int:
                return super().apply(*args)
            arrays.append(arg)
        if array_type is None or array_type.kind != "f":
            return super().apply(*args)
        try:
            array = silent_context().run(cls.forward, *arrays)
        except (ValueError, TypeError, AttributeError, OverflowError):
            return super().apply(*args)  # which explains the error
        if array.ndim != 1:
            array = _laid_out(array, arrays) if array.ndim else np.asarray(array)
        result = _tensor.wrap(array)
        if (state.grad_enabled or observer.active) and (node := cls._node_for(args)) is not None:
            node._adopt((result,))
        return result

    @classmethod
    def _kernel(cls, arrays: list[Any]) -> Any:
        if not _share_a_floating_type([arrays[position] for position in cls._positions]):
            cls._promote(arrays)
        return _laid_out(cls.forward(*arrays), arrays)

    @classmethod
    def _promote(cls, arrays: list[Any]) -> None:
        operands = {at: cls._as_operand(arrays[at]) for at in cls._positions}
        common = result_type(*operands.values())
        if cls.floating:
            common = floating_type(common)
        check_kind(cls.operation(), common, cls.accepts)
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
        if isinstance(value, bool | int | float) or hasattr(value, "strides"):
            return value
        raise user_error(
            TypeError,
            f"unsupported operand type for {cls.operation()}: {type(value).__name__}.",
            fix="give a tensor or a Python number.",
        )

    @classmethod
    def _refuse(cls, args: Sequence[Any], cause: Exception) -> NoReturn:
        broadcast_shape(arg.shape for arg in args if isinstance(arg, _tensor.Tensor))
        super()._refuse(args, cause)


def _laid_out(result: Array, arrays: list[Any]) -> Array:
    first = arrays[0]
    if result.ndim < 2 or (getattr(first, "shape", 0) == result.shape and first.flags.c_contiguous):
        return result
    return lay_out_like(result, [array for array in arrays if getattr(array, "ndim", 0)])


def _share_a_floating_type(operands: list[Any]) -> bool:
    """The usual case, in which NumPy's promotion and PyTorch's agree."""
    array_type = getattr(operands[0], "dtype", None)
    if array_type is None or array_type.kind != "f":
        return False
    for operand in operands[1:]:
        if type(operand) not in (float, int) and getattr(operand, "dtype", None) is not array_type:
            return False
    return True


class View(Op):
    """Its result shows the memory of its first argument. `forward` must not copy."""

    restriction: ClassVar[Restriction | None] = None

    @classmethod
    def _wrap(cls, array: Array, args: Sequence[Any]) -> Tensor:
        return make_view(args[0], array, cls.restriction)

    @classmethod
    def apply_(cls, target: Tensor, *args: Any) -> Tensor:
        """`t_()` and the like change no element, so the history of a base stays as it is."""
        check_not_inference(target)
        node = cls._node_for((target, *args), in_place=True)
        target._array = cls._compute((target, *args))
        count_write(target, cls.operation())
        if node is not None:
            node._adopt((target,))
            if target._view is not None:  # its node is up to date, and must not be rebuilt
                target._view.version = target._version
        return target
