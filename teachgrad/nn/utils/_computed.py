"""A weight that is no parameter itself: a forward pre-hook computes it afresh for every call."""

from __future__ import annotations

from typing import Any, ClassVar

from teachgrad.core import observer
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter, is_lazy


class ComputedWeight:
    """The hook. What the weight is computed from is kept on the module, as `NAME_part`."""

    title: ClassVar[str]
    parts: ClassVar[tuple[str, ...]]

    def __init__(self, name: str) -> None:
        self.name = name

    def compute_weight(self, module: Module) -> Tensor:
        raise NotImplementedError

    def __call__(self, module: Module, args: tuple[Any, ...]) -> None:
        setattr(module, self.name, self.compute_weight(module))

    def _parts_of(self, module: Module) -> list[Tensor]:
        return [getattr(module, f"{self.name}_{part}") for part in self.parts]

    def take_over(self, module: Module) -> Parameter:
        """Put the hook on the module in place of the parameter, which is returned."""
        if self._find(module, self.name):
            raise user_error(
                RuntimeError,
                f"Cannot register two {self.title} hooks on the same parameter {self.name}.",
            )
        weight = getattr(module, self.name)
        if not isinstance(weight, Parameter) or is_lazy(weight):
            raise user_error(
                ValueError,
                f"{self.title} needs `{self.name}` to be an initialized parameter of the module.",
            )
        delattr(module, self.name)
        module.register_forward_pre_hook(self)
        return weight

    @classmethod
    def _find(cls, module: Module, name: str) -> ComputedWeight | None:
        hooks = module._forward_pre_hooks.values()
        return next((hook for hook in hooks if isinstance(hook, cls) and hook.name == name), None)

    @classmethod
    def remove_from(cls, module: Module, name: str) -> None:
        """Make the weight a parameter again, with the value that it has now."""
        hook = cls._find(module, name)
        if hook is None:
            raise user_error(ValueError, f"{cls.title} of '{name}' not found in {module}.")
        with no_grad():
            weight = hook.compute_weight(module)
        for part in cls.parts:
            delattr(module, f"{name}_{part}")
        setattr(module, name, Parameter(weight))
        # By its key, since a hook that PyTorch saved comes without a handle.
        key = next(key for key, each in module._forward_pre_hooks.items() if each is hook)
        del module._forward_pre_hooks[key]
        if observer.active:
            observer.active.hooks.removed(key)
