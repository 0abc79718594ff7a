"""In a double backward: which formula of an earlier pass is being differentiated."""

from __future__ import annotations

from teachgrad.debugger.chain_rule.edges import fitted_formula
from teachgrad.debugger.chain_rule.notation import in_names
from teachgrad.debugger.chain_rule.operands import Scope, name_of
from teachgrad.debugger.chain_rule.table import entry_for
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events

MAX_FORMULAS = 3
MAX_SEARCHED = 200  # nodes


def origin_note(segment: Segment, node: NodeHistory) -> str:
    """For a node that a pass with `create_graph` made. Otherwise ""."""
    maker = segment.nodes.get(node.event.made_by)
    if maker is None:
        return ""
    number = node.event.made_in
    text = f"Pass {number} made this node at `{segment.names.node(maker.event.id)}`"
    if formulas := _formulas(segment, maker, number):
        return f"{text}, whose formula is now being differentiated: {formulas}."
    return f"{text}, whose backward is now being differentiated."


def _formulas(segment: Segment, node: NodeHistory, number: int) -> str:
    entry = entry_for(node.event.name)
    if entry is None:
        return ""
    scope, texts = Scope(segment, node, entry, pass_number=number), []
    tracked = [(at, edge) for at, edge in enumerate(node.event.edges) if edge[0]]
    if ran := _run_in_pass(segment, node, number):  # that pass may have pruned some edges
        sent = dict(enumerate(ran.sent))
        tracked = [(at, edge) for at, edge in tracked if sent.get(at) is not None]
    for at, edge in tracked[:MAX_FORMULAS]:
        if term := fitted_formula(scope, at):
            texts.append(f"`{in_names(term).text}` for `{name_of(segment, edge).text}`")
    return listed(texts + ["others"] * (len(tracked) > MAX_FORMULAS))


def _run_in_pass(segment: Segment, node: NodeHistory, number: int) -> events.Ran | None:
    for visit in node.visits:
        if (history := segment.pass_around(visit)) and history.opening.number == number:
            return visit.child(events.Ran)
    return None


def why_skipped(moment: Moment) -> str:
    """Why a second pass has come to a module's input without crossing its output, or ""."""
    segment, history, wrapper = moment.segment, moment.running_pass, moment.visited_node
    if not isinstance(moment.event, events.Skipped) or history is None or wrapper is None:
        return ""
    if wrapper.wrapper is None:
        return ""
    stack = [wrapper.event.id]
    seen: set[int] = set()
    while stack and len(seen) < MAX_SEARCHED:
        node = segment.nodes.get(stack.pop())
        if node is None or node.event.id in seen:
            continue
        seen.add(node.event.id)
        if maker := segment.nodes.get(node.event.made_by):
            return _bypass(segment, maker, node.event.made_in, wrapper.wrapper.module)
        stack += [each.sender for each in history.deliveries.get(node.event.id, ())]
    return ""


def _bypass(segment: Segment, maker: NodeHistory, number: int, module: int) -> str:
    names, formulas = segment.names, _formulas(segment, maker, number)
    text = f"This pass differentiates what pass {number} computed at `{names.node(maker.event.id)}`"
    calls = enclosing(maker.span, events.Call)
    if not any(call.opening.module == module for call in calls):
        return f"{text}: {formulas}." if formulas else f"{text}."
    name = names.module(module)
    if not formulas or any(saved.name.startswith("result") for saved in maker.event.saved):
        reason = f"That uses values from inside `{name}`, before the node that marks its output"
    else:
        reason = f"That does not use the output of `{name}`"
    text += f": {formulas}" if formulas else ""
    return f"{text}. {reason}, so the gradient goes straight to its input."
