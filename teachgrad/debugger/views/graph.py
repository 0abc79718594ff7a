"""Which part of the graph to show at a step, and with which module calls folded into one box."""

from __future__ import annotations

import functools
import weakref
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple, TypeAlias

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events

FOLD_ABOVE = 30  # nodes
MAX_BOXES = 60
MAX_NEIGHBOURS = 8  # of a box through which the search for nearby ones goes on


class Fold(NamedTuple):
    """The nodes that one call made; or, with a pass, those that its backward made in that pass."""

    call: int  # the id of the span
    module: int
    in_pass: int = 0


Unit: TypeAlias = int | Fold  # what one box stands for: a node, or a fold


class Sketch(NamedTuple):
    units: dict[Unit, list[NodeHistory]]  # producers first
    inputs: dict[Unit, list[Unit | None]]
    focus: Unit | None
    left_out: int  # nodes that are too far from the focus


class Structure:
    """What holds for a whole segment, whatever the step."""

    def __init__(self, segment: Segment) -> None:
        self.folds: dict[int, tuple[Fold, ...]] = {}  # per node, outermost first
        self.parts = segment.parts
        by_span: dict[object, tuple[Fold, ...]] = {}
        for node_id, node in segment.nodes.items():
            if node.event.leaf:
                continue
            if node.span not in by_span:
                calls = reversed(enclosing(node.span, events.Call))
                by_span[node.span] = tuple(Fold(c.opening.id, c.opening.module) for c in calls)
            made = self.folds.get(node.event.made_by, ())
            derived = tuple(fold._replace(in_pass=node.event.made_in) for fold in made)
            self.folds[node_id] = by_span[node.span] or derived


_structures: weakref.WeakKeyDictionary[Segment, Structure] = weakref.WeakKeyDictionary()


def structure_of(segment: Segment) -> Structure:
    if segment not in _structures:
        _structures[segment] = Structure(segment)
    return _structures[segment]


def sketch(moment: Moment, opened: Mapping[tuple[int, int], bool]) -> Sketch:
    """`opened` holds the user's choices, by module and pass. Other folds follow the focus."""
    focus, structure = moment.node, structure_of(moment.segment)
    if focus is None:
        return Sketch({}, {}, None, 0)
    nodes = tuple(nodes_present(moment, focus, structure))
    followed = structure.folds.get(_anchor(moment, focus), ())
    folding = _folding(moment.segment, nodes, followed, tuple(opened.items()))
    if not folding.holds(focus):  # a leaf that nothing uses yet
        return Sketch({focus.event.id: [focus]}, {focus.event.id: []}, focus.event.id, 0)
    unit = folding.unit_of(focus.event.id)
    anchor = _anchor(moment, focus)
    centre = folding.unit_of(anchor) if folding.holds(moment.segment.nodes.get(anchor)) else unit
    kept = sorted(folding.around(unit, centre), key=lambda each: folding.members(each)[0].event.id)
    inputs = {each: folding.inputs(each) for each in kept}
    units = {each: folding.members(each) for each in _producers_first(kept, inputs)}
    return Sketch(units, inputs, unit, folding.size - sum(map(len, units.values())))


class Folding:
    """The graph of some nodes, with each closed call as one unit.

    A unit is worked out only when it is asked for, as a large graph has few that are shown.
    """

    def __init__(
        self,
        segment: Segment,
        nodes: tuple[NodeHistory, ...],
        followed: tuple[Fold, ...],
        choices: tuple[tuple[tuple[int, int], bool], ...],
    ) -> None:
        self._nodes, self._structure = segment.nodes, structure_of(segment)
        self._links = _links_of(segment)
        self._inner = set(nodes)
        self._leaves = set(chain.from_iterable(map(self._links.leaves.__getitem__, nodes)))
        self._followed, self._opened = followed, dict(choices)
        self.size = len(self._inner) + len(self._leaves)
        self.unit_of = functools.cache(self._unit_of)
        self.members = functools.cache(self._members)
        self.inputs = functools.cache(self._inputs)
        self.neighbours = functools.cache(self._neighbours)

    def holds(self, node: NodeHistory | None) -> bool:
        return node in self._inner or node in self._leaves

    def around(self, focus: Unit, centre: Unit) -> list[Unit]:
        """The focus and the units nearest to `centre`, or all if they are few."""
        nearest = list(dict.fromkeys([focus, centre]))
        for unit in nearest:
            if len(nearest) == MAX_BOXES:
                break
            # All that use one weight are not therefore near each other.
            if unit == centre or len(self.neighbours(unit)) <= MAX_NEIGHBOURS:
                nearest += [each for each in self.neighbours(unit) if each not in nearest]
                del nearest[MAX_BOXES:]
        if sum(len(self.members(unit)) for unit in nearest) == self.size:
            return nearest
        found = dict.fromkeys(nearest)
        for node in chain(self._inner, self._leaves):
            found[self.unit_of(node.event.id)] = None
            if len(found) > MAX_BOXES:
                return nearest
        return list(found)

    def _is_open(self, fold: Fold) -> bool:
        return self._opened.get(fold[1:], fold in self._followed or self.size <= FOLD_ABOVE)

    def _unit_of(self, node: int) -> Unit:
        """A leaf that only one folded call uses, as a rule its parameter, goes into that box."""
        if node in self._structure.folds:
            return next((f for f in self._structure.folds[node] if not self._is_open(f)), node)
        users = self._users(node)
        first = next(users, None)
        return first if isinstance(first, Fold) and all(each == first for each in users) else node

    def _users(self, node: int) -> Iterator[Unit]:
        present = filter(self._inner.__contains__, self._links.consumers[node])
        return (self.unit_of(each.event.id) for each in present)

    def _members(self, unit: Unit) -> list[NodeHistory]:
        if not isinstance(unit, Fold):
            return [self._nodes[unit]]
        inner = [node for node in self._links.made_in[unit] if node in self._inner]
        leaves = {leaf for node in inner for leaf in self._links.leaves[node]}
        own = [leaf for leaf in leaves if self.unit_of(leaf.event.id) == unit]
        return sorted(inner + own, key=lambda node: node.event.id)

    def _inputs(self, unit: Unit) -> list[Unit | None]:
        producers = (each for node in self.members(unit) for each, _ in node.event.edges)
        sources = [
            self.unit_of(each) if self.holds(self._nodes.get(each)) else None for each in producers
        ]
        if isinstance(unit, Fold):
            return [each for each in dict.fromkeys(sources) if each not in (None, unit)]
        return sources

    def _neighbours(self, unit: Unit) -> list[Unit]:
        """As many as could be shown."""
        users = (user for node in self.members(unit) for user in self._users(node.event.id))
        found: dict[Unit, None] = {}
        for each in chain(self.inputs(unit), users):
            if len(found) == MAX_BOXES:
                break
            if each is not None and each != unit:
                found[each] = None
        return list(found)


_folding = functools.lru_cache(2)(Folding)  # most steps of a pass change none of its arguments


class Links(NamedTuple):
    """A segment's edges and calls, for looking up in the other direction."""

    consumers: dict[int, list[NodeHistory]]
    leaves: dict[NodeHistory, list[NodeHistory]]  # among a node's inputs
    made_in: dict[Fold, list[NodeHistory]]


@functools.lru_cache(2)
def _links_of(segment: Segment) -> Links:
    links = Links(defaultdict(list), defaultdict(list), defaultdict(list))
    for node_id, folds in structure_of(segment).folds.items():
        node = segment.nodes[node_id]
        for fold in folds:
            links.made_in[fold].append(node)
        for each in node.inputs:
            links.consumers[each].append(node)
            if each in segment.nodes and segment.nodes[each].event.leaf:
                links.leaves[node].append(segment.nodes[each])
    return links


def _anchor(moment: Moment, focus: NodeHistory) -> int:
    """A leaf is in no call, so the node that last sent it a gradient stands in for it."""
    if focus.event.leaf:
        for visit in reversed(focus.visits):
            history = moment.segment.pass_around(visit)
            if history and visit.first <= moment.step and focus.event.id in history.deliveries:
                return history.deliveries[focus.event.id][-1].sender
    return focus.event.id


def nodes_present(moment: Moment, focus: NodeHistory, structure: Structure) -> list[NodeHistory]:
    """The graph around the focus and of the running passes, as of the last change of focus."""
    segment = moment.segment
    _, since = segment.focus[moment.step - segment.first]
    passes = enclosing(moment.span, events.Pass)
    starts = [_anchor(moment, focus), *(node for each in passes for node, _ in each.opening.roots)]
    if starts[0] not in structure.parts:  # a leaf outside a pass: take its newest consumer
        made = (node for node in reversed(segment.nodes.values()) if node.born <= moment.step)
        starts += [next((n.event.id for n in made if focus.event.id in n.inputs), 0)]
    parts = {id(part): part for start in starts if (part := structure.parts.get(start))}
    return [n for part in parts.values() for n in part if n.born <= moment.step and n.gone > since]


def _producers_first(units: list[Unit], inputs: Mapping[Unit, list[Unit | None]]) -> list[Unit]:
    unseen, order = set(units), []

    def add(unit: Unit | None) -> None:  # at most MAX_BOXES deep
        if unit is not None and unit in unseen:
            unseen.remove(unit)
            for source in inputs[unit]:
                add(source)
            order.append(unit)

    for unit in units:
        add(unit)
    return order
