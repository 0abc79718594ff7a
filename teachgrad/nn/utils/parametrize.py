"""`torch.nn.utils.parametrize`: a tensor of a module that is computed from others when it is read.

No hook is involved. The module gets a class of its own, in which the tensor's name is a property,
and what it is computed from moves to `module.parametrizations.NAME`.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, TypeVar

from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.container import ModuleDict, ModuleList
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter

M = TypeVar("M", bound=Module)

_cache: dict[tuple[Module, str], Tensor] | None = None  # None outside `cached()`


@contextmanager
def cached() -> Iterator[None]:
    """Inside, each parametrized tensor is computed only when it is first read."""
    global _cache
    outer = _cache
    _cache = {} if outer is None else outer
    try:
        yield
    finally:
        _cache = outer


def _hold(module: Module, name: str, tensor: Tensor) -> None:
    if isinstance(tensor, Parameter):
        module.register_parameter(name, tensor)
    else:
        module.register_buffer(name, tensor)


def _check_like(found: Any, expected: Tensor, what: str, same_shape: bool = True) -> None:
    is_tensor = isinstance(found, Tensor) and found.dtype is expected.dtype
    if not is_tensor or (same_shape and found.shape != expected.shape):
        given = f"{found.dtype} {list(found.shape)}" if isinstance(found, Tensor) else type(found)
        raise user_error(
            ValueError,
            f"{what} may not change the dtype or the shape of the tensor: it is {expected.dtype} "
            f"{list(expected.shape)}, and would become {given}.",
            fix="if a parametrization is meant to, register it with `unsafe=True`.",
        )


class ParametrizationList(ModuleList):
    """The functions that give one tensor, and their input: `original`, or `original0` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise user_error(ValueError, "ParametrizationList requires one or more modules.")
        super().__init__(modules)
        self.unsafe = unsafe
        before = original.data
        start: Any = original
        for module in reversed(modules):  # without an inverse, the values are taken as they are
            with no_grad(), suppress(NotImplementedError):
                start = module.right_inverse(start) if hasattr(module, "right_inverse") else start
        self.is_tensor = isinstance(start, Tensor)
        parts = [start] if self.is_tensor else start
        if not (isinstance(parts, Sequence) and all(isinstance(each, Tensor) for each in parts)):
            raise user_error(ValueError, "'right_inverse' must return a Tensor, or several.")
        self.ntensors = len(parts)
        if self.is_tensor:  # the same object stays, since an optimizer may hold it already
            _check_like(start, before, "`right_inverse`", same_shape=False)
            original.data = start.data
            _hold(self, "original", original)
        else:
            for name, part in zip(self._original_names(), parts, strict=True):
                held = Parameter(part) if isinstance(original, Parameter) else part
                _hold(self, name, held.requires_grad_(original.requires_grad))
        if not unsafe:
            _check_like(self(), before, "A parametrization")

    def _original_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{i}" for i in range(self.ntensors)]

    def forward(self) -> Any:
        first, *rest = self
        value = first(*[getattr(self, name) for name in self._original_names()])
        for module in rest:
            value = module(value)
        return value

    def right_inverse(self, value: Any) -> None:
        """Set the originals so that they give `value`. This is what assigning the tensor does."""
        with no_grad():
            for module in reversed(list(self)):
                if not hasattr(module, "right_inverse"):
                    raise user_error(
                        RuntimeError,
                        f"{type(module).__name__} does not implement right_inverse.",
                    )
                value = module.right_inverse(value)
            parts = [value] if self.is_tensor else value
            if not isinstance(parts, Sequence) or len(parts) != self.ntensors:
                raise user_error(
                    ValueError, f"'right_inverse' must return {self.ntensors} tensors."
                )
            for name, part in zip(self._original_names(), parts, strict=True):
                _check_like(part, getattr(self, name), "`right_inverse`", same_shape=False)
                getattr(self, name).set_(part)


def _refuse_pickling(module: Module) -> NoReturn:
    raise user_error(
        RuntimeError,
        "Serialization of parametrized modules is only supported through state_dict().",
    )


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    """The usual deep copy would go through `_refuse_pickling`."""
    twin = memo[id(module)] = object.__new__(type(module))
    vars(twin).update(copy.deepcopy(vars(module), memo))
    return twin


def _computed(name: str) -> property:
    def read(module: Module) -> Any:
        if _cache is None:
            return module.parametrizations[name]()
        if (module, name) not in _cache:
            _cache[module, name] = module.parametrizations[name]()
        return _cache[module, name]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def register_parametrization(
    module: M, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> M:
    """From now on, `module.NAME` is `parametrization` applied to what it was."""
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        if not unsafe:
            before = getattr(module, tensor_name)
            after = parametrization(before)
            _check_like(after, before, "A parametrization")
            if hasattr(parametrization, "right_inverse"):
                with suppress(NotImplementedError):
                    _check_like(parametrization.right_inverse(after), before, "`right_inverse`")
        module.parametrizations[tensor_name].append(parametrization).unsafe |= unsafe
        return module
    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise user_error(
            ValueError, f"{type(module).__name__} has no parameter or buffer '{tensor_name}'."
        )
    functions = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        kind = type(module)
        members = {
            "__getstate__": _refuse_pickling,
            "__deepcopy__": getattr(kind, "__deepcopy__", _deep_copy),
        }
        module.__class__ = type(f"Parametrized{kind.__name__}", (kind,), members)
        module.parametrizations = ModuleDict()
    setattr(type(module), tensor_name, _computed(tensor_name))
    module.parametrizations[tensor_name] = functions
    return module


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    table = getattr(module, "parametrizations", None)
    if not isinstance(table, ModuleDict):
        return False
    return len(table) > 0 if tensor_name is None else tensor_name in table


def type_before_parametrizations(module: Module) -> type[Any]:
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def remove_parametrizations(module: M, tensor_name: str, leave_parametrized: bool = True) -> M:
    """Make the tensor a plain one again: with its present value, or else with its original's."""
    if not is_parametrized(module, tensor_name):
        raise user_error(ValueError, f"The module has no parametrization on {tensor_name}.")
    functions, kind = module.parametrizations[tensor_name], type_before_parametrizations(module)
    if functions.is_tensor:
        tensor = functions.original
        if leave_parametrized:
            with no_grad():
                tensor.set_(getattr(module, tensor_name))
    elif leave_parametrized:
        value = getattr(module, tensor_name)
        tensor = Parameter(value) if value.requires_grad else value
    else:
        raise user_error(
            ValueError, "Cannot leave unparametrized a tensor that is computed from several."
        )
    delattr(type(module), tensor_name)
    del module.parametrizations[tensor_name]
    _hold(module, tensor_name, tensor)
    if not is_parametrized(module):
        del module.parametrizations
        module.__class__ = kind
    return module


def transfer_parametrizations_and_params(
    from_module: Module, to_module: M, tensor_name: str | None = None
) -> M:
    """Give `to_module` the same parametrizations, on the very same originals."""
    if is_parametrized(from_module):
        for name in from_module.parametrizations if tensor_name is None else [tensor_name]:
            if not hasattr(to_module, name):
                setattr(to_module, name, Parameter(getattr(from_module, name)))
            functions = from_module.parametrizations[name]
            for function in functions:
                register_parametrization(to_module, name, function)
            for original in functions._original_names():
                setattr(to_module.parametrizations[name], original, getattr(functions, original))
    return to_module
