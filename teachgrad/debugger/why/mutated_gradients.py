"""A hook changes in place a gradient that another branch of the graph is waiting for too."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.replay.numbers import brief, same_numbers, tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.finding import Finding


class MutatedGradients(Detector):
    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        hook, span = self.segment.hooks.get(event.hook), self.segment.spans[event.id]
        history, visits = self.segment.pass_around(span), enclosing(span, events.Visit)
        if not (hook and history and visits and span.end and span.end.mutated):
            return
        if hook.event.origin == "engine" or not self.should_check(
            hook.event.at, history.opening.at
        ):
            return
        pairs = zip(tensors_in(event.args), tensors_in(span.end.mutated), strict=False)
        changed = {old.storage: (old, new) for old, new in pairs if not same_numbers(old, new)}
        for node, deliveries in history.deliveries.items():
            visit = history.visits.get(node)
            if visit is None or visit.first < span.first:
                continue
            early = [each for each in deliveries if each.step <= span.first]
            shared = next(
                (t for t in tensors_in(d.value for d in early) if t.storage in changed), None
            )
            if shared and len(early) == 1:  # the sum of two is a new tensor
                old, new = changed[shared.storage]
                write = span.child(events.Written)
                sender = self.segment.nodes.get(early[0].sender)
                yield self.run.finding(
                    "gradient-mutated",
                    "fault",
                    "gradients-are-not-copied",
                    f"{self.run.hook(hook.event)} changes its gradient in place, from {brief(old)} "
                    f"to {brief(new)}. {self.names.node_type(early[0].sender)} sent that same "
                    f"tensor to `{self.names.edge(node)}`, whose gradient is now wrong too.",
                    "return a new tensor from the hook (`grad * 2` for `grad.mul_(2)`).",
                    (write.at if write else hook.event.defined, "changed in place here"),
                    (sender, "both operands get one gradient"),
                    (hook.event.at, "registered here"),
                )
                return
