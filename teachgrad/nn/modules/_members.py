"""What a module holds: parameters, buffers and other modules, and how they get there."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, cast

from teachgrad.core import observer
from teachgrad.core.engine.hooks import HookFunction, HookTable, RemovableHandle, add_hook, snapshot
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.parameter import Buffer, Parameter

if TYPE_CHECKING:
    from teachgrad.nn.modules.module import Module

T = TypeVar("T")
Role: TypeAlias = Literal["parameter", "buffer", "module"]

_global_parameter_registration_hooks: HookTable = OrderedDict()
_global_buffer_registration_hooks: HookTable = OrderedDict()
_global_module_registration_hooks: HookTable = OrderedDict()

_REGISTRATION: dict[Role, tuple[str, HookTable]] = {
    "parameter": ("parameter_registration", _global_parameter_registration_hooks),
    "buffer": ("buffer_registration", _global_buffer_registration_hooks),
    "module": ("module_registration", _global_module_registration_hooks),
}


def register_module_parameter_registration_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, name, parameter)` as any module gets one. A result replaces it."""
    return add_hook("parameter_registration", None, _global_parameter_registration_hooks, hook)


def register_module_buffer_registration_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, name, buffer)` as any module gets one. A result replaces it."""
    return add_hook("buffer_registration", None, _global_buffer_registration_hooks, hook)


def register_module_module_registration_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, name, submodule)` as any module gets one. A result replaces it."""
    return add_hook("module_registration", None, _global_module_registration_hooks, hook)


class Members:
    """The part of `Module` that keeps its members and lists them."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Module | None]
    _non_persistent_buffers_set: set[str]

    # Registering. Every route ends in `_store` (`registration-routes`).

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._check_name("parameter", name)
        _check_value("parameter", name, param, Parameter)
        if param is not None and param.grad_fn is not None:
            raise user_error(ValueError, f"Cannot assign non-leaf Tensor to parameter '{name}'.")
        self._store("parameter", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Hold a tensor that is not trained. A persistent one is part of the state dict."""
        self._check_name("buffer", name)
        _check_value("buffer", name, tensor, Tensor)
        self._store("buffer", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        self._check_name("module", name)
        if module is not None and not isinstance(module, Members):
            raise user_error(
                TypeError,
                f"{type(module).__name__} is not a Module subclass, so it cannot be '{name}'.",
                fix="give instances, as in `nn.ReLU()`, and unpack a list of them with `*`.",
            )
        self._store("module", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        self.add_module(name, module)

    def _store(self, role: Role, name: str, value: Any) -> None:
        kind, table = _REGISTRATION[role]
        if value is not None or role != "parameter":  # `registering-none`
            for hook in snapshot(kind, None, table):
                returned = hook(self, name, value)
                if returned is not None:  # never a truth test (`registration-is-not-none`)
                    value = returned
        self._table(role)[name] = value
        if observer.active:
            observer.active.modules.assigned(cast("Module", self), role, name, value)

    def _table(self, role: Role) -> dict[str, Any]:
        table: dict[str, Any] | None = vars(self).get(f"_{role}s")
        if table is None:
            raise user_error(
                AttributeError,
                f"cannot assign {role} before Module.__init__() call.",
                fix=f"start `{type(self).__name__}.__init__` with `super().__init__()`.",
            )
        return table

    def _role_of(self, name: str) -> Role | None:
        return next(
            (role for role in _REGISTRATION if name in vars(self).get(f"_{role}s", ())), None
        )

    def _check_name(self, role: Role, name: object) -> None:
        table = self._table(role)
        if not isinstance(name, str):
            raise user_error(TypeError, f"{role} name should be a string, not {name!r}.")
        if not name or "." in name:
            raise user_error(KeyError, f"{role} name can't be empty or contain '.': {name!r}.")
        if name not in table and hasattr(self, name):
            raise user_error(KeyError, f"attribute '{name}' already exists, and is no {role}.")

    # Members as attributes

    def __setattr__(self, name: str, value: Any) -> None:
        held = self._role_of(name)
        if isinstance(value, Parameter) or held == "parameter":
            _check_value("parameter", name, value, Parameter)
            self._free_name(name, for_role="parameter")
            self.register_parameter(name, value)
        elif isinstance(value, Members) or held == "module":
            _check_value("module", name, value, Members)
            self._free_name(name, for_role="module")
            self._store("module", name, value)
        elif isinstance(value, Buffer):
            self.register_buffer(name, cast(Tensor, value), vars(value)["persistent"])
        elif held == "buffer" and name not in self._non_persistent_buffers_set:
            self.register_buffer(name, value)  # an override of it may take no third argument
        elif held == "buffer":
            self.register_buffer(name, value, False)
        else:
            super().__setattr__(name, value)

    def _free_name(self, name: str, for_role: Role) -> None:
        """A parameter or a module takes a name over from whatever else had it."""
        if name not in self._table(for_role) and (name in vars(self) or self._role_of(name)):
            Members.__delattr__(self, name)

    def __getattr__(self, name: str) -> Any:
        for key in ("_parameters", "_buffers", "_modules"):
            table = self.__dict__.get(key, ())
            if name in table:
                return table[name]
        # Plain, since `hasattr` raises this all the time.
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __delattr__(self, name: str) -> None:
        role = self._role_of(name)
        if role is None:
            super().__delattr__(name)
            return
        del self._table(role)[name]
        self._non_persistent_buffers_set.discard(name)
        if observer.active:
            observer.active.modules.assigned(cast("Module", self), role, name, None)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    # Listing. A member that is held in several places is listed once, under its first name.

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, cast("Module", self)
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, _dotted(prefix, name), remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return _named([("", self._modules)], remove_duplicate=True)

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        return _named(((path, owner._parameters) for path, owner in owners), remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        owners = self.named_modules(None, prefix, remove_duplicate) if recurse else [(prefix, self)]
        return _named(((path, owner._buffers) for path, owner in owners), remove_duplicate)

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        return cast("Module", self._find(target, Members, "an nn.Module") if target else self)

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        if not name or not isinstance(module, Members):
            raise user_error(
                ValueError, "set_submodule needs a path, and an nn.Module to put there."
            )
        if strict or hasattr(owner, name):
            owner.get_submodule(name)  # only a module may be replaced
        setattr(owner, name, module)

    def get_parameter(self, target: str) -> Parameter:
        return self._find(target, Parameter, "an nn.Parameter")

    def get_buffer(self, target: str) -> Tensor:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        if name not in owner._buffers:
            raise user_error(AttributeError, f"`{name}` is not a buffer of {type(owner).__name__}.")
        return cast(Tensor, owner._buffers[name])

    def _find(self, target: str, kind: type[T], description: str) -> T:
        path, _, name = target.rpartition(".")
        owner = self.get_submodule(path)
        found = getattr(owner, name, None)
        if not isinstance(found, kind):
            absent = f"{type(owner).__name__} has no attribute `{name}`."
            problem = f"`{name}` is not {description}." if hasattr(owner, name) else absent
            raise user_error(AttributeError, problem)
        return found


def _check_value(role: Role, name: str, value: object, kind: type) -> None:
    if value is not None and not isinstance(value, kind):
        expected = {"parameter": "nn.Parameter", "buffer": "Tensor", "module": "nn.Module"}[role]
        raise user_error(
            TypeError,
            f"cannot assign '{type(value).__name__}' as {role} '{name}': it must be "
            f"{expected} or None.",
            fix="wrap it in `nn.Parameter(...)`, or `copy_` it into the old one under `no_grad()`."
            if role == "parameter"
            else "",
        )


def _dotted(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def _named(
    tables: Iterable[tuple[str, Mapping[str, T | None]]], remove_duplicate: bool
) -> Iterator[tuple[str, T]]:
    seen = set()
    for path, table in tables:
        for name, member in table.items():
            if member is not None and member not in seen:
                if remove_duplicate:
                    seen.add(member)
                yield _dotted(path, name), member
