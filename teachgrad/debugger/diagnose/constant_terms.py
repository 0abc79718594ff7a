"""A term of the loss that changes its value and not its gradient."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import cuts, graph
from teachgrad.debugger.diagnose.evidence.code import last_name, names_in, quote
from teachgrad.debugger.diagnose.finding import Finding, Severity
from teachgrad.debugger.numbers import tensors_in
from teachgrad.debugger.stories import NodeStory, PassStory

SUMS = ("Add", "Sub", "Rsub")
LINEAR = (*SUMS, "Sum", "Mean", "Neg", "Clone", "View", "Squeeze", "Stack")
SCALING = ("Mul", "Div")  # linear too, if just one operand is tracked


class ConstantTerms(Detector):
    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        outermost = set()
        for node in self._sums(story):
            outermost.add(node.event.id)
            if self._is_new(story, node):
                yield from self._added_constant(story, node)
        earlier = self.run.passes.get(story.opening.number - 1)
        if earlier and (earlier.function == "grad" or earlier.retain_graph):
            for each in story.visits:
                node = self.chapter.nodes.get(each)
                if node and each not in outermost and self._is_new(story, node):
                    yield from self._constant_derivative(story, node)

    def _is_new(self, story: PassStory, node: NodeStory) -> bool:
        tracked = tuple(bool(target) for target, _ in node.event.edges)
        is_mixed = not all(tracked) and not node.event.made_in
        return is_mixed and self.is_fresh(story.opening.at, node.event.at, node.event.name, tracked)

    def _sums(self, story: PassStory) -> Iterator[NodeStory]:
        """The additions that the loss depends on linearly. A constant added there does nothing."""
        waiting, seen = graph.roots_of(story), set()
        while waiting:
            node = self.chapter.nodes.get(waiting.pop())
            if node is None or node in seen:
                continue
            seen.add(node)
            operation = graph.operation(node)
            if operation in SUMS:
                yield node
            if operation in LINEAR or (operation in SCALING and len(node.inputs) == 1):
                waiting += node.inputs[: 1 if operation == "Div" else None]

    def _added_constant(self, story: PassStory, node: NodeStory) -> Iterator[Finding]:
        if not _is_scalar(story, node):
            yield from self._constant_derivative(story, node)
            return
        for term, rest in self._operands(node):
            # A cut behind both sides, as of an input, is not what sets this term apart.
            shared = {each.node for each in cuts.breaks_behind(self.run, rest)}
            for cut in cuts.breaks_behind(self.run, term):
                is_trick = cut.way.deliberate and self._cancels(cut, rest)
                if cut.node in shared or is_trick:
                    continue
                yield self.run.finding(
                    "term-has-no-effect", "fault", cut.way.rule,
                    f"`{quote(term)}` enters the loss as a constant, and changes no gradient: "
                    f"{cut.said}.", f"{cut.way.fix}.",
                    cut.clue, (node.event.at, "added to the loss here"),
                    (story.opening.at, "differentiated here"),
                )  # fmt: skip
                return

    def _operands(self, node: NodeStory) -> Iterator[tuple[ast.expr, ast.expr]]:
        """The untracked operand of an addition, and the other one."""
        code = self.run.code.at(node.event.at)
        if isinstance(code, ast.AugAssign):
            left, right = code.target, code.value
        elif isinstance(code, ast.BinOp):
            left, right = code.left, code.right
        else:
            return
        if not node.event.edges[0][0]:
            yield left, right
        elif graph.operation(node) == "Rsub" or self._is_a_number(left):
            yield left, right  # Python turned `number + tensor` around
        else:
            yield right, left

    def _is_a_number(self, value: ast.expr) -> bool:
        is_converted = any(each.how == "number" for each in cuts.breaks_behind(self.run, value))
        return is_converted and not cuts.is_tracked(self.run, value, uncut=True)

    def _cancels(self, cut: cuts.Break, rest: ast.expr) -> bool:
        """As in `y - y.detach()`, or in a running total whose past is cut off on purpose."""
        source = cut.cut and self.chapter.nodes.get(cut.cut.tensor.node)
        if source and any(visit.first < cut.cut.step for visit in source.visits if cut.cut):
            return True
        own = names_in(cut.node) if cut.node else set()
        return bool(own & names_in(rest))

    def _constant_derivative(self, story: PassStory, node: NodeStory) -> Iterator[Finding]:
        """A gradient with no graph is used further inside the loss."""
        found = cuts.breaks_behind(self.run, self._untracked_part(node))
        cut = next((each for each in found if each.how == "grad"), None)
        first = cut and cut.opening and self.chapter.passes.get(cut.opening.id)
        if not cut or not first or first is story:
            return
        inputs = {target for target, _ in first.opening.inputs or ()}
        is_update = graph.operation(node) in SUMS and not inputs.isdisjoint(node.inputs)
        same_graph = any(each in story.visits for each in graph.roots_of(first))
        if not (is_update or same_graph) or last_name(cut.node) != "grad":
            return
        is_a_weight = graph.operation(node) in SCALING and _is_scalar(story, node)
        is_chosen = "create_graph" in ast.dump(cut.node) if cut.node else False
        is_maybe_meant = is_update or is_a_weight or is_chosen
        severity: Severity = "note" if is_maybe_meant else "fault"
        yield self.run.finding(
            "derivative-incomplete", severity, cut.way.rule,
            f"{self.run.named_pass(story.opening)} treats a derivative as a constant, and so "
            f"leaves out the second-order terms: {cut.said}.", f"{cut.way.fix}.",
            cut.clue, (node.event.at, "used as a constant here"),
            (story.opening.at, "differentiated here"),
        )  # fmt: skip

    def _untracked_part(self, node: NodeStory) -> ast.AST | None:
        return next((term for term, _ in self._operands(node)), self.run.code.at(node.event.at))


def _is_scalar(story: PassStory, node: NodeStory) -> bool:
    visit = story.visits.get(node.event.id)
    return visit is not None and graph.is_scalar(next(tensors_in(visit.opening.grads), None))
