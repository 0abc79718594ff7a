"""Stage 1: put each box in a rank (a row of boxes), below all of its producers.

A value that is used further down than the next rank travels there in a lane: one column, kept
free in each rank on the way. All its consumers branch from that one lane. From here on, then,
every wire joins a rank to the very next one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from teachgrad.debugger.layout.shapes import Box


@dataclass(eq=False, slots=True)
class Slot:
    """The room taken by a box or a lane. A lane is the same slot in every rank it passes."""

    key: int  # of the box, or of the box whose value the lane carries
    width: int
    is_lane: bool = False
    x: int = 0

    @property
    def centre(self) -> int:
        return self.x + (self.width - 1) // 2

    @property
    def reach(self) -> tuple[int, int]:
        """The first and last column where a wire can attach: a box's corners are out."""
        return (self.x, self.x) if self.is_lane else (self.x + 1, self.x + self.width - 2)


class Link(NamedTuple):
    """A wire that enters a slot. `pin` is its arrow above a box, and the room for a label."""

    source: Slot
    pin: str
    argument: int = 0


Neighbours = dict[Slot, list[Slot]]


@dataclass
class Rank:
    """A row of slots from left to right, the wires into each, and its neighbours along wires."""

    slots: list[Slot] = field(default_factory=list)
    links: dict[Slot, list[Link]] = field(default_factory=dict)
    above: Neighbours = field(default_factory=dict)
    below: Neighbours = field(default_factory=dict)

    def add(self, slot: Slot, links: list[Link], previous: "Rank") -> None:
        self.slots.append(slot)
        self.links[slot] = links
        self.above[slot] = list(dict.fromkeys(link.source for link in links))
        self.below[slot] = []
        for source in self.above[slot]:
            previous.below[source].append(slot)


def rank(boxes: Sequence[Box]) -> list[Rank]:
    """The ranks from the top down, not yet ordered or placed."""
    producers = _producers(boxes)
    depth = _depths(producers)
    lane_ends = _lane_ends(producers, depth)
    ranks = [Rank() for _ in range(max(depth.values()) + 1)]
    carrier: dict[tuple[int, int], Slot] = {}  # by key and depth: the slot that has the value

    for box in boxes:
        here = depth[box.key]
        labels = dict(enumerate(box.labels))
        links = [
            Link(carrier[key, here - 1], "▼" + " " * labels.get(argument, 0), argument)
            for argument, key in producers[box.key].items()
        ]
        inside = max(box.width, sum(len(link.pin) for link in links), 1)
        carrier[box.key, here] = slot = Slot(box.key, inside + 2)
        ranks[here].add(slot, links, ranks[here - 1])

        lane = Slot(box.key, 1, is_lane=True)
        for passed in range(here + 1, lane_ends[box.key] + 1):
            ranks[passed].add(lane, [Link(carrier[box.key, passed - 1], "")], ranks[passed - 1])
            carrier[box.key, passed] = lane
    return ranks


def lane_slots(boxes: Sequence[Box]) -> int:
    """How many ranks the lanes pass in all. A layout's cost follows this plus `len(boxes)`."""
    producers = _producers(boxes)
    depth = _depths(producers)
    return sum(end - depth[key] for key, end in _lane_ends(producers, depth).items())


Producers = dict[int, dict[int, int]]


def _producers(boxes: Sequence[Box]) -> Producers:
    """For each box, the producer of each argument that gets a wire."""
    producers: Producers = {}
    for box in boxes:
        if box.key in producers:
            raise ValueError(f"Two boxes have the key {box.key}. Give each box its own.")
        producers[box.key] = {i: key for i, key in enumerate(box.inputs) if key in producers}
    return producers


def _depths(producers: Producers) -> dict[int, int]:
    """Outputs go as high as they can, and every other box sinks to just above its first use."""
    depth: dict[int, int] = {}
    for key, inputs in producers.items():
        depth[key] = max((depth[producer] + 1 for producer in inputs.values()), default=0)

    uses: dict[int, list[int]] = defaultdict(list)
    for key, inputs in reversed(producers.items()):
        if uses[key]:
            depth[key] = min(uses[key]) - 1
        for producer in inputs.values():
            uses[producer].append(depth[key])
    return depth


def _lane_ends(producers: Producers, depth: dict[int, int]) -> dict[int, int]:
    """The last rank that holds each value: the box's own, if it needs no lane."""
    ends = dict(depth)
    for key, inputs in producers.items():
        for producer in inputs.values():
            ends[producer] = max(ends[producer], depth[key] - 1)
    return ends
