"""Reading an operation's class, once, to learn what its formulas need from the forward pass.

A formula's parameters say what to keep. Each is one of:

    grad, grads           the gradient of the first result, or those of all results
    wanted                for `d_all`: which inputs need a gradient
    an argument's name    that argument of `forward`
    NAME_shape            only its shape, which costs no memory and cannot go stale
    result                or any other name in the class's `results`
"""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from teachgrad.core.engine.op import Op

PROVIDED = ("grad", "grads", "wanted")


class Formula(NamedTuple):
    function: Callable[..., Any]
    needs: tuple[str, ...]
    pick: Callable[[dict[str, Any]], tuple[Any, ...]]  # its arguments, from values by name
    edge: int | None  # the input that it is for; None for `d_all`, which is for all of them


class Kept(NamedTuple):
    name: str
    position: int  # among the arguments of forward, or among the results
    only_for: int | None = None  # the one edge that needs it (`save-only-what-is-needed`)


class Recipe:
    """All that `Op` must know about one of its subclasses."""

    def __init__(self, op: type[Op]) -> None:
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
        def alphabetical(name: str) -> str:
            return op.pytorch_names.get(name, name)

        if hasattr(op, "d_all"):
            self.formulas = [_formula(op, "all", None)]
        else:
            ordered = sorted(inputs, key=alphabetical)
            self.formulas = [_formula(op, name, inputs.index(name)) for name in ordered]

        uses = Counter(name for formula in self.formulas for name in formula.needs)
        user = {name: formula.edge for formula in self.formulas for name in formula.needs}
        self.kept_arguments: list[Kept] = []
        self.kept_shapes: list[Kept] = []
        self.kept_results: list[Kept] = []
        for name in sorted({*uses, *op.saves} - set(PROVIDED), key=alphabetical):
            if name in op.results:
                self.kept_results.append(Kept(name, op.results.index(name)))
            elif name in names:
                only_for = user[name] if uses[name] == 1 and name not in op.saves else None
                self.kept_arguments.append(Kept(name, names.index(name), only_for))
            elif name.removesuffix("_shape") in names:
                self.kept_shapes.append(Kept(name, names.index(name.removesuffix("_shape"))))
            else:
                raise TypeError(f"{op.__name__} asks for `{name}`, which forward does not have")


def _formula(op: type[Op], name: str, edge: int | None) -> Formula:
    function = getattr(op, f"d_{name}")
    _, *needs = _parameters(function)
    return Formula(function, tuple(needs), _picker(["self", *needs]), edge)


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    code = function.__code__  # `inspect.signature` would take a tenth of the time to import
    return code.co_varnames[: code.co_argcount + bool(code.co_flags & inspect.CO_VARARGS)]


def _picker(keys: Sequence[Any]) -> Callable[[Any], Any]:
    """Takes those items from a list or a dict, always as a tuple."""
    if len(keys) == 1:
        return lambda items: (items[keys[0]],)
    return itemgetter(*keys) if keys else lambda items: ()


def expose_kept_values(op: type[Op], recipe: Recipe) -> None:
    """Give the class PyTorch's `_saved_self`, `_raw_saved_self`, `_saved_self_sym_sizes`, …"""
    for name, *_ in recipe.kept_arguments + recipe.kept_results:
        public = op.pytorch_names.get(name, name)
        setattr(op, f"_saved_{public}", _reader(op._kept_value, name))
        setattr(op, f"_raw_saved_{public}", _reader(op._kept_slot, name))
    for name, position, _ in recipe.kept_shapes:
        argument = recipe.arguments[position]
        public = op.pytorch_names.get(argument, argument)
        setattr(op, f"_saved_{public}_sym_sizes", _reader(op._kept_value, name))


def _reader(method: Callable[[Op, str], Any], name: str) -> property:
    return property(lambda node: method(node, name))
