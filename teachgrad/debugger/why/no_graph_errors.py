"""Explains errors that are raised because a tensor has no graph."""

from __future__ import annotations

import ast

from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import cuts, graph, leaves, untracked
from teachgrad.debugger.why.evidence.code import argument, last_name, quote, receiver
from teachgrad.debugger.why.evidence.gaps import unrecorded_parts
from teachgrad.debugger.why.evidence.leaves import Reason
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding


def _no_graph(run: Run, error: events.Raised, value: ast.AST | None, role: str) -> Finding:
    name = f"`{quote(value)}`" if value else "the tensor"
    if reason := untracked.in_a_checkpoint(run):
        return _finding(run, error, name, reason, role)
    found = cuts.possible_causes(run, value)
    # A target is often detached too. An accidental way of cutting is the likelier culprit.
    if cut := min(found, key=lambda each: each.kind.deliberate, default=None):
        return run.finding(
            "no-graph",
            "fault",
            cut.kind.rule,
            f"{name} has no graph: {cut.description}.",
            cut.fix,
            *cut.clues,
            (error.at, role),
            evidence="inferred",
        )
    for node in run.flow.behind(value):
        opening = cuts.pass_behind(run, node) if last_name(node) == "grad" else None
        history = opening and run.segment.passes.get(opening.id)
        if history and (part := next(unrecorded_parts(run, history), None)):
            return run.finding(
                "no-graph",
                "fault",
                part.rule,
                f"{name} has no graph, although pass "
                f"{history.opening.number} had `create_graph=True`: {part.cause}.",
                part.fix,
                *part.clues,
                (error.at, role),
                evidence="inferred",
            )
        if history:
            return run.finding(
                "no-graph",
                "fault",
                "gradients-have-graphs",
                f"{name} has no graph: the derivative from {run.named_pass(history.opening)} is a "
                "constant, as the function is linear in that input.",
                "treat the next derivative as zero when `requires_grad` is False.",
                (history.opening.at, "this derivative is a constant"),
                (error.at, role),
                evidence="inferred",
            )
    return _finding(run, error, name, untracked.why_untracked(run, value), role)


def _finding(run: Run, error: events.Raised, name: str, reason: Reason, role: str) -> Finding:
    return run.finding(
        "no-graph",
        "fault",
        reason.rule,
        f"{name} has no graph: {reason.cause}.",
        reason.fix,
        *reason.clues,
        (error.at, role),
        evidence="seen" if reason.kind == "checkpoint" else "inferred",
    )


def untracked_root(run: Run, error: events.Raised) -> Finding:
    return _no_graph(run, error, cuts.loss_of(run, error.at), "differentiated here")


def untracked_input(run: Run, error: events.Raised) -> Finding:
    return _no_graph(run, error, _inputs(run, error), "asked for here")


def untracked_target(run: Run, error: events.Raised) -> Finding:
    call = run.code.call_at(error.at, "register_hook", "retain_grad")
    calls = graph.calls_around(run.segment, error)
    if not calls:
        return _no_graph(run, error, receiver(call), "hooked here")
    return run.finding(
        "no-graph",
        "fault",
        "handles",
        f"`{quote(receiver(call)) or 'the tensor'}` has no graph in this call of "
        f"`{run.segment.names.module(calls[0].opening.module)}`: grad mode is off, or nothing "
        "before it requires grad.",
        "register only `if tensor.requires_grad`, or make this call with grad mode on.",
        (error.at, "hooked here"),
        (calls[-1].opening.at, "called here"),
    )


def _inputs(run: Run, error: events.Raised) -> ast.expr | None:
    return argument(run.code.call_at(error.at, "grad"), 1, "inputs")


def unused_input(run: Run, error: events.Raised) -> Finding | None:
    segment = run.segment
    begun = [each for each in segment.passes.values() if each.span.first <= run.step]
    if not begun:
        return None
    history = begun[-1]
    unused = [node for node, _ in history.opening.inputs or () if node not in history.expected]
    node = segment.nodes.get(unused[0]) if unused else None
    if node is None:
        return None
    reason = leaves.why_unreached(run, history, node)
    return run.finding(
        "input-unused",
        "fault",
        "unused-inputs",
        f"`grad()` finds no way from its outputs to `{segment.names.edge(node.event.id)}`: "
        f"{reason.cause}.",
        reason.fix,
        *reason.clues,
        (error.at, "asked for here"),
        evidence=reason.evidence,
    )


def optimizing_a_result(run: Run, error: events.Raised) -> Finding | None:
    behind = run.flow.behind(argument(run.code.at(error.at), 0, "params"))
    lines = {line for node in behind for line in run.code.lines(node)}
    made = [each for each in run.segment.nodes.values() if each.event.at and not each.event.leaf]
    node = next((n for n in reversed(made) if n.event.at and n.event.at[:2] in lines), None)
    result = f"the result of {node.event.name}" if node else "the result of an operation"
    making = (
        each for each in run.flow.behind(run.code.at(error.at)) if "requires_grad" in quote(each)
    )
    return run.finding(
        "not-a-leaf",
        "fault",
        "retain-grad-basics",
        f"the optimizer is given {result}, and backward fills in `.grad` only for leaves.",
        leaves.MAKE_IT_A_LEAF,
        (node.event.at if node else next(making, None), "this makes it a result"),
        (error.at, "given to the optimizer here"),
        evidence="inferred",
    )


def differentiated_twice(run: Run, error: events.Raised) -> Finding | None:
    earlier = (each for each in reversed(run.segment.passes.values()) if each.span.last < run.step)
    part = next((part for history in earlier for part in unrecorded_parts(run, history)), None)
    return part and run.finding(
        "derivative-incomplete",
        "fault",
        part.rule,
        f"{part.cause}, and a later pass needs it.",
        part.fix,
        *part.clues,
        (error.at, "differentiated again here"),
        evidence="inferred",
    )
