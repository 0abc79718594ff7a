"""`Module`, and the hooks on its calls: its own, and the global ones that every module runs."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from teachgrad.core import observer
from teachgrad.core.engine.hooks import (
    Hook,
    HookFunction,
    HookTable,
    RemovableHandle,
    add_hook,
    reserve_keys,
    snapshot,
)
from teachgrad.core.errors import user_error
from teachgrad.nn.modules._call import ForwardHook, HookedCall
from teachgrad.nn.modules._members import (  # noqa: F401 (PyTorch has these here)
    _global_buffer_registration_hooks,
    _global_module_registration_hooks,
    _global_parameter_registration_hooks,
    register_module_buffer_registration_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from teachgrad.nn.modules._state import Stateful, _IncompatibleKeys  # noqa: F401
from teachgrad.nn.modules._tree import Tree

__all__ = ["Module"]

_global_forward_pre_hooks: HookTable = OrderedDict()
_global_forward_hooks: HookTable = OrderedDict()
_global_forward_hooks_with_kwargs: HookTable = OrderedDict()
_global_forward_hooks_always_called: HookTable = OrderedDict()
_global_backward_pre_hooks: HookTable = OrderedDict()
_global_backward_hooks: HookTable = OrderedDict()
_global_is_full_backward_hook: bool | None = None


def register_module_forward_pre_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, args)` before the `forward` of every module."""
    return add_hook("forward_pre", None, _global_forward_pre_hooks, hook)


def register_module_forward_hook(
    hook: HookFunction, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Call `hook(module, args, [kwargs,] output)` after every `forward` (`global-with-kwargs`)."""
    options = [_global_forward_hooks_with_kwargs] * with_kwargs
    options += [_global_forward_hooks_always_called] * always_call
    return add_hook("forward", None, _global_forward_hooks, hook, options=options)


def register_module_full_backward_pre_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, grad_output)` when backward reaches the output of any module."""
    return add_hook("backward_pre", None, _global_backward_pre_hooks, hook)


def register_module_full_backward_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(module, grad_input, grad_output)` when backward reaches any module's input."""
    global _global_is_full_backward_hook
    _global_is_full_backward_hook = _same_style(_global_is_full_backward_hook, is_full=True)
    return add_hook("backward", None, _global_backward_hooks, hook)


def register_module_backward_hook(hook: HookFunction) -> RemovableHandle:
    """The legacy form, which sees only each module's last node (`legacy-hook`)."""
    global _global_is_full_backward_hook
    _global_is_full_backward_hook = _same_style(_global_is_full_backward_hook, is_full=False)
    return add_hook("legacy_backward", None, _global_backward_hooks, hook)


def _same_style(was_full: bool | None, is_full: bool) -> bool:
    if was_full not in (None, is_full):
        raise user_error(
            RuntimeError,
            "Cannot use both regular backward hooks and full backward hooks in one place, even "
            "after the first kind was removed.",
            fix="use only the full ones.",
        )
    return is_full


class Module(Tree, Stateful):
    """Subclass it, assign parameters and other modules in `__init__`, and write `forward`."""

    _forward_pre_hooks: HookTable
    _forward_pre_hooks_with_kwargs: HookTable
    _forward_hooks: HookTable
    _forward_hooks_with_kwargs: HookTable
    _forward_hooks_always_called: HookTable
    _backward_pre_hooks: HookTable
    _backward_hooks: HookTable
    _is_full_backward_hook: bool | None

    call_super_init = False  # for a subclass whose further base classes need their `__init__`

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if (args or kwargs) and not self.call_super_init:
            raise user_error(TypeError, f"{type(self).__name__}.__init__() takes no arguments.")
        own = vars(self)  # written directly, as `__setattr__` needs some of these to exist
        own.update(training=True, _parameters={}, _buffers={}, _modules={})
        own.update(_non_persistent_buffers_set=set(), _is_full_backward_hook=None)
        own.update({name: OrderedDict() for name in _HOOK_TABLES})
        if observer.active:
            observer.active.modules.created(self)
        if self.call_super_init:
            super().__init__(*args, **kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy or an unpickled module keeps its hooks, beyond old handles' reach (`copies`)."""
        vars(self).update(state)
        for name in _HOOK_TABLES:
            reserve_keys(vars(self).setdefault(name, OrderedDict()))  # PyTorch's pickles lack some

    def _missing_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise user_error(
            NotImplementedError,
            f'Module [{type(self).__name__}] is missing the required "forward" function.',
            fix="define `forward`, and check its spelling and indentation.",
        )

    forward: Callable[..., Any] = _missing_forward

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Run `forward` with its hooks. Calling `forward` yourself skips them (`forward-order`)."""
        if observer.active:
            return observer.active.modules.call(self, self._call_impl, args, kwargs)
        return self._call_impl(*args, **kwargs)

    def _call_impl(self, /, *args: Any, **kwargs: Any) -> Any:
        if (
            (self._forward_pre_hooks or _global_forward_pre_hooks)
            or (self._forward_hooks or _global_forward_hooks)
            or (self._backward_pre_hooks or _global_backward_pre_hooks)
            or (self._backward_hooks or _global_backward_hooks)
        ):
            return HookedCall(self, args, kwargs).run()
        return self.forward(*args, **kwargs)

    # Registering hooks

    def register_forward_pre_hook(
        self, hook: HookFunction, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args[, kwargs])` before `forward`. A result replaces the arguments."""
        table = self._forward_pre_hooks
        options = [self._forward_pre_hooks_with_kwargs] * with_kwargs
        return add_hook("forward_pre", self, table, hook, prepend=prepend, options=options)

    def register_forward_hook(
        self,
        hook: HookFunction,
        *,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> RemovableHandle:
        """Call `hook(module, args, [kwargs,] output)` after `forward`. It may replace output."""
        options = [self._forward_hooks_with_kwargs] * with_kwargs
        options += [self._forward_hooks_always_called] * always_call
        return add_hook(
            "forward", self, self._forward_hooks, hook, prepend=prepend, options=options
        )

    def register_full_backward_pre_hook(
        self, hook: HookFunction, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, grad_output)` when backward reaches the output, and may replace it."""
        return add_hook("backward_pre", self, self._backward_pre_hooks, hook, prepend=prepend)

    def register_full_backward_hook(
        self, hook: HookFunction, prepend: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` at the input. It may replace grad_input."""
        self._is_full_backward_hook = _same_style(self._is_full_backward_hook, is_full=True)
        return add_hook("backward", self, self._backward_hooks, hook, prepend=prepend)

    def register_backward_hook(self, hook: HookFunction) -> RemovableHandle:
        """The legacy form, which sees only the module's last node (`legacy-hook`)."""
        self._is_full_backward_hook = _same_style(self._is_full_backward_hook, is_full=False)
        return add_hook("legacy_backward", self, self._backward_hooks, hook)

    # Listing them for a call, global ones first

    def _list_forward_pre_hooks(self) -> list[ForwardHook]:
        if not (self._forward_pre_hooks or _global_forward_pre_hooks):
            return []
        hooks = snapshot("forward_pre", None, _global_forward_pre_hooks)
        hooks += snapshot("forward_pre", self, self._forward_pre_hooks)
        with_kwargs = self._forward_pre_hooks_with_kwargs
        return [(hook, hook.key in with_kwargs, False) for hook in hooks]

    def _list_forward_hooks(self) -> list[ForwardHook]:
        listed = []
        for hook in snapshot("forward", None, _global_forward_hooks):
            key, kwargs = hook.key, _global_forward_hooks_with_kwargs
            listed.append((hook, key in kwargs, key in _global_forward_hooks_always_called))
        for hook in snapshot("forward", self, self._forward_hooks):
            key, kwargs = hook.key, self._forward_hooks_with_kwargs
            listed.append((hook, key in kwargs, key in self._forward_hooks_always_called))
        return listed

    def _list_backward_hooks(self) -> tuple[list[Hook], list[Hook], list[Hook]]:
        """The pre-hooks, the full hooks and the legacy hooks (`backward-order`)."""
        pre_hooks, full_hooks, legacy_hooks = [], [], []
        if _global_backward_pre_hooks or self._backward_pre_hooks:
            pre_hooks += snapshot("backward_pre", None, _global_backward_pre_hooks)
            pre_hooks += snapshot("backward_pre", self, self._backward_pre_hooks)
        for owner, table, is_full in (
            (None, _global_backward_hooks, _global_is_full_backward_hook),
            (self, self._backward_hooks, self._is_full_backward_hook),
        ):
            if table and is_full:
                full_hooks += snapshot("backward", owner, table)
            elif table:
                legacy_hooks += snapshot("legacy_backward", owner, table)
        return pre_hooks, full_hooks, legacy_hooks


_HOOK_TABLES = [
    name
    for part in (Module, Stateful)
    for name, annotation in part.__annotations__.items()
    if annotation == "HookTable"
]
