"""How the user's source spells the operands of a node.

A tensor that is not tracked leaves no event behind, so only the source can say that the saved
operand of `X @ W` is called `X`.
"""

from __future__ import annotations

import ast

from teachgrad.debugger.chain_rule.table import Entry, parsed
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue

_NAMESPACES = ("torch", "teachgrad", "F", "functional", "linalg")


def operands_in_source(
    segment: Segment, node: NodeHistory, entry: Entry, tensors: dict[str, str] | None = None
) -> dict[str, ast.expr]:
    """By their names in the table. Empty unless the source is plainly this very operation.

    `tensors` has the operands known to be tensors, besides the tracked ones, with their names.
    """
    event = node.event
    code, forward = segment.syntax.node_at(event.at), parsed(entry.forward)
    if code is None or event.made_by:
        return {}
    tracked = dict(tensors or {})
    for role, (target, output) in zip(entry.formulas, event.edges, strict=False):
        if behind := segment.nodes.get(target):
            if behind.event.at == event.at and behind.event.name != event.name:
                return {}  # one expression made several nodes, and may have rearranged them
            tracked[role] = segment.names.edge(target, output)
    if isinstance(code, ast.AugAssign):
        code = ast.BinOp(code.target, code.op, code.value)
    if isinstance(code, ast.BinOp) and isinstance(forward, ast.BinOp):
        is_alike = type(code.op) is type(forward.op)
        return _sides(code, forward, tracked, event) if is_alike else {}
    if isinstance(code, ast.Call) and isinstance(forward, ast.Call):
        return _arguments(code, forward, tracked)
    return {}


def _sides(
    code: ast.BinOp, forward: ast.BinOp, tracked: dict[str, str], event: events.Node
) -> dict[str, ast.expr]:
    scaled = forward.right  # the table writes `a + b` as `input + alpha * other`
    right = scaled.right if isinstance(scaled, ast.BinOp) else scaled
    if not (isinstance(forward.left, ast.Name) and isinstance(right, ast.Name)):
        return {}
    sides = [code.left, code.right]
    # Python turns `2 * x` into `x * 2`, so a Python number may stand on either side.
    may_be_number = right.id not in tracked and all(s.name != right.id for s in event.saved)
    if may_be_number and isinstance(code.op, ast.Add | ast.Mult):
        texts, own = [ast.unparse(side) for side in sides], tracked.get(forward.left.id)
        if texts[1] == own or number_in(code.left) is not None:
            sides.reverse()
        elif texts[0] != own and number_in(code.right) is None:
            sides = []
    found = dict(zip([forward.left.id, right.id], sides, strict=False))
    return found | {"alpha": ast.Constant(1)}


def _arguments(code: ast.Call, forward: ast.Call, tracked: dict[str, str]) -> dict[str, ast.expr]:
    *owners, function = ast.unparse(code.func).split(".")
    operation = ast.unparse(forward.func).removesuffix("_all")  # the table's `sum_all` is `sum`
    if function.removesuffix("_") != operation or _has_stars(code):
        return {}
    roles = [ast.unparse(each) for each in forward.args]
    if not isinstance(code.func, ast.Attribute) or owners[-1] in _NAMESPACES:
        return dict(zip(roles, code.args, strict=False))
    as_method = dict(zip(roles, [code.func.value, *code.args], strict=False))
    spelt = {role: ast.unparse(each) for role, each in as_method.items()}
    is_operand = any(spelt.get(role) == name for role, name in tracked.items())
    return as_method if is_operand or not (code.args or code.keywords) else {}


def argument_of_module(segment: Segment, node: NodeHistory, tensor: TensorValue) -> ast.expr | None:
    """The `X` of `model(X)`, if the node was made in a call that was handed the tensor."""
    for span in enclosing(node.span, events.Call):
        opening, code = span.opening, segment.syntax.node_at(span.opening.at)
        is_users_call = span.parent is None or span.parent.opening.at != opening.at
        if is_users_call and isinstance(code, ast.Call) and not _has_stars(code):
            if len(code.args) != len(opening.args):
                continue  # the line calls a library's function, which calls the module
            for argument, given in zip(code.args, opening.args, strict=True):
                if isinstance(given, TensorValue) and given.id == tensor.id:
                    return argument
    return None


def _has_stars(code: ast.Call) -> bool:
    return any(isinstance(each, ast.Starred) for each in code.args)


def number_in(code: ast.expr) -> float | None:
    """The value of a literal such as `2` or `-0.5`."""
    match code:
        case ast.Constant(int() | float() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
            return -value
    return None
