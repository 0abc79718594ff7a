"""`torch.autograd.forward_ad`: dual tensors, which carry a tangent beside their value."""

from __future__ import annotations

from contextlib import ContextDecorator
from typing import NamedTuple

from teachgrad.core.engine.forward_mode import ForwardMode
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor

__all__ = [
    "UnpackedDualTensor",
    "dual_level",
    "enter_dual_level",
    "exit_dual_level",
    "make_dual",
    "unpack_dual",
]


class UnpackedDualTensor(NamedTuple):
    primal: Tensor
    tangent: Tensor | None


def _current(level: int | None = None) -> ForwardMode | None:
    found = [layer for layer in state.layers if isinstance(layer, ForwardMode)]
    if level not in (None, 0, -1) or (level == 0 and not found):
        raise user_error(RuntimeError, f"There is no forward AD level {level}.")
    return found[-1] if found and level != -1 else None


def enter_dual_level() -> int:
    if _current() is not None:
        raise user_error(
            RuntimeError,
            "Nested forward mode AD is not supported by `dual_level`.",
            fix="use `torch.func.jvp`, which nests.",
        )
    state.layers += (ForwardMode(),)
    return 0


def exit_dual_level(*, level: int | None = None) -> None:
    """Every tangent of the level is dropped."""
    layer = _current(level)
    if layer is None:
        raise user_error(RuntimeError, "Trying to exit a forward AD level, and none was entered.")
    state.layers = tuple([each for each in state.layers if each is not layer])
    layer.close()


class dual_level(ContextDecorator):
    """In this block every operation on a dual tensor also computes the result's tangent."""

    def __enter__(self) -> int:
        return enter_dual_level()

    def __exit__(self, *exc_info: object) -> None:
        exit_dual_level()


def make_dual(tensor: Tensor, tangent: Tensor, *, level: int | None = None) -> Tensor:
    """A view of `tensor` that carries `tangent`."""
    layer = _current(level)
    if layer is None:
        raise user_error(
            RuntimeError,
            "Trying to create a dual Tensor for forward AD but no level exists.",
            fix="do this inside `with dual_level():`.",
        )
    if layer.unpack(tensor)[1] is not None:
        raise user_error(RuntimeError, "This tensor is dual already: it has a tangent.")
    check_pair(tensor, tangent)
    return layer.make_dual(tensor, tangent)


def check_pair(primal: Tensor, tangent: Tensor) -> None:
    for name, tensor in ("primal", primal), ("tangent", tangent):
        if not tensor.dtype.is_differentiable:
            raise user_error(
                ValueError, f"Expected {name} to be floating point or complex, not {tensor.dtype}."
            )
    if primal.shape != tangent.shape:
        raise user_error(
            RuntimeError,
            "Trying to set a forward gradient that has a different size than its tensor: "
            f"{list(tangent.shape)} for {list(primal.shape)}.",
        )


def unpack_dual(tensor: Tensor, *, level: int | None = None) -> UnpackedDualTensor:
    """The value without its tangent, and the tangent or None."""
    layer = _current(level)
    return UnpackedDualTensor(*layer.unpack(tensor)) if layer else UnpackedDualTensor(tensor, None)
