"""A leaf's gradient as the chain rule has it: a sum over paths, of the product along each."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from teachgrad.debugger.chain_rule.edges import edge_label, is_close, local_derivative, value_text
from teachgrad.debugger.chain_rule.notation import number_text
from teachgrad.debugger.chain_rule.operands import name_of
from teachgrad.debugger.chain_rule.working import route_of
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import Delivery, PassHistory, sent_by
from teachgrad.debugger.replay.numbers import as_float, elements_of, is_complex, same_numbers
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

MAX_PATHS = 6  # that are shown one by one
MAX_LENGTH = 16  # edges, in a path that is spelt out
MAX_COUNTED = 5000  # visits, in a pass whose paths are counted

_counts: weakref.WeakKeyDictionary[PassHistory, dict[events.Edge, int]]
_counts = weakref.WeakKeyDictionary()


class Path(NamedTuple):
    route: str  # "L → d → e → a", or for several folded into one, "12 paths through h"
    product: str  # "1 · 0.7864 · 1 · (-3) = -2.359", or what came that way


@dataclass
class Paths:
    leaf: str
    count: int | None  # None in a pass too large to count them
    paths: list[Path]
    is_folded: bool  # by the last node before the leaf
    arrived: Value

    @property
    def total(self) -> str:
        return value_text(self.arrived)


class _Hop(NamedTuple):
    sender: int
    edge: int  # its place among the sender's edges
    source: int  # the output of the sender at which the gradient had arrived


class _Route(NamedTuple):
    seed: Value
    hops: tuple[_Hop, ...]  # from the root to the leaf


def paths_to(moment: Moment) -> Paths | None:
    """At the visit to a leaf's node. None anywhere else."""
    visit, node, history = moment.visit, moment.visited_node, moment.running_pass
    if visit is None or node is None or history is None or node.event.leaf is None:
        return None
    segment, leaf = moment.segment, (node.event.id, 0)
    deliveries = _deliveries(history, leaf)
    if not deliveries or not visit.opening.grads:
        return None
    name, arrived = name_of(segment, leaf).text, visit.opening.grads[0]
    counts = _path_counts(segment, history)
    count = counts.get(leaf)
    routes = list(_routes(segment, history, leaf, ())) if count and count <= MAX_PATHS else []
    is_whole = bool(routes) and len(routes) == count
    if is_whole and (paths := _one_by_one(segment, history, routes, name, arrived)):
        return Paths(name, count, paths, False, arrived)
    folded = [_folded(segment, each, counts) for each in deliveries[:MAX_PATHS]]
    if len(deliveries) > MAX_PATHS:
        folded.append(Path(f"and through {len(deliveries) - MAX_PATHS:,} more", ""))
    return Paths(name, count, folded, True, arrived)


def _deliveries(history: PassHistory, edge: events.Edge) -> list[Delivery]:
    arrived = history.deliveries.get(edge[0], ())
    return [each for each in arrived if each.output == edge[1] and each.value is not None]


def _sources(segment: Segment, history: PassHistory, sender: int, edge: int) -> list[int]:
    """The outputs of a node whose gradients go into one of its edges."""
    if segment.nodes[sender].wrapper:
        return [edge]
    return sorted({each.output for each in history.deliveries.get(sender, ())})


def _path_counts(segment: Segment, history: PassHistory) -> dict[events.Edge, int]:
    """How many paths lead to each tensor. The visits are in an order that makes one sweep do."""
    if len(history.visits) > MAX_COUNTED:
        return {}
    if history not in _counts:
        counts = _counts[history] = {}
        for root in history.opening.roots:
            counts[root] = counts.get(root, 0) + 1
        for sender, visit in history.visits.items():
            edges = segment.nodes[sender].event.edges if sender in segment.nodes else []
            for at, (edge, value) in enumerate(zip(edges, sent_by(visit), strict=False)):
                if edge[0] and value is not None:
                    outputs = _sources(segment, history, sender, at)
                    more = sum(counts.get((sender, output), 0) for output in outputs)
                    counts[edge] = counts.get(edge, 0) + more
    return _counts[history]


def _routes(
    segment: Segment, history: PassHistory, end: events.Edge, later: tuple[_Hop, ...]
) -> Iterator[_Route]:
    """The routes from a root to `end` that are short enough to spell out."""
    deliveries = _deliveries(history, end)
    yield from (_Route(each.value, later) for each in deliveries if not each.sender)
    if len(later) == MAX_LENGTH:
        return
    for sender in dict.fromkeys(each.sender for each in deliveries if each.sender):
        edges, sent = segment.nodes[sender].event.edges, sent_by(history.visits[sender])
        for at, (edge, value) in enumerate(zip(edges, sent, strict=False)):
            if edge == end and value is not None:
                for output in _sources(segment, history, sender, at):
                    hops = (_Hop(sender, at, output), *later)
                    yield from _routes(segment, history, (sender, output), hops)


def _one_by_one(
    segment: Segment, history: PassHistory, routes: list[_Route], leaf: str, arrived: Value
) -> list[Path]:
    """Each route with its product. Empty where the share of each is not known."""
    names = [_route_text(segment, route, leaf) for route in routes]
    factors = [_factors(segment, history, route) for route in routes]
    total = _single_number(arrived)
    if total is not None and all(factors):
        products = [math.prod(each) for each in factors]
        floor = 1e-6 * max(map(abs, products))
        if is_close(sum(products), total, floor=floor):
            return [Path(*pair) for pair in zip(names, map(_product_text, factors), strict=True)]
    if len(routes) > 1:
        return []
    steps = [_step_text(segment, history, hop) for hop in routes[0].hops]
    changes = [step for step in steps if step not in ("", "× 1")]
    chain = ", then ".join([value_text(routes[0].seed), *changes])
    return [Path(names[0], f"{chain} → {value_text(arrived)}")]


def _route_text(segment: Segment, route: _Route, leaf: str) -> str:
    names: list[str] = []
    pending = ""  # a module's result has its name on the identity node in front of its own
    for hop in route.hops:
        if segment.nodes[hop.sender].wrapper:
            pending = pending or segment.names.variable(hop.sender, hop.source)
        else:
            names.append(pending or name_of(segment, (hop.sender, hop.source)).text)
            pending = ""
    return " → ".join([*names, leaf])


@functools.lru_cache(64)  # the paths of many leaves may share a node with as many edges
def _is_changed_by_hook(history: PassHistory, node: int) -> bool:
    visit = history.visits[node]
    ran = visit.child(events.Ran)
    if ran is None:
        return True
    pairs = [(visit.opening.grads, ran.grads), (ran.sent, sent_by(visit))]
    return not all(all(map(same_numbers, *pair)) for pair in pairs)


def _factors(segment: Segment, history: PassHistory, route: _Route) -> list[float]:
    """The seed and each local derivative. Empty unless all are single numbers, and known."""
    factors = [_single_number(route.seed)]
    for hop in route.hops:
        if _is_changed_by_hook(history, hop.sender):
            return []
        if not segment.nodes[hop.sender].wrapper:
            factors.append(local_derivative(segment, hop.sender, hop.edge))
    known = [each for each in factors if each is not None]
    return known if len(known) == len(factors) else []


def _product_text(factors: list[float]) -> str:
    result = number_text(math.prod(factors))
    if len(factors) == 1:
        return result
    return " · ".join(_factor_text(each) for each in factors) + f" = {result}"


def _factor_text(factor: float) -> str:
    return f"({number_text(factor)})" if factor < 0 else number_text(factor)


def _step_text(segment: Segment, history: PassHistory, hop: _Hop) -> str:
    node = segment.nodes[hop.sender]
    label = "" if node.wrapper else edge_label(segment, hop.sender, hop.edge) or node.event.name
    if _is_changed_by_hook(history, hop.sender):
        return f"{label} with a hook's change" if label else "a hook's change"
    return label


def _folded(segment: Segment, delivery: Delivery, counts: dict[events.Edge, int]) -> Path:
    route = route_of(segment, delivery)
    node = segment.nodes.get(delivery.sender)
    count = counts.get((delivery.sender, 0)) if node and len(node.event.outputs) == 1 else None
    if count:
        route = f"{count_text(count)} {route}"
    return Path(route, value_text(delivery.value))


def count_text(count: int) -> str:
    """Paths multiply, so in a deep network their number has many digits."""
    if count >= 10**9:
        return f"over 10^{int(math.log10(count - 1))} paths"
    return "1 path" if count == 1 else f"{count:,} paths"


def _single_number(value: Value) -> float | None:
    if not isinstance(value, TensorValue) or is_complex(value):
        return None
    numbers = elements_of(value)
    return as_float(numbers[0]) if numbers and len(numbers) == 1 else None
