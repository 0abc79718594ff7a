"""What a branch, or a run after an edit, has changed: the first difference, and the gradients."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from teachgrad.debugger.diff import Tolerance, compare
from teachgrad.debugger.diff.report import report
from teachgrad.debugger.diff.values import mismatch
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.replay.origins import step_showing
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import count, printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value

# Both runs are on one engine with the same seeds, so a small difference is a real one.
TOLERANCE = Tolerance(1e-6, 0.0)


class Gradient(NamedTuple):
    """One that differs, as it is in the first pass in which it does."""

    name: str  # "w.grad", or "gradient of h" for one that only flows through
    in_pass: int
    before: Value
    after: Value
    passes: int = 1  # in which it differs

    def __str__(self) -> str:
        later = f", and in {count(self.passes - 1, 'later pass', 'later passes')}"
        when = f"pass {self.in_pass}{later if self.passes > 1 else ''}"
        return printable(f"{self.name}  {brief(self.before)} → {brief(self.after)}  ({when})")


@dataclass(frozen=True, repr=False)
class Changes:
    step: int | None  # of the first difference, in the second run. None if there is none
    report: list[str]  # as `teachgrad diff` prints it: A is the original
    gradients: list[Gradient]
    unchanged: int  # how many other gradients there are

    def gradient_lines(self) -> list[str]:
        total = count(len(self.gradients) + self.unchanged, "gradient")
        if not self.gradients:
            return [f"None of the {total} changed, as far as the traces show."]
        return [f"{len(self.gradients)} of {total} changed:", *(f"  {g}" for g in self.gradients)]

    def __repr__(self) -> str:
        return "\n".join([*self.report, "", *self.gradient_lines()])


def changes_between(original: Replay, other: Replay) -> Changes:
    comparison = compare(original, other, TOLERANCE)
    step = None
    if first := comparison.first:
        fact = first.sides[1] or first.before[1]
        step = step_showing(fact.segment, fact.event) if fact else 1
    before, after = dict(_gradients(original)), dict(_gradients(other))
    keys = sorted(before | after, key=lambda key: key[0])
    changed: dict[str, Gradient] = {}
    for key in keys:
        number, name, _ = key
        if mismatch({name: before.get(key)}, {name: after.get(key)}, TOLERANCE):
            known = changed.get(name)
            found = Gradient(name, number, before.get(key), after.get(key))
            changed[name] = known._replace(passes=known.passes + 1) if known else found
    unchanged = {name for _, name, _ in keys} - changed.keys()
    lines = list(report(comparison, (original, other)))
    return Changes(step, lines, list(changed.values()), len(unchanged))


def _gradients(replay: Replay) -> Iterator[tuple[tuple[int, str, int], Value]]:
    """Each gradient with a name, by its pass, its name and how often the pass has used that."""
    replay.wait_until_indexed()
    uses: Counter[tuple[int, str]] = Counter()
    for segment in replay.segments():
        for event in segment.events:
            for name, value in _named_gradients(segment, event):
                if history := segment.pass_around(segment.spans.get(event.span)):
                    key = history.opening.number, name
                    uses[key] += 1
                    yield (*key, uses[key]), value


def _named_gradients(segment: Segment, event: events.Event) -> Iterator[tuple[str, Value]]:
    names = segment.names
    if isinstance(event, events.GradChanged) and event.how in ("accumulated", "retained"):
        yield f"{names.known(event.tensor.id) or 'a tensor'}.grad", event.after
    elif isinstance(event, events.Ran | events.Captured) and event.node in segment.nodes:
        if isinstance(event, events.Ran) and segment.nodes[event.node].event.leaf:
            return  # its `.grad` says more
        for output, grad in enumerate(event.grads):
            if name := names.variable(event.node, output):
                yield f"gradient of {name}", grad
