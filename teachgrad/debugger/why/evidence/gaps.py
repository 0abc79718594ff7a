"""Finds hooks and custom backwards that record no graph in a pass with `create_graph=True`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from teachgrad.debugger.replay.histories import NodeHistory, PassHistory, Span, sent_by
from teachgrad.debugger.replay.numbers import stats_of, tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.code import last_name, parameters, quote, receiver
from teachgrad.debugger.why.evidence.run import Clue, Run

CUTTING_CALLS = ("detach", "data", "numpy", "item", "tolist")
FLAT = ("sign", "sgn", "round", "floor", "ceil", "argmax", "bernoulli", "gt", "ge", "lt", "le")


class UnrecordedBackward(NamedTuple):
    """A part of a backward pass that cannot be differentiated again."""

    cause: str
    fix: str
    rule: str
    clues: Sequence[Clue]


def unrecorded_parts(run: Run, history: PassHistory) -> Iterator[UnrecordedBackward]:
    if not history.opening.create_graph:
        return
    for node, visit in history.visits.items():
        for firing in graph.firings_in(run.segment, visit):
            if part := _in_hook(run, firing):
                yield part
        made = run.segment.nodes.get(node)
        if (
            made
            and visit.child(events.Captured) is None
            and (part := _in_function(run, made, visit))
        ):
            yield part


def _is_tracked(values: Sequence[Value]) -> bool:
    return any(each.tracked for each in tensors_in(values))


def _is_a_constant(values: Sequence[Value]) -> bool:
    """Whether the values are untracked and not zero. Zeros stop a gradient on purpose."""
    stats = [stats_of(each) for each in tensors_in(values)]
    return not _is_tracked(values) and any(each is None or each.norm != 0 for each in stats)


def _in_hook(run: Run, firing: Span[events.Firing]) -> UnrecordedBackward | None:
    history = run.segment.hooks.get(firing.opening.hook)
    if (
        history is None
        or history.event.origin == "engine"
        or history.event.kind in ("pack", "unpack")
    ):
        return None
    if not (_is_tracked(firing.opening.args) and _is_a_constant([firing.result])):
        return None
    function = run.code.function_at(history.event.defined)
    leaving = next((n for n in _returned(run, function) if last_name(n) in CUTTING_CALLS), None)
    return UnrecordedBackward(
        f"{run.hook(history.event)} was given a gradient with a graph and returned one without",
        "compute the hook's result with differentiable operations: no `detach()`, `.data` or "
        "`no_grad()`.",
        "hooks-are-recorded",
        [(leaving or history.event.defined, "not recorded here"), (history.event.at, "registered")],
    )


def _returned(run: Run, function: ast.AST | None) -> list[ast.AST]:
    """The expressions in a function that its results depend on, leaving out masks."""
    if function is None:
        return []
    inside = set(ast.walk(function))
    results = [each.value for each in ast.walk(function) if isinstance(each, ast.Return)]
    results += [function.body] if isinstance(function, ast.Lambda) else []
    behind = (n for each in results for n in run.flow.behind(each, _is_flat))
    return [node for node in behind if node in inside]


def _is_flat(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) or (isinstance(node, ast.Call) and last_name(node) in FLAT)


def _in_function(
    run: Run, node: NodeHistory, visit: Span[events.Visit]
) -> UnrecordedBackward | None:
    kind = node.event.name.removesuffix("Backward")
    if kind == node.event.name or node.wrapper or kind in ("Checkpoint", "CheckpointFunction"):
        return None
    backward, forward = run.code.method(kind, "backward"), run.code.method(kind, "forward")
    applied: Clue = node.event.at, "applied here"
    used = _returned(run, backward)
    reads_saved = any(_is_on_ctx(each, backward) for each in used)
    decorators = backward.decorator_list if backward else []
    decorator = next((n for n in decorators if last_name(n) == "once_differentiable"), None)
    if decorator and (reads_saved or _is_tracked(visit.opening.grads)):
        return UnrecordedBackward(
            f"`{kind}.backward` is marked `@once_differentiable`, so it was not recorded",
            "remove the decorator, and write `backward` with differentiable operations.",
            "once-differentiable",
            [(decorator, "not recorded here"), applied],
        )
    leaving = next(
        (n for n in used if last_name(n) in CUTTING_CALLS or _under_no_grad(run, n)), None
    )
    is_lost = _is_tracked(visit.opening.grads) and _is_a_constant(sent_by(visit))
    has_tracked = any(each.value is None or each.value.tracked for each in node.event.saved)
    if is_lost or (leaving and reads_saved and (has_tracked or not node.event.saved)):
        how = f"at `{quote(leaving)}`" if leaving else "on the way to its result"
        return UnrecordedBackward(
            f"`{kind}.backward` leaves the graph {how}",
            "write `backward` with differentiable operations: no NumPy, `detach()` or `no_grad()`.",
            "gradients-have-graphs",
            [(leaving or backward, "not recorded here"), applied],
        )
    forward = run.code.method(kind, "setup_context") or forward
    if forward and (stash := _intermediate(run, forward, used, len(node.event.edges))):
        return UnrecordedBackward(
            f"`{kind}.backward` uses `{quote(stash)}`, which `forward` computed with grad mode "
            "off, so it counts as a constant",
            "save only inputs and outputs, and compute the rest again in `backward`.",
            "ctx-is-the-node",
            [(stash, "kept without a graph here"), applied],
        )
    return None


def _is_on_ctx(node: ast.AST, method: ast.FunctionDef | None) -> bool:
    is_kept = isinstance(node, ast.Attribute) and node.attr != "needs_input_grad"
    return is_kept and method is not None and last_name(receiver(node)) in parameters(method)[:1]


def _under_no_grad(run: Run, node: ast.AST) -> bool:
    blocks = (each for each in run.code.around(node) if isinstance(each, ast.With))
    return isinstance(node, ast.BinOp | ast.Call) and any(
        last_name(item.context_expr) == "no_grad" for block in blocks for item in block.items
    )


def _intermediate(
    run: Run, forward: ast.FunctionDef, used: list[ast.AST], tensor_inputs: int
) -> ast.AST | None:
    """A value that `forward` saves, that depends on an input, and is no input or output."""
    inputs = parameters(forward)[1:]
    attributes = {each.attr for each in used if isinstance(each, ast.Attribute)}
    kept: list[ast.expr] = []
    outputs = set()
    for node in ast.walk(forward):
        if isinstance(node, ast.Return) and node.value:
            outputs |= {quote(each) for each in getattr(node.value, "elts", [node.value])}
        elif isinstance(node, ast.Call) and last_name(node) == "save_for_backward":
            kept += node.args if "saved_tensors" in attributes else []
        elif isinstance(node, ast.Assign) and _is_on_ctx(node.targets[0], forward):
            kept += [node.value] if last_name(node.targets[0]) in attributes else []
    for value in kept:
        path = [
            each for each in run.flow.behind(value, _is_flat) if run.code.scope(each) is forward
        ]
        is_computed = any(isinstance(each, ast.Call | ast.BinOp | ast.UnaryOp) for each in path)
        varies = not {last_name(each) for each in path}.isdisjoint(inputs[:tensor_inputs])
        if is_computed and varies and quote(value) not in outputs:
            return value
    return None
