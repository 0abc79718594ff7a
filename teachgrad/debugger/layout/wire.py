"""Stage 4: join a rank to the one above it, in as few rows as we can.

└──┬─────┬┘ │       A wire that falls straight needs no row. The others each run sideways
   │ ┌───│──┤       along a track, and share a row where they do not overlap.
   │ │   └┐ │
┌──▼0▼1┐ ┌▼─...     ├ ┤ ┬ ┴ ┼ are always junctions. At a crossing, the │ is unbroken.
"""

from collections import defaultdict
from itertools import count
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
    """The marks on the bottom borders above, the rows between, and the top borders below."""

    outlets: Marks
    tracks: list[Marks]
    pins: Marks


def wire(rank: Rank) -> Wiring:
    """Draw the wires that enter `rank`."""
    outlets: Marks = {}
    pins: Marks = {}
    wires: Wires = defaultdict(set)
    for slot, links in rank.links.items():
        for (source, pin), end in _arrivals(slot, links):
            start = clamp(end, *source.reach)
            wires[start].add(end)
            pins.update(enumerate(pin, end))
            if not source.is_lane:
                outlets[start] = "┬"
    return Wiring(outlets, _route(wires), pins)


def _arrivals(slot: Slot, links: list[Link]) -> list[tuple[Link, int]]:
    """The column where each link arrives: if possible, straight under its source."""
    if slot.is_lane:
        return [(links[0], slot.x)]
    links = sorted(links, key=lambda link: link.source.x)
    first, last = slot.reach
    padding = 1 if sum(len(link.pin) + 1 for link in links) <= slot.width - 2 else 0
    wishes = []
    for source, pin in links:
        high = last + 1 - len(pin)
        left, right = (clamp(column, first, high) for column in source.reach)
        is_straight = source.reach[0] <= left <= source.reach[1]
        weight = 1 / (right - left + 1) ** 2 if is_straight else 1e-6
        wishes.append(Wish((left + right) // 2, weight, len(pin) + padding, first, high))
    return list(zip(links, spread(wishes), strict=True))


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
    spans = sorted(
        (min(start, *ends), max(start, *ends), start)
        for start, ends in waiting.items()
        if not any(end in waiting for end in ends - {start})
    )
    tracks: Wires = {}
    used_up_to = -1
    for left, right, start in spans:
        if left > used_up_to:
            tracks[start] = waiting[start]
            used_up_to = right
    return tracks


def _track(start: int, ends: set[int]) -> Marks:
    """A wire that comes down at `start`, runs sideways, and goes on down at each of `ends`."""
    left, right = min(start, *ends), max(start, *ends)
    marks = dict.fromkeys(range(left, right), "─")
    for x in {start, *ends}:
        arms = UP * (x == start) | DOWN * (x in ends) | LEFT * (x > left) | RIGHT * (x < right)
        marks[x] = JOINTS[arms]
    return marks
