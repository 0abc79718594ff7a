"""The values of a step: what went in, what came out, and what changed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from teachgrad.debugger import chain_rule
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import sent_by
from teachgrad.debugger.replay.hook_code import arguments_by_use
from teachgrad.debugger.replay.numbers import brief, same_numbers
from teachgrad.debugger.replay.origins import producer_of
from teachgrad.debugger.text import shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group, TensorValue, Value
from teachgrad.debugger.views.describe import change_in_place, outcome_of, taken
from teachgrad.debugger.views.rows import Row, note, row
from teachgrad.debugger.views.tensors import Line, lines_of

MAX_ENTRIES = 60
NARROW_LABEL = 5
COLUMN_WIDTH = 9  # that a matrix likes to have for each number


class Entry(NamedTuple):
    label: str
    value: Value
    before: Value = None  # what it took the place of
    source: int = 0  # the step that it came from, where that is not the value's own


def values(moment: Moment, width: int, *, briefly: bool = False) -> list[Row]:
    """With `briefly`, a value that would take several rows gets one."""
    found = entries(moment)
    if not found:
        return note("This step has no values.")
    label_width = min(max(len(entry.label) for entry in found), max(8, width // 3))
    if not briefly and any(_needs_the_width(entry.value, width - label_width) for entry in found):
        label_width = min(label_width, NARROW_LABEL)
    rows: list[Row] = []
    first_label: dict[tuple[int, int], str] = {}  # of each tensor that takes several rows
    for label, value, before, source in found:
        lines: list[Line] = [[(str(value), "value" if value else "faint")]]
        if isinstance(value, TensorValue):
            old = before if isinstance(before, TensorValue) else None
            lines = lines_of(value, width - label_width - 1, old)
            if briefly and len(lines) > 1:
                is_changed = old is not None and not same_numbers(old, value)
                text = brief(value)
                lines = [[(f"{text}*", "changed") if is_changed else (text, "value")]]
            elif (
                len(lines) > 1 and first_label.setdefault((value.id, value.version), label) != label
            ):
                lines = [[(f"the same tensor as {first_label[value.id, value.version]}", "faint")]]
            source = source or producer_of(moment, value)
        if label_width == NARROW_LABEL < len(label):
            lines = lines if len(lines) == 1 else [[], *lines]  # the label gets a row to itself
        else:
            label = shorten_path(label, label_width)
        for line in lines:
            rows.append(row((f"{label:<{label_width}} ", "name"), *line, target=source))
            label, source = "", 0
    return rows


def _needs_the_width(value: Value, room: int) -> bool:
    """Whether it is a matrix whose rows of numbers would not fit beside a long label."""
    if not isinstance(value, TensorValue) or not value.elements or len(value.shape) < 2:
        return False
    return value.shape[-1] * COLUMN_WIDTH > room


def entries(moment: Moment) -> list[Entry]:
    """The labelled values of a step, with each tuple, list and dict taken apart."""
    flat = (each for entry in _entries(moment) for each in _flattened(entry))
    return list(islice(flat, MAX_ENTRIES))


def _flattened(entry: Entry) -> Iterator[Entry]:
    label, value, before, source = entry
    if not isinstance(value, Group):
        yield entry
        return
    if not value.items:
        yield Entry(label, f"an empty {value.type}")
    old = before.items if isinstance(before, Group) else [before]
    for at, item in enumerate(value.items):
        key = value.keys[at] if at < len(value.keys) else at
        yield from _flattened(
            Entry(f"{label}[{key}]", item, old[at] if at < len(old) else None, source)
        )
    if value.more:
        yield Entry("", f"and {value.more:,} more")


def _several(label: str, items: list[Value]) -> Entry:
    return Entry(label, items[0] if len(items) == 1 else Group("tuple", items))


def _entries(moment: Moment) -> Iterator[Entry]:
    event, span, names = moment.event, moment.span, moment.names
    match event:
        case events.Firing():
            yield from _of_firing(moment, event)
        case events.Node():
            yield _several(names.variable(event.id) or "result", names.returned(event))
            for saved in event.saved:
                yield Entry(f"saves {saved.name}", saved.value or "packed by a hook")
        case events.Tangent():
            sides = ("input", event.inputs, event.given), ("result", event.outputs, event.tangents)
            for side, tensors, tangents in sides:
                for tensor, tangent in zip(tensors, tangents, strict=False):
                    if isinstance(tensor, TensorValue):
                        yield Entry(names.known(tensor.id) or side, tensor)
                        yield Entry("its tangent", tangent)
        case events.Visit() if span:
            yield _several("grad", event.grads)
            parts = (
                moment.running_pass.deliveries.get(event.node, []) if moment.running_pass else []
            )
            for each in parts if len(parts) > 1 else ():
                yield Entry(
                    f"from {names.short(each.sender) if each.sender else 'root'}",
                    each.value,
                    source=each.step - 1,
                )
            if span.first == span.last:
                yield from _operands(moment)
                yield from _sent(moment, event.node, sent_by(moment.segment.spans[event.id]))
        case events.Ran():
            yield _several("grad", event.grads)
            yield from _operands(moment)
            yield from _sent(moment, event.node, event.sent)
        case events.Captured():
            yield _several("taken", taken(moment.segment, event))
        case events.Skipped() if moment.visit:
            yield _several("arrived", moment.visit.opening.grads)
            yield Entry("grad_output", None)
        case events.Pass():
            yield _several("start", event.seeds)
        case events.End() if event.result is not None:
            yield Entry("result", event.result)
        case events.Call() | events.Forward():
            yield _several("in", event.args)
            yield from (Entry(key, value) for key, value in event.kwargs.items())
            if isinstance(event, events.Call) and span and span.end and not span.error:
                yield Entry("out", span.result)
        case events.GradChanged():
            yield Entry("before", event.before)
            yield Entry(f"{names.tensor(event.tensor)}.grad", event.after, event.before)
        case events.Assigned() if event.value:
            yield Entry(event.name, event.value)
        case events.Cut() | events.Transfer() if event.result:
            yield Entry("result", event.result)
        case _ if isinstance(tensor := getattr(event, "tensor", None), TensorValue):
            yield Entry(names.tensor(tensor), tensor)


def _of_firing(moment: Moment, event: events.Firing) -> Iterator[Entry]:
    segment = moment.segment
    arguments = [Entry(*each) for each in arguments_by_use(segment, event).items()]
    given, left, how = outcome_of(segment, segment.spans[event.id])
    # A small pane has room for little more than the argument that matters, and the result.
    arguments.sort(key=lambda entry: entry.label == "module")
    yield from arguments[:1]
    if how == "mutated":
        name, before, after = change_in_place(segment, segment.spans[event.id])
        yield Entry(f"{name} after", after, before)
    else:
        yield Entry("returns", left if how else None, given)
    yield from arguments[1:]


def _operands(moment: Moment) -> Iterator[Entry]:
    """What the node's formulas read besides the gradient, by the names that they use."""
    working = chain_rule.work(moment)
    found = {
        name: value for edge in (working.edges if working else ()) for name, value in edge.operands
    }
    yield from (Entry(name, value) for name, value in found.items() if name != "grad")


def _sent(moment: Moment, node: int, sent: list[Value]) -> Iterator[Entry]:
    history = moment.segment.nodes.get(node)
    for (target, _), value in history.along_edges(sent) if history else ():
        yield Entry(f"to {moment.names.short(target)}", value)
