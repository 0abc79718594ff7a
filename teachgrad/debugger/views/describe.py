"""Each step in one line, for the timeline."""

from __future__ import annotations

import re

from teachgrad.debugger.replay.histories import Span, sent_by
from teachgrad.debugger.replay.hook_code import arguments_by_use
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.replay.numbers import brief, brief_all, brief_exactly, same_numbers
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import shorten
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value
from teachgrad.debugger.views.rows import Piece, Row, row

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
MAX_LINE = 200


def order_mark(order: int) -> str:
    """ "∂¹" for a node that computes part of a first derivative, and so on."""
    return f"∂{order}".translate(SUPERSCRIPTS) if order else ""


def _with_order(node_type: str, order: int) -> str:
    return f"{node_type} {order_mark(order)}" if order else node_type


def operation_of(event: events.Tangent) -> str:
    """ "Mul" for the node name "MulBackward0", since nothing goes backward in forward mode."""
    return re.sub(r"Backward\d*$", "", event.name)


def first_line(text: str) -> str:
    line, _, rest = text.strip("\n").partition("\n")
    return shorten(line, MAX_LINE) + (" …" if rest else "")


def short_hook_name(segment: Segment, hook: int) -> str:
    return shorten(segment.names.hook(hook).replace("lambda ", "λ", 1), 20)


def outcome_of(segment: Segment, firing: Span[events.Firing]) -> tuple[Value, Value, str]:
    """What a hook was given, what it left in its place, and how: "replaced", "mutated" or ""."""
    kind = segment.kind_of_hook(firing.opening.hook)
    given = kind.given(firing.opening)
    if firing.result is not None:
        return given, firing.result, "replaced"
    if firing.end and firing.end.mutated is not None:
        return given, kind.given(events.Firing(0, 0, firing.end.mutated)), "mutated"
    return given, given, ""


def change_in_place(segment: Segment, firing: Span[events.Firing]) -> tuple[str, Value, Value]:
    """For a hook that mutated an argument: its name, and its value before and after."""
    kind = segment.kind_of_hook(firing.opening.hook)
    before = kind.arguments(firing.opening)
    after = kind.arguments(events.Firing(0, 0, (firing.end and firing.end.mutated) or []))
    changed = [name for name in before if not same_numbers(before[name], after.get(name))]
    name = changed[0] if changed and kind.subject not in changed else kind.subject
    return name, before.get(name), after.get(name)


def taken(segment: Segment, event: events.Captured) -> list[Value]:
    """Of a node's gradients, those that `grad()` asked for."""
    history = segment.pass_around(segment.span_of(event))
    asked = (history and history.opening.inputs) or []
    return [grad for output, grad in enumerate(event.grads) if (event.node, output) in asked]


def describe(segment: Segment, event: events.Event) -> Row:
    marks: list[Piece] = [(" (inferred)", "faint")] if event.inferred else []
    return row(*_pieces(segment, event), *marks, target=event.step)


def _pieces(segment: Segment, event: events.Event) -> list[str | Piece]:
    names = segment.names
    match event:
        case events.Node():
            name = names.tag(event.id)
            value: Piece = (brief_all(names.returned(event)) if event.outputs else "", "value")
            made: Piece = (_with_order(event.name, segment.nodes[event.id].order), "node")
            return ["+ ", made, " ", (name, "name"), " = " if name and value[0] else "", value]
        case events.Tangent():
            given = brief_all([each for each in event.given if each is not None])
            flow = f"{given} → {brief_all(event.tangents)}"
            return ["tangent of ", (operation_of(event), "node"), "  ", (flow, "value")]
        case events.Visit():
            return _visit(segment, event)
        case events.Ran():
            flow = f"{brief_all(event.grads)} → {_sent(segment, event.node, event.sent)}"
            return [(names.node_type(event.node), "node"), " runs  ", (flow, "value")]
        case events.Captured():
            return [
                "grad() takes ",
                (brief_all(taken(segment, event)), "value"),
                (" and stops", "faint"),
            ]
        case events.Firing():
            return _firing(segment, event)
        case events.Skipped():
            return [
                ("◇ " + names.hook(event.hook), "hook"),
                ("  skipped: no grad_output", "warning"),
            ]
        case events.Hook() if event.kind == "retain_grad":
            verb = " moves with " if event.moved_from else " on "
            return ["+ ", ("retain_grad", "hook"), verb, (names.target(event), "name")]
        case events.Hook():
            title: Piece = (f"  {kind_of(event.kind).title}", "faint")
            return [
                "+ ",
                (short_hook_name(segment, event.id), "hook"),
                " on ",
                (names.target(event), "name"),
                title,
            ]
        case events.Removed():
            return ["− ", (names.hook(event.hook), "hook"), " removed"]
        case events.Pass():
            return [(f"pass {event.number}: {names.pass_call(event)}", "heading")]
        case events.End():
            return _end(segment, event)
        case events.Call():
            module = segment.modules.get(event.module)
            called = names.module(event.module) + (".forward()" if event.direct else "()")
            return [(called, "heading"), (f"  {module.type if module else ''}", "faint")]
        case events.Forward():
            return ["forward  ", (brief_all(event.args), "value")]
        case events.OptimizerStep():
            return [(f"{names.known(event.optimizer) or event.type}.step()", "heading")]
        case events.Assigned():
            path: Piece = (f"{names.module(event.module)}.{event.name}", "name")
            return [path, (f"  {event.role} {'set' if event.member else 'emptied'}", "faint")]
    return _about_tensors(segment, event) or _said(event)


def _sent(segment: Segment, node: int, sent: list[Value]) -> str:
    history = segment.nodes.get(node)
    return brief_all([value for _, value in history.along_edges(sent)] if history else [])


def _visit(segment: Segment, event: events.Visit) -> list[str | Piece]:
    span, history = segment.spans[event.id], segment.nodes.get(event.node)
    flow, name = brief_all(event.grads), segment.names.tag(event.node)
    if span.last == span.first and sent_by(span):
        flow += f" → {_sent(segment, event.node, sent_by(span))}"
    title = _with_order(segment.names.node_type(event.node), history.order if history else 0)
    return [(title, "node"), (f" {name}" if name else "", "name"), "  ", (flow, "value")]


def _firing(segment: Segment, event: events.Firing) -> list[str | Piece]:
    span, history = segment.spans[event.id], segment.hooks.get(event.hook)
    kind = segment.kind_of_hook(event.hook)
    if history and history.origin == "engine":
        return [(f"· {history.event.name}  the engine's {kind.title}", "faint")]
    given, left, how = outcome_of(segment, span)
    pieces: list[str | Piece] = [("◆ " + short_hook_name(segment, event.hook), "hook"), "  "]
    if "grad_output" in kind.parameters.split():
        for name, value in arguments_by_use(segment, event).items():
            if name.startswith("grad_"):
                pieces += [name, " ", (brief(value), "value"), " "]
        pieces.pop()
    elif kind.subject:
        pieces.append((brief(given), "value"))
    if span.error:
        pieces.append((f" raises {span.error}", "error"))
    elif how == "mutated":
        name, _, after = change_in_place(segment, span)
        which = "" if name == kind.subject else f"{name} "
        pieces += [" → ", which, (brief(after), "changed"), " in place"]
    elif how:
        pieces += [" → ", (brief_exactly(left), "changed")]
    whose = "a library's " if history and history.origin == "library" else ""
    return [*pieces, (f"  {whose}{kind.title}", "faint")]


def _end(segment: Segment, event: events.End) -> list[str | Piece]:
    history = segment.passes.get(event.id)
    title: Piece = (f"pass {history.opening.number} ends" if history else "end", "heading")
    return [title] if event.result is None else [title, "  ", (brief(event.result), "value")]


def _about_tensors(segment: Segment, event: events.Event) -> list[str | Piece]:
    tensor = getattr(event, "tensor", None)
    name = segment.names.tensor(tensor) if tensor else ""
    match event:
        case events.GradChanged():
            how = "retain_grad" if event.how == "retained" else event.how
            after: Piece = (brief(event.after), "changed")
            return [(f"{name}.grad", "name"), " = ", after, (f"  {how}", "faint")]
        case events.GradMissing():
            return [(f"{name}.grad", "name"), (" is read, and is None", "warning")]
        case events.Written():
            detail = f"  {event.operation} in place, version {event.tensor.version}"
            return [(name, "name"), " ← ", (brief(event.tensor), "changed"), (detail, "faint")]
        case events.Tracking() if event.tensor.tracked:
            value: Piece = (brief(event.tensor), "value")
            return [(name, "name"), " = ", value, ("  requires grad", "faint")]
        case events.Tracking():
            return [(name, "name"), " is frozen"]
        case events.Transfer():
            route = f"  {event.tensor.device} → {event.result.device}"
            return ["⇄ ", (name, "name"), (route, "value")]
        case events.Cut() if event.how == "no_grad":
            return ["✂ ", (event.operation, "node"), " of ", (name, "name"), ("  no_grad", "faint")]
        case events.Cut():
            return ["✂ ", (name, "name"), ".data" if event.how == "data" else f".{event.how}()"]
    return []


def _said(event: events.Event) -> list[str | Piece]:
    match event:
        case events.Printed():
            return [("» ", "faint"), first_line(event.text)]
        case events.Typed():
            return [("« ", "faint"), first_line(event.text)]
        case events.Breakpoint():
            return [("breakpoint()", "warning")]
        case events.Warned():
            return [(f"! {event.category}: {first_line(event.message)}", "warning")]
        case events.Raised():
            return [(f"✗ {event.error}: {first_line(event.message)}", "error")]
        case events.Exit() if event.error:
            message = first_line(event.message)
            return [(f"✗ the run ends in {event.error}{message and ': '}{message}", "error")]
        case events.Exit() if event.cut_short:
            return [(f"the recording ends: {event.cut_short}", "warning")]
        case events.Exit():
            status = f" with status {event.status}" if event.status else ""
            return [(f"the run ends{status}", "faint")]
    return [("an event that this version of teachgrad does not know", "faint")]
