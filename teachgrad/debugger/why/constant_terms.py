"""Finds terms of a loss that change its value but not its gradient."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from teachgrad.debugger.replay.histories import NodeHistory, PassHistory
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import cuts, graph
from teachgrad.debugger.why.evidence.code import argument, last_name, quote
from teachgrad.debugger.why.finding import Finding

COLLECTIONS = ast.Name | ast.List | ast.Tuple | ast.Dict | ast.Attribute


class ConstantTerms(Detector):
    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        for node in graph.outer_sums(self.segment, history):
            tracked = tuple(bool(target) for target, _ in node.event.edges)
            if all(tracked) or not self.should_check(history.opening.at, node.event.at, tracked):
                continue
            for term, rest in self._terms(node):
                if cut := self._cause(node, term, rest):
                    # A `detach()` written in the sum itself is probably intended.
                    statement = self.run.code.statement
                    is_open = statement(cut.node) is statement(self.run.code.at(node.event.at))
                    is_meant = cut.how == "detach" and is_open
                    yield self.run.finding(
                        "term-has-no-effect",
                        "note" if is_meant else "fault",
                        cut.kind.rule,
                        f"`{quote(term)}` enters the loss as a constant, and changes no gradient: "
                        f"{cut.description}.",
                        cut.fix,
                        *cut.clues,
                        (node.event.at, "added to the loss here"),
                        (history.opening.at, "differentiated here"),
                        evidence="inferred",
                    )

    def _terms(self, node: NodeHistory) -> list[tuple[ast.AST, ast.AST | None]]:
        """The untracked operands of a sum, each with the tracked one."""
        code = self.run.code.at(node.event.at)
        if last_name(code) in ("sum", "stack"):
            found = self.run.flow.behind(argument(code, 0), _is_an_item)
            items = [each for each in found if _is_an_item(each)]
            return [(each, None) for each in items if not cuts.has_graph(self.run, each)]
        pair = cuts.operands(self.run, node)
        return [pair] if pair else []

    def _cause(
        self, node: NodeHistory, term: ast.AST, rest: ast.AST | None
    ) -> cuts.GraphCut | None:
        # A cut behind both sides, as of an input or a maximum, does not set this term apart.
        behind_rest = cuts.cuts_behind(self.run, rest, lambda each: each is term)
        shared = {each.node for each in behind_rest}
        found = (each for each in cuts.possible_causes(self.run, term) if each.node not in shared)
        meant = (self._cancels, self._is_from_the_past)
        return next((cut for cut in found if not any(test(cut, node) for test in meant)), None)

    def _cancels(self, cut: cuts.GraphCut, node: NodeHistory) -> bool:
        """Whether the cut is a straight-through form, such as `x + (rounded - x).detach()`."""
        if cut.how not in ("detach", "data", "number"):
            return False
        whole = self.run.code.statement(self.run.code.at(node.event.at))
        sums = [each for each in ast.walk(whole or ast.Pass()) if isinstance(each, ast.BinOp)]
        addends = {quote(each) for each in _addends(sums[0])} if sums else set()
        return any(quote(each) in addends for each in _addends(cuts.operand_of(self.run, cut.node)))

    def _is_from_the_past(self, cut: cuts.GraphCut, node: NodeHistory) -> bool:
        """Whether the value comes from an earlier step, as a baseline or running total does."""
        code, addition = self.run.code, self.run.code.at(node.event.at)
        if cut.how == "grad" or not (cut.node and cut.at and node.event.at and addition):
            return False
        source = self.segment.nodes.get(cut.cut.tensor.node) if cut.cut else None
        if source and cut.cut and any(visit.first < cut.cut.step for visit in source.visits):
            return True
        return code.scope(cut.node) is code.scope(addition) and cut.at[1] > node.event.at[3]


def _is_an_item(node: ast.AST) -> bool:
    return not isinstance(node, COLLECTIONS) and last_name(node) != "values"


def _addends(node: ast.AST | None) -> list[ast.AST]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return _addends(node.left) + _addends(node.right)
    return [node] if node else []
