"""Modules as pure functions of their parameters and buffers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from teachgrad.core.errors import user_error
from teachgrad.core.functions import stack
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.batchnorm import _BatchNorm
from teachgrad.nn.modules.module import Module

Tensors: TypeAlias = dict[str, Tensor]
_MISSING = object()


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Tensors | Sequence[Tensors],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Call `module` with the given tensors standing in for its own. Its hooks fire as ever."""
    given = _merged(parameter_and_buffer_dicts)
    own: Tensors = dict(module.named_parameters(remove_duplicate=False))
    own |= module.named_buffers(remove_duplicate=False)
    replacements = given | _for_tied_names(own, given) if tie_weights else dict(given)
    if strict and set(replacements) != set(own):
        missing, unexpected = (
            sorted(set(a) - set(b)) for a, b in ((own, replacements), (given, own))
        )
        raise user_error(
            RuntimeError,
            f"Error(s) in reparametrizing for {type(module).__name__}: Missing key(s): {missing}. "
            f"Unexpected key(s): {unexpected}.",
        )
    args = () if args is None else args if isinstance(args, tuple) else (args,)
    swapped: list[tuple[str, dict[str, Any], str, Any]] = []
    try:
        for path, tensor in replacements.items():
            table, name = _home_of(module, path, tensor)
            swapped.append((path, table, name, table.get(name, _MISSING)))
            table[name] = tensor
        return module(*args, **(kwargs or {}))
    finally:
        for path, table, name, original in reversed(swapped):
            last = table.pop(name, None) if original is _MISSING else table.get(name)
            if original is not _MISSING:
                table[name] = original
            if path in given:  # `forward` may have assigned another, as to a running mean
                given[path] = last


def _merged(dicts: Any) -> dict[str, Any]:
    if isinstance(dicts, dict):
        return dicts
    if not isinstance(dicts, Sequence) or not all(isinstance(each, Mapping) for each in dicts):
        raise user_error(
            ValueError, "Expected parameter_and_buffer_dicts to be a dict, or several."
        )
    merged = {name: tensor for each in dicts for name, tensor in each.items()}
    if len(merged) < sum(map(len, dicts)):
        raise user_error(ValueError, "A name appeared in multiple dictionaries: which one counts?")
    return merged


def _for_tied_names(own: Mapping[str, Tensor], given: Tensors) -> Tensors:
    """A tensor that has several names is replaced under all of them."""
    names = defaultdict(list)
    for name, tensor in own.items():
        names[id(tensor)].append(name)
    found: Tensors = {}
    for tied in names.values():
        values = [given[name] for name in tied if name in given]
        if any(value is not values[0] for value in values):
            raise user_error(
                ValueError,
                f"functional_call got multiple values for keys {tied}, which are tied.",
                fix="give one of them, or pass `tie_weights=False`.",
            )
        found |= dict.fromkeys(tied, values[0]) if values else {}
    return found


def _home_of(module: Module, path: str, tensor: object) -> tuple[dict[str, Any], str]:
    """The table that holds `path`. It is written directly, as only a Parameter may be assigned."""
    if tensor is not None and not isinstance(tensor, Tensor):
        raise user_error(TypeError, f"`{path}` is given {type(tensor).__name__}, not a Tensor.")
    parent, _, name = path.rpartition(".")
    owner = module.get_submodule(parent)
    tables: list[dict[str, Any]] = [owner._parameters, owner._buffers]
    return next((table for table in tables if name in table), vars(owner)), name


def stack_module_state(models: Sequence[Module]) -> tuple[Tensors, Tensors]:
    """The parameters and the buffers of an ensemble, stacked for `vmap`. Each is a new leaf."""
    if len({(type(model), model.training) for model in models}) != 1:
        raise user_error(
            RuntimeError,
            "stack_module_state: Expected at least one model, all of the same class and in the "
            "same training/eval mode.",
        )

    def stacked(members: list[Tensors]) -> Tensors:
        return {name: _stacked_leaf(name, [each[name] for each in members]) for name in members[0]}

    parameters = stacked([dict(model.named_parameters()) for model in models])
    return parameters, stacked([dict(model.named_buffers()) for model in models])


def _stacked_leaf(name: str, tensors: list[Tensor]) -> Tensor:
    if len({each.requires_grad for each in tensors}) > 1:
        raise user_error(RuntimeError, f"Expected {name} to have the same .requires_grad in all.")
    return stack([each.detach() for each in tensors]).requires_grad_(tensors[0].requires_grad)


def replace_all_batch_norm_modules_(root: Module) -> Module:
    """Drop the running statistics, to which the examples of a `vmap` cannot all write."""
    for module in root.modules():
        if isinstance(module, _BatchNorm) and module.track_running_stats:
            module.running_mean = module.running_var = module.num_batches_tracked = None
            module.track_running_stats = False
    return root
