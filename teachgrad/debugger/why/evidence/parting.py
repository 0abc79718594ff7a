"""Of all the cuts in a run, the one at which a given tensor parted from a pass's graph."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.code import argument, last_name, quote
from teachgrad.debugger.why.evidence.cuts import Break, breaks_behind, loss_of, unrecorded
from teachgrad.debugger.why.evidence.run import Run


def parting(
    run: Run,
    history: PassHistory,
    nodes: Iterable[int],
    leaf: int = 0,
    uses: Iterable[events.Place | None] = (),
) -> Break | None:
    """The tensor is known by its nodes, by its id if it is a leaf, and by where it was used."""
    segment, until = run.segment, history.span.first
    later = graph.ahead(segment, nodes, until)
    cuts = [
        event
        for event in segment.events
        if isinstance(event, events.Cut) and event.step <= until
        if event.tensor.id == leaf or event.tensor.node in later
    ]
    made = (segment.nodes[each].event.at for each in later if each in segment.nodes)
    touched = {*uses, *made, *(cut.at for cut in cuts)}
    for each in breaks_behind(run, loss_of(run, history.opening.at)):
        # The event of a recent `detach` says of what. For the rest, the source has to show it.
        is_seen = each.how != "no_grad" and each.cut and each.cut.step >= segment.first
        way = [each.node] if is_seen else run.flow.behind(each.node)
        if each.how != "grad" and any(touched.intersection(run.code.places(n)) for n in way):
            return each
    # Without the source, or through code that is too indirect, the events alone must do.
    cut = next((each for each in reversed(cuts) if not _only_looks(run, each)), None)
    if cut is None:
        return _stored_in_a_leaf(run, touched - {None})
    if cut.how == "no_grad":
        return unrecorded(run, cut, None)
    return Break(cut.how, cut.at, run.text(cut.at), None, cut)


def _stored_in_a_leaf(run: Run, touched: set[events.Place | None]) -> Break | None:
    """A computed weight is put into a layer, from where the source no longer shows its way."""
    for node in run.code.everything():
        value: ast.AST | None = None
        if isinstance(node, ast.Assign) and last_name(node.targets[0]) == "data":
            value = node.value
        elif isinstance(node, ast.Call) and last_name(node) in ("Parameter", "copy_"):
            value = argument(node, 0)
        made = run.flow.definition(value)
        if made and any(touched.intersection(run.code.places(n)) for n in ast.walk(made)):
            return Break("stored", run.code.place(node), quote(node), node)
    return None


def _only_looks(run: Run, cut: events.Cut) -> bool:
    """It updates a weight or prints a value, and so leads to no loss."""
    statement = run.code.statement(run.code.at(cut.at))
    return isinstance(statement, ast.Expr | ast.AugAssign | ast.Assert)
