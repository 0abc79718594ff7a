"""Pairing the facts of two runs, in bounded memory however long they are."""

from __future__ import annotations

import difflib
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import zip_longest
from typing import TypeAlias

from teachgrad.debugger.diff.facts import Fact
from teachgrad.debugger.trace import events

Pair: TypeAlias = tuple[Fact | None, Fact | None]

IN_STEP = 6  # after so many equal facts in a row, the runs are taken to be in step again
LOOKAHEAD = 20_000
SMALL_GAP = 200  # within one, single facts are paired too


class _Ahead:
    """The facts of one run that are not paired yet."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._source = iter(facts)
        self._waiting: deque[Fact] = deque()

    def key(self, at: int) -> Hashable:
        """None beyond the end."""
        while len(self._waiting) <= at:
            if (fact := next(self._source, None)) is None:
                return None
            self._waiting.append(fact)
        return self._waiting[at].key

    def starts_a_pass(self, at: int) -> bool:
        return isinstance(self._waiting[at].event, events.Pass)

    def take(self, count: int) -> list[Fact]:
        self.key(count)
        return [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]


def align(one: Iterable[Fact], other: Iterable[Fact]) -> Iterator[Pair]:
    """Each fact once, in order: with its equal, with what stands in its place, or alone."""
    a, b = _Ahead(one), _Ahead(other)
    while a.key(0) is not None or b.key(0) is not None:
        if a.key(0) == b.key(0) or None in (a.key(0), b.key(0)):
            yield from zip_longest(a.take(1), b.take(1))
        else:
            # A training loop repeats itself, so a near match may belong to another round.
            gap = _gap(a, b, within_pass=True) or _gap(a, b, within_pass=False)
            from_a, from_b = gap or (LOOKAHEAD, LOOKAHEAD)
            yield from _pair_within(a.take(from_a), b.take(from_b))


def _gap(a: _Ahead, b: _Ahead, *, within_pass: bool) -> tuple[int, int] | None:
    """How many facts of each come before the nearest point at which they are in step."""
    seen: dict[_Ahead, dict[Hashable, int]] = {a: {}, b: {}}
    searching = [a, b]
    for at in range(LOOKAHEAD):
        for side in searching.copy():
            run = tuple(map(side.key, range(at, at + IN_STEP)))
            seen[side].setdefault(run, at)
            if run in seen[a] and run in seen[b]:
                return seen[a][run], seen[b][run]
            if run[0] is None or (within_pass and side.starts_a_pass(at)):
                searching.remove(side)
        if not searching:
            break
    return None


def _pair_within(a: list[Fact], b: list[Fact]) -> Iterator[Pair]:
    for start in range(0, max(len(a), len(b)), SMALL_GAP):
        part_a, part_b = a[start : start + SMALL_GAP], b[start : start + SMALL_GAP]
        keys = [fact.key for fact in part_a], [fact.key for fact in part_b]
        for _, i, i_end, j, j_end in difflib.SequenceMatcher(None, *keys, False).get_opcodes():
            yield from zip_longest(part_a[i:i_end], part_b[j:j_end])
