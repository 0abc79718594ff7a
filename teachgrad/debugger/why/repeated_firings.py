"""One registration fires more often than once a step."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from teachgrad.debugger.replay.histories import HookHistory, PassHistory, Span, enclosing
from teachgrad.debugger.replay.numbers import brief, tensors_in
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph, silences
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.code import quote
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

CODE = "hook-fired-again"


class Fired(NamedTuple):
    round: int  # the outermost call or pass
    opening: events.Pass | None
    node: int
    firing: events.Firing


class RepeatedFirings(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._last: BoundedDict[int, Fired] = BoundedDict()
        self._since_last_pass: dict[int, list[Span[events.Firing]]] = {}  # forward hooks' firings

    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        hook, span = self.segment.hooks.get(event.hook), self.segment.spans[event.id]
        if hook is None or hook.event.origin == "engine":
            return
        kind, history = hook.event.kind, self.segment.pass_around(span)
        *_, outermost = span.outwards()
        now = Fired(
            outermost.opening.id,
            history.opening if history else None,
            self._node_of(hook, span),
            event,
        )
        before = self._last.get(event.hook)
        self._last[event.hook] = now
        is_repeat = before is not None and before.round == now.round
        is_forward = kind in ("forward", "forward_pre")
        question = hook.event.at, outermost.opening.at
        if is_forward and history:
            if self.should_check(*question):
                yield self._recomputed(hook, history)
        elif hook.event.owner and is_repeat and (is_forward or "backward" in kind):
            if self.should_check(*question):
                firings = [f for f in hook.firings if outermost.first <= f.first <= outermost.last]
                during = f"pass {history.opening.number}" if history else "one forward pass"
                yield self._shared(hook, firings, during)
        elif is_forward and hook.event.owner:
            firings = self._since_last_pass.get(event.hook, [])
            self._since_last_pass[event.hook] = [*firings[-3:], span]
        elif (
            history and before and before.opening and not is_repeat and now.node == before.node != 0
        ):
            if self.should_check(*question):
                yield self._second_pass(hook, before.opening, history, [before.firing, event])
        elif (
            "backward" in kind
            and history
            and hook.removed <= span.first
            and self.should_check(*question)
        ):
            yield self._removed(hook, history)

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        """Report separate calls of a hooked module that feed the same loss."""
        fired, self._since_last_pass = self._since_last_pass, {}
        for hook_id, firings in fired.items():
            used = [each for each in firings if _feeds(each, history)]
            hook = self.segment.hooks.get(hook_id)
            if hook and len(used) > 1 and self.should_check(hook.event.at, "calls"):
                finding = self._shared(hook, used, f"the work for pass {history.opening.number}")
                yield replace(finding, severity="note")

    def on_grad(self, event: events.GradChanged) -> Iterator[Finding]:
        node = self.segment.nodes.get(event.tensor.node)
        if event.how != "retained" or event.before is None or node is None:
            return
        histories = [self.segment.pass_around(v) for v in node.visits if v.first <= self.run.step]
        hooks = [each for each in self.segment.hooks_on(node) if each.event.kind == "retain_grad"]
        yield self.run.finding(
            CODE,
            "note",
            "grad-fills-retained",
            f"`retain_grad` adds up every pass that reaches `{self.names.tensor(event.tensor)}`, "
            f"those of `grad()` too. Its `.grad` goes from {brief(event.before)} to "
            f"{brief(event.after)}.",
            "set its `.grad` to None between the passes.",
            *((each.opening.at, "adds to it") for each in histories[:-3:-1] if each),
            *((each.event.at, "retained here") for each in hooks),
        )

    def _node_of(self, hook: HookHistory, firing: Span[events.Firing]) -> int:
        """The node at which the hook fired, or 0 if firing in every pass is normal for it."""
        node = self.segment.node_around(firing)
        is_loose = hook.event.kind in ("pack", "unpack", "callback")
        return 0 if node is None or node.event.leaf or is_loose else node.event.id

    def _recomputed(self, hook: HookHistory, history: PassHistory) -> Finding:
        visits = (
            each for each in history.visits.values() if each.first <= self.run.step <= each.last
        )
        node = next((self.segment.nodes.get(each.opening.node) for each in visits), None)
        calls = self.run.code.calls
        starts = [*calls.get("checkpoint", ()), *calls.get("checkpoint_sequential", ())]
        is_reentrant = node is not None and "Checkpoint" in node.event.name
        place = node.event.at if node and is_reentrant else next(iter(starts), None)
        return self.run.finding(
            CODE,
            "note",
            "reentrant-checkpoint" if is_reentrant else "non-reentrant-checkpoint",
            f"{self.run.hook(hook.event)} fires in the forward pass, and again in "
            f"{self.run.named_pass(history.opening)}, where checkpointing runs the module anew.",
            "make the hook safe to repeat, or have it ignore calls that are made during backward.",
            (place, "checkpointed here"),
            (hook.event.at, "registered here"),
            (history.opening.at, "run again from here"),
        )

    def _shared(
        self, hook: HookHistory, firings: list[Span[events.Firing]], during: str
    ) -> Finding:
        places = list(dict.fromkeys(filter(None, map(self._call_of, firings))))
        kept = [each for each in HookCode(self.run.code, hook.event).kept() if each.overwrites]
        # Keeping only the last value may be intended in a loop, but rarely for separate calls.
        is_lost = bool(kept) and len(places) > 1
        lost = f" `{quote(kept[0].store)}` keeps only the last." if kept else ""
        return self.run.finding(
            CODE,
            "fault" if is_lost else "note",
            "bound-per-call",
            f"{self.run.hook(hook.event)} fires {len(firings)} times in {during}, once for each "
            f"call of that module ({listed(dict.fromkeys(map(self.run.where, places)))}).{lost}",
            "give each use a module of its own, or collect the firings in a list.",
            *((each, "called here") for each in sorted(places)[:4]),
            (hook.event.at, "registered once here"),
            (kept[0].value if kept else None, "overwritten here"),
            evidence="inferred" if kept else "seen",
        )

    def _call_of(self, firing: Span[events.Firing]) -> events.Place | None:
        if calls := graph.calls_around(self.segment, firing.opening):
            return calls[0].opening.at
        node = self.segment.node_around(firing)
        return node.event.at if node else None

    def _second_pass(
        self,
        hook: HookHistory,
        earlier: events.Pass,
        history: PassHistory,
        firings: list[events.Firing],
    ) -> Finding:
        values = listed(brief(each.args[-1]) for each in firings if each.args)
        is_double = earlier.create_graph
        why = "differentiates the first one's result and so goes" if is_double else "goes again"
        changes = is_double and self.segment.spans[firings[-1].id].result is not None
        twice = " What it changes is applied in both, so it enters the second derivative twice."
        more = twice if changes else ""
        return self.run.finding(
            CODE,
            "note",
            "hooks-are-recorded" if changes else "refire-where-reached",
            f"{self.run.hook(hook.event)} fires in {self.run.named_pass(earlier)} and in "
            f"{self.run.named_pass(history.opening)}, which {why} through the same node. It gets "
            f"{values}.{more}",
            "if it is meant for one pass, `remove()` it before the other.",
            (history.opening.at, "fires again here"),
            (earlier.at, "fires here"),
            (hook.event.at, "registered once here"),
        )

    def _removed(self, hook: HookHistory, history: PassHistory) -> Finding:
        return self.run.finding(
            CODE,
            "note",
            "bound-per-call",
            f"{self.run.hook(hook.event)} fires although it was removed: each call of a module "
            "keeps the backward hooks that it had at that time.",
            "remove it before the forward pass.",
            (silences.removal(self.run, hook), "removed here"),
            (history.opening.at, "still fires here"),
            (hook.event.at, "registered here"),
        )


def _feeds(firing: Span[events.Firing], history: PassHistory) -> bool:
    calls = enclosing(firing, events.Call)
    return any(
        each.node in history.visits for call in calls[:1] for each in tensors_in([call.result])
    )
