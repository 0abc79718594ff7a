"""The graph at a step as SVG, placed by the terminal's own layout. It needs no Graphviz."""

from __future__ import annotations

import bisect
import functools
from itertools import pairwise
from typing import NamedTuple

from teachgrad.debugger.export import markup
from teachgrad.debugger.layout import Box
from teachgrad.debugger.layout.order import order
from teachgrad.debugger.layout.place import place
from teachgrad.debugger.layout.rank import Slot, rank
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.views.graph import Unit, sketch
from teachgrad.debugger.views.picture import MARKS, cells_of, label_of, state_of

# In pixels. A cell is one character of the labels' font.
CELL, BOX_HEIGHT, RANK_HEIGHT, MARGIN, ARROW = 7.4, 24, 50, 6, 6


class Wire(NamedTuple):
    producer: int
    consumer: int
    shape: str


class Plan(NamedTuple):
    """Where the boxes and wires go. Boxes are known by their keys."""

    width: int
    height: int
    boxes: dict[int, tuple[int, int, int]]  # x, y and width
    wires: list[Wire]


class Artist:
    """Keeps its last plan for as long as the graph fits into it.

    So drawing a run from the last step to the first leaves room for the nodes to come, and no box
    jumps as the graph grows.
    """

    def __init__(self) -> None:
        self._keys: dict[Unit | None, int] = {}
        self._boxes: tuple[Box, ...] = ()
        self.left_out = 0

    def draw(self, moment: Moment) -> list[str]:
        """The pieces of one `<svg>` element, or none if there is no node yet."""
        units, inputs, focus, self.left_out = sketch(moment, {})
        if not units:
            return []
        labels = {unit: label_of(moment, unit, members) for unit, members in units.items()}
        widths = {unit: len(cells_of(label)) + 2 for unit, label in labels.items()}
        sources = {
            unit: [each if each in units else None for each in inputs[unit]] for unit in units
        }
        if not all(self._has_room(unit, widths[unit], sources[unit]) for unit in units):
            keys = self._keys = {unit: key for key, unit in enumerate(units)}
            self._boxes = tuple(
                Box(keys[unit], widths[unit], tuple(map(keys.get, sources[unit]))) for unit in units
            )
        plan, shown = _plan(self._boxes), {self._keys[unit] for unit in units}
        size = f'width="{plan.width}" height="{plan.height}"'
        pieces = [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="teachgrad" {size} '
            f'viewBox="0 0 {plan.width} {plan.height}" role="group" aria-label="The graph">'
        ]
        pieces += [wire.shape for wire in plan.wires if {wire.producer, wire.consumer} <= shown]
        for unit, members in units.items():
            x, y, width = plan.boxes[self._keys[unit]]
            state = state_of(moment, members)
            label = [MARKS[state], (" ", "plain")] * bool(MARKS[state][0].strip()) + labels[unit]
            looks = f"box {state}{' focus' * (unit == focus)} order{_order_of(members)}"
            pieces.append(
                f'<g class="{looks}" data-step="{_nearest_turn(moment, members):d}">'
                f'<rect x="{x}" y="{y}" width="{width}" height="{BOX_HEIGHT}" rx="5"/>'
                f'<text x="{x + width // 2}" y="{y + 16}">{markup.spans(label, "tspan")}</text></g>'
            )
        return [*pieces, "</svg>"]

    def _has_room(self, unit: Unit, width: int, sources: list[Unit | None]) -> bool:
        if unit not in self._keys:
            return False
        box = self._boxes[self._keys[unit]]
        return width <= box.width and all(
            self._keys.get(each, -1) in box.inputs for each in sources if each is not None
        )


def _nearest_turn(moment: Moment, members: list[NodeHistory]) -> int:
    """The step at which the nearest pass reaches the box. If none does, the step that made it."""
    turns = []
    for node in members:
        after = bisect.bisect(node.visits, moment.step, key=lambda visit: visit.first)
        for visit in node.visits[max(0, after - 1) : after + 1]:
            around = visit.parent or visit  # the pass
            distance = max(0, around.first - moment.step, moment.step - around.last)
            turns.append((distance, visit.first))
    return min(turns)[1] if turns else members[-1].event.step


def _order_of(members: list[NodeHistory]) -> int:
    return min(2, max(node.order for node in members))


@functools.lru_cache(1024)  # each round of training has the same graphs
def _plan(boxes: tuple[Box, ...]) -> Plan:
    ranks = rank(boxes)
    order(ranks)
    place(ranks)
    places, wires = {}, []
    routes: dict[tuple[Slot, int], str] = {}  # by lane and depth: the wire down to its lower end
    for depth, row in enumerate(ranks):
        top = MARGIN + depth * RANK_HEIGHT
        for slot, links in row.links.items():
            sources = sorted((link.source for link in links), key=lambda source: source.centre)
            for source, x in zip(sources, _pins(slot, sources), strict=True):
                start = _nearest(source, x)
                above = routes.get(
                    (source, depth - 1), f"M{start} {top - RANK_HEIGHT + BOX_HEIGHT}"
                )
                end = top if slot.is_lane else top - ARROW
                bend = (top - RANK_HEIGHT + BOX_HEIGHT + end) // 2
                route = f"{above}C{start} {bend} {x} {bend} {x} {end}"
                if slot.is_lane:
                    routes[slot, depth] = f"{route}v{BOX_HEIGHT}"
                else:
                    arrow = f'<path class="arrow" d="M{x - 3.5} {end}h7l-3.5 {ARROW}z"/>'
                    shape = f'<path class="wire" d="{route}"/>{arrow}'
                    wires.append(Wire(source.key, slot.key, shape))
            if not slot.is_lane:
                places[slot.key] = _pixel(slot.x), top, round(slot.width * CELL)
    width = max(_pixel(slot.x + slot.width) for row in ranks for slot in row.slots) + MARGIN
    return Plan(width, (len(ranks) - 1) * RANK_HEIGHT + BOX_HEIGHT + 2 * MARGIN, places, wires)


def _pixel(column: float) -> int:
    return MARGIN + round(column * CELL)


def _nearest(slot: Slot, x: int) -> int:
    """Where on the slot a wire can attach that comes closest to `x`."""
    first, last = (_pixel(column + 0.5) for column in slot.reach)
    return min(max(x, first), last)


def _pins(slot: Slot, sources: list[Slot]) -> list[int]:
    """Straight under each source if they have room there, and evenly spaced if not."""
    wanted = [_nearest(slot, _pixel(source.x + source.width / 2)) for source in sources]
    if all(right - left > ARROW + 2 for left, right in pairwise(wanted)):
        return wanted
    return [
        _pixel(slot.x + slot.width * (at + 1) / (len(sources) + 1)) for at in range(len(sources))
    ]
