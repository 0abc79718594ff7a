"""One function is registered on one target again, while the earlier registration still stands."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from teachgrad.debugger.replay.histories import holder_of
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.code import quote, receiver
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

UNBOUND_KINDS = ("pack", "unpack", "callback", "multi_grad", "retain_grad")
MIN_PILE_ROUNDS = 3


@dataclass
class Copies:
    hooks: dict[int, events.Hook] = field(default_factory=dict)
    rounds: int = 1  # how often the list grew after it had fired
    has_fired: bool = False


class DuplicateHooks(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._copies: BoundedDict[Hashable, Copies] = BoundedDict()
        self._by_line: dict[events.Place | None, Finding] = {}  # two copies may yet become a pile

    def on_hook(self, hook: events.Hook) -> None:
        if hook.origin == "engine" or hook.kind in UNBOUND_KINDS:
            return
        copies = self._copies[_identity(hook)] = self._copies.get(_identity(hook)) or Copies()
        copies.rounds = copies.rounds + copies.has_fired if copies.hooks else 1
        copies.hooks[hook.id], copies.has_fired = hook, False

    def on_removed(self, event: events.Removed) -> None:
        history = self.segment.hooks.get(event.hook)
        if copies := history and self._copies.get(_identity(history.event)):
            copies.hooks.pop(event.hook, None)
            copies.rounds = min(copies.rounds, len(copies.hooks))

    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        history = self.segment.hooks.get(event.hook)
        copies = self._copies.get(_identity(history.event)) if history else None
        if history is None or copies is None:
            return
        hook, copies.has_fired = history.event, True
        if hook.owner and self.should_check("global", hook.at):
            yield from self._also_global(hook)
        if hook.late and self.should_check("copied", hook.defined):
            yield from self._copied(hook, event)
        if len(copies.hooks) < 2 or hook.id != next(reversed(copies.hooks)):
            return
        first = next(iter(copies.hooks.values()))
        if not self.should_check(first.at, hook.at, copies.rounds >= MIN_PILE_ROUNDS):
            return
        if copies.rounds >= MIN_PILE_ROUNDS and first.at == hook.at:
            self._by_line[hook.at] = self.run.finding(
                "hooks-pile-up",
                "fault",
                "handles",
                f"{self.run.hook(hook)} is registered again in every round and never removed. By "
                f"now there are {len(copies.hooks)} copies, and each of them fires.",
                "register it once, outside the loop, or keep the handle and `remove()` it.",
                (hook.at, "registered again here"),
                (event.at, "all copies fire from here"),
            )
        elif finding := self._twice(first, hook, len(copies.hooks), event):
            self._by_line.setdefault(hook.at, finding)

    def at_end(self) -> Iterable[Finding]:
        return self._by_line.values()

    def _twice(
        self, first: events.Hook, last: events.Hook, times: int, firing: events.Firing
    ) -> Finding | None:
        function = self._function(last)
        changes = self.segment.spans[firing.id].result is not None
        is_elsewhere = first.at != last.at
        if function != self._function(first):
            return None
        if is_elsewhere and not changes and self._surround_another(first, last):
            return None
        # One line may register different closures. Two identical lines rarely do.
        is_same = function and (is_elsewhere or not HookCode(self.run.code, last).is_closure())
        return self.run.finding(
            "hook-registered-twice",
            "fault" if is_same else "note",
            "handles",
            f"{self.run.hook(last)} is registered {times} times, so it fires that often"
            f"{', each time on the result of the last' * changes}.{self._aliases(first, last)}",
            "register it once, or `remove()` the first handle before registering again.",
            (last.at, "registered again here"),
            (first.at, "first registered here"),
            (firing.at, "fired from here"),
            evidence="inferred",
        )

    def _also_global(self, hook: events.Hook) -> Iterator[Finding]:
        everywhere = self._copies.get(_identity(replace(hook, owner=0)))
        if everywhere and everywhere.hooks:
            other = next(iter(everywhere.hooks.values()))
            yield self.run.finding(
                "hook-registered-twice",
                "note",
                "forward-order",
                f"{self.run.hook(hook)} is also registered for every module, so it fires twice.",
                "keep one of the two registrations.",
                (hook.at, "registered on the module here"),
                (other.at, "and globally here"),
            )

    def _copied(self, hook: events.Hook, firing: events.Firing) -> Iterator[Finding]:
        """Report a hook that `deepcopy` copied along with its module."""
        same = (each.event for each in self.segment.hooks.values() if not each.event.late)
        original = next((each for each in same if each.defined == hook.defined), None)
        if original and hook.defined and hook.owner not in (0, original.owner):
            yield self.run.finding(
                "hook-fired-again",
                "note",
                "copies",
                f"{self.run.hook(original)} also fires for `{self.names.module(hook.owner)}`: a "
                "`deepcopy` takes a module's hooks along, out of reach of the old handle.",
                "copy the model before registering the hook.",
                (firing.at, "fires for the copy here"),
                (original.at, "registered here"),
                evidence="inferred",
            )

    def _surround_another(self, first: events.Hook, last: events.Hook) -> bool:
        """Whether another hook lies between the two, which then show its input and output."""
        hooks = (each.event for each in self.segment.hooks.values())
        between = (each for each in hooks if first.id < each.id < last.id)
        return any(
            each.kind == last.kind and holder_of(each) == holder_of(last) for each in between
        )

    def _function(self, hook: events.Hook) -> str:
        call = self.run.code.at(hook.at)
        return ast.dump(call.args[0]) if isinstance(call, ast.Call) and call.args else ""

    def _aliases(self, first: events.Hook, last: events.Hook) -> str:
        one, other = (quote(receiver(self.run.code.at(each.at))) for each in (first, last))
        return f" `{one}` and `{other}` are one object." if one != other else ""


def _identity(hook: events.Hook) -> Hashable:
    return hook.kind, hook.name, hook.defined, holder_of(hook), hook.output
