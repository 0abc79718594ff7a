"""Explains a tensor with no graph when no cut such as `detach()` lies behind it."""

from __future__ import annotations

import ast

from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import cuts, graph, leaves
from teachgrad.debugger.why.evidence.code import quote
from teachgrad.debugger.why.evidence.leaves import Reason
from teachgrad.debugger.why.evidence.run import Run


def in_a_checkpoint(run: Run) -> Reason | None:
    """The reason, if a reentrant checkpoint has kept a trainable module out of the graph."""
    unrecorded = _unrecorded_calls(run)
    for event in _since_last_backward(run):
        if isinstance(event, events.Warned) and leaves.NO_TRACKED_INPUT in event.message:
            following = (each for each in unrecorded if each.step > event.step)
            if call := next(following, None):
                return Reason(
                    "checkpoint",
                    f"`{run.segment.names.module(call.module)}` is trainable, but it runs in a "
                    "reentrant checkpoint, which records nothing if no input requires grad",
                    "pass `use_reentrant=False`.",
                    "reentrant-checkpoint",
                    [(event, "not recorded here")],
                )
    return None


def why_untracked(run: Run, value: ast.AST | None) -> Reason:
    behind = {at: node for node in run.flow.behind(value) for at in run.code.places(node)}
    return (
        _grad_mode_off(run, behind)
        or _lost_on_the_way(run, value)
        or _frozen(run, behind)
        or _nothing_tracked(run, value)
    )


def _since_last_backward(run: Run) -> list[events.Event]:
    ended = (each for each in run.segment.passes.values() if each.span.last < run.step)
    start = max((e.span.last for e in ended if e.opening.function == "backward"), default=0)
    return [each for each in run.segment.events if start < each.step <= run.step]


def _unrecorded_calls(run: Run) -> list[events.Call]:
    """Recent calls of modules with trainable parameters, whose results have no graph."""
    trainable = {each.module for each in run.leaves.by_id.values() if each.tensor.tracked}
    found = []
    for event in _since_last_backward(run):
        if isinstance(event, events.Call) and event.module in trainable:
            results = list(tensors_in([run.segment.spans[event.id].result]))
            is_float = any("float" in each.dtype for each in results)
            if is_float and not any(each.tracked for each in results):
                found.append(event)
    return found


def _grad_mode_off(run: Run, behind: dict[events.Place, ast.AST]) -> Reason | None:
    call = next((each for each in reversed(_unrecorded_calls(run)) if each.at in behind), None)
    if call is None:
        return None
    callers = [call, *(each.opening for each in graph.calls_around(run.segment, call))]
    lines = filter(None, (run.code.at(each.at) for each in callers))
    switch = next(filter(None, (cuts.switch_around(run, each) for each in lines)), None)
    return Reason(
        "no_grad",
        f"`{run.segment.names.module(call.module)}` has trainable parameters and yet recorded "
        "nothing, so grad mode was off",
        "run it with grad mode on. `enable_grad()` undoes `no_grad()`, but not `inference_mode()`.",
        "no-grad-records-nothing",
        [(switch, "grad mode is turned off here"), (call, "not recorded here")],
    )


def _lost_on_the_way(run: Run, value: ast.AST | None) -> Reason | None:
    """Something behind `value` does have a graph. Point at the last statement that uses it."""
    made = {each.made_at: each.tensor.tracked for each in run.leaves.by_id.values()}
    recent = _since_last_backward(run)
    since = recent[0].step if recent else run.step

    def is_tracked(node: ast.AST | None) -> bool:
        places = run.code.places(node)
        return any(made.get(at, run.tracked_at.get(at, 0) >= since) for at in places)

    for node in run.flow.behind(value):
        if is_tracked(run.flow.definition(node) if isinstance(node, ast.Name) else node):
            statement = run.code.statement(node)
            user = getattr(statement, "value", None) or statement
            return Reason(
                "lost",
                f"it is computed from `{quote(node)}`, which does have one. The graph is last seen "
                f"in `{quote(user)}`, and the trace does not show what loses it",
                "look at `requires_grad` from there on. Indices, and other integer or boolean "
                "results, have no gradient.",
                "numbers-have-no-graph",
                [(user, "the graph is last seen here")],
            )
    return None


def _frozen(run: Run, behind: dict[events.Place, ast.AST]) -> Reason | None:
    known = run.leaves.by_id
    is_all = not any(each.tensor.tracked for each in known.values())
    for switch in reversed(run.tracking.values()):
        leaf = known.get(switch.tensor.id)
        if leaf is None or switch.tensor.tracked or switch.at is None:
            continue
        places = [leaf.made_at, *run.calls.get(leaf.module, ())]
        if is_all or any(each in behind for each in places):
            return Reason(
                "frozen",
                f"`{run.segment.names.tensor(leaf.tensor)}` is frozen, and the trace shows nothing "
                "else behind it that requires grad",
                "leave `requires_grad` on for what should be trained.",
                "root-checks",
                [(switch, "frozen here")],
            )
    return None


def _nothing_tracked(run: Run, value: ast.AST | None) -> Reason:
    made = leaves.factories(filter(run.code.is_from_a_library, run.flow.behind(value)))
    untracked = [each for each in made if run.code.place(each) not in run.tracked_at]
    return Reason(
        "untracked",
        "the trace shows nothing behind it that required grad at the time",
        "set `requires_grad=True` on the tensors to differentiate by, before they are used.",
        "root-checks",
        [(each, "made without `requires_grad`") for each in untracked[:2]],
    )
