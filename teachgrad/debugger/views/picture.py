"""The graph as rows of text: the layout's boxes, with a label and a border for each state."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from teachgrad.debugger.layout import Box, Picture, Rect, lay_out
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, NodeState
from teachgrad.debugger.text import printable, shorten, shorten_path
from teachgrad.debugger.views.describe import order_mark
from teachgrad.debugger.views.graph import Fold, Unit, sketch
from teachgrad.debugger.views.rows import Piece, Role, Row, row

LEGEND = "▶ running  ● ready  ✓ ran  ◎ taken by grad()  × pruned  ◆ hooks  ∂ derivative  ⊞ folded"
LEGEND += "  ▼0 argument 0  #4 sequence number"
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
    "picked": (str.maketrans("┌┐└┘─│┬", "╔╗╚╝═║╤"), "heading"),
    "focus": (str.maketrans("┌┐└┘─│┬", "┏┓┗┛━┃┯"), "heading"),
    "pruned": (str.maketrans("─│", "╌╎"), "faint"),
    "ran": ({}, "faint"),
}
# A fold is in the first of these states that any of its nodes is in.
RANKING: list[NodeState] = ["failed", "running", "ready", "waiting", "ran", "captured", "pruned"]


class Patch(NamedTuple):
    """One row of one box."""

    x: int
    width: int
    border: str
    label: tuple[Piece, ...]
    is_faint: bool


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


@functools.lru_cache(16)  # during a pass the boxes change their marks, but not their places
def _laid_out(boxes: tuple[Box, ...]) -> Picture:
    return lay_out(boxes)


def draw(
    moment: Moment,
    opened: Mapping[tuple[int, int], bool],
    picked: int | None = None,
    width: int = 0,
) -> Drawing:
    """`picked` is one of `Drawing.boxes`. A picture that is narrower than `width` is centred."""
    units, inputs, focus, left_out = sketch(moment, opened)
    keys: dict[Unit | None, int] = {unit: key for key, unit in enumerate(units)}
    labels = {unit: tuple(label_of(moment, unit, members)) for unit, members in units.items()}
    wanted = (
        Box(keys[u], _width_of(labels[u]) + 3, tuple(map(keys.get, inputs[u]))) for u in units
    )
    picture = _laid_out(tuple(wanted))
    indent = max(0, width - picture.width) // 2
    lines = [" " * indent + line for line in picture.lines]
    rects = {unit: picture.boxes[keys[unit]] for unit in units}
    boxes = [Drawn(unit, at._replace(x=at.x + indent), units[unit]) for unit, at in rects.items()]
    boxes.sort(key=lambda each: (each.rect.y, each.rect.x))
    patches: list[list[Patch]] = [[] for _ in lines]
    for position, (unit, rect, members) in enumerate(boxes):
        state = state_of(moment, members)
        border = "picked" if position == picked else "focus" if unit == focus else state
        for y in range(rect.y, rect.y + rect.height):
            label = (MARKS[state], (" ", "plain"), *labels[unit]) if y == rect.y + 1 else ()
            patches[y].append(Patch(rect.x, rect.width, border, label, state == "pruned"))
    rows = [_patched(line, tuple(each)) for line, each in zip(lines, patches, strict=True)]
    focused = next((box.rect for box in boxes if box.unit == focus), None)
    return Drawing(rows, picture.width + indent, boxes, focused, left_out)


def label_of(moment: Moment, unit: Unit, members: list[NodeHistory]) -> list[Piece]:
    names, segment = moment.names, moment.segment
    order = order_mark(max(node.order for node in members))
    hooks = sum(_hooks_at(moment, node) for node in members)
    marks: list[Piece] = [(order and f" {order}", "changed"), (f" ◆{hooks}" * bool(hooks), "hook")]
    if isinstance(unit, Fold):
        module = segment.modules.get(unit.module)
        title: Piece = (f"⊞ {shorten_path(names.module(unit.module), 22)}", "heading")
        return [title, (f" {shorten(module.type, 16) if module else ''}", "faint"), *marks]
    node = members[0]
    kind = "BackwardHook" if node.wrapper else shorten(node.event.name, 28)
    tag = shorten_path(names.tag(unit), 22)
    return [(tag and f"{tag} ", "faint" if tag.startswith("#") else "name"), (kind, "node"), *marks]


def _hooks_at(moment: Moment, node: NodeHistory) -> int:
    if not (hooks := moment.segment.hooks_on(node)):
        return 0
    hooks = [hook for hook in hooks if hook.is_on(moment.step)]
    own = sum(hook.event.origin != "engine" for hook in hooks)
    return own + len(node.wrapper.hooks) if node.wrapper else len(hooks)


def state_of(moment: Moment, members: list[NodeHistory]) -> NodeState:
    if moment.running_pass is None:
        return "idle"
    states = {moment.state_of(node.event.id) for node in members}
    return next((state for state in RANKING if state in states), "idle")


def cells_of(label: list[Piece]) -> list[Piece]:
    """One piece per cell of the screen. A wide character is followed by an empty one."""
    cells: list[Piece] = []
    for text, role in label:
        if text.isascii():
            cells += [(character, role) for character in printable(text)]
            continue
        for character in printable(text):
            if not combining(character):
                cells += [(character, role), *[("", role)] * (east_asian_width(character) in "WF")]
    return cells


@functools.lru_cache(1024)
def _width_of(label: tuple[Piece, ...]) -> int:
    return len(cells_of(list(label)))


@functools.lru_cache(1024)  # from one step to the next, few rows change
def _patched(line: str, patches: tuple[Patch, ...]) -> Row:
    pieces: list[Piece] = []
    done = 0
    for x, width, border, label, is_faint in sorted(patches):
        characters, role = BORDERS.get(border, ({}, "plain"))
        box = line[x : x + width].translate(characters)
        pieces += [(line[done:x], "plain"), (box[:1], role)]
        pieces += [(text, "faint" if is_faint else own_role) for text, own_role in label]
        pieces.append((box[1 + _width_of(label) :], role))
        done = x + width
    return row(*pieces, line[done:])
