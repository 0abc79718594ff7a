"""Where the boxes and wires of the replay's graph go, in pixels, by the terminal's own layout."""

from __future__ import annotations

import functools
from itertools import accumulate
from typing import NamedTuple

from teachgrad.debugger.layout import Box
from teachgrad.debugger.layout.order import order
from teachgrad.debugger.layout.place import place
from teachgrad.debugger.layout.rank import Link, Slot, rank

CELL = 7.4  # one character of the labels' font
BOX_HEIGHT, RANK_HEIGHT, MARGIN = 48, 84, 6
STRAIGHT_BELOW, STRAIGHT_ABOVE = 7, 13  # a wire is straight for its arrow and label at a box


class Wire(NamedTuple):
    producer: int
    path: str
    start: tuple[int, int]  # at the bottom of the producer
    end: tuple[int, int]  # at the top of the consumer


class Placement(NamedTuple):
    width: int
    height: int
    boxes: dict[int, tuple[int, int, int]]  # by key: x, y and width
    wires: dict[tuple[int, int], Wire]  # by the consumer's key and the argument


@functools.lru_cache(1024)  # each round of training has the same graphs
def placement_of(boxes: tuple[Box, ...]) -> Placement:
    ranks = rank(boxes)
    order(ranks)
    place(ranks)
    places, wires = {}, {}
    lanes: dict[tuple[Slot, int], Wire] = {}  # by lane and depth: the wire down to its lower end
    for depth, row in enumerate(ranks):
        top = MARGIN + depth * RANK_HEIGHT
        bottom_above = top - RANK_HEIGHT + BOX_HEIGHT
        for slot, unsorted in row.links.items():
            links = sorted(unsorted, key=lambda link: link.source.centre)
            for link, x in zip(links, _pins(slot, links), strict=True):
                start = left, _ = _nearest(link.source, x), bottom_above
                new = Wire(link.source.key, f"M{left} {bottom_above}", start, start)
                above = lanes.get((link.source, depth - 1), new)
                high, low = bottom_above + STRAIGHT_BELOW, top - STRAIGHT_ABOVE
                bend = (high + low) // 2
                path = f"{above.path}V{high}C{left} {bend} {x} {bend} {x} {low}V{top}"
                wire = above._replace(path=path, end=(x, top))
                if slot.is_lane:
                    lanes[slot, depth] = wire
                else:
                    wires[slot.key, link.argument] = wire
            if not slot.is_lane:
                places[slot.key] = _pixel(slot.x), top, round(slot.width * CELL)
    width = max(_pixel(slot.x + slot.width) for row in ranks for slot in row.slots) + MARGIN
    return Placement(width, (len(ranks) - 1) * RANK_HEIGHT + BOX_HEIGHT + 2 * MARGIN, places, wires)


def _pixel(column: float) -> int:
    return MARGIN + round(column * CELL)


def _nearest(slot: Slot, x: int) -> int:
    """Where on the slot a wire can attach that comes closest to `x`."""
    first, last = (_pixel(column + 0.5) for column in slot.reach)
    return min(max(x, first), last)


def _pins(slot: Slot, links: list[Link]) -> list[int]:
    """As straight under each source as leaves room for the labels to the right of the pins."""
    if slot.is_lane:
        return [_pixel(slot.x + 0.5)]
    first, last = (_pixel(column + 0.5) for column in slot.reach)
    widths = [round(max(1.5, len(link.pin)) * CELL) for link in links]
    still_needed = list(accumulate(reversed(widths)))[::-1]
    pins, free = [], first
    for link, width, needed in zip(links, widths, still_needed, strict=True):
        wanted = _pixel(link.source.x + link.source.width / 2)
        pins.append(min(last, max(free, min(wanted, last + round(CELL) - needed))))
        free = pins[-1] + width
    return pins
