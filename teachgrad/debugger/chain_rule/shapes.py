"""The shape of a term, as far as it follows from the shapes of its operands."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from teachgrad.debugger.chain_rule.arithmetic import POINTWISE
from teachgrad.debugger.chain_rule.terms import Call, Constant, Defined, Operand, Shape, Term

# The last argument of each of these is the shape of its result.
TOLD_THEIR_SHAPE = ("reshape", "summed", "copied", "onehot")


def shape_of(term: Term) -> Shape | None:
    if isinstance(term, Call):
        if not term.known_shape:  # it is asked for again at every element
            term.known_shape.append(_shape_of_call(term))
        return term.known_shape[0]
    if isinstance(term, Operand):
        return term.value.shape if term.value else None
    return shape_of(term.term) if isinstance(term, Defined) else ()


def _shape_of_call(term: Call) -> Shape | None:
    match term.args:
        case [*_, Constant(tuple() as told)] if term.function in TOLD_THEIR_SHAPE:
            return told
    shapes = [shape for arg in term.args if (shape := shape_of(arg)) is not None]
    if len(shapes) < len(term.args):
        return None
    match term.function, shapes, term.args:
        case function, _, _ if function in POINTWISE:
            return broadcast(*shapes)
        case "cross", [one, other, _], _:
            return broadcast(one, other)
        case "T", [shape], _:
            return (*shape[:-2], *reversed(shape[-2:]))
        case "outer", [[rows], [columns]], _:
            return rows, columns
        case "@", [[*batch, rows, inner], [length]], _ if inner == length:
            return (*batch, rows)
        case "@", [[*batch, rows, inner], [*others, length, columns]], _ if inner == length:
            return (*batch, rows, columns) if batch == others else None
        case "sum" | "mean", [shape, _], [_, Constant(dims)]:
            gone = dims_of(dims, len(shape))
            return tuple(1 if dim in gone else size for dim, size in enumerate(shape))
    return None


def broadcast(*shapes: Shape) -> Shape | None:
    """None if they do not fit together."""
    sizes = []
    for column in zip_longest(*map(reversed, shapes), fillvalue=1):
        wide = set(column) - {1}
        if len(wide) > 1:
            return None
        sizes.append(wide.pop() if wide else 1)
    return tuple(reversed(sizes))


def dims_of(setting: Any, ndim: int) -> tuple[int, ...]:
    """The dims that a setting such as `dim` names, counted from 0. To name none is to name all."""
    named = setting if isinstance(setting, tuple) else (setting,)
    dims = {dim % ndim for dim in named if isinstance(dim, int) and ndim}
    return tuple(sorted(dims)) or tuple(range(ndim))


def stretched_dims(small: Shape, large: Shape) -> tuple[int, ...]:
    """The dims of `large` along which `small` is repeated when it is broadcast."""
    added = len(large) - len(small)
    return tuple(d for d in range(len(large)) if d < added or small[d - added] != large[d])
