"""Two runs side by side: where they first differ, and how much. Both are read once, in step."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from teachgrad.debugger.diff.alignment import align
from teachgrad.debugger.diff.facts import Fact, Facts, Topic
from teachgrad.debugger.diff.rounding import Rounding
from teachgrad.debugger.diff.values import Tolerance, contrast, mismatch
from teachgrad.debugger.replay import Replay

__all__ = ["Comparison", "Difference", "Tolerance", "compare"]

USUAL = Tolerance()


class Difference(NamedTuple):
    topic: Topic
    sides: tuple[Fact | None, Fact | None]  # None where a run has nothing to set against the other
    before: tuple[Fact | None, Fact | None] = (None, None)  # what each run did last
    detail: str = ""


class Surplus(NamedTuple):
    """A hook that one run registers more often than the other."""

    side: int
    example: Fact
    in_own: int
    in_other: int


@dataclass
class Comparison:
    first: Difference | None = None
    first_in_structure: Difference | None = None
    matched: Counter[Topic] = field(default_factory=Counter)
    unmatched: tuple[Counter[Topic], Counter[Topic]] = field(
        default_factory=lambda: (Counter(), Counter())
    )
    values_compared: int = 0
    values_differing: int = 0
    values_within_rounding: int = 0  # past the tolerance, but explained by what went into them
    has_drift: bool = False  # an optimizer made real steps out of rounding noise
    extra_hooks: list[Surplus] = field(default_factory=list)
    is_partial: bool = False  # a recording stops before its run does

    def note(self, difference: Difference) -> None:
        self.first = self.first or difference
        if difference.topic != "values":
            self.first_in_structure = self.first_in_structure or difference


def compare(one: Replay, other: Replay, tolerance: Tolerance | None = USUAL) -> Comparison:
    """With no `tolerance`, values are not compared."""
    shared = set(one.header.observes) & set(other.header.observes)
    if one.header.engine != other.header.engine or "written" not in shared:
        shared -= {"written", "cut"}  # each engine has its own way to an operation's result
    runs = Facts(one, shared), Facts(other, shared)
    result = Comparison()
    rounding = Rounding(tolerance or USUAL, runs[0].owners)
    last: tuple[Fact | None, Fact | None] = None, None
    for a, b in align(*runs):
        if a and b and a.key == b.key:
            result.matched[a.topic] += a.is_counted
            if tolerance is not None:
                allowances = rounding.allowances(a, b)
                result.values_compared += bool(a.values)
                if a.values and mismatch(a.values, b.values, tolerance):
                    if detail := mismatch(a.values, b.values, tolerance, allowances):
                        result.values_differing += 1
                        result.note(Difference("values", (a, b), last, detail))
                    else:
                        result.values_within_rounding += 1
        elif (a is None and runs[0].has_broken_off) or (b is None and runs[1].has_broken_off):
            result.is_partial = True
        else:
            for counts, fact in zip(result.unmatched, (a, b), strict=True):
                if fact:
                    counts[fact.topic] += fact.is_counted
            topics = [fact.topic for fact in (a, b) if fact]
            topic = "hooks" if "hooks" in topics else topics[0]
            result.note(Difference(topic, (a, b), last, _differing_flags(a, b)))
        last = a or last[0], b or last[1]
    result.has_drift = rounding.has_drift
    if not result.is_partial:
        _compare_registrations(runs, result)
    return result


def _differing_flags(a: Fact | None, b: Fact | None) -> str:
    ours, theirs = a.flags if a else {}, b.flags if b else {}
    differing = [name for name in ours if name in theirs and ours[name] != theirs[name]]
    return "; ".join(contrast(name, ours[name], theirs[name]) for name in differing)


def _compare_registrations(runs: tuple[Facts, Facts], result: Comparison) -> None:
    """Apart from the rest, as one recorder may hear of a hook later than another."""
    for side, (own, other) in enumerate([runs, runs[::-1]]):
        for key in own.registrations - other.registrations:
            fact = own.registered[key]
            result.extra_hooks.append(
                Surplus(side, fact, own.registrations[key], other.registrations[key])
            )
            result.note(Difference("hooks", (None, fact) if side else (fact, None)))
