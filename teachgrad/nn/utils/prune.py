"""`torch.nn.utils.prune`: masking some of a parameter's entries. The classes do the work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.creation.factories import ones_like
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.module import Module
from teachgrad.nn.utils._pruning_methods import BasePruningMethod as BasePruningMethod
from teachgrad.nn.utils._pruning_methods import CustomFromMask as CustomFromMask
from teachgrad.nn.utils._pruning_methods import Identity as Identity
from teachgrad.nn.utils._pruning_methods import L1Unstructured as L1Unstructured
from teachgrad.nn.utils._pruning_methods import LnStructured as LnStructured
from teachgrad.nn.utils._pruning_methods import PruningContainer as PruningContainer
from teachgrad.nn.utils._pruning_methods import RandomStructured as RandomStructured
from teachgrad.nn.utils._pruning_methods import RandomUnstructured as RandomUnstructured
from teachgrad.nn.utils._pruning_methods import hook_for

M = TypeVar("M", bound=Module)


def identity(module: M, name: str) -> M:
    Identity.apply(module, name)
    return module


def random_unstructured(module: M, name: str, amount: float) -> M:
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(
    module: M, name: str, amount: float, importance_scores: Tensor | None = None
) -> M:
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: M, name: str, amount: float, dim: int) -> M:
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: M,
    name: str,
    amount: float,
    n: float | str,
    dim: int,
    importance_scores: Tensor | None = None,
) -> M:
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: M, name: str, mask: Tensor) -> M:
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: type[BasePruningMethod],
    importance_scores: Mapping[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prune several tensors as if they were one, so that some may lose more than others."""
    method, places = pruning_method(**kwargs), list(parameters)
    if method.PRUNING_TYPE != "unstructured":
        raise user_error(TypeError, 'Only "unstructured" PRUNING_TYPE is supported globally.')
    method._tensor_name = "all"
    scores, masks = [], []
    for module, name in places:
        tensor = getattr(module, name)
        scores.append((importance_scores or {}).get((module, name), tensor).detach().flatten())
        masks.append(getattr(module, f"{name}_mask", ones_like(tensor)).flatten())
    whole = PruningContainer(method).compute_mask(cat(scores), cat(masks))
    for (module, name), mask in zip(
        places, whole.split([len(each) for each in masks]), strict=True
    ):
        custom_from_mask(module, name, mask.view_as(getattr(module, name)))


def remove(module: M, name: str) -> M:
    """Make the pruning permanent, and take its hook and its mask away."""
    hook = hook_for(module, name)
    if hook is None:
        raise user_error(ValueError, f"Parameter '{name}' has to be pruned before that is removed.")
    hook.remove(module)
    hook._handle.remove()
    return module


def is_pruned(module: Module) -> bool:
    hooks = (hook for each in module.modules() for hook in each._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
