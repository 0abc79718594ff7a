"""The names that PyTorch gives to ways of laying elements out in memory."""

from typing import Any

from teachgrad.core.arrays.backend import Array, Shape, xp
from teachgrad.core.arrays.batched import example_of
from teachgrad.core.arrays.dtypes import ArrayType
from teachgrad.core.arrays.layout import dense_copy
from teachgrad.core.arrays.shapes import inverse_order
from teachgrad.core.errors import unsupported, user_error


class _Constant:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> str:
        return self.name  # a copy is the same object


class layout(_Constant):
    """Dense or sparse. Every tensor here is dense, which is called `strided`."""


class memory_format(_Constant):
    """The order in which a tensor's dimensions lie in memory."""


strided = layout("strided")
preserve_format = memory_format("preserve_format")
contiguous_format = memory_format("contiguous_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")

_RANKS = {channels_last: 4, channels_last_3d: 5}


def check_layout(requested: layout | None) -> None:
    if requested is not None and requested is not strided:
        raise unsupported(f"the layout {requested}")


def _order(format: memory_format, ndim: int) -> Shape:
    """The dimensions, from the outermost in memory to the innermost."""
    if format is contiguous_format:
        return tuple(range(ndim))
    if format is preserve_format:
        raise user_error(RuntimeError, "unsupported memory format here: torch.preserve_format.")
    if not isinstance(format, memory_format):
        raise user_error(TypeError, f"'memory_format' must be torch.memory_format, not {format!r}.")
    if ndim != _RANKS[format]:
        raise user_error(
            RuntimeError,
            f"required rank {_RANKS[format]} tensor to use {format.name} format, and this one has "
            f"{ndim} dimensions.",
        )
    return (0, *range(2, ndim), 1)


def has_format(array: Array, format: memory_format) -> bool:
    if format is contiguous_format or format is preserve_format:
        return bool(array.flags.c_contiguous)
    if array.ndim != _RANKS.get(format, array.ndim):
        return False
    return bool(example_of(array).transpose(_order(format, array.ndim)).flags.c_contiguous)


def apparent_format(array: Array) -> memory_format:
    """A channels-last format if the strides say so, and `contiguous_format` for any others."""
    if not array.flags.c_contiguous:
        for format in _RANKS:
            if has_format(array, format):
                return format
    return contiguous_format


def zeros_in_format(module: Any, shape: Shape, kind: ArrayType, format: memory_format) -> Array:
    if format is contiguous_format:
        return module.zeros(shape, kind)
    order = _order(format, len(shape))
    in_memory = module.zeros([shape[dim] for dim in order], kind)
    return in_memory.transpose(inverse_order(order))


def copy_in_format(array: Array, format: memory_format | None) -> Array:
    if format is None or format is preserve_format:
        return dense_copy(array)
    if format is contiguous_format:
        return array.copy("C")
    copy = zeros_in_format(xp(array), array.shape, array.dtype, format)
    copy[...] = array
    return copy


def in_memory_order(array: Array) -> Array:
    """A view of `array` whose dimensions go from the longest step to the shortest."""
    if array.flags.c_contiguous:
        return array
    return array.transpose(sorted(range(array.ndim), key=lambda dim: -array.strides[dim]))
