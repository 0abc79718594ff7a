"""Running the user's code in a scope: to look at a value, or to change the run."""

from __future__ import annotations

import ast
import itertools
import linecache
import traceback
from typing import Any

from teachgrad.debugger.live.scope import Scope

PROMPT, WHAT_IF = "<prompt {}>", "<what if>"

_numbers = itertools.count(1)


def evaluate(code: str, scope: Scope, filename: str = "") -> Any:
    """Run statements. If the last is an expression, return its value."""
    filename = filename or PROMPT.format(next(_numbers))
    linecache.cache[filename] = len(code), None, (code + "\n").splitlines(keepends=True), filename
    statements = ast.parse(code, filename).body
    last = statements[-1] if statements else None
    if not isinstance(last, ast.Expr):
        exec(compile(ast.Module(statements, []), filename, "exec", dont_inherit=True), scope)
        return None
    exec(compile(ast.Module(statements[:-1], []), filename, "exec", dont_inherit=True), scope)
    return eval(compile(ast.Expression(last.value), filename, "eval", dont_inherit=True), scope)


def change(code: str, scope: Scope) -> None:
    """Run statements as if they stood in the program, so that an assignment reaches it too."""
    torch = scope.torch
    for grad in scope.of_step.get("grads", ()):
        # The gradient of a `sum` is one number, expanded. Writing to a part would write to all.
        if isinstance(grad, torch.Tensor) and _is_expanded(grad):
            grad.data = grad.detach().contiguous()
    copies = {name: each for name, each in scope.kept.items() if isinstance(each, torch.Tensor)}
    before = {name: each.clone() for name, each in copies.items()}
    evaluate(code, scope, WHAT_IF)
    for name, copy in copies.items():
        if not torch.allclose(copy, before[name], rtol=0, atol=0, equal_nan=True):
            raise ValueError(f"`{name}` is a copy from the prompt. Write to the run's own tensor")
    for name, value in scope.assigned().items():
        if name in scope.of_step:
            _replace(name, scope.of_step[name], value, torch)
        elif name in scope.program:
            scope.set_variable(name, value)
            del scope[name]


def _is_expanded(tensor: Any) -> bool:
    return not tensor.is_sparse and 0 in tensor.stride() and not tensor.is_contiguous()


def _replace(name: str, old: Any, new: Any, torch: Any) -> None:
    """The engine holds the step's objects, so `grad = …` can only write to the old tensor."""
    if new is old:
        return
    if isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor) and old.shape == new.shape:
        with torch.no_grad():
            old.copy_(new)
    elif isinstance(old, tuple) and isinstance(new, tuple | list) and len(old) == len(new):
        for position, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            _replace(f"{name}[{position}]", old_item, new_item, torch)
    else:
        raise TypeError(f"`{name}` is the step's own. Only a tensor of its shape can replace it")


def error_text(error: BaseException) -> str:
    """The last lines of a traceback, without the frames that ran the code."""
    if isinstance(error, SystemExit):
        return "SystemExit: that ends only this line."
    return "".join(traceback.format_exception_only(error)).rstrip()
