"""Reading an operation's class, once, to learn what its formulas need from the forward pass.

A formula's parameters say what to keep. Each is one of:

    grad, grads           the gradient of the first result, or those of all results
    wanted                for `d_all`: which inputs need a gradient
    an argument's name    that argument of `forward`
    NAME_shape            only its shape, which costs no memory and cannot go stale
    NAME_strides          likewise its strides
    result                or any other name in the class's `results`
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from teachgrad.core import tensor as _tensor
from teachgrad.core.engine.saved import Saved, SavedTensor

if TYPE_CHECKING:
    from teachgrad.core.engine.op import Op

PROVIDED = ("self", "grad", "grads", "wanted")

# "input" has an edge. "other" is saved if it turns out to be a tensor, and else is a setting.
Kind: TypeAlias = Literal["input", "other", "list", "shape", "shapes", "strides", "result"]
# A name; its position among the arguments or the results; and the edge, if only one needs it.
Kept: TypeAlias = tuple[str, int, Kind, int | None]
# A `d_` method; what picks its arguments from the values; and its edge, which `d_all` has not.
Formula: TypeAlias = tuple[Callable[..., Any], Callable[[Any], Any], int | None]


class Recipe:
    """All that `Op` must know about one of its subclasses."""

    def __init__(self, op: type[Op]) -> None:
        self.op = op
        self.exposed: set[str] = set()  # the `_saved_NAME` attributes of its own
        self.not_inherited: set[str] = set()  # those of its base classes that it has no value for
        names = self.arguments = _parameters(op.forward)
        inputs = op.differentiable or [name for name in names if hasattr(op, f"d_{name}")]
        self.inputs = tuple(names.index(name) for name in inputs)  # the arguments that get an edge
        self.variadic = bool(op.forward.__code__.co_flags & inspect.CO_VARARGS)
        first = self.inputs[0] if self.inputs else 0
        self.inputs_among: Callable[[Any], Sequence[Any]] = (
            itemgetter(slice(first, None)) if self.variadic else _picker(self.inputs)
        )

        # PyTorch saves values and runs formulas in alphabetical order. Pack hooks show the one,
        # and the order of nodes in a double backward shows the other.
        methods: dict[int | None, Callable[..., Any]]
        if d_all := getattr(op, "d_all", None):
            methods = {None: d_all}
        else:
            ordered = sorted(inputs, key=self.public_name)
            methods = {inputs.index(name): getattr(op, f"d_{name}") for name in ordered}
        needs = {edge: _parameters(method)[1:] for edge, method in methods.items()}

        kept = []
        for name in sorted(set(op.saves).union(*needs.values()), key=self.public_name):
            users = [edge for edge in needs if name in needs[edge]]
            only_for = users[0] if len(users) == 1 and name not in op.saves else None
            if name not in PROVIDED:
                kept.append(self._kept(name, only_for))
        self.kept_arguments = [each for each in kept if each[2] != "result"]
        self.kept_results = [each for each in kept if each[2] == "result"]
        self.kept_names = [name for name, *_ in self.kept_arguments + self.kept_results]

        values = [*PROVIDED, *self.kept_names]
        self.formulas: list[Formula] = [
            (method, _picker([0, *map(values.index, needs[edge])]), edge)
            for edge, method in methods.items()
        ]

    def public_name(self, name: str) -> str:
        return self.op.pytorch_names.get(name, name)

    def _kept(self, name: str, only_for: int | None) -> Kept:
        op, names = self.op, self.arguments
        if name in op.results:
            return name, op.results.index(name), "result", None
        if name in op.tensor_lists:
            return name, names.index(name), "list", None
        if name in names:
            position = names.index(name)
            return name, position, "input" if position in self.inputs else "other", only_for
        argument, _, part = name.rpartition("_")
        if argument not in names or part not in ("shape", "strides"):
            raise TypeError(f"{op.__name__} asks for `{name}`, which forward does not have")
        if part == "strides":
            return name, names.index(argument), "strides", None
        is_list = self.variadic and argument == names[-1]
        return name, names.index(argument), "shapes" if is_list else "shape", None


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__  # `inspect.signature` would take a tenth of the time to import
    return code.co_varnames[: code.co_argcount + bool(code.co_flags & inspect.CO_VARARGS)]


def _picker(positions: Sequence[int]) -> Callable[[Any], Any]:
    """Takes those items from a sequence, always as a sequence."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))


def expose_kept_values(op: type[Op], recipe: Recipe) -> None:
    """Give the class PyTorch's `_saved_self`, `_raw_saved_self`, `_saved_self_sym_sizes`, …"""
    for name, position, kind, _ in recipe.kept_arguments + recipe.kept_results:
        if kind in ("shape", "shapes", "strides"):
            public = recipe.public_name(recipe.arguments[position])
            public += "_sym_strides" if kind == "strides" else "_sym_sizes"
        else:
            public = recipe.public_name(name)
            setattr(op, f"_raw_saved_{public}", property(partial(_raw_saved, name)))
        setattr(op, f"_saved_{public}", property(partial(_saved, name)))
        recipe.exposed |= {f"_saved_{public}", f"_raw_saved_{public}"}
    for base in op.__mro__[1:]:
        if "_recipe" in vars(base):
            recipe.not_inherited |= vars(base)["_recipe"].exposed - recipe.exposed


def _raw_saved(name: str, node: Op) -> Any:
    kept = node._kept_by_name(name)
    return kept.raw() if isinstance(kept, Saved) else SavedTensor(name, None)


def _saved(name: str, node: Op) -> Any:
    kept = node._kept_by_name(name)
    if not isinstance(kept, Saved):
        return tuple(kept) if isinstance(kept, tuple) else kept
    value = kept.read(node)
    return _tensor.from_number(value) if isinstance(value, int | float | complex) else value
