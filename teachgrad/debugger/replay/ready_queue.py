"""The engine's ready queue at any step of a pass."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Stay(NamedTuple):
    """A node is in a queue from one step until just before another."""

    node: int
    since: int
    until: int


class Queue:
    """Going from one step to another applies only the changes between them, however long it is."""

    def __init__(self, stays: Iterable[Stay], rank: Callable[[int], Any]) -> None:
        ranked = sorted(stays, key=lambda stay: rank(stay.node))
        self._ranks = {stay.node: at for at, stay in enumerate(ranked)}
        self._changes = sorted(
            (step, stay.node)
            for stay in ranked
            if stay.since < stay.until
            for step in (stay.since, stay.until)
        )
        self._applied = 0
        self._nodes: list[int] = []

    def at(self, step: int) -> list[int]:
        """The nodes in it, by rank."""
        due = bisect.bisect_right(self._changes, step, key=lambda change: change[0])
        for _, node in self._changes[min(due, self._applied) : max(due, self._applied)]:
            place = bisect.bisect_left(self._nodes, self._ranks[node], key=self._ranks.__getitem__)
            if self._nodes[place : place + 1] == [node]:
                del self._nodes[place]
            else:
                self._nodes.insert(place, node)
        self._applied = due
        return self._nodes.copy()
