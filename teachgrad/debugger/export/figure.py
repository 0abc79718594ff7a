"""The graph at a step as SVG, with its values and gradients. It needs no Graphviz."""

from __future__ import annotations

import bisect
import functools

from teachgrad.debugger.export import markup
from teachgrad.debugger.export.placement import BOX_HEIGHT, Wire, placement_of
from teachgrad.debugger.layout import Box
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.views.boxes import BoxText, Captions, EdgeText, Label
from teachgrad.debugger.views.graph import Unit, sketch
from teachgrad.debugger.views.picture import MARKS, state_of
from teachgrad.debugger.views.rows import Piece, cells_of

LINE_HEIGHT = 14
ARROWS = {"▼": "forward", "△": "to-come", "▲": "backward"}  # their classes in graph.css

Inputs = dict[int, tuple[Unit, EdgeText]]  # of one box, by argument


class Artist:
    """Keeps its last layout for as long as the graph fits into it.

    So drawing a run from the last step to the first leaves room for the nodes to come, and no box
    jumps as the graph grows.
    """

    def __init__(self) -> None:
        self._keys: dict[Unit, int] = {}
        self._boxes: tuple[Box, ...] = ()
        self.left_out = 0

    def draw(self, moment: Moment) -> list[str]:
        """The pieces of one `<svg>` element, or none if there is no node yet."""
        units, sources, focus, self.left_out = sketch(moment, {})
        if not units:
            return []
        captions = Captions(moment, units.values())
        texts = {unit: captions.box(unit, members) for unit, members in units.items()}
        inputs: dict[Unit, Inputs] = {
            unit: {
                at: (source, captions.edge(members, units[source], at))
                for at, source in enumerate(sources[unit])
                if source is not None and source in units
            }
            for unit, members in units.items()
        }
        if not all(self._has_room(unit, texts[unit], inputs[unit]) for unit in units):
            self._make_room(texts, inputs)
        placement = placement_of(self._boxes)
        width, height = placement.width, placement.height
        pieces = [
            f'<svg xmlns="http://www.w3.org/2000/svg" class="teachgrad" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" role="group" aria-label="The graph">'
        ]
        for unit in units:
            for at, (_, edge) in inputs[unit].items():
                if wire := placement.wires.get((self._keys[unit], at)):
                    pieces.append(_wire(wire, edge))
        for unit, members in units.items():
            state, order = state_of(moment, members), min(2, max(node.order for node in members))
            looks = f"box {state}{' focus' * (unit == focus)} order{order}"
            shapes = _box(placement.boxes[self._keys[unit]], texts[unit], MARKS[state])
            turn = _nearest_turn(moment, members)
            pieces.append(f'<g class="{looks}" data-step="{turn:d}">{shapes}</g>')
        return [*pieces, "</svg>"]

    def _has_room(self, unit: Unit, text: BoxText, inputs: Inputs) -> bool:
        if unit not in self._keys:
            return False
        box = self._boxes[self._keys[unit]]
        return _width_of(text) <= box.width and all(
            at < len(box.inputs)
            and box.inputs[at] == self._keys.get(source)
            and box.labels[at] >= _room_for(edge)
            for at, (source, edge) in inputs.items()
        )

    def _make_room(self, texts: dict[Unit, BoxText], inputs: dict[Unit, Inputs]) -> None:
        """A box that was there before does not shrink."""
        before = {unit: self._boxes[key].width for unit, key in self._keys.items()}
        self._keys = {unit: key for key, unit in enumerate(texts)}
        boxes = []
        for unit, key in self._keys.items():
            arguments = [inputs[unit].get(at) for at in range(max(inputs[unit], default=-1) + 1)]
            producers = tuple(self._keys[each[0]] if each else None for each in arguments)
            labels = tuple(_room_for(each[1]) if each else 0 for each in arguments)
            width = max(_width_of(texts[unit]), before.get(unit, 0))
            boxes.append(Box(key, width, producers, labels))
        self._boxes = tuple(boxes)


@functools.lru_cache(4096)
def _width_of(text: BoxText) -> int:
    title, gradient, kind = (len(cells_of(each)) for each in (text.title, text.gradient, text.kind))
    return max(title, gradient, len(text.final_gradient), kind + 2)  # the 2 are for a mark


def _room_for(edge: EdgeText) -> int:
    return len(edge.final_label) + 1 if edge.final_label else 0


@functools.lru_cache(4096)  # from one step to the next, few boxes change
def _box(place: tuple[int, int, int], text: BoxText, mark: Piece) -> str:
    x, y, width = place
    kind: Label = (mark, (" ", "plain"), *text.kind) if mark[0].strip() else text.kind
    lines = [line for line in (text.title, text.gradient, kind) if line]
    baseline = y + (BOX_HEIGHT - len(lines) * LINE_HEIGHT) // 2 + 11
    shapes = [f'<rect x="{x}" y="{y}" width="{width}" height="{BOX_HEIGHT}" rx="5"/>']
    for at, line in enumerate(lines):
        position = f'x="{x + width // 2}" y="{baseline + at * LINE_HEIGHT}"'
        shapes.append(f"<text {position}>{markup.spans(line, 'tspan')} </text>")
    return "".join(shapes)


@functools.lru_cache(4096)
def _wire(wire: Wire, edge: EdgeText) -> str:
    """Its arrow points down the way of the values, or up the way of a gradient."""
    looks = ARROWS[edge.arrow[0]]
    (x, y), rise = (wire.end, -6) if looks == "forward" else (wire.start, 6)
    shapes = f'<path class="wire" d="{wire.path}"/>'
    shapes += f'<path class="arrow" d="M{x} {y}l3.5 {rise}h-7z"/>'
    if edge.label:
        x, y = wire.end
        shapes += f'<text class="value" x="{x + 4}" y="{y - 4}">{markup.text(edge.label)}</text>'
    return f'<g class="edge {looks}">{shapes}</g>'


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
