"""A loss is built from a derivative that was taken without `create_graph=True`."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import cuts, graph
from teachgrad.debugger.diagnose.evidence.run import Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import NodeStory, PassStory

LOOKING_BACK = 8  # passes


class Derivative(NamedTuple):
    """What a `grad()` without `create_graph` was a derivative of, and by what."""

    number: int
    nodes: set[int]
    inputs: set[int]


class ConstantDerivatives(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._recent: deque[Derivative] = deque(maxlen=LOOKING_BACK)

    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        opening = story.opening
        if self._recent and self._recent[-1].number + LOOKING_BACK > opening.number:
            yield from self._look_through(story)
        if opening.function == "grad" and not opening.create_graph:
            nodes = {each for each in story.visits if self._tensor_at(each) == each}
            inputs = set(map(self._tensor_at, story.inputs))
            self._recent.append(Derivative(opening.number, nodes, inputs))

    def _tensor_at(self, node: int) -> int:
        """A leaf's node comes and goes, so a leaf is known by its own id."""
        leaf = self.chapter.nodes[node].event.leaf if node in self.chapter.nodes else None
        return leaf.id if leaf else node

    def _look_through(self, story: PassStory) -> Iterator[Finding]:
        whole_terms = set(graph.outer_sums(self.chapter, story))  # constant_terms.py has those
        for each in story.visits:
            node = self.chapter.nodes.get(each)
            if node is None or node in whole_terms or node.event.made_in:
                continue
            is_mixed = len(node.inputs) < len(node.event.edges)
            if is_mixed and self.is_fresh(story.opening.at, node.event.at, node.event.name):
                yield from self._look_into(story, node)

    def _look_into(self, story: PassStory, node: NodeStory) -> Iterator[Finding]:
        pair = cuts.operands(self.run, node)
        found = cuts.breaks_behind(self.run, pair[0] if pair else self.run.code.at(node.event.at))
        cut = next(
            (each for each in found if isinstance(each.node, ast.Call) and each.opening), None
        )
        number = cut.opening.number if cut and cut.opening else 0
        first = next((each for each in self._recent if each.number == number), None)
        if cut is None or cut.node is None or first is None:
            return
        # `w - lr * g` without a graph is the first-order variant of meta-learning.
        is_update = not first.inputs.isdisjoint(map(self._tensor_at, node.inputs))
        is_update &= graph.operation(node) in graph.SUMS
        if not is_update and first.nodes.isdisjoint(graph.behind(self.chapter, node.inputs)):
            return  # it is data for a new forward pass, such as an adversarial example
        is_a_weight = graph.operation(node) in graph.SCALING
        is_chosen = "create_graph" in ast.dump(cut.node)
        yield self.run.finding(
            "derivative-incomplete", "note" if is_update or is_a_weight or is_chosen else "fault",
            cut.way.rule,
            f"{self.run.named_pass(story.opening)} treats a derivative as a constant, and so "
            f"leaves out the second-order terms: {cut.said}.", cut.fix,
            *cut.clues, (node.event.at, "used as a constant here"),
            (story.opening.at, "differentiated here"),
        )  # fmt: skip
