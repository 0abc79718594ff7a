"""What can be told from a line of the prompt without running it."""

from __future__ import annotations

import ast

CHANGING_METHODS = ("backward", "step", "zero_grad", "remove", "retain_grad")


def definitions_in(code: str) -> dict[str, str]:
    """For each name that `code` imports or defines, the statement that does it."""
    found: dict[str, str] = {}
    for statement in ast.parse(code).body:
        match statement:
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                names = [alias.asname or alias.name.partition(".")[0] for alias in aliases]
            case ast.FunctionDef(name) | ast.ClassDef(name):
                names = [name]
            case ast.Assign([ast.Name(name)], ast.Lambda()):
                names = [name]
            case _:
                names = []
        found |= dict.fromkeys(names, ast.unparse(statement))
    return found


def may_write(code: str) -> bool:
    """Whether it looks meant to change the run. This is only for a hint, so it may be wrong."""
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()) | ast.AugAssign():
                return True
            case ast.Call(ast.Attribute(attr=method)):
                is_in_place = method.endswith("_") and not method.endswith("__")
                if is_in_place or method.startswith("register_") or method in CHANGING_METHODS:
                    return True
    return False


def shows_none(code: str) -> bool:
    """Whether None is an answer worth printing, as it is for `x.grad` but not for `print(x)`."""
    statements = ast.parse(code).body
    last = statements[-1] if statements else None
    return isinstance(last, ast.Expr) and not isinstance(last.value, ast.Call)
