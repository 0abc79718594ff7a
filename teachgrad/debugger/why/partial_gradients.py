"""Finds hooks on a leaf that get its gradient in several parts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from teachgrad.debugger.replay.histories import (
    HookHistory,
    NodeHistory,
    PassHistory,
    Span,
    enclosing,
)
from teachgrad.debugger.replay.numbers import as_float, brief, stats_of
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.code import quote
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.evidence.run import Clue
from teachgrad.debugger.why.finding import Finding

CODE = "hook-saw-partial-gradient"


class PartialGradients(Detector):
    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        if not self.segment.hooks:
            return
        parts: dict[int, list[Span[events.Visit]]] = defaultdict(list)  # by hook
        for each in graph.with_nested(self.segment, history):
            for visit in each.visits.values():
                node = self.segment.nodes.get(visit.opening.node)
                for firing in visit.children if node and node.event.leaf else ():
                    if isinstance(firing, events.Firing) and firing.hook in self.segment.hooks:
                        parts[firing.hook].append(visit)
        for hook_id, visits in parts.items():
            hook = self.segment.hooks[hook_id]
            if hook.event.origin == "engine":
                continue
            if len(visits) > 1 and self.should_check(hook.event.at, history.opening.at):
                yield self._split(hook, sorted(visits, key=lambda each: each.first), history)
            elif len(visits) == 1 and hook.event.kind == "tensor":
                yield from self._accumulated(hook, visits[0], history)

    def _split(
        self, hook: HookHistory, visits: list[Span[events.Visit]], history: PassHistory
    ) -> Finding:
        code = HookCode(self.run.code, hook.event)
        blocks = [outer for each in visits for outer in enclosing(each, events.Visit)[1:2]]
        block = self.segment.nodes.get(blocks[0].opening.node) if blocks else None
        is_checkpoint = block is not None and "Checkpoint" in block.event.name
        call = code.not_additive() if self._acts(hook) else None
        kept = [each for each in code.kept() if each.overwrites]
        harm = f" `{quote(call)}` is applied to each part, and not to their sum." if call else ""
        harm = harm or (f" `{quote(kept[0].store)}` keeps only the last." if kept else "")
        if hook.event.kind != "tensor" and not call:
            harm = ""  # the last firing sees all of `.grad`
        values = listed(brief(each.opening.grads[0]) for each in visits if each.opening.grads)
        nesting = "a reentrant checkpoint" if is_checkpoint else "a node"
        uses: list[Clue] = [(each.event.at, "used here") for each in self._users(visits)]
        return self.run.finding(
            CODE,
            "fault" if harm else "note",
            "reentrant-checkpoint" if is_checkpoint else "passes-nest",
            f"{self.run.hook(hook.event)} fires {len(visits)} times in one `backward()`, with the "
            f"parts {values}: {nesting} runs a nested pass of its own, and each pass delivers "
            f"separately.{harm}",
            f"{'pass `use_reentrant=False`, or ' * is_checkpoint}work on `.grad` after backward.",
            (block, "starts a nested pass"),
            *uses[:3],
            (hook.event.at, "registered here"),
            (history.opening.at, "one backward"),
            step=visits[1].first,
            evidence="inferred" if harm else "seen",
        )

    def _acts(self, hook: HookHistory) -> bool:
        """Whether the hook returns a value, writes to a tensor or steps an optimizer."""
        return any(
            each.result is not None
            or each.child(events.Written)
            or each.child(events.OptimizerStep)
            for each in hook.firings
        )

    def _users(self, visits: list[Span[events.Visit]]) -> Iterator[NodeHistory]:
        for visit in visits:
            history = self.segment.pass_around(visit)
            for each in history.deliveries.get(visit.opening.node, ())[:1] if history else ():
                if each.sender in self.segment.nodes:
                    yield self.segment.nodes[each.sender]

    def _accumulated(
        self, hook: HookHistory, visit: Span[events.Visit], history: PassHistory
    ) -> Iterator[Finding]:
        change = visit.child(events.GradChanged)
        stats = stats_of(change.before) if change and change.before else None
        if not (
            change and stats and stats.norm and self.should_check(hook.event.at, "accumulated")
        ):
            return
        total = stats_of(change.after) if change.after else None
        has_grown = total is not None and as_float(total.norm) > as_float(stats.norm)
        if (
            has_grown
            and self._acts(hook)
            and (call := HookCode(self.run.code, hook.event).not_additive())
        ):
            yield self.run.finding(
                CODE,
                "note",
                "accumulate-in-place",
                f"{self.run.hook(hook.event)} sees only this pass's part of the gradient. `.grad` "
                f"already holds {brief(change.before)}, so `{quote(call)}` does not bound the "
                f"total, {brief(change.after)}.",
                "to limit the total, work on `.grad` after the last `backward()`.",
                (hook.event.at, "registered here"),
                (history.opening.at, "adds to `.grad` here"),
                step=visit.first,
                evidence="inferred",
            )
