"""The hooks in a picture, each with its turns: 1 for the first to fire, and so on."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import HookHistory, NodeHistory
from teachgrad.debugger.replay.hook_kinds import ON_GRAPH, kind_of
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.graph import Fold, structure_of
from teachgrad.debugger.views.listing import is_about_a_hook

MAX_HOOKS, MAX_NUMBERS = 12, 4  # per box, and per hook


class Turn(NamedTuple):
    numbers: str
    name: str
    about: str
    fired: bool


class Turns:
    def __init__(self, moment: Moment, nodes: Collection[int], at_step: bool) -> None:
        self._moment, self._at_step = moment, at_step
        # By node or call, then by hook: its turns, and the passes that skipped it.
        self._turns: dict[int, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        self._skips: dict[tuple[int, int], list[str]] = defaultdict(list)
        segment, folds = moment.segment, structure_of(moment.segment).folds
        holders = {*nodes, *(fold.call for node in nodes for fold in folds.get(node, ()))}
        passes = {  # a leaf is shared with other graphs, whose passes do not count here
            history
            for history in segment.passes.values()
            if any(root in nodes for root, _ in history.opening.roots)
        }
        turn = 0
        for step in range(segment.first, moment.step + 1):
            then = Moment(segment, step)
            if not is_about_a_hook(then) or (then.running_pass and then.running_pass not in passes):
                continue
            if (holder := _holder_of(then)) not in holders:
                continue
            if isinstance(then.event, events.Skipped) and then.running_pass:
                self._skips[holder, then.event.hook].append(str(then.running_pass.opening.number))
            else:
                turn += 1
                self._turns[holder][_hook_of(then)].append(turn)

    def in_call(self, fold: Fold) -> list[Turn]:
        return [] if fold.in_pass else _capped(list(self._listed(fold.call, [])))

    def at_nodes(self, nodes: list[NodeHistory]) -> list[Turn]:
        return _capped([turn for n in nodes for turn in self._listed(n.event.id, self._on(n))])

    def _on(self, node: NodeHistory) -> list[int]:
        segment, step = self._moment.segment, self._moment.step
        last = step if self._at_step else node.visits[0].first if node.visits else node.born

        def counts(hook: HookHistory) -> bool:
            is_ours = hook.event.origin == "engine" and hook.event.kind != "retain_grad"
            return hook.born <= step and hook.removed > last and not is_ours

        hooks = [hook.event.id for hook in segment.hooks_on(node) if counts(hook)]
        return hooks + (node.wrapper.hooks if node.wrapper else [])

    def _listed(self, holder: int, registered: list[int]) -> Iterator[Turn]:
        """In the order in which they run at a node, whether they have fired or not."""
        fired, known = self._turns.get(holder, {}), self._moment.segment.hooks
        hooks = [
            known[each].event for each in dict.fromkeys([*fired, *registered]) if each in known
        ]
        late = len(ON_GRAPH)
        hooks.sort(key=lambda hook: ON_GRAPH.index(hook.kind) if hook.kind in ON_GRAPH else late)
        for hook in hooks:
            numbers = [str(each) for each in fired.get(hook.id, [])]
            about = [kind_of(hook.kind).title] * (hook.kind != "retain_grad")
            if skips := self._skips.get((holder, hook.id)):
                about.append(f"skipped in pass {listed(skips)}")
            elif not (numbers or self._at_step):
                about.append("did not fire")
            shown = ", ".join(numbers[:MAX_NUMBERS] + ["…"] * (len(numbers) > MAX_NUMBERS))
            name = "retain_grad" if hook.kind == "retain_grad" else self._moment.names.hook(hook.id)
            yield Turn(shown or "–", name, ", ".join(about), bool(numbers))


def _capped(turns: list[Turn]) -> list[Turn]:
    more = len(turns) - MAX_HOOKS
    return turns if more <= 1 else [*turns[:MAX_HOOKS], Turn("…", f"{more:,} more", "", False)]


def _holder_of(moment: Moment) -> int:
    """The node or the call in which a hook fires."""
    for span in moment.span.outwards() if moment.span else ():
        if isinstance(span.opening, events.Visit):
            return span.opening.node
        if isinstance(span.opening, events.Call):
            return span.opening.id
    return 0


def _hook_of(moment: Moment) -> int:
    event = moment.event
    if isinstance(event, events.Firing | events.Skipped):
        return event.hook
    hooks = moment.segment.hooks_on(moment.node) if moment.node else []
    stored = event.tensor.id if isinstance(event, events.GradChanged) else 0
    retains = (hook.event for hook in hooks if hook.event.kind == "retain_grad")
    return next((hook.id for hook in retains if hook.tensor and hook.tensor.id == stored), 0)
