"""The base class of the optimizers: groups of parameters, their state, and hooks around a step."""

from __future__ import annotations

import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from teachgrad import _watch
from teachgrad._errors import user_error
from teachgrad._tensor import Tensor
from teachgrad.engine.hooks import HookFunction, HookTable, RemovableHandle, add_hook, snapshot
from teachgrad.nn.modules._tree import clear_grad

Params: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]

_global_optimizer_pre_hooks: HookTable = OrderedDict()
_global_optimizer_post_hooks: HookTable = OrderedDict()


def register_optimizer_step_pre_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` before the step of every optimizer."""
    return add_hook("step_pre", None, _global_optimizer_pre_hooks, hook)


def register_optimizer_step_post_hook(hook: HookFunction) -> RemovableHandle:
    """Call `hook(optimizer, args, kwargs)` after the step of every optimizer."""
    return add_hook("step_post", None, _global_optimizer_post_hooks, hook)


def _with_step_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    """Global pre, local pre, the step, local post, global post (`step-hooks`)."""

    @functools.wraps(step)
    def hooked_step(*args: Any, **kwargs: Any) -> Any:
        optimizer = args[0]  # it stays in `args`, where the hooks see it too
        with _watch.probe.optimizer_step(optimizer) if _watch.probe else _watch.UNWATCHED:
            hooks = snapshot("step_pre", None, _global_optimizer_pre_hooks)
            for hook in hooks + snapshot(
                "step_pre", optimizer, optimizer._optimizer_step_pre_hooks
            ):
                returned = hook(optimizer, args, kwargs)
                if isinstance(returned, tuple) and len(returned) == 2:
                    args, kwargs = returned
                elif returned is not None:
                    raise user_error(
                        RuntimeError,
                        f"step pre-hook '{hook.name}' must return None or a tuple of (new_args, "
                        "new_kwargs).",
                    )
            loss = step(*args, **kwargs)
            hooks = snapshot("step_post", optimizer, optimizer._optimizer_step_post_hooks)
            for hook in hooks + snapshot("step_post", None, _global_optimizer_post_hooks):
                hook(optimizer, args, kwargs)
        return loss

    vars(hooked_step)["hooked"] = True
    return hooked_step


class Optimizer:
    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        self.defaults = defaults
        self.state: defaultdict[Tensor, dict[str, Any]] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        self._prepare_hooks()
        groups: list[Any] = list(params)
        for group in groups if isinstance(groups[0], dict) else [{"params": groups}]:
            self.add_param_group(group)

    def _prepare_hooks(self) -> None:
        self._optimizer_step_pre_hooks: HookTable = OrderedDict()
        self._optimizer_step_post_hooks: HookTable = OrderedDict()
        if not hasattr(type(self).step, "hooked"):
            type(self).step = _with_step_hooks(type(self).step)  # type: ignore[method-assign]

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.param_groups.append({**self.defaults, **param_group})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        raise user_error(NotImplementedError, f"{type(self).__name__} must implement `step`.")

    def zero_grad(self, set_to_none: bool = True) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                clear_grad(parameter, set_to_none)

    def register_step_pre_hook(self, hook: HookFunction) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` before each step. It may return a new pair."""
        return add_hook("step_pre", self, self._optimizer_step_pre_hooks, hook)

    def register_step_post_hook(self, hook: HookFunction) -> RemovableHandle:
        """Call `hook(optimizer, args, kwargs)` after each step."""
        return add_hook("step_post", self, self._optimizer_step_post_hooks, hook)
