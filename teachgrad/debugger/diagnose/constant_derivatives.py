"""A loss is built from a derivative that was taken without `create_graph=True`."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import islice

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import cuts, graph
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import NodeStory, PassStory

LOOKING_BACK = 8  # passes


class ConstantDerivatives(Detector):
    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        recent = islice(reversed(self.run.passes.values()), 1, LOOKING_BACK)
        if not any(each.function == "grad" and not each.create_graph for each in recent):
            return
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
        first = self.chapter.passes.get(cut.opening.id) if cut and cut.opening else None
        if cut is None or cut.node is None or first is None or first is story:
            return
        is_update = graph.operation(node) in graph.SUMS and self._updates_an_input(node, first)
        if not (is_update or self._meets_its_function(node, first)):
            return  # data for a new forward pass, such as an adversarial example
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

    def _updates_an_input(self, node: NodeStory, first: PassStory) -> bool:
        """`w - lr * g`: without a graph, that is the first-order variant of meta-learning."""

        def tensor_at(each: int) -> int:
            leaf = each in self.chapter.nodes and self.chapter.nodes[each].event.leaf
            return leaf.id if leaf else each

        return not set(map(tensor_at, first.inputs)).isdisjoint(map(tensor_at, node.inputs))

    def _meets_its_function(self, node: NodeStory, first: PassStory) -> bool:
        """It is combined with something from the very forward pass that it is a derivative of."""
        behind = (self.chapter.nodes[each] for each in graph.behind(self.chapter, node.inputs))
        return any(each.event.id in first.visits and not each.event.leaf for each in behind)
