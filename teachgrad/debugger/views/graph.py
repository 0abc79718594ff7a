"""Which part of the graph to show at a step, and with which module calls folded into one box."""

from __future__ import annotations

import functools
import weakref
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events

FOLD_ABOVE = 30  # nodes
MAX_BOXES = 60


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
        self.parts: dict[int, list[NodeHistory]] = {}  # per node, all that are connected to it
        by_span: dict[object, tuple[Fold, ...]] = {}
        for node_id, node in segment.nodes.items():
            if node.event.leaf:
                continue  # every round of training shares the leaves, so they connect nothing
            if node.span not in by_span:
                calls = reversed(enclosing(node.span, events.Call))
                by_span[node.span] = tuple(Fold(c.opening.id, c.opening.module) for c in calls)
            made = self.folds.get(node.event.made_by, ())
            derived = tuple(fold._replace(in_pass=node.event.made_in) for fold in made)
            self.folds[node_id] = by_span[node.span] or derived
            self.parts[node_id] = [node]
            for other in (*node.inputs, node.event.made_by):
                self._join(node_id, other)

    def _join(self, one: int, other: int) -> None:
        if other in self.parts and self.parts[one] is not self.parts[other]:
            smaller, larger = sorted((self.parts[one], self.parts[other]), key=len)
            larger += smaller
            for node in smaller:
                self.parts[node.event.id] = larger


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
    whole = _folded(moment.segment, nodes, followed, tuple(opened.items()))
    unit = whole.unit_of.get(focus.event.id)
    if unit is None:  # a leaf that nothing uses yet
        return Sketch({focus.event.id: [focus]}, {focus.event.id: []}, focus.event.id, 0)
    kept = sorted(_neighbourhood(unit, whole.neighbours), key=lambda u: whole.units[u][0].event.id)
    units = {each: whole.units[each] for each in _producers_first(kept, whole.inputs)}
    return Sketch(units, whole.inputs, unit, len(whole.unit_of) - sum(map(len, units.values())))


class Folded(NamedTuple):
    unit_of: dict[int, Unit]
    units: dict[Unit, list[NodeHistory]]
    inputs: dict[Unit, list[Unit | None]]
    neighbours: dict[Unit, list[Unit]]


@functools.lru_cache(2)  # most steps of a pass change none of these
def _folded(
    segment: Segment,
    nodes: tuple[NodeHistory, ...],
    followed: tuple[Fold, ...],
    choices: tuple[tuple[tuple[int, int], bool], ...],
) -> Folded:
    structure, opened = structure_of(segment), dict(choices)
    leaves = {each for node in nodes for each in node.inputs} - structure.parts.keys()
    folds_by_itself = len(nodes) + len(leaves) > FOLD_ABOVE

    @functools.cache
    def outermost_closed(folds: tuple[Fold, ...]) -> Fold | None:
        is_open = (opened.get(f[1:], f in followed or not folds_by_itself) for f in folds)
        return next((fold for fold, each in zip(folds, is_open, strict=True) if not each), None)

    ids = [node.event.id for node in nodes]
    unit_of = {each: outermost_closed(structure.folds[each]) or each for each in ids}
    _place_leaves(nodes, leaves & segment.nodes.keys(), unit_of)
    units: dict[Unit, list[NodeHistory]] = defaultdict(list)
    for node_id in sorted(unit_of):
        units[unit_of[node_id]].append(segment.nodes[node_id])
    inputs = {unit: _inputs_of(unit, members, unit_of) for unit, members in units.items()}
    neighbours: dict[Unit, list[Unit]] = {unit: [] for unit in units}
    for unit, sources in inputs.items():
        for source in filter(None, sources):
            neighbours[unit].append(source)
            neighbours[source].append(unit)
    return Folded(unit_of, units, inputs, neighbours)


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


def _place_leaves(nodes: Iterable[NodeHistory], leaves: set[int], unit_of: dict[int, Unit]) -> None:
    """A leaf that only one folded call uses, as a rule its parameter, goes into that box."""
    users: dict[int, set[Unit]] = defaultdict(set)
    for node in nodes:
        for each, _ in node.event.edges:
            if each in leaves:
                users[each].add(unit_of[node.event.id])
    for leaf, units in users.items():
        user = units.pop()
        unit_of[leaf] = user if isinstance(user, Fold) and not units else leaf


def _inputs_of(
    unit: Unit, members: list[NodeHistory], unit_of: dict[int, Unit]
) -> list[Unit | None]:
    sources = [unit_of.get(each) for node in members for each, _ in node.event.edges]
    if isinstance(unit, Fold):
        return [each for each in dict.fromkeys(sources) if each not in (None, unit)]
    return sources


def _neighbourhood(focus: Unit, neighbours: Mapping[Unit, list[Unit]]) -> set[Unit]:
    if len(neighbours) <= MAX_BOXES:
        return set(neighbours)
    nearest, kept = [focus], {focus}
    for unit in nearest:
        if unit != focus and len(neighbours[unit]) > MAX_BOXES // 2:
            continue  # all that use one weight are not therefore near each other
        for each in neighbours[unit]:
            if each not in kept and len(kept) < MAX_BOXES:
                kept.add(each)
                nearest.append(each)
    return kept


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
