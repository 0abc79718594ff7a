"""Which assignments in the source may have given a name its value."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from teachgrad.debugger.why.evidence.code import Code, last_name, receiver

STORING = ("append", "extend", "insert", "update", "setdefault", "appendleft", "add_", "copy_")


class Binding(NamedTuple):
    site: ast.AST  # the statement or expression that binds
    value: ast.expr
    item: int | None = None  # which item of `value` is taken, if it is unpacked
    replaces: bool = True  # `x = …` does; `x += …`, `x[0] = …` and `x.append(…)` do not
    key: str | None = None  # "a" for `x["a"] = …`


class Bindings:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._names: dict[tuple[ast.AST | None, str], list[Binding]] = defaultdict(list)
        self._attributes: dict[str, list[Binding]] = defaultdict(list)
        additions = []
        for node in code.everything():
            match node:
                case ast.Assign():
                    for target in node.targets:
                        additions += _pairs(target, Binding(node, node.value))
                case ast.AnnAssign() | ast.NamedExpr() if node.value:
                    additions += _pairs(node.target, Binding(node, node.value))
                case ast.AugAssign():
                    additions += _pairs(node.target, Binding(node, node.value, replaces=False))
                case ast.For():
                    additions += _pairs(node.target, Binding(node.iter, node.iter), looped=True)
                case ast.Call() if last_name(node) in STORING and (store := receiver(node)):
                    for value in [*node.args, *(each.value for each in node.keywords)]:
                        additions += _pairs(store, Binding(node, value, replaces=False))
        # What is added to a container belongs to the scope that made the container.
        for target, binding in sorted(additions, key=lambda pair: not pair[1].replaces):
            if isinstance(target, ast.Attribute):
                self._attributes[target.attr].append(binding)
            elif isinstance(target, ast.Name):
                self._names[self._home(target, binding), target.id].append(binding)
        for found in self._names.values():
            found.sort(key=lambda binding: _end(binding.site))

    def _home(self, name: ast.Name, binding: Binding) -> ast.AST | None:
        scope = self._code.scope(name)
        while scope and not binding.replaces and not self._owns(scope, name.id):
            scope = self._code.scope(scope)
        return scope

    def _owns(self, scope: ast.AST, name: str) -> bool:
        return isinstance(scope, ast.Module) or (scope, name) in self._names or _takes(scope, name)

    def of_attribute(self, attribute: str) -> list[Binding]:
        return self._attributes.get(attribute, [])

    def of(self, use: ast.Name) -> tuple[list[Binding], ast.AST | None]:
        """The bindings that may reach `use`, nearest first, and the function that takes it."""
        for outer in self._code.around(use):
            for loop in getattr(outer, "generators", ()):
                for target, each in _pairs(loop.target, Binding(loop.iter, loop.iter), looped=True):
                    if last_name(target) == use.id and use not in ast.walk(loop.iter):
                        return [each], None
        scope = own = self._code.scope(use)
        while scope and not self._owns(scope, use.id):
            scope = self._code.scope(scope)
        known = self._names.get((scope, use.id), [])
        function = scope if scope and _takes(scope, use.id) else None
        if scope is not own:
            return known[::-1], function
        here = use.lineno, use.col_offset
        found = []
        for binding in reversed([each for each in known if _end(each.site) <= here]):
            found.append(binding)
            if binding.replaces and self._always_precedes(binding.site, use):
                function = None
                break
        loops = {each for each in self._code.around(use) if isinstance(each, ast.For | ast.While)}
        if found and function is None:
            loops -= set(self._code.around(found[-1].site))
        for binding in known:  # from an earlier round of a loop, or from inside another function
            elsewhere = self._code.scope(binding.site) is not own
            if binding not in found and (elsewhere or loops & {*self._code.around(binding.site)}):
                found.append(binding)
        return found, function

    def _always_precedes(self, site: ast.AST, use: ast.AST) -> bool:
        around_use = set(self._code.around(use))
        for outer in self._code.around(site):
            if outer in around_use:
                return True
            if isinstance(outer, ast.If | ast.For | ast.While | ast.ExceptHandler):
                return False
        return False


def _pairs(
    target: ast.expr, binding: Binding, *, looped: bool = False
) -> list[tuple[ast.expr, Binding]]:
    if isinstance(target, ast.Subscript):
        key = getattr(target.slice, "value", None)
        key = key if isinstance(key, str) else None
        return _pairs(target.value, binding._replace(replaces=False, key=key))
    if not isinstance(target, ast.Tuple | ast.List):
        return [(target, binding)]
    value, found = binding.value, []
    if looped:
        parts = value.args if isinstance(value, ast.Call) and last_name(value) == "zip" else []
    else:
        parts = value.elts if isinstance(value, ast.Tuple) else []
    for at, each in enumerate(target.elts):
        if len(parts) == len(target.elts):
            found += _pairs(each, binding._replace(value=parts[at]))
        else:
            found += _pairs(each, binding._replace(item=None if looped else at))
    return found


def _takes(scope: ast.AST, name: str) -> bool:
    arguments = getattr(scope, "args", None)
    return arguments is not None and any(
        isinstance(each, ast.arg) and each.arg == name for each in ast.iter_child_nodes(arguments)
    )


def _end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)
