"""Which nodes a Graphviz picture shows, and which module calls it folds into one box."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from teachgrad.debugger.layout import Box, lane_slots
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.graph import Fold, Unit, nodes_present, sketch, structure_of

# Graphviz's time follows the boxes plus the ranks that long edges cross.
MAX_BOXES, MAX_COST = 600, 3000


class Selection(NamedTuple):
    units: dict[Unit, list[NodeHistory]]
    folds: dict[Unit, tuple[Fold, ...]]  # the open calls around each, outermost first
    remark: str  # what was left out


def overview(replay: Replay) -> Moment:
    """The end of the first segment with a pass, which in a short run is the end of the run."""
    found = replay.segment(0)
    for segment in replay.segments():
        if segment.passes:
            found = segment
            break
        found = found if found.nodes else segment
    return replay.at(found.last)


def select(moment: Moment, *, at_step: bool, whole: bool) -> Selection:
    """With `at_step` the graph around that step; without, each graph of the segment, once."""
    segment, structure = moment.segment, structure_of(moment.segment)
    if at_step:
        inner, repeats = nodes_present(moment, moment.node, structure) if moment.node else [], 0
        roots = [moment.node.event.id] if moment.node else []
    else:
        inner, repeats = _distinct_graphs(segment)
        roots = [root for history in segment.passes.values() for root, _ in history.opening.roots]
    leaves = {*roots, *(each for node in inner for each in node.inputs)} - structure.parts.keys()
    ids = [*sorted(leaves), *sorted(node.event.id for node in inner)]  # producers first
    nodes = [segment.nodes[each] for each in ids if each in segment.nodes]
    folds = _folds_of(segment, nodes)
    remarks = [f"{count(repeats, 'repeat')} of the graph not drawn."] * bool(repeats)

    deepest = max(map(len, folds.values()), default=0)
    for depth in range(deepest, -1, -1):
        units: dict[Unit, list[NodeHistory]] = defaultdict(list)
        for node in nodes:
            around = folds[node.event.id]
            units[around[depth] if len(around) > depth else node.event.id].append(node)
        if whole or _is_drawable(units):
            remarks += ["Inner modules are folded."] * (depth < deepest)
            around_each = {unit: folds[units[unit][0].event.id][:depth] for unit in units}
            return Selection(units, around_each, " ".join(remarks))

    near = sketch(moment, {}).units
    remark = f"Only the part around step {moment.segment.focus[moment.step - segment.first][1]}"
    return Selection(near, dict.fromkeys(near, ()), f"{remark} is drawn, of {len(nodes):,} nodes.")


def _distinct_graphs(segment: Segment) -> tuple[list[NodeHistory], int]:
    """Each round of training builds the same nodes on the same lines. The first stands for all."""
    parts = {id(part): part for part in structure_of(segment).parts.values()}.values()
    firsts: dict[tuple[object, ...], list[NodeHistory]] = {}
    for part in parts:
        made = sorted(part, key=lambda node: node.event.id)
        looks = ((node.event.name, node.event.at, bool(node.visits)) for node in made)
        firsts.setdefault(tuple(looks), part)
    return [node for part in firsts.values() for node in part], len(parts) - len(firsts)


def _folds_of(segment: Segment, nodes: list[NodeHistory]) -> dict[int, tuple[Fold, ...]]:
    """A leaf is in no call. A parameter is drawn in its module's, if no other call uses it."""
    known = structure_of(segment).folds
    members = {event.member for event in segment.events if isinstance(event, events.Assigned)}
    uses: dict[int, set[tuple[Fold, ...]]] = defaultdict(set)
    for node in nodes:
        for each in node.inputs if not node.order else ():
            uses[each].add(known.get(node.event.id, ()))
    folds = {}
    for node in nodes:
        own, leaf = node.event.id, node.event.leaf
        is_parameter = leaf is not None and leaf.id in members and len(uses[own]) == 1
        folds[own] = uses[own].pop() if is_parameter else known.get(own, ())
    return folds


def _is_drawable(units: dict[Unit, list[NodeHistory]]) -> bool:
    if len(units) > MAX_BOXES:
        return False
    ordered = sorted(
        units.values(), key=lambda nodes: (not nodes[-1].event.leaf, nodes[-1].event.id)
    )
    keys = {node.event.id: key for key, members in enumerate(ordered) for node in members}
    boxes = [
        Box(key, 1, tuple(keys.get(each) for node in members for each in node.inputs))
        for key, members in enumerate(ordered)
    ]
    return len(boxes) + lane_slots(boxes) <= MAX_COST
