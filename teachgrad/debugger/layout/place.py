"""Stage 3: give each slot a column, so that wires fall straight and the picture stays narrow.

A wire that bends costs a row of the screen; one that falls straight costs none. It can fall
straight whenever its two ends overlap, so we sweep down and up, drawing each slot towards its
neighbours. The first sweeps let the lanes find a column. They then stay there, and the last
sweeps settle the boxes between them.
"""

from collections.abc import Callable
from graphlib import TopologicalSorter
from itertools import pairwise

from teachgrad.debugger.layout.nudge import Rule, nudge
from teachgrad.debugger.layout.rank import Neighbours, Rank, Slot
from teachgrad.debugger.layout.spread import Wish, clamp, spread

GAP = 1  # blank columns between two slots
PANE_WIDTH = 48  # up to here, width is spent freely to save rows
SPARE_WIDTH = 4  # what a picture that is wider anyway may spend

Columns = dict[Slot, int]


def place(ranks: list[Rank], room: int = PANE_WIDTH) -> None:
    """Set every slot's `x`. The leftmost is 0."""
    packing = _Packing(ranks)
    low = packing.push_right(lambda slot: 0)
    tightest = max(x + slot.width for slot, x in low.items())
    width = room if tightest <= room else tightest + SPARE_WIDTH
    high = packing.push_left(lambda slot: width - slot.width)
    for slot in low:
        slot.x = (low[slot] + high[slot]) // 2

    _sweep(ranks, low, high)

    # Each rank moved the lanes to suit itself, so they may now leave a box elsewhere no room.
    # Pushing them apart to the right mends that, as does pushing left, and so their average.
    right = packing.push_right(lambda slot: slot.x if slot.is_lane else 0)
    left = packing.push_left(lambda slot: slot.x if slot.is_lane else high[slot])
    for slot in low:
        if slot.is_lane:
            slot.x = low[slot] = high[slot] = (left[slot] + right[slot]) // 2

    _sweep(ranks, low, high)
    nudge(ranks, packing.rules, width)

    margin = min(slot.x for slot in low)
    for slot in low:
        slot.x -= margin


class _Packing:
    """The rules that keep slots apart, listed from the left of the picture to the right."""

    def __init__(self, ranks: list[Rank]) -> None:
        before: Neighbours = {slot: [] for rank in ranks for slot in rank.slots}
        for left, right in dict.fromkeys(pair for rank in ranks for pair in pairwise(rank.slots)):
            before[right].append(left)
        self.slots = list(TopologicalSorter(before).static_order())
        self.rules = [
            Rule(left, right, left.width + GAP) for right in self.slots for left in before[right]
        ]

    def push_right(self, start: Callable[[Slot], int]) -> Columns:
        """Put each slot at `start(slot)`, or further right if another is in the way."""
        x = {slot: start(slot) for slot in self.slots}
        for left, right, distance in self.rules:
            x[right] = max(x[right], x[left] + distance)
        return x

    def push_left(self, start: Callable[[Slot], int]) -> Columns:
        """Put each slot at `start(slot)`, or further left if another is in the way."""
        x = {slot: start(slot) for slot in self.slots}
        for left, right, distance in reversed(self.rules):
            x[left] = min(x[left], x[right] - distance)
        return x


def _sweep(ranks: list[Rank], low: Columns, high: Columns) -> None:
    """Move each rank towards the one above it, and then each towards the one below."""
    down = [(rank.slots, rank.above) for rank in ranks[1:]]
    up = [(rank.slots, rank.below) for rank in reversed(ranks[:-1])]
    for slots, neighbours in down + up:
        wishes = [
            Wish(*_pull(slot, neighbours[slot]), slot.width + GAP, low[slot], high[slot])
            for slot in slots
        ]
        for slot, x in zip(slots, spread(wishes), strict=True):
            slot.x = x


def _pull(slot: Slot, neighbours: list[Slot]) -> tuple[float, float]:
    """Where `slot` would like to be, and how strongly."""
    if not neighbours:
        return slot.x, 0.001
    if slot in neighbours:  # a lane that goes on
        return slot.x, 100
    guides = [other for other in neighbours if not other.is_lane] or neighbours
    x = slot.x + sum(other.centre for other in guides) // len(guides) - slot.centre

    first, last = (column - slot.x for column in slot.reach)
    least = max(other.reach[0] for other in neighbours) - last + (not slot.is_lane)
    most = min(other.reach[1] for other in neighbours) - first
    if least <= most:  # it can overlap them all
        x = clamp(x, least, most)
    # A wide box can give way further than a narrow one before its wires have to bend.
    return x, 1 / (slot.width + guides[0].width)
