"""`__torch_function__`: a subclass of Tensor, or any object, takes over the calls that it is in.

This happens at the public functions and methods, before any operation. Tensor's methods are wrapped
only once a subclass exists, so that other programs pay nothing.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import MethodType
from typing import Any, TypeAlias

from teachgrad.core import tensor as _tensor
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error

Function: TypeAlias = Callable[..., Any]

# An operator is reported as the method that it stands for, as in PyTorch.
_OPERATORS = {
    **{f"__{name}__": name for name in ("add", "sub", "mul", "matmul", "pow", "neg", "abs")},
    **{f"__{name}__": name for name in ("lt", "le", "gt", "ge", "ne")},
    **{f"__i{name}__": f"{name}_" for name in ("add", "sub", "mul", "pow")},
    "__radd__": "add",
    "__rmul__": "mul",
    "__truediv__": "div",
    "__itruediv__": "div_",
}
_NEVER_OVERRIDDEN = ("__dir__", "__hash__", "as_subclass")
_TENSOR_PROPERTIES = ("H", "T", "data", "imag", "mH", "mT", "real")


def not_overridden(*args: Any) -> Any:
    """As a class's `__torch_function__`, this makes its instances count as plain tensors."""
    return NotImplemented


@contextmanager
def overrides_disabled() -> Iterator[None]:
    outer, state.overrides_enabled = state.overrides_enabled, False
    try:
        yield
    finally:
        state.overrides_enabled = outer


@functools.lru_cache(1024)
def _overrides(kind: Any) -> bool:
    method = getattr(kind, "__torch_function__", not_overridden)
    return method is not not_overridden and kind is not _tensor.Tensor


def overriders_among(values: Iterable[Any]) -> list[Any]:
    """One of each type, from left to right, but with a subclass ahead of its parent."""
    found: list[Any] = []
    for value in values:
        for each in value if type(value) is list or type(value) is tuple else (value,):
            kind: Any = type(each)
            if _overrides(kind) and state.overrides_enabled and kind not in map(type, found):
                parents = (at for at, other in enumerate(found) if isinstance(each, type(other)))
                found.insert(next(parents, len(found)), each)
    return found


def hand_over(function: Function, overriders: Sequence[Any], args: Any, kwargs: Any) -> Any:
    types = tuple(map(type, overriders))
    for each in overriders:
        result = each.__torch_function__(function, types, args, *[kwargs] * bool(kwargs))
        if result is not NotImplemented:
            return result
    if function.__name__.startswith("__"):  # an operator: Python will ask the other operand
        return NotImplemented
    raise user_error(
        TypeError,
        f"no implementation found for '{function.__name__}' on types that implement "
        f"__torch_function__: {list(types)} each returned NotImplemented.",
    )


def public(
    function: Function, name: str, module: str, with_out: Function | None = None
) -> Function:
    """`function` as users call it. If they pass `out=`, the call goes to `with_out`."""

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if overriders := overriders_among((*args, *kwargs.values())):
            return hand_over(call, overriders, args, kwargs)
        if with_out is not None and "out" in kwargs:
            return with_out(*args, **kwargs)
        return function(*args, **kwargs)

    call.__module__, call.__name__, call.__qualname__ = module, name, name  # for pickle
    return call


def make_public(members: dict[str, Any], module: str, but: Sequence[str] = ()) -> None:
    """Put `public` around each function of a namespace that does not have it yet."""
    for name, value in list(members.items()):
        is_wanted = inspect.isfunction(value) and name[0] != "_" and name not in but
        if is_wanted and value.__module__ != module:
            members[name] = public(value, name, module)


def default_torch_function(
    cls: Any, func: Function, types: Sequence[type], args: Any = (), kwargs: Any = None
) -> Any:
    """Run `func` as for plain tensors, and give its results the class `cls`."""
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented

    def converted(value: Any) -> Any:
        if isinstance(value, tuple | list) and type(value).__name__ != "Size":
            return getattr(value, "_make", type(value))([converted(each) for each in value])
        is_other = isinstance(value, _tensor.Tensor) and not isinstance(value, cls)
        return value.as_subclass(cls) if is_other else value

    with overrides_disabled():
        return converted(func(*args, **(kwargs or {})))


class OverridableMethod:
    """One of Tensor's methods. It equals the plain function, which a user's table may hold."""

    def __init__(self, function: Function, name: str) -> None:
        functools.update_wrapper(self, function)
        self.function, self.__name__, self.__qualname__ = function, name, f"Tensor.{name}"

    def __get__(self, tensor: object, owner: object = None) -> Function:
        return self if tensor is None else MethodType(self, tensor)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        overriders = overriders_among((*args, *kwargs.values()))
        if not overriders:
            return self.function(*args, **kwargs)
        return hand_over(reported_as(self.__name__, args[-1]), overriders, args, kwargs)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.function

    def __hash__(self) -> int:
        return hash(self.function)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (_tensor.Tensor, self.__name__)


def reported_as(name: str, operand: object) -> Function:
    """With a foreign operand an operator stays itself, so that it can still decline."""
    is_known = isinstance(operand, int | float) or hasattr(type(operand), "__torch_function__")
    method: Function = getattr(_tensor.Tensor, _OPERATORS.get(name, name) if is_known else name)
    return method


@functools.cache
def make_methods_overridable() -> None:
    tensor = _tensor.Tensor
    for name in dir(tensor):
        member = inspect.getattr_static(tensor, name)
        is_private = name[0] == "_" and not name.endswith("__")
        if inspect.isfunction(member) and not is_private and name not in _NEVER_OVERRIDDEN:
            setattr(tensor, name, OverridableMethod(member, name))
        elif isinstance(member, property) and member.fget and name in _TENSOR_PROPERTIES:
            setattr(tensor, name, member.getter(public(member.fget, "__get__", "teachgrad")))
