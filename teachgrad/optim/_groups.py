"""Checking the groups of parameters that an optimizer is given, and fitting saved ones to them."""

from __future__ import annotations

from typing import Any, TypeAlias

from teachgrad.core.errors import user_error, warn
from teachgrad.core.tensor import Tensor

Group: TypeAlias = dict[str, Any]  # "params", and the settings that apply to them


def list_parameters(group: Group) -> None:
    """Make the group's "params" a list of checked tensors. Their names go to "param_names"."""
    given = group["params"]
    if isinstance(given, set):
        raise user_error(
            TypeError,
            "optimizer parameters need to be organized in ordered collections: a state dict "
            "refers to them by position, and a set's order changes from run to run.",
            fix="use a list.",
        )
    entries: list[Any] = [given] if isinstance(given, Tensor) else list(given)
    names = [entry[0] for entry in entries if isinstance(entry, tuple)]
    group["params"] = [entry[1] if isinstance(entry, tuple) else entry for entry in entries]
    if 0 < len(names) < len(entries):
        raise user_error(ValueError, "all optimizer params should be with names, or all without.")
    if names:
        group["param_names"] = names
    for parameter in group["params"]:
        _check_trainable(parameter)
    if len(set(group["params"])) < len(entries):
        warn("optimizer contains a parameter group with duplicate parameters: each moves twice.")


def _check_trainable(parameter: object) -> None:
    if not isinstance(parameter, Tensor):
        raise user_error(
            TypeError,
            f"optimizer can only optimize Tensors, and one of the params is {type(parameter)}.",
            fix="pass `model.parameters()`.",
        )
    if not (parameter.is_leaf or parameter.retains_grad):
        raise user_error(
            ValueError,
            "can't optimize a non-leaf Tensor: this one is the result of "
            f"{type(parameter.grad_fn).__name__}, so backward never fills in its `.grad`.",
            fix="scale or move the tensor first, and call `requires_grad_()` last.",
        )


def check_same_sizes(loaded: list[Group], own: list[Group]) -> None:
    theirs, ours = ([len(group["params"]) for group in groups] for groups in (loaded, own))
    if theirs != ours:
        problem = "contains a parameter group that doesn't match the size of optimizer's group"
        if len(theirs) != len(ours):
            problem = "has a different number of parameter groups"
        raise user_error(
            ValueError, f"loaded state dict {problem}: it has {theirs} parameters, not {ours}."
        )


def cast_like(parameter: Tensor, value: Any) -> Any:
    """Saved state with the parameter's dtype and device. A count of steps stays as it is."""
    if isinstance(value, Tensor):
        return value.to(parameter if parameter.dtype.is_differentiable else parameter.device)
    if isinstance(value, dict):
        return {k: v if k == "step" else cast_like(parameter, v) for k, v in value.items()}
    if type(value) in (list, tuple):
        return type(value)(cast_like(parameter, item) for item in value)
    return value
