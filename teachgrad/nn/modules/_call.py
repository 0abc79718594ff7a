"""One call of a module that has hooks. `HookedCall.run` is the whole order, on one screen."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from teachgrad.core import observer
from teachgrad.core.engine.hooks import Hook
from teachgrad.core.errors import user_error, warn
from teachgrad.nn.modules._backward_hooks import BackwardHooks, attach_legacy_hooks

if TYPE_CHECKING:
    from teachgrad.nn.modules.module import Module


ForwardHook: TypeAlias = tuple[Hook, bool, bool]  # with its `with_kwargs` and `always_call`


class HookedCall:
    def __init__(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.output: Any = None
        self.fired: set[int] = set()

    def run(self) -> Any:
        """In each list the global hooks come before the module's own (`forward-order`)."""
        module = self.module
        try:
            pre_hooks, full_hooks, legacy_hooks = module._list_backward_hooks()
            wrappers = (
                BackwardHooks(module, pre_hooks, full_hooks) if pre_hooks or full_hooks else None
            )

            for hook, with_kwargs, _ in module._list_forward_pre_hooks():  # 1. forward pre-hooks
                self._fire_pre_hook(hook, with_kwargs)
            if wrappers:
                self.args = wrappers.wrap_inputs(self.args)
            if observer.active:
                observer.active.modules.forward_starting(self.args, self.kwargs)
            self.output = module.forward(*self.args, **self.kwargs)  # 2. forward
            for hook, with_kwargs, _ in module._list_forward_hooks():  # 3. forward hooks
                self._fire_hook(hook, with_kwargs)
            if wrappers:
                self.output = wrappers.wrap_outputs(self.output)
            if legacy_hooks:
                attach_legacy_hooks(module, legacy_hooks, self.args, self.output)
            return self.output
        except Exception:
            self._fire_always_call_hooks()
            raise

    def _given(self, with_kwargs: bool) -> tuple[Any, ...]:
        return (self.args, self.kwargs) if with_kwargs else (self.args,)

    def _fire_pre_hook(self, hook: Hook, with_kwargs: bool) -> None:
        """Any result but None replaces the arguments (`forward-results`)."""
        returned = hook(self.module, *self._given(with_kwargs))
        if returned is None:
            return
        if not with_kwargs:
            self.args = returned if isinstance(returned, tuple) else (returned,)
        elif isinstance(returned, tuple) and len(returned) == 2:
            self.args, self.kwargs = returned
        else:
            raise user_error(
                RuntimeError,
                f"forward pre-hook must return None or a tuple of (new_args, new_kwargs), since "
                f"'{hook.name}' was registered with_kwargs.",
            )

    def _fire_hook(self, hook: Hook, with_kwargs: bool) -> None:
        self.fired.add(hook.key)
        returned = hook(self.module, *self._given(with_kwargs), self.output)
        if returned is not None:
            self.output = returned

    def _fire_always_call_hooks(self) -> None:
        """They see the output so far, and cannot stop the error (`always-call`)."""
        for hook, with_kwargs, always_call in self.module._list_forward_hooks():
            if always_call and hook.key not in self.fired:
                try:
                    is_local = hook.owner is not None  # `global-kwargs-lost-on-error`
                    self._fire_hook(hook, with_kwargs and is_local)
                except Exception as error:
                    warn(
                        f"The always_call forward hook '{hook.name}' raised {error!r}. That was "
                        "silenced, because the module's call had already failed."
                    )
