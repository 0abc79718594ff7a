"""The size of each layer's gradient in one pass, in forward order, on a logarithmic scale."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import PassHistory, enclosing
from teachgrad.debugger.replay.numbers import as_float, non_finite, stats_of, tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Piece, Row, note, row

MIN_ROWS, MAX_ROWS = 6, 30
MIN_DECADES = 3  # so that gradients of like size get bars of like length


def latest_pass(moment: Moment) -> PassHistory | None:
    begun = [each for each in moment.segment.passes.values() if each.span.first <= moment.step]
    return moment.running_pass or max(begun, key=lambda each: each.span.last, default=None)


class Layer(NamedTuple):
    name: str
    norm: float  # of all its gradients together; NaN or infinite if any element is
    first: int  # the steps at which the pass reaches its leaves
    last: int


def gradients(moment: Moment, width: int) -> list[Row]:
    latest = latest_pass(moment)
    if latest is None:
        return note("No pass has run yet.")
    layers = _layers(moment.segment, latest)
    if not layers:
        return note("This pass records no gradient of a leaf.")
    decades = [math.log10(each.norm) for each in layers if 0 < each.norm < math.inf] or [0]
    top, span = max(decades), max(MIN_DECADES, max(decades) - min(decades))
    name_width = min(max(len(each.name) for each in layers), max(8, width // 2 - 4))
    room = max(0, width - name_width - 12)
    reached = max((each.first for each in layers if each.first <= moment.step), default=0)
    rows = []
    for name, norm, first, last in sorted(layers, key=lambda each: -each.first):
        size: Piece = (f"{norm:9.2e}", "value" if math.isfinite(norm) else "error")
        bar = 1 + round((1 - (top - math.log10(norm)) / span) * room) if 0 < norm < math.inf else 0
        if moment.step < last:
            size, bar = (f"{'to come' if moment.step < first else 'in part':>9}", "faint"), 0
        label: Piece = (f"{shorten_path(name, name_width):<{name_width}} ", "name")
        is_latest = first == reached and moment.running_pass is not None
        rows.append(row(label, size, (" " + "▇" * bar, "node"), target=first, current=is_latest))
    return rows


@functools.lru_cache(2)
def _layers(segment: Segment, latest: PassHistory) -> list[Layer]:
    return _merged(list(_leaves(segment, latest)))


def _leaves(segment: Segment, latest: PassHistory) -> Iterator[Layer]:
    """Of the outermost pass, and of all that are nested in it."""
    outermost = enclosing(latest.span, events.Pass)[-1]
    for history in segment.passes.values():
        if outermost.first <= history.span.first <= outermost.last:
            for node, visit in history.visits.items():
                is_leaf = node in segment.nodes and segment.nodes[node].event.leaf
                grad = next(tensors_in(visit.opening.grads), None) if is_leaf else None
                if grad and (stats := stats_of(grad)):
                    norm = float(non_finite(grad) or abs(as_float(stats.norm)))
                    yield Layer(segment.names.edge(node), norm, visit.first, visit.first)


def _merged(leaves: list[Layer]) -> list[Layer]:
    """Too many parameters are gathered by module, and too many modules by the one above."""
    layers, depth = leaves, max((each.name.count(".") for each in leaves), default=0)
    while len(layers) > MAX_ROWS and depth > 1:
        groups = defaultdict(list)
        for leaf in leaves:
            groups[".".join(leaf.name.split(".")[:depth])].append(leaf)
        if len(groups) < MIN_ROWS:
            break
        layers, depth = [_together(*group) for group in groups.items()], depth - 1
    return layers


def _together(name: str, leaves: list[Layer]) -> Layer:
    steps = [leaf.first for leaf in leaves]
    return Layer(name, math.hypot(*[leaf.norm for leaf in leaves]), min(steps), max(steps))
