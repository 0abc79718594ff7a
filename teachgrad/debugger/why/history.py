"""The base of `why --hook` and `why --grad`, which list all that happened to one subject."""

from __future__ import annotations

import difflib
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from teachgrad.debugger.text import listed, printable
from teachgrad.debugger.trace.events import Place
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding, Location

FIRST_ENTRIES = 24
LAST_ENTRIES = 6
MAX_NAMES = 500


class Entry(NamedTuple):
    step: int
    place: Location | None
    text: str


@dataclass(frozen=True)
class History:
    summary: str
    entries: list[Entry]  # of a long one, the beginning and the end
    left_out: int
    lines: frozenset[tuple[str, int]]  # a finding that names one of these is about it
    names: frozenset[str]  # and so is one that mentions one of these

    def concerns(self, finding: Finding) -> bool:
        is_named = any(
            f"`{name}{end}`" in finding.cause for name in self.names for end in ("", ".grad")
        )
        return is_named or any(place[:2] in self.lines for place in finding.places)


class UnknownName(ValueError):
    pass


class HistoryBuilder(Detector, ABC):
    subject = ""

    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run)
        self.name = name
        self.lines: set[tuple[str, int]] = set()
        self.found_names: set[str] = set()
        self._others: dict[str, None] = {}
        self._first: list[Entry] = []
        self._last: deque[Entry] = deque(maxlen=LAST_ENTRIES)
        self._count = 0

    @property
    def has_room(self) -> bool:
        """Whether the next entry is among the first, which are always shown."""
        return len(self._first) < FIRST_ENTRIES

    def matches(self, *names: str) -> bool:
        """Whether one of `names` is the subject's. `fc.weight` matches `model.fc.weight`."""
        if len(self._others) < MAX_NAMES:
            self._others.update(dict.fromkeys(filter(None, names)))
        wanted = self.name.removesuffix(".grad").removeprefix("self.")
        return any(name == wanted or name.endswith(f".{wanted}") for name in names)

    def add_entry(self, place: Place | None, text: str) -> None:
        entry = Entry(self.run.step, place and self.run.locate(place, ""), printable(text))
        (self._first if self.has_room else self._last).append(entry)
        self._count += 1

    @abstractmethod
    def summary(self) -> str: ...

    def history(self) -> History:
        if not self._count:
            close = difflib.get_close_matches(self.name, self._others, n=5, cutoff=0.5)
            known = listed(close or self._others, limit=8)
            hint = f"It has {known}." if known else "It has none."
            raise UnknownName(f"this run has no {self.subject} called {self.name}. {hint}")
        entries = [*self._first, *self._last]
        left_out = self._count - len(entries)
        return History(
            printable(self.summary()),
            entries,
            left_out,
            frozenset(self.lines),
            frozenset(self.found_names),
        )
