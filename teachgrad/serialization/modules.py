"""A whole module is saved as its attributes, and a few of ours differ from PyTorch's.

Files hold PyTorch's form, so that either library can load them.
"""

from collections import OrderedDict
from typing import Any

from teachgrad.core.engine.hooks import HookFunction, RemovableHandle
from teachgrad.nn.modules.module import Module

# PyTorch stores these in each layer that has them. Here they are properties or class attributes.
DERIVED = (
    "_flat_weights",
    "_flat_weights_names",
    "_reversed_padding_repeated_twice",
    "activation_relu_or_gelu",
    "transposed",
    "value",
)


class WrappedHook:
    """How PyTorch stores a pre-hook of `load_state_dict`: with the module that it is passed."""

    def __init__(self, hook: HookFunction, module: Module | None) -> None:
        self.hook, self.module, self.with_module = hook, module, module is not None


class UpgradeHook:
    """Spectral norm's hooks for state dicts from before PyTorch 1.0, which are left out here."""


def _derived_in(module: Module) -> list[str]:
    """Only teachgrad's own classes count: a user's may have the same names for other things."""
    classes = [each for each in type(module).__mro__ if each.__module__.startswith("teachgrad.")]
    return [name for name in DERIVED if any(name in vars(each) for each in classes)]


def to_pytorch(owner: Module | RemovableHandle, state: Any) -> Any:
    """The pickled `state` of `owner`, as PyTorch would have it."""
    if isinstance(owner, RemovableHandle):
        key, (table, *extras) = state
        return table, key, tuple(extras)
    if not isinstance(state, dict):  # the user's own `__getstate__` made it
        return state
    return {name: getattr(owner, name) for name in _derived_in(owner)} | state


def wrapped_hooks(module: Module) -> dict[int, WrappedHook]:
    """What to write for the entries of `module._load_state_dict_pre_hooks`."""
    with_module = module._load_state_dict_pre_hooks_with_module
    return {
        key: WrappedHook(hook, module if key in with_module else None)
        for key, hook in module._load_state_dict_pre_hooks.items()
    }


def from_pytorch(owner: object, state: Any) -> Any:
    """Undo `to_pytorch`. A state that is already in our form stays as it is."""
    if isinstance(owner, RemovableHandle) and not isinstance(state[0], int):
        table, key, *extras = state
        tables = [table, *(extras[0] if extras else ())]
        return key, [OrderedDict() if each is None else each for each in tables]
    if isinstance(owner, Module) and isinstance(state, dict):
        for name in _derived_in(owner):
            if isinstance(getattr(type(owner), name), property):
                state.pop(name, None)
        _unwrap_hooks(state)
    return state


def _unwrap_hooks(state: dict[str, Any]) -> None:
    for name in "_load_state_dict_pre_hooks", "_state_dict_hooks":
        table = state.get(name, {})
        for key, hook in list(table.items()):
            if isinstance(hook, WrappedHook):
                if hook.with_module:
                    state.setdefault(f"{name}_with_module", OrderedDict())[key] = True
                table[key] = hook.hook
            if isinstance(table[key], UpgradeHook):
                del table[key]
    # A file of PyTorch's does not say which hooks may return a new state dict, so there all may.
    keys = state.get("_state_dict_hooks", ())
    state.setdefault("_state_dict_hooks_may_replace", OrderedDict.fromkeys(keys, True))
