"""From a formula of the table to a term: names are looked up, and what is settled is folded away.

So `grad * exponent * input ** (exponent - 1)` becomes `grad · 3 · x²` at a node that cubes `x`.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from teachgrad.debugger.chain_rule.shapes import dims_of, shape_of
from teachgrad.debugger.chain_rule.terms import ONE, ZERO, Call, Constant, Operand, Shape, Term

_SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.MatMult: "@",
    ast.USub: "neg",
    ast.Not: "not",
    ast.And: "and",
    ast.Or: "or",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


def bind(formula: ast.expr, look_up: Callable[[str], Term]) -> Term:
    def of(part: ast.expr) -> Term:
        match part:
            case ast.Constant():
                return Constant(part.value)
            case ast.Name():
                return look_up(part.id)
            case ast.BinOp():
                return apply(_SIGNS[type(part.op)], of(part.left), of(part.right))
            case ast.UnaryOp():
                return apply(_SIGNS[type(part.op)], of(part.operand))
            case ast.BoolOp():
                return apply(_SIGNS[type(part.op)], *map(of, part.values))
            case ast.Compare(ops=[relation], comparators=[right]):
                return apply(_SIGNS[type(relation)], of(part.left), of(right))
            case ast.IfExp():
                test = of(part.test)
                if isinstance(test, Constant):
                    return of(part.body if test.value else part.orelse)
                return Call("if", (of(part.body), test, of(part.orelse)))
            case ast.Call(func=ast.Name(id="given"), args=[ast.Name(id=name)]):
                return look_up(f"given {name}")
            case ast.Call(func=ast.Name(id=function)):
                return apply(function, *map(of, part.args))
            case ast.JoinedStr():
                return Call("words", tuple(map(of, part.values)))
            case ast.FormattedValue():
                return of(part.value)
        raise ValueError(f"a formula cannot hold `{ast.unparse(part)}`")

    return of(formula)


def apply(function: str, *args: Term) -> Term:
    """The call, or a simpler term that has the same value."""
    try:
        folded = _fold(function, args)
    except (ArithmeticError, IndexError, TypeError, ValueError):  # the settings make no sense
        folded = None
    return folded or _simplified(function, args) or Call(function, args)


def _simplified(function: str, args: tuple[Term, ...]) -> Term | None:
    if function in ("*", "/", "**") and args[1] == ONE:
        return args[0]
    if function == "*" and args[0] == ONE:
        return args[1]
    if function in ("+", "-") and args[1] == ZERO:
        return args[0]
    if function == "+" and args[0] == ZERO:
        return args[1]
    if function in ("*", "@", "cross") and any(arg is ZERO for arg in args[:2]):
        return ZERO  # an input with no tangent, or a result with no gradient
    if function in ("/", "mean") and args[0] is ZERO:
        return ZERO
    if function == "**" and args[1] == ZERO:
        return ONE
    if function == "and" and any(isinstance(arg, Constant) for arg in args):
        if not all(arg.value for arg in args if isinstance(arg, Constant)):
            return Constant(False)
        unsettled = tuple(arg for arg in args if not isinstance(arg, Constant))
        if len(unsettled) > 1:
            return Call("and", unsettled)
        return unsettled[0] if unsettled else Constant(True)
    return None


def _fold(function: str, args: tuple[Term, ...]) -> Term | None:
    settings = [arg.value for arg in args if isinstance(arg, Constant)]
    if function in ("+", "-") and all(arg is ZERO for arg in args):
        return ZERO
    if function in _OF_SETTINGS and len(settings) == len(args):
        return Constant(_OF_SETTINGS[function](*settings))
    if function in _OF_SHAPES and len(settings) == len(args) - 1:
        shape = shape_of(args[0])
        return None if shape is None else Constant(_OF_SHAPES[function](shape, *settings))
    if function == "viewed" and isinstance(args[0], Operand) and settings:
        return viewed(args[0], settings[0])
    return None


def viewed(operand: Operand, shape: Shape) -> Operand | None:
    """The same numbers with dims of size 1 added, so that they broadcast as the formula needs."""
    if operand.value is None or math.prod(shape) != math.prod(operand.value.shape):
        return None
    return replace(operand, value=msgspec.structs.replace(operand.value, shape=shape))


def _subscript(dim: int, item: int | slice) -> tuple[Any, ...]:
    whole = slice(None)
    if not -64 < dim < 64:
        raise ValueError(dim)
    return (*[whole] * dim, item) if dim >= 0 else (..., item, *[whole] * (-dim - 1))


def _slice(dim: int, start: int | None, end: int | None, step: int = 1) -> tuple[Any, ...]:
    end = None if end is None or end >= 2**62 else end  # PyTorch's way to say "to the end"
    return _subscript(dim, slice(start, end, None if step == 1 else step))


def reduced(shape: Shape, dims: Any) -> Shape:
    """The shape after a reduction that keeps its dims."""
    gone = dims_of(dims, len(shape))
    return tuple(1 if dim in gone else size for dim, size in enumerate(shape))


def _inverse_order(dims: Shape) -> Shape:
    """The permutation that undoes `permute(dims)`."""
    order = [dim % len(dims) for dim in dims]
    return tuple(order.index(dim) for dim in range(len(dims)))


def _only(shape: Shape, dim: int) -> Shape:
    """The shape with every size but that of `dim` set to 1."""
    return tuple(size if each == dim % len(shape) else 1 for each, size in enumerate(shape))


_OF_SETTINGS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "neg": operator.neg,
    "not": operator.not_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "is_infinite": math.isinf,
    "at": _subscript,
    "between": _slice,
    "last": lambda sizes: tuple(range(-len(sizes), 0)),
    "inverse_order": _inverse_order,
    "opposite": lambda shifts: tuple(-n for n in shifts) if type(shifts) is tuple else -shifts,
}
_OF_SHAPES: dict[str, Callable[..., Any]] = {
    "shape": lambda shape: shape,
    "ndim": len,
    "numel": math.prod,
    "size": lambda shape, dim: 0 if shape == (0,) else shape[dim],  # `cat` lets [0] pass
    "reduced": reduced,
    "only": _only,
    "with_ones": lambda shape, count: (*shape, *[1] * count) if shape else (),
    "all_but": lambda shape, dim: tuple(d for d in range(len(shape)) if d != dim % len(shape)),
}
