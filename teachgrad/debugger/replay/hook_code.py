"""What a hook's own source shows: which arguments it reads, and where it stores things."""

from __future__ import annotations

import ast
import functools
import warnings
from typing import NamedTuple

from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.replay.syntax import Syntax
from teachgrad.debugger.text import shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value

STORING_METHODS = ("append", "extend", "add", "update", "setdefault", "insert", "__setitem__")
Function = ast.FunctionDef | ast.Lambda


class HookCode(NamedTuple):
    """Both are empty if the source is not in the trace."""

    unread: frozenset[int] = frozenset()  # positions of unused parameters, the last being -1
    stores: tuple[str, ...] = ()  # such as "features[name]"


def code_of(segment: Segment, hook: int) -> HookCode:
    history = segment.hooks.get(hook)
    if history is None or history.event.defined is None:
        return HookCode()
    return _read(segment.syntax, history.event.defined, history.event.name)


def arguments_by_use(segment: Segment, firing: events.Firing) -> dict[str, Value]:
    """A firing's arguments by name: those that the hook reads first, and its subject foremost."""
    kind = segment.kind_of_hook(firing.hook)
    arguments, unread = kind.arguments(firing), code_of(segment, firing.hook).unread
    # Counted from the end, since `self` or a `partial` may have bound the first parameters.
    ignored = {name for at, name in enumerate(arguments, -len(arguments)) if at in unread}
    names = sorted(arguments, key=lambda name: (name in ignored, name != kind.subject))
    return {name: arguments[name] for name in names}


@functools.lru_cache(16)
def _functions(syntax: Syntax, source: int) -> list[Function]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("\n".join(syntax.lines(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, Function)]


@functools.lru_cache(256)
def _read(syntax: Syntax, defined: events.Place, name: str) -> HookCode:
    source, line = defined[:2]
    found = [
        each
        for each in _functions(syntax, source)
        if getattr(each, "name", "<lambda>") == name
        and each.lineno <= line <= (each.end_lineno or 0)
    ]
    if len(found) != 1:
        return HookCode()
    (function,) = found
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    read = {each.id for each in names if isinstance(each.ctx, ast.Load)}
    parameters = [each.arg for each in function.args.args]
    required = [] if function.args.vararg else parameters[: -len(function.args.defaults) or None]
    unread = {at for at, each in enumerate(required, -len(required)) if each not in read}
    local = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    return HookCode(frozenset(unread), _stores(function, local))


def _stores(function: Function, local: set[str]) -> tuple[str, ...]:
    """The places that outlast the call, and that its code assigns or appends to."""
    nodes = list(ast.walk(function))
    outer = {
        name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names
    }
    places: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                places.append(node)
            case ast.Name(ctx=ast.Store()) if node.id in outer:
                places.append(node)
            case ast.Expr(ast.Call(ast.Attribute() as method)) if method.attr in STORING_METHODS:
                places.append(method.value)
            case ast.Lambda(body=ast.Call(ast.Attribute() as method)) if method.attr == "append":
                places.append(method.value)
    lasting = (each for each in places if _variable_of(each) not in local - outer)
    return tuple(dict.fromkeys(shorten(ast.unparse(each), 40) for each in lasting))


def _variable_of(place: ast.expr) -> str:
    while isinstance(place, ast.Attribute | ast.Subscript):
        place = place.value
    return place.id if isinstance(place, ast.Name) else ""
