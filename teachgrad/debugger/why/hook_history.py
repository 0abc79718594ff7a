"""Builds `why --hook`: each registration and firing, and each pass that left the hook out."""

from __future__ import annotations

from teachgrad.debugger.replay.histories import PassHistory, enclosing
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import outcome_of
from teachgrad.debugger.why.evidence import graph, silences
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.history import HistoryBuilder


class HookHistoryBuilder(HistoryBuilder):
    """Selects hooks by their function's name, their target's name or their line number."""

    subject = "hook"

    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run, name)
        self._numbers: BoundedDict[int, int] = BoundedDict()  # the registrations, counted from 1
        self._already_visited: BoundedDict[int, bool] = (
            BoundedDict()
        )  # those on one forward pass's nodes
        self._registrations = 0
        self.firing_steps: list[int] = []

    def on_hook(self, hook: events.Hook) -> None:
        if hook.origin == "engine" or hook.id in self._numbers:
            return
        is_its_line = hook.at is not None and self.name == str(hook.at[1])
        if not (
            self.matches(hook.name.strip("<>"), self.names.target(hook))
            or is_its_line
            or self.name == hook.name
        ):
            return
        self._registrations += 1
        self._numbers[hook.id] = self._registrations
        self.lines.update(self.run.locate(each, "")[:2] for each in (hook.at, hook.defined) if each)
        self.found_names.add(hook.name)
        verb = (
            "moves with its tensor"
            if hook.moved_from
            else f"is registered, to fire {kind_of(hook.kind).when}"
        )
        place = hook.at or hook.defined
        self.add_entry(place, f"#{self._registrations}, {self.run.hook(hook)}, {verb}")

    def on_removed(self, event: events.Removed) -> None:
        if event.hook in self._numbers:
            self.add_entry(event.at, f"#{self._numbers[event.hook]} is removed")

    def on_firing(self, event: events.Firing) -> None:
        if event.hook not in self._numbers or event.hook not in self.segment.hooks:
            return
        self.firing_steps.append(self.run.step)
        span, occasions = self.segment.spans[event.id], []
        passes = enclosing(span, events.Pass)
        if passes:
            occasions.append(
                "in " + " inside ".join(f"pass {each.opening.number}" for each in passes[:2])
            )
        node, calls = self.segment.node_around(span), graph.calls_around(self.segment, event)
        if calls:
            occasions.append(f"for the call on {self.run.where(calls[0].opening.at)}")
        elif node and node.event.at and not node.event.leaf:
            occasions.append(f"for the forward work on {self.run.where(node.event.at)}")
        given, left, how = outcome_of(self.segment, span)
        outcome = f": gets {brief(given)}" if self.segment.kind_of_hook(event.hook).subject else ""
        outcome += f", and makes it {brief(left)}" if how else ""
        outcome += f", and raises {span.error}" if span.error else ""
        self.add_entry(
            event.at,
            f"#{self._numbers[event.hook]} fires {', '.join(occasions)}".rstrip() + outcome,
        )

    def on_grad(self, event: events.GradChanged) -> None:
        node = self.segment.nodes.get(event.tensor.node) if event.how == "retained" else None
        for hook in self.segment.hooks_on(node) if node else ():
            if hook.event.kind == "retain_grad" and hook.event.id in self._numbers:
                self.firing_steps.append(self.run.step)
                self.add_entry(
                    event.at, f"#{self._numbers[hook.event.id]} stores {brief(event.after)}"
                )

    def on_skipped(self, event: events.Skipped) -> None:
        history = self.segment.pass_around(self.segment.spans.get(event.span))
        if history and event.hook in self._numbers:
            why = "it reaches the module's input without a `grad_output` from its output"
            self.add_entry(
                history.opening.at,
                f"pass {history.opening.number} skips #{self._numbers[event.hook]}: {why}",
            )

    def on_call(self, call: events.Call) -> None:
        for hook in self.segment.hooks_of(call.module) if call.direct else ():
            if hook.event.id in self._numbers and hook.is_on(self.run.step):
                self.add_entry(
                    call.at, f"a direct `forward()` leaves out #{self._numbers[hook.event.id]}"
                )

    def after_pass(self, history: PassHistory) -> None:
        first, last = history.span.first, history.span.last
        for hook_id, number in self._numbers.items() if self.has_room else ():
            hook = self.segment.hooks.get(hook_id)
            if hook is None or hook.born > first or hook.skips or hook.removed < first:
                continue
            is_used_up = hook_id in self._already_visited
            if hook.event.node:
                self._already_visited[hook_id] = True
            if is_used_up or any(first <= each.first <= last for each in hook.firings):
                continue
            if reason := silences.why_missed(self.run, hook, history):
                place = reason.clues[0][0] if reason.clues else None
                place = self.run.place_of(place) or history.opening.at
                self.add_entry(
                    place, f"pass {history.opening.number} leaves out #{number}: {reason.cause}"
                )

    def summary(self) -> str:
        registrations = count(self._registrations, "registration")
        return f"Hook `{self.name}`: {registrations}, {count(len(self.firing_steps), 'firing')}."
