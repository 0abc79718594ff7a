"""The size of each layer's gradient in one pass, in forward order, on a logarithmic scale."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import PassHistory, Span, enclosing
from teachgrad.debugger.replay.numbers import as_float, non_finite, stats_of, tensors_in
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import shorten_path
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Piece, Row, note, row

MIN_ROWS, MAX_ROWS = 6, 30
MIN_ROUNDS = 4  # of a loop, before they are listed
MAX_PER_ROUND = 3  # times that one round of a loop may use the same operation
MIN_DECADES = 3  # so that gradients of like size get bars of like length


def latest_pass(moment: Moment) -> PassHistory | None:
    begun = [each for each in moment.segment.passes.values() if each.span.first <= moment.step]
    return moment.running_pass or max(begun, key=lambda each: each.span.last, default=None)


class Layer(NamedTuple):
    name: str
    norm: float  # of all its gradients together; NaN or infinite if any element is
    first: int  # the steps at which the pass reaches its nodes
    last: int


def gradients(moment: Moment, width: int) -> list[Row]:
    latest = latest_pass(moment)
    if latest is None:
        return note("No pass has run yet.")
    layers = _layers(moment.segment, latest)
    if not layers:
        return note("This pass records the size of no gradient.")
    decades = [math.log10(each.norm) for each in layers if 0 < each.norm < math.inf] or [0]
    top, span = max(decades), max(MIN_DECADES, max(decades) - min(decades))
    name_width = min(max(len(each.name) for each in layers), max(8, width // 2 - 4))
    room = max(0, width - name_width - 12)
    reached = max((each.first for each in layers if each.first <= moment.step), default=0)
    rows = []
    for name, norm, first, last in layers:
        size: Piece = (f"{norm:9.2e}", "value" if math.isfinite(norm) else "error")
        bar = 1 + round((1 - (top - math.log10(norm)) / span) * room) if 0 < norm < math.inf else 0
        if moment.step < last:
            size, bar = (f"{'to come' if moment.step < first else 'in part':>9}", "faint"), 0
        label: Piece = (f"{shorten_path(name, name_width):<{name_width}} ", "name")
        is_latest = first == reached and moment.running_pass is not None
        rows.append(row(label, size, (" " + "▇" * bar, "node"), target=first, current=is_latest))
    return rows


def layers_of(segment: Segment, history: PassHistory) -> list[Layer]:
    """The leaves, and the rounds of a loop such as an RNN's, from the inputs to the loss."""
    found = [*_merged(list(_leaves(segment, history))), *_rounds(segment, history)]
    return sorted(found, key=lambda each: -each.first)


_layers = functools.lru_cache(2)(layers_of)


def _layer(name: str, visit: Span[events.Visit]) -> Iterator[Layer]:
    grad = next(tensors_in(visit.opening.grads), None)
    if grad and (stats := stats_of(grad)):
        norm = float(non_finite(grad) or abs(as_float(stats.norm)))
        yield Layer(name, norm, visit.first, visit.first)


def _rounds(segment: Segment, history: PassHistory) -> Iterator[Layer]:
    """If one operation recurs along the longest path, the gradient at each of its results."""
    alike = defaultdict(list)
    for node in _longest_path(segment, history):
        event = segment.nodes[node].event
        if not event.leaf:
            alike[event.at, event.name, event.module].append(node)
    loops = [nodes for nodes in alike.values() if len(nodes) >= MIN_ROUNDS]
    if not loops:
        return
    names = segment.names
    loops = [nodes for nodes in loops if names.variable(nodes[0])] or loops
    # An LSTM multiplies twice a round, so of the long runs the shortest has one node for each.
    most = max(map(len, loops))
    long = (nodes for nodes in loops if len(nodes) * MAX_PER_ROUND >= most)
    rounds = list(enumerate(min(long, key=lambda each: (len(each), -each[0])), 1))
    if len(rounds) > MAX_ROWS:  # evenly spaced, with both ends
        rounds = [rounds[at * (len(rounds) - 1) // (MAX_ROWS - 1)] for at in range(MAX_ROWS)]
    for turn, node in rounds:
        # Not the sequence number, since the name must be the same in every iteration.
        unnamed = f"{names.node_type(node)} round {turn}"
        yield from _layer(
            names.tag(node) if names.variable(node) else unnamed, history.visits[node]
        )


def _longest_path(segment: Segment, history: PassHistory) -> list[int]:
    """From a leaf to a root. A pass visits a node after all that use it: one sweep will do."""
    depth: dict[int, int] = {}
    user: dict[int, int] = {}
    for node in history.visits:
        if node in segment.nodes:
            depth[node] = depth[user[node]] + 1 if node in user else 0
            for source in segment.nodes[node].inputs:
                if source not in depth and depth[node] >= depth.get(user.get(source, 0), 0):
                    user[source] = node
    path = [max(depth, key=depth.__getitem__)] if depth else []
    while path and path[-1] in user:
        path.append(user[path[-1]])
    return path


def _leaves(segment: Segment, latest: PassHistory) -> Iterator[Layer]:
    """The leaves of the outermost pass, and of all that are nested in it."""
    outermost = enclosing(latest.span, events.Pass)[-1]
    passes = segment.passes.values()
    nested = [each for each in passes if outermost.first <= each.span.first <= outermost.last]
    for history in nested:
        for node, visit in history.visits.items():
            if node in segment.nodes and segment.nodes[node].event.leaf:
                yield from _layer(segment.names.edge(node), visit)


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
