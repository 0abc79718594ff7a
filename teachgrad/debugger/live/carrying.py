"""Taking what was assigned at the prompt to another step, or into a branch.

Tensors and plain data go as copies. Imports and definitions go as source, and are run again.
"""

from __future__ import annotations

import pickle
from contextlib import suppress
from typing import Any

import numpy

from teachgrad.debugger.live.evaluation import evaluate
from teachgrad.debugger.live.messages import Carried
from teachgrad.debugger.live.scope import Scope

PLAIN = (bool, int, float, complex, str, bytes, type(None), slice, numpy.ndarray, numpy.generic)


def carry(scope: Scope) -> Carried:
    copies, sources, dropped = {}, {}, []
    for name, value in (scope.kept | scope.assigned()).items():
        if name in scope.assigned() and (name in scope.program or name in scope.of_step):
            continue  # at another step, the name must mean the run's own variable again
        try:
            copies[name] = pickle.dumps(_copy(value, scope.torch))
        except (TypeError, RuntimeError, AttributeError, pickle.PicklingError):
            if name in scope.definitions:
                sources[name] = scope.definitions[name]
            elif name != "_":
                dropped.append(name)
    copies.pop("_", None)
    return Carried(pickle.dumps((copies, sources)) if copies or sources else b"", dropped)


def restore(data: bytes, scope: Scope) -> None:
    if not data:
        return
    copies, scope.definitions = pickle.loads(data)
    scope.kept.update({name: pickle.loads(copy) for name, copy in copies.items()})
    for source in dict.fromkeys(scope.definitions.values()):
        with suppress(Exception):  # it may need a name that this step lacks
            evaluate(source, scope)
    for name in scope.assigned():
        scope.kept[name] = scope.pop(name)


def _copy(value: Any, torch: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    if isinstance(value, PLAIN):
        return value
    if isinstance(value, tuple | list):
        items = [_copy(item, torch) for item in value]
        return tuple(items) if isinstance(value, tuple) else items
    if isinstance(value, dict):
        return {key: _copy(item, torch) for key, item in value.items()}
    raise TypeError(f"a {type(value).__name__} belongs to the run")
