"""The end of stage 3: where wires only just miss, nudge the slots until they fall straight.

"These two do not collide" and "this wire is straight" are both rules of one form: a slot starts
at least so many columns right of another. To win back a row, we add the rules for its wires and
push slots one way until every rule holds again. If that moves any slot too far, we give it up.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from teachgrad.debugger.layout.rank import Rank, Slot

FURTHEST = 12  # columns that one nudge may move a slot
RIGHT, LEFT = 1, -1


class Rule(NamedTuple):
    """`second.x` is at least `first.x + distance`."""

    first: Slot
    second: Slot
    distance: int

    @property
    def shortfall(self) -> int:
        return self.first.x + self.distance - self.second.x


def nudge(ranks: list[Rank], spacing: Iterable[Rule], width: int) -> None:
    """Straighten what we can, keeping the `spacing` rules and staying within `width` columns."""
    book = _RuleBook(width)
    book.add(spacing)
    for rules in sorted(map(_straight_wires, ranks), key=_shortfall):
        if _shortfall(rules) <= FURTHEST:
            book.try_to_add(rules)


def _shortfall(rules: list[Rule]) -> int:
    return max((rule.shortfall for rule in rules), default=0)


def _straight_wires(rank: Rank) -> list[Rule]:
    """Two rules for each wire into `rank`, which leave room for its pin under its source."""
    rules = []
    for slot, links in rank.links.items():
        if links and links[0].source is slot:  # a lane that goes on
            continue
        first, last = (column - slot.x for column in slot.reach)
        if not slot.is_lane:
            last += 1 - sum(len(link.pin) for link in links)
        for source, pin, _ in sorted(links, key=lambda link: link.source.x):
            left, right = (column - source.x for column in source.reach)
            rules += [Rule(slot, source, first - right), Rule(source, slot, left - last)]
            first, last = first + len(pin), last + len(pin)
    return rules


class _RuleBook:
    """The rules in force, filed by who pushes whom."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.pushes: dict[tuple[Slot, int], list[tuple[Slot, int]]] = defaultdict(list)

    def add(self, rules: Iterable[Rule]) -> None:
        for first, second, distance in rules:
            self.pushes[first, RIGHT].append((second, distance))
            self.pushes[second, LEFT].append((first, distance))

    def try_to_add(self, rules: list[Rule]) -> None:
        """Adopt all of `rules`, moving the slots as little as we can, or else none of them."""
        self.add(rules)
        tries = [self._push(rules, way) for way in (RIGHT, LEFT)]
        if options := [moves for moves in tries if moves is not None]:
            least = min(options, key=lambda moves: sum(map(abs, moves.values())))
            for slot, move in least.items():
                slot.x += move
        else:
            for first, second, _ in rules:
                self.pushes[first, RIGHT].pop()
                self.pushes[second, LEFT].pop()

    def _push(self, rules: list[Rule], way: int) -> dict[Slot, int] | None:
        """The least moves, all one `way`, that make the new `rules` hold. None if too large."""
        moves: dict[Slot, int] = {}
        pushers = [r.first if way == RIGHT else r.second for r in rules if r.shortfall > 0]
        while pushers:
            pusher = pushers.pop()
            for slot, distance in self.pushes[pusher, way]:
                x = pusher.x + moves.get(pusher, 0) + way * distance
                if way * (x - slot.x) > abs(moves.get(slot, 0)):
                    if abs(x - slot.x) > FURTHEST or not 0 <= x <= self.width - slot.width:
                        return None
                    moves[slot] = x - slot.x
                    pushers.append(slot)
        return moves
