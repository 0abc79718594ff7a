"""A sum or a list holds tensors with their graphs, one more at each step."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.replay.numbers import tensors_in
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.events import Place
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import cuts, graph
from teachgrad.debugger.why.evidence.code import last_name, quote
from teachgrad.debugger.why.evidence.hook_code import HookCode
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

STEPS = 3  # graphs alive at once before that is reported. A loop variable holds two at most
LONG_SUM = 8  # terms, where no pass marks the steps


class KeptGraphs(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._round = 0
        self._born: dict[int, tuple[Place, int]] = {}  # for each live node: where, in which round
        self._alive: dict[Place, Counter[int]] = defaultdict(Counter)  # how many from each round
        self._hooked: dict[Place | None, tuple[events.Hook, Place]] = {}  # with what it was given
        self._sums: dict[Place, Finding] = {}  # that no pass has gone through
        self._differentiated: set[Place | None] = set()

    def on_node(self, node: events.Node) -> None:
        if node.at is None or node.leaf or node.made_in:
            return
        self._born[node.id] = node.at, self._round
        self._alive[node.at][self._round] += 1
        if self._alive[node.at][self._round] == LONG_SUM and self.should_check("sum", node.at):
            self._look_at_sum(node, node.at)

    def on_gone(self, event: events.Gone) -> None:
        self._forget(event.ids)

    def on_segment(self, event: events.Segment) -> None:
        self._forget([each for each in self._born if each not in self.segment.nodes])

    def _forget(self, nodes: list[int]) -> None:
        for place, round in filter(None, (self._born.pop(each, None) for each in nodes)):
            self._alive[place][round] -= 1
            if not self._alive[place][round]:
                del self._alive[place][round]

    def on_firing(self, event: events.Firing) -> None:
        history = self.segment.hooks.get(event.hook)
        if (
            history
            and history.event.kind == "forward"
            and history.event.defined not in self._hooked
        ):
            given = tensors_in([kind_of("forward").given(event)])
            if made := next((self._born[t.node] for t in given if t.node in self._born), None):
                self._hooked[history.event.defined] = history.event, made[0]

    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        if self._sums:
            self._differentiated.update(self._born.get(each, (None,))[0] for each in history.visits)
        if history.opening.create_graph or history.opening.inputs is not None:
            return  # it is only part of a step
        self._round += 1
        root = self._born.get(next(iter(graph.roots_of(history)), 0))
        if self._round < STEPS or not self.should_check(root and root[0], self._round.bit_length()):
            return
        for holder, value, made in self._kept():
            steps = len(self._alive.get(made, ()))
            if steps < STEPS or self._leads_to_a_loss(holder):
                continue
            if all(each.how != "no_grad" for each in cuts.possible_causes(self.run, value)):
                yield self._finding(holder, value, made, f"{steps} steps")

    def _look_at_sum(self, node: events.Node, place: Place) -> None:
        code, total = self.run.code.at(place), next(tensors_in(node.outputs), None)
        statement = self.run.code.statement(code)
        for holder, value in self._holders:
            is_a_total = (
                holder is statement and node.name.startswith("Add") and graph.is_scalar(total)
            )
            if is_a_total and self.run.called and not self._leads_to_a_loss(holder):
                self._sums[place] = self._finding(holder, value, place, f"{LONG_SUM} terms")

    def at_end(self) -> Iterator[Finding]:
        yield from (each for at, each in self._sums.items() if at not in self._differentiated)

    def _finding(self, holder: ast.AST, value: ast.AST, made: Place, held: str) -> Finding:
        return self.run.finding(
            "graph-grows",
            "fault",
            "freed-per-node",
            f"`{quote(holder)}` keeps a tensor with its graph, and no pass ever uses it. By now "
            f"the graphs of {held} cannot be freed, so memory grows with every step.",
            f"keep only the numbers of `{quote(value)}`, with `.item()` or `.detach()`.",
            (holder, "the graph is kept here"),
            (made, "computed here"),
            evidence="inferred",
        )

    def _kept(self) -> Iterator[tuple[ast.AST, ast.AST, Place]]:
        """Each statement that stores a value with its graph, the value, and where it was made."""
        for holder, value in self._holders:
            if cuts.switch_around(self.run, holder):
                continue
            places = map(self.run.code.places, self.run.flow.behind(value, cuts.may_cut))
            if made := next((at for each in places for at in each if at in self._alive), None):
                yield holder, value, made
        for hook, made in self._hooked.values():
            for kept in HookCode(self.run.code, hook).kept():
                is_cut = any(map(cuts.may_cut, self.run.flow.behind(kept.value)))
                if kept.argument == "output" and not (kept.overwrites or is_cut):
                    yield self.run.code.parents[kept.value], kept.value, made

    @cached_property
    def _holders(self) -> list[tuple[ast.AST, ast.AST]]:
        """Each statement that adds a value to a sum or a container, with that value."""
        found: list[tuple[ast.AST, ast.AST]] = []
        for node in self.run.code.everything():
            match node:
                case ast.AugAssign(op=ast.Add()):
                    found.append((node, node.value))
                case ast.Call(args=[value]) if last_name(node) == "append":
                    found.append((node, value))
                case ast.Assign(targets=[ast.Subscript(slice=ast.Name())]):
                    found.append((node, node.value))
                case ast.Assign(targets=[target], value=ast.BinOp() as value):
                    if any(quote(each) == quote(target) for each in ast.walk(value)):
                        found.append((node, value))
        return found

    def _leads_to_a_loss(self, holder: ast.AST) -> bool:
        """Whether the stored values feed a loss, so that their graphs are needed."""
        return holder in self._behind_losses

    @cached_property
    def _behind_losses(self) -> set[ast.AST]:
        code = self.run.code
        calls = [*code.calls.get("backward", ()), *code.calls.get("grad", ())]
        losses = (cuts.loss_of(self.run, code.place(each)) for each in calls)
        behind = (use for each in losses for use in self.run.flow.uses(each, cuts.may_cut))
        return {use.site for use in behind if use.site}
