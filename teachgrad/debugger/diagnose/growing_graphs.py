"""Each step's graph stays alive, or becomes part of the next step's."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import cuts, graph
from teachgrad.debugger.diagnose.evidence.code import last_name, quote
from teachgrad.debugger.diagnose.evidence.run import Run
from teachgrad.debugger.diagnose.evidence.ties import tie_between
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import PassStory
from teachgrad.recording import events

ROUNDS = 3  # fewer are no trend


class Round(NamedTuple):
    opening: events.Pass
    size: int
    root: int


class GrowingGraphs(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._rounds: dict[events.Place | None, deque[Round]] = defaultdict(
            lambda: deque(maxlen=ROUNDS)
        )

    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        opening, rounds = story.opening, self._rounds[story.opening.at]
        if opening.create_graph or story.span.error or not opening.roots:
            return
        root = opening.roots[0][0]
        if rounds and root < rounds[-1].opening.id:
            rounds.clear()  # no new forward pass has run
        rounds.append(Round(opening, len(story.visits), root))
        if len(rounds) < ROUNDS:
            return
        if all(a.size < b.size for a, b in pairwise(rounds)) and (
            finding := self._chained(story, rounds)
        ):
            yield finding
        elif all(self._is_alive(each.root) for each in rounds) and self.is_fresh(opening.at):
            yield from self._kept(story)

    def _is_alive(self, node: int) -> bool:
        return node in self.chapter.nodes and self.chapter.nodes[node].gone > self.run.step

    def _chained(self, story: PassStory, rounds: deque[Round]) -> Finding | None:
        earlier, nodes = rounds[-2].opening, self.chapter.nodes
        made = (each for each in story.visits if each in nodes and not nodes[each].event.leaf)
        old = next((each for each in made if each < earlier.id), None)
        tie = (
            old and self.is_fresh("tie", earlier.at) and tie_between(self.run, story, earlier, old)
        )
        if not tie:
            return None
        sizes = ", ".join(str(each.size) for each in rounds)
        return self.run.finding(
            "graph-grows", "fault", "freed-per-node",
            f"each step's graph includes all earlier ones, through `{tie.name}`: the passes run "
            f"{sizes} nodes, and so on. The gradients of the old steps are added again each time.",
            f"`detach()` `{tie.name}` between steps, and drop `retain_graph=True`.",
            *tie.clues, (story.opening.at, "goes back through every step"),
        )  # fmt: skip

    def _kept(self, story: PassStory) -> Iterator[Finding]:
        root = self.chapter.nodes[story.opening.roots[0][0]]
        loss = cuts.loss_of(self.run, story.opening.at)
        made = self.run.flow.definition(loss)
        holder = next((each for each in self._holders() if self._holds(each[1], made)), None)
        if holder is None or self._is_differentiated(holder[0]):
            return
        size = len(graph.behind(self.chapter, [root.event.id]))
        yield self.run.finding(
            "graph-grows", "fault", "freed-per-node",
            f"`{quote(holder[0])}` keeps each step's loss with its graph of {size} nodes. Backward "
            "frees saved tensors but no nodes, so memory grows with every step.",
            f"keep `{quote(loss)}.item()` or `{quote(loss)}.detach()` instead.",
            (holder[0], "the graph is kept here"), (root.event.at, "the loss is made here"),
        )  # fmt: skip

    def _holders(self) -> Iterator[tuple[ast.AST, ast.expr]]:
        """Code that adds a value to something, and that value."""
        for node in self.run.code.everything():
            match node:
                case ast.AugAssign(op=ast.Add()):
                    yield node, node.value
                case ast.Call(args=[value]) if last_name(node) == "append":
                    yield node, value
                case ast.Assign(targets=[ast.Subscript()]):
                    yield node, node.value
                case ast.Assign(targets=[target], value=ast.BinOp() as value):
                    if any(quote(each) == quote(target) for each in ast.walk(value)):
                        yield node, value

    def _holds(self, value: ast.expr, made: ast.AST | None) -> bool:
        return (
            made is not None
            and made is not value
            and made in self.run.flow.behind(value, cuts.may_cut)
        )

    def _is_differentiated(self, holder: ast.AST) -> bool:
        """A sum that some pass starts from needs the graphs that it keeps."""
        inside = set(ast.walk(holder))
        call_sites = [
            *self.run.code.calls.get("backward", ()),
            *self.run.code.calls.get("grad", ()),
        ]
        losses = (cuts.loss_of(self.run, self.run.code.place(each)) for each in call_sites)
        return any(not inside.isdisjoint(self.run.flow.behind(each)) for each in losses)
