"""Facts about a node's tensors and settings that take some digging in the trace."""

from __future__ import annotations

import math
import re
import weakref
from typing import Any

from teachgrad.debugger.chain_rule.elements import MAX_ELEMENTS
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.replay.origins import results_of
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group, TensorValue, Value

_by_version: weakref.WeakKeyDictionary[Segment, dict[tuple[int, int], TensorValue]]
_by_version = weakref.WeakKeyDictionary()


def tensor_at(segment: Segment, edge: events.Edge) -> TensorValue | None:
    node = segment.nodes.get(edge[0])
    if node is None:
        return None
    for output in node.event.outputs[edge[1] : edge[1] + 1]:  # there may be thousands
        if isinstance(output, TensorValue) and output.node and output.output == edge[1]:
            return output
    return node.tensor(edge[1])


def module_that_returned(node: NodeHistory, output: int) -> int:
    """The id of the module whose call has this tensor for its result, or 0."""
    span = node.span
    if span is None or not isinstance(span.opening, events.Call):
        return 0
    result = span.result
    is_result = isinstance(result, TensorValue) and result.node == node.event.id
    return span.opening.module if is_result and output == 0 else 0


def is_gradient_of(node: NodeHistory, tensor: TensorValue) -> bool:
    runs = (ran for visit in node.visits if (ran := visit.child(events.Ran)))
    return any(grad.storage == tensor.storage for ran in runs for grad in tensors_in(ran.grads))


def literal(value: Value) -> Any:
    """A setting, from the text that describes it. None if it was not recorded."""
    if isinstance(value, Group) and not value.more:
        items = tuple(map(literal, value.items))
        return None if None in items else items
    if not isinstance(value, str):
        return None
    if value in ("True", "False"):
        return value == "True"
    if value.startswith("'"):
        return value.strip("'")
    try:
        return int(value) if re.fullmatch(r"-?\d{1,30}", value) else float(value)
    except ValueError:
        return None


def with_numbers(segment: Segment, outline: TensorValue) -> TensorValue:
    """The same version of the same tensor from another event that has its elements, if one does."""
    if math.prod(outline.shape) > MAX_ELEMENTS:
        return outline
    if segment not in _by_version:
        known = _by_version[segment] = {}
        for event in segment.events:
            if type(event) in (events.Node, events.Tracking, events.Written, events.Call):
                for value in tensors_in(results_of(event)):
                    if value.elements is not None:
                        known[value.id, value.version] = value
    found = _by_version[segment].get((outline.id, outline.version))
    return found if found and found.shape == outline.shape else outline


def starts_in_cat(segment: Segment, node: NodeHistory, dim: object) -> list[int | None]:
    """Where each input starts along `dim`.

    The trace may lack the size of an input that is not tracked, so this counts from both ends.
    """
    edges, whole = node.event.edges, node.tensor()
    starts: list[int | None] = [None] * len(edges)
    if whole is None or not whole.shape or not isinstance(dim, int):
        return starts
    axis = dim % len(whole.shape)
    sizes: list[int | None] = []
    for tensor in (tensor_at(segment, edge) for edge in edges):
        if tensor is None:
            sizes.append(None)
        else:  # `cat` lets an empty vector pass, whatever the others' shape
            sizes.append(tensor.shape[axis] if axis < len(tensor.shape) else 0)
    position = 0
    for at, size in enumerate(sizes):
        if size is None:
            break
        starts[at], position = position, position + size
    position = whole.shape[axis]
    for at, size in reversed(list(enumerate(sizes))):
        if size is None:
            break
        position -= size
        starts[at] = position
    return starts
