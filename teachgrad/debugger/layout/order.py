"""Stage 2: sort each rank from left to right, so that few wires cross.

Finding the best order is NP-hard. We start from a depth-first walk, which draws a tree with no
crossing at all, and then sweep down and up, moving each slot to the average position (the
barycentre) of its neighbours. A lane follows only itself, so two lanes never swap sides: that
is what lets the next stage keep each of them in one column.
"""

from bisect import bisect_right
from itertools import pairwise

from teachgrad.debugger.layout.rank import Neighbours, Rank, Slot

SWEEPS = 6


def order(ranks: list[Rank]) -> None:
    """Leave each rank's slots in the best order that any sweep found."""
    _walk_from_outputs(ranks)
    _sweep_up(ranks)
    best, fewest = [rank.slots for rank in ranks], _crossings(ranks)
    for sweep in [_sweep_down, _sweep_up] * (SWEEPS // 2):
        if fewest == 0:
            break
        sweep(ranks)
        if (crossings := _crossings(ranks)) < fewest:
            best, fewest = [rank.slots for rank in ranks], crossings
    for rank, slots in zip(ranks, best, strict=True):
        rank.slots = slots


def _walk_from_outputs(ranks: list[Rank]) -> None:
    """Order the slots as a depth-first walk up the wires meets them."""
    height: dict[Slot, int] = {}  # of the tallest pile of slots that ends here
    for rank in ranks:
        for slot, sources in rank.above.items():
            height[slot] = 1 + max((height[source] for source in sources), default=0)

    met: list[dict[Slot, None]] = [{} for _ in ranks]
    stack = [
        (slot, depth, 0)
        for depth, rank in enumerate(ranks)
        for slot in reversed(rank.slots)
        if not rank.below[slot]
    ]
    while stack:
        slot, depth, lean = stack.pop()
        if slot in met[depth]:
            continue
        met[depth][slot] = None
        sources = _balanced(ranks[depth].above[slot], height, lean)
        for i, source in reversed(list(enumerate(sources))):
            stack.append((source, depth - 1, lean + 2 * i - (len(sources) - 1)))
    for rank, slots in zip(ranks, met, strict=True):
        rank.slots = list(slots)


def _balanced(sources: list[Slot], height: dict[Slot, int], lean: int) -> list[Slot]:
    """The sources in argument order, but with the trunk moved towards the middle.

    `lean` is how far right of the output the walk has strayed, in half boxes. A chain with a
    parameter on the same side at every step would stray on and on, like a staircase.
    """
    if len(sources) < 2:
        return sources
    trunk = max(sources, key=height.__getitem__)
    others = [source for source in sources if source is not trunk]
    if any(source.is_lane or height[source] == height[trunk] for source in others) or trunk.is_lane:
        return sources
    was = sources.index(trunk)
    at = min(range(len(sources)), key=lambda i: (abs(lean + 2 * i - len(others)), abs(i - was)))
    return [*others[:at], trunk, *others[at:]]


def _sweep_down(ranks: list[Rank]) -> None:
    for upper, lower in pairwise(ranks):
        lower.slots = _by_barycentre(lower.slots, lower.above, upper.slots)


def _sweep_up(ranks: list[Rank]) -> None:
    for lower, upper in pairwise(reversed(ranks)):
        upper.slots = _by_barycentre(upper.slots, upper.below, lower.slots)


def _by_barycentre(slots: list[Slot], neighbours: Neighbours, fixed: list[Slot]) -> list[Slot]:
    """Sort `slots` by where their neighbours are in `fixed`. A slot with none stays put."""
    position = {slot: i for i, slot in enumerate(fixed)}

    def barycentre(slot: Slot) -> float:
        if slot in position:  # a lane that goes on
            return position[slot]
        return sum(position[other] for other in neighbours[slot]) / len(neighbours[slot])

    moved = iter(sorted((slot for slot in slots if neighbours[slot]), key=barycentre))
    return [next(moved) if neighbours[slot] else slot for slot in slots]


def _crossings(ranks: list[Rank]) -> int:
    """Count the pairs of wires that leave a rank in one order and arrive in the other."""
    count = 0
    for upper, lower in pairwise(ranks):
        position = {slot: i for i, slot in enumerate(upper.slots)}
        starts: list[int] = []  # of the wires that arrive further left, sorted
        for slot in lower.slots:
            for start in sorted(map(position.__getitem__, lower.above[slot])):
                at = bisect_right(starts, start)
                count += len(starts) - at
                starts.insert(at, start)
    return count
