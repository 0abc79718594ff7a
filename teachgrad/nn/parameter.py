"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from typing import Any, Self

from teachgrad._errors import user_error
from teachgrad._tensor import Tensor, wrap

__all__ = ["Buffer", "Parameter"]


def _new_leaf(data: Tensor | None) -> Tensor:
    if data is None:
        return Tensor()
    if not isinstance(data, Tensor):
        raise user_error(
            TypeError,
            f"a Parameter or Buffer is made from a Tensor, not from {type(data).__name__}.",
            fix="convert it with `torch.tensor(...)` first.",
        )
    return wrap(data._array, data._version_counter)


class Parameter(Tensor):
    """A leaf that `Module.parameters()` lists. It shares the memory of `data`."""

    __slots__ = ()

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        parameter = _new_leaf(data)
        parameter.__class__ = cls
        return parameter.requires_grad_(requires_grad)  # type: ignore[return-value]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:  # type: ignore[override]
        """Unlike a plain tensor's, the copy has no `.grad` (`copies`)."""
        return type(self)(wrap(self._array).clone(), self.requires_grad)

    def __repr__(self) -> str:  # type: ignore[override]
        return f"Parameter containing:\n{super().__repr__()}"


class BufferType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and "_is_buffer" in vars(instance)

    def __call__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Tensor:
        buffer = _new_leaf(data).requires_grad_(data is not None and data.requires_grad)
        vars(buffer).update(_is_buffer=True, persistent=persistent)
        return buffer


class Buffer(metaclass=BufferType):
    """`Buffer(x)` is a plain tensor with a mark: assigning it calls `register_buffer`."""
