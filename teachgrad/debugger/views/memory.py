"""Saved tensors and their bytes, which rise in forward and fall in backward."""

from __future__ import annotations

import bisect
import functools
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NEVER, NodeHistory, Span, enclosing
from teachgrad.debugger.replay.numbers import shape_of, tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import count, shorten_path, size_in_bytes
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.views.rows import Row, note, row

BARS = " ▁▂▃▄▅▆▇█"
CHART_HEIGHT = 3
MAX_LISTED = 50


class Holding(NamedTuple):
    """A tensor that is kept for backward, from one step until another."""

    since: int
    until: int
    value: TensorValue
    bytes: int
    name: str
    node: int  # 0 for a checkpoint


@functools.lru_cache(2)
def holdings(segment: Segment) -> list[Holding]:
    found = [
        Holding(
            node.born, min(node.freed[0], node.gone), each.value, each.bytes, each.name, node_id
        )
        for node_id, node in segment.nodes.items()
        for each in node.event.saved
        if each.value
    ]
    return [each for each in (*found, *_packed(segment)) if each.since < each.until]


def _packed(segment: Segment) -> Iterator[Holding]:
    """The tensors that pack hooks return, and those that a checkpoint's rerun has rebuilt."""
    spans: dict[str, list[Span[events.Firing]]] = {"pack": [], "unpack": []}
    for hook in segment.hooks.values():
        spans.get(hook.event.kind, []).extend(hook.firings)
    needed_until = {
        value.storage: (span.parent or span).last + 1
        for span in sorted(spans["unpack"], key=lambda span: span.first)
        for value in tensors_in([span.result])
    }
    for span in spans["pack"]:
        if rerun := enclosing(span.parent, events.Firing):
            for value in tensors_in(span.opening.args):
                until = max(needed_until.get(value.storage, 0), rerun[0].last + 1)
                yield Holding(span.first, until, value, _bytes_of(value), "rebuilt", 0)
        elif node := _next_node(segment, span.last):
            for value in tensors_in([span.result]):
                until = min(node.freed[0], node.gone)
                yield Holding(node.born, until, value, _bytes_of(value), "packed", node.event.id)


def _next_node(segment: Segment, step: int) -> NodeHistory | None:
    """A node enters the trace once all that it saves has been packed."""
    following = segment.steps[(at := step + 1 - segment.first) : at + 100]
    return next(
        (segment.nodes[each.id] for each in following if isinstance(each, events.Node)), None
    )


def _bytes_of(value: TensorValue) -> int:
    bits = re.search(r"\d{1,3}$", value.dtype)
    return math.prod(value.shape) * (int(bits[0]) // 8 if bits else 1)


@functools.lru_cache(2)
def curve(segment: Segment) -> list[tuple[int, int]]:
    """(step, bytes from then on). Memory that several nodes save counts once."""
    changes, sizes = [], Counter[int]()
    for since, until, value, size, _, _ in holdings(segment):
        sizes[value.storage] = max(sizes[value.storage], size)
        changes += [(since, 1, value.storage), (until, -1, value.storage)]
    holders, total, totals = Counter[int](), 0, {0: 0}
    for step, change, storage in sorted(changes):
        holders[storage] += change
        if holders[storage] == max(change, 0):  # the first has come, or the last has gone
            total += change * sizes[storage]
        totals[step] = total
    return [(step, total) for step, total in totals.items() if step < NEVER]


def bytes_at(segment: Segment, step: int) -> int:
    points = curve(segment)
    return points[bisect.bisect_right(points, (step, NEVER)) - 1][1]


def memory(moment: Moment, width: int) -> list[Row]:
    segment, step = moment.segment, moment.step
    peak = max(total for _, total in curve(segment))
    if peak <= 0:
        return note("No node keeps a tensor.")
    held = [each for each in holdings(segment) if each.since <= step < each.until]
    now = size_in_bytes(bytes_at(segment, step))
    summary = f" saved, peak {size_in_bytes(peak)}, {count(len(held), 'tensor')}"
    rows = [row((now, "value"), summary), *_chart(moment, width, peak)]
    held.sort(key=lambda each: -each.bytes)
    for since, _, value, size, name, node in held[:MAX_LISTED]:
        rows.append(
            row(
                (f"{size_in_bytes(size):>7} ", "value"),
                (shorten_path(moment.names.memory(value) or name, max(16, width // 3)), "name"),
                (f" {shape_of(value)}, by ", "faint"),
                (moment.names.node(node) if node else "a checkpoint", "node"),
                target=since,
            )
        )
    return rows


@functools.lru_cache(2)
def _heights(segment: Segment, columns: int) -> list[int]:
    """Each column shows the most that is held within it."""
    steps = len(segment.steps)
    heights = [bytes_at(segment, segment.first + at * steps // columns) for at in range(columns)]
    for step, total in curve(segment):
        if segment.first <= step <= segment.last:
            column = (step - segment.first) * columns // steps
            heights[column] = max(heights[column], total)
    return heights


def _chart(moment: Moment, width: int, peak: int) -> list[Row]:
    segment, steps = moment.segment, len(moment.segment.steps)
    columns = max(1, min(width, steps))
    eighths = [-(-height * 8 * CHART_HEIGHT // peak) for height in _heights(segment, columns)]
    here = (moment.step - segment.first) * columns // steps
    rows = []
    for level in reversed(range(CHART_HEIGHT)):
        line = "".join(BARS[max(0, min(8, each - 8 * level))] for each in eighths)
        rows.append(row((line[: here + 1], "value"), (line[here + 1 :], "faint")))
    return [*rows, row(" " * here + "▲")]
