"""The graph as rows of text: the layout's boxes, with a label and a border for each state."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple

from teachgrad.debugger.layout import Box, Picture, Rect, lay_out
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, NodeState
from teachgrad.debugger.text import shorten, shorten_path
from teachgrad.debugger.views.boxes import BoxText, Captions, EdgeText, Label, marks_of
from teachgrad.debugger.views.graph import Fold, Sketch, Unit, sketch
from teachgrad.debugger.views.rows import Piece, Role, Row, cells_of, row

__all__ = [
    "LEGEND",
    "MARKS",
    "SIGNS",
    "Drawing",
    "Drawn",
    "cells_of",
    "draw",
    "label_of",
    "state_of",
]

SIGNS = {
    "▼": "values go this way",
    "△": "a gradient will",
    "▲ × 2": "a gradient went, times this",
    "▶": "running",
    "●": "ready",
    "✓": "ran",
    "◎": "taken by grad()",
    "×": "pruned",
    "✗": "failed",
    "5 + ?": "one gradient is still due",
    "1 of 3 in": "gradients so far",
    "◆2": "two hooks",
    "∂¹": "part of a first derivative",
    "⊞": "a folded module call",
}
LEGEND = "  ".join(f"{sign} {meaning}" for sign, meaning in SIGNS.items())
MAX_ROOM = 64  # columns that a layout may spend to keep its wires straight
LAY_OUT_TWICE_UP_TO = 16  # boxes; a larger graph gets compact boxes without trying the full ones
MARKS: dict[NodeState, Piece] = {
    "idle": (" ", "plain"),
    "waiting": (" ", "plain"),
    "pruned": ("×", "faint"),
    "ready": ("●", "changed"),
    "running": ("▶", "heading"),
    "ran": ("✓", "value"),
    "captured": ("◎", "value"),
    "failed": ("✗", "error"),
}
BORDERS: dict[str, tuple[dict[int, int], Role]] = {
    "picked": (str.maketrans("┌┐└┘─│┬┴", "╔╗╚╝═║╤╧"), "heading"),
    "focus": (str.maketrans("┌┐└┘─│┬┴", "┏┓┗┛━┃┯┷"), "heading"),
    "pruned": (str.maketrans("─│", "╌╎"), "faint"),
    "ran": ({}, "faint"),
}
# A fold is in the first of these states that any of its nodes is in.
RANKING: list[NodeState] = ["failed", "running", "ready", "waiting", "ran", "captured", "pruned"]


class Patch(NamedTuple):
    """Text to write over a stretch of one line: a row of a box, or the label of an edge."""

    x: int
    width: int
    border: str
    label: Label
    indent: int = 0


class Drawn(NamedTuple):
    unit: Unit
    rect: Rect
    members: list[NodeHistory]


class Drawing(NamedTuple):
    rows: list[Row]
    width: int
    boxes: list[Drawn]  # from the top left
    focus: Rect | None
    left_out: int
    pins: Mapping[tuple[Unit, int], tuple[int, int]] = {}  # each input's arrow: its x and y


class Plan(NamedTuple):
    picture: Picture  # its keys count the sketch's units
    boxes: dict[Unit, BoxText]
    edges: dict[tuple[Unit, int], EdgeText]


@functools.lru_cache(16)  # during a pass the boxes change their text, but not their places
def _laid_out(boxes: tuple[Box, ...], room: int) -> Picture:
    return lay_out(boxes, room)


def _plan(moment: Moment, graph: Sketch, room: int, *, compact: bool) -> Plan:
    units = graph.units
    captions = Captions(moment, units.values(), compact=compact)
    keys: dict[Unit | None, int] = {unit: key for key, unit in enumerate(units)}
    texts, edges, boxes = {}, {}, []
    for unit, members in units.items():
        text = texts[unit] = captions.box(unit, members)
        sources, labels = graph.inputs[unit], []
        for at, source in enumerate(sources):
            label = ""
            if source is not None and source in units:
                edges[unit, at] = captions.edge(members, units[source], at)
                label = edges[unit, at].final_label
            labels.append(_width_of(((f" {label} ", "plain"),)) if label else 0)
        width = max(
            *map(_width_of, (text.title, text.gradient, text.kind)), len(text.final_gradient)
        )
        boxes.append(Box(keys[unit], width + 2, tuple(map(keys.get, sources)), tuple(labels)))
    return Plan(_laid_out(tuple(boxes), room), texts, edges)


def draw(
    moment: Moment,
    opened: Mapping[tuple[int, int], bool],
    picked: int | None = None,
    width: int = 0,
) -> Drawing:
    """`picked` is one of `Drawing.boxes`. A picture that is narrower than `width` is centred."""
    graph, room = sketch(moment, opened), min(width or MAX_ROOM, MAX_ROOM)
    is_large = len(graph.units) > LAY_OUT_TWICE_UP_TO
    plan = _plan(moment, graph, room, compact=is_large and 0 < width < 2 * MAX_ROOM)
    if 0 < width < plan.picture.width and not is_large:
        plan = _plan(moment, graph, room, compact=True)
    picture, units = plan.picture, list(graph.units)
    indent = max(0, width - picture.width) // 2
    boxes = [
        Drawn(units[key], rect._replace(x=rect.x + indent), graph.units[units[key]])
        for key, rect in picture.boxes.items()
    ]
    boxes.sort(key=lambda each: (each.rect.y, each.rect.x))
    pins = {(units[key], at): (x + indent, y) for (key, at), (x, y) in picture.pins.items()}

    patches: list[list[Patch]] = [[] for _ in picture.lines]
    for position, (unit, rect, members) in enumerate(boxes):
        state, text = state_of(moment, members), plan.boxes[unit]
        border = "picked" if position == picked else "focus" if unit == graph.focus else state
        space: Piece = (" ", "plain")
        lines = [(space, *text.title, space), (MARKS[state], space, *text.gradient)]
        for y, label in enumerate([*lines, (space, *text.kind, space)], rect.y):
            patches[y].append(Patch(rect.x, rect.width, border, label, indent=1))
    for pin, (x, y) in pins.items():
        arrow, factor, _ = plan.edges[pin]
        label = (arrow, (factor and f" {factor}", "value"))
        patches[y].append(Patch(x, _width_of(label), "", label))

    rows = [
        _patched(" " * indent + line, tuple(each))
        for line, each in zip(picture.lines, patches, strict=True)
    ]
    focused = next((box.rect for box in boxes if box.unit == graph.focus), None)
    return Drawing(rows, picture.width + indent, boxes, focused, graph.left_out, pins)


def label_of(moment: Moment, unit: Unit, members: list[NodeHistory]) -> list[Piece]:
    """A box's name and kind in one line, without its value."""
    names, marks = moment.names, marks_of(moment, members)
    if isinstance(unit, Fold):
        module = moment.segment.modules.get(unit.module)
        title: Piece = (f"⊞ {shorten_path(names.module(unit.module), 22)}", "heading")
        return [title, (f" {shorten(module.type, 16) if module else ''}", "faint"), *marks]
    node = members[0]
    kind = "BackwardHook" if node.wrapper else shorten(node.event.name, 28)
    tag = shorten_path(names.tag(unit), 22)
    return [(tag and f"{tag} ", "faint" if tag.startswith("#") else "name"), (kind, "node"), *marks]


def state_of(moment: Moment, members: list[NodeHistory]) -> NodeState:
    if moment.running_pass is None:
        return "idle"
    states = {moment.state_of(node.event.id) for node in members}
    return next((state for state in RANKING if state in states), "idle")


@functools.lru_cache(1024)
def _width_of(label: tuple[Piece, ...]) -> int:
    return len(cells_of(label))


@functools.lru_cache(1024)  # from one step to the next, few rows change
def _patched(line: str, patches: tuple[Patch, ...]) -> Row:
    pieces: list[Piece] = []
    done = 0
    for x, width, border, label, indent in sorted(patches):
        characters, role = BORDERS.get(border, ({}, "plain"))
        box = line[x : x + width].translate(characters)
        pieces += [(line[done:x], "plain"), (box[:indent], role)]
        pieces += [(text, "faint" if border == "pruned" else own_role) for text, own_role in label]
        pieces.append((box[indent + _width_of(label) :], role))
        done = x + width
    return row(*pieces, line[done:])
