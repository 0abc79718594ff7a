"""One registration fires more often than once a step."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import graph
from teachgrad.debugger.diagnose.evidence.code import quote
from teachgrad.debugger.diagnose.evidence.hook_code import HookCode
from teachgrad.debugger.diagnose.evidence.run import Recent, Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.numbers import brief
from teachgrad.debugger.stories import HookStory, PassStory, Span, enclosing
from teachgrad.debugger.text import listed
from teachgrad.recording import events

CODE = "hook-fired-again"


class RepeatedFirings(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._last: Recent[int, tuple[int, events.Pass | None]] = Recent()  # its round and pass

    def on_firing(self, event: events.Firing) -> Iterator[Finding]:
        hook, span = self.chapter.hooks.get(event.hook), self.chapter.spans[event.id]
        if hook is None or hook.event.origin == "engine":
            return
        kind, story = hook.event.kind, self.chapter.pass_around(span)
        outermost = [span, *span.outwards()][-1]
        before, earlier = self._last.get(event.hook, (0, None))
        self._last[event.hook] = outermost.opening.id, story and story.opening
        is_repeat, is_forward = before == outermost.opening.id, kind in ("forward", "forward_pre")
        if is_forward and story:
            finding = self._recomputed
        elif hook.event.owner and is_repeat and (is_forward or "backward" in kind):
            if self.is_fresh(hook.event.at, outermost.opening.at):
                yield self._shared(hook, outermost)
            return
        elif story and earlier and not is_repeat and self._same_node(hook, span):
            if self.is_fresh(hook.event.at, story.opening.at):
                yield self._second_pass(hook, earlier, story)
            return
        elif "backward" in kind and story and hook.removed <= span.first:
            finding = self._removed
        else:
            return
        if self.is_fresh(hook.event.at, story.opening.at):
            yield finding(hook, story)

    def _same_node(self, hook: HookStory, firing: Span[events.Firing]) -> bool:
        """A leaf's hook is expected in every pass. Any other belongs to one forward pass."""
        visits = enclosing(firing, events.Visit)
        node = self.chapter.nodes.get(visits[0].opening.node) if visits else None
        if node is None or node.event.leaf or hook.event.kind in ("pack", "unpack", "callback"):
            return False
        return any(hook.born <= each.first < visits[0].first for each in node.visits)

    def _recomputed(self, hook: HookStory, story: PassStory) -> Finding:
        visits = (
            each for each in story.visits.values() if each.first <= self.run.step <= each.last
        )
        node = next((self.chapter.nodes.get(each.opening.node) for each in visits), None)
        calls = self.run.code.calls
        starts = [*calls.get("checkpoint", ()), *calls.get("checkpoint_sequential", ())]
        is_reentrant = node is not None and "Checkpoint" in node.event.name
        return self.run.finding(
            CODE, "note", "reentrant-checkpoint" if is_reentrant else "non-reentrant-checkpoint",
            f"{self.run.hook(hook.event)} fires in the forward pass, and again in "
            f"{self.run.named_pass(story.opening)}, where checkpointing runs the module a second time.",
            "make the hook safe to repeat, or have it ignore calls that are made during backward.",
            (node.event.at if node and is_reentrant else next(iter(starts), None), "checkpointed here"),
            (hook.event.at, "registered here"), (story.opening.at, "run again from here"),
        )  # fmt: skip

    def _shared(self, hook: HookStory, outermost: Span[events.Opening]) -> Finding:
        firings = [each for each in hook.firings if outermost.first <= each.first <= outermost.last]
        places = list(dict.fromkeys(filter(None, map(self._call_of, firings))))
        kept = [each for each in HookCode(self.run.code, hook.event).kept() if each.overwrites]
        # A loop that keeps its last round may mean to. Separate uses of one layer hardly do.
        is_lost = bool(kept) and len(places) > 1
        lost = f" `{quote(kept[0].store)}` keeps only the last." if kept else ""
        opening = outermost.opening
        during = (
            self.run.named_pass(opening) if isinstance(opening, events.Pass) else "one forward pass"
        )
        return self.run.finding(
            CODE, "fault" if is_lost else "note", "bound-per-call",
            f"{self.run.hook(hook.event)} fires {len(firings)} times in {during}, once for each "
            f"call of that module ({listed(dict.fromkeys(map(self.run.where, places)))}).{lost}",
            "give each use a module of its own, or collect the firings in a list.",
            (hook.event.at, "registered once here"),
            *((place, f"call {at}" if len(places) > 1 else "called repeatedly here") for at, place in enumerate(places[:4], 1)),
            (kept[0].value if kept else None, "overwritten here"),
        )  # fmt: skip

    def _call_of(self, firing: Span[events.Firing]) -> events.Place | None:
        if calls := graph.calls_around(self.chapter, firing.opening):
            return calls[0].opening.at
        visits = enclosing(firing, events.Visit)
        node = self.chapter.nodes.get(visits[0].opening.node) if visits else None
        return node and node.event.at

    def _second_pass(self, hook: HookStory, earlier: events.Pass, story: PassStory) -> Finding:
        firings = [each for each in hook.firings if each.first <= self.run.step][-2:]
        values = listed(brief(each.opening.args[-1]) for each in firings if each.opening.args)
        is_double = earlier.create_graph
        why = "differentiates that pass's result, which leads back" if is_double else "goes again"
        changes = is_double and firings[-1].result is not None
        more = (
            " What it changes is applied in both, so it enters the second derivative twice."
            * changes
        )
        return self.run.finding(
            CODE, "note", "hooks-are-recorded" if changes else "refire-where-reached",
            f"{self.run.hook(hook.event)} fires in {self.run.named_pass(earlier)} and in "
            f"{self.run.named_pass(story.opening)}, which {why} through the same node. It gets "
            f"{values}.{more}",
            "if it is meant for one pass, `remove()` it before the other.",
            (hook.event.at, "registered once here"), (earlier.at, "fires here"),
            (story.opening.at, "fires again here"),
        )  # fmt: skip

    def _removed(self, hook: HookStory, story: PassStory) -> Finding:
        removals = (each for each in self.chapter.events if isinstance(each, events.Removed))
        return self.run.finding(
            CODE, "note", "bound-per-call",
            f"{self.run.hook(hook.event)} fires although it was removed: each call of a module "
            "keeps the backward hooks that it had at that time.",
            "remove it before the forward pass.",
            (next((e.at for e in removals if e.hook == hook.event.id), None), "removed here"),
            (story.opening.at, "still fires here"), (hook.event.at, "registered here"),
        )  # fmt: skip
