"""Stage 4: join a rank to the one above it, in as few rows as we can.

A wire that falls straight needs no row. The others each run sideways along a track, and share
a row where they do not overlap. ├ ┤ ┬ ┴ ┼ are always junctions; at a crossing, the │ is unbroken.

    │      └─┬─────┘ │ │      outlets
    ├──┐     │   ┌───│─┤      one row, with two tracks
    │  ▼     ▼   ▼   │ │      pins
"""

from collections import defaultdict
from itertools import count
from operator import itemgetter
from typing import NamedTuple

from teachgrad.debugger.layout.rank import Link, Rank, Slot
from teachgrad.debugger.layout.spread import Wish, clamp, spread

Marks = dict[int, str]  # characters by column
Wires = dict[int, set[int]]  # by the column where a wire starts, the columns where it ends

UP, DOWN, LEFT, RIGHT = 1, 2, 4, 8
JOINTS = {
    UP | LEFT: "┘",
    UP | RIGHT: "└",
    DOWN | LEFT: "┐",
    DOWN | RIGHT: "┌",
    UP | DOWN | LEFT: "┤",
    UP | DOWN | RIGHT: "├",
    UP | LEFT | RIGHT: "┴",
    DOWN | LEFT | RIGHT: "┬",
    UP | DOWN | LEFT | RIGHT: "┼",
}


class Wiring(NamedTuple):
    """The marks on the bottom borders above, the rows between, and where the wires arrive."""

    outlets: Marks
    tracks: list[Marks]
    pins: dict[tuple[int, int], int]  # the column, by the box's key and the argument


def wire(rank: Rank) -> Wiring:
    """Draw the wires that enter `rank`."""
    outlets: Marks = {}
    pins = {}
    wires: Wires = defaultdict(set)
    for slot, links in rank.links.items():
        for (source, _, argument), end in _arrivals(slot, links):
            start = clamp(end, *source.reach)
            wires[start].add(end)
            if not slot.is_lane:
                pins[slot.key, argument] = end
            if not source.is_lane:
                outlets[start] = "┬"
    return Wiring(outlets, _route(wires), pins)


def _arrivals(slot: Slot, links: list[Link]) -> list[tuple[Link, int]]:
    """The column where each link arrives: if possible, straight under its source."""
    if slot.is_lane:
        return [(links[0], slot.x)]
    links = sorted(links, key=lambda link: link.source.x)
    needed = sum(len(link.pin) for link in links)
    paddings = [1, 0] if len(links) > 1 and needed + len(links) <= slot.width - 2 else [0]
    _, wishes = max((_pin_wishes(slot, links, padding) for padding in paddings), key=itemgetter(0))
    return list(zip(links, spread(wishes), strict=True))


def _pin_wishes(box: Slot, links: list[Link], padding: int) -> tuple[int, list[Wish]]:
    """How many pins fit straight under their sources, and wishes that hold those there."""
    first, last = box.reach
    low = first
    high = last + 1 + padding - sum(len(link.pin) + padding for link in links)
    straight, wishes = 0, []
    for source, pin, _ in links:
        left, right = source.reach
        middle = (clamp(left, first, last) + clamp(right, first, last)) // 2
        width = len(pin) + padding
        if max(low, left) <= min(high, right):
            straight += 1
            low = max(low, left)
            wishes.append(Wish(middle, 1, width, low, min(high, right)))
        else:
            wishes.append(Wish(middle, 0.01, width, low, high))
        low, high = low + width, high + width
    return straight, wishes


def _route(wires: Wires) -> list[Marks]:
    """Fill one row after another with tracks, until every wire is above its ends."""
    waiting = {start: ends for start, ends in wires.items() if ends != {start}}
    falling = set(wires)  # the columns where a wire comes down into the next row
    rows = []
    while waiting:
        tracks = _next_tracks(waiting)
        for start in tracks:
            del waiting[start]
        if not tracks:
            # Each wire ends under the start of another. One steps aside to a free column.
            start = min(waiting)
            taken = falling.union(*waiting.values())
            free = next(x for x in count(start) if x not in taken)
            waiting[free] = waiting.pop(start)
            tracks = {start: {free}}
        falling.difference_update(tracks)
        row: Marks = {}
        for start, ends in tracks.items():
            row.update(_track(start, ends))
        rows.append(row | dict.fromkeys(falling, "│"))
        falling.update(*tracks.values())
    return rows


def _next_tracks(waiting: Wires) -> Wires:
    """As many wires as fit in one row. A wire waits while another is still above an end of it."""
    ready = [start for start, ends in waiting.items() if waiting.keys() & ends <= {start}]
    # Of two wires that head the same way, the one in front must turn first, or they cross twice.
    ready.sort(key=lambda start: start if min(waiting[start]) < start else -start)
    tracks: Wires = {}
    used: set[int] = set()
    for start in ready:
        ends = waiting[start]
        span = range(min(start, *ends), max(start, *ends) + 1)
        if used.isdisjoint(span):
            tracks[start] = ends
            used.update(span)
    return tracks


def _track(start: int, ends: set[int]) -> Marks:
    """A wire that comes down at `start`, runs sideways, and goes on down at each of `ends`."""
    left, right = min(start, *ends), max(start, *ends)
    marks = dict.fromkeys(range(left, right), "─")
    for x in {start, *ends}:
        arms = UP * (x == start) | DOWN * (x in ends) | LEFT * (x > left) | RIGHT * (x < right)
        marks[x] = JOINTS[arms]
    return marks
