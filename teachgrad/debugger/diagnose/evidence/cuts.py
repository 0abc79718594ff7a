"""Where a value lost its graph. The source proposes, and the events of the run confirm."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

from teachgrad.debugger.diagnose.evidence import graph
from teachgrad.debugger.diagnose.evidence.code import Line, argument, last_name, quote, receiver
from teachgrad.debugger.diagnose.evidence.run import Run
from teachgrad.debugger.stories import PassStory
from teachgrad.recording import events


class Way(NamedTuple):
    """One way to lose the graph."""

    effect: str  # follows the code that did it
    fix: str
    rule: str
    deliberate: bool = False


WAYS = {
    "detach": Way("gives a tensor with no graph", "leave out the `detach()`", "grad-modes", True),
    "data": Way("gives a tensor with no graph", "use the tensor itself, not its `.data`",
        "version-counter", True),
    "no_grad": Way("ran with grad mode off, so it was not recorded",
        "move it out of the `no_grad()` or `inference_mode()` block", "grad-modes", True),
    "number": Way("takes the numbers out of the tensor, and the graph does not follow them",
        "compute with the tensor itself, and convert only what is logged", "grad-modes"),
    "tensor": Way("copies the numbers into a new tensor with no history",
        "use the tensor itself, or join several with `torch.stack`", "grad-modes"),
    "discrete": Way("gives integers or booleans, which have no gradient",
        "compute the loss from the continuous scores", "grad-modes"),
    "grad": Way("ran without `create_graph=True`, so the gradient that it gives has no graph",
        "pass `create_graph=True`; `retain_graph` only keeps the old graph's saved tensors",
        "gradients-have-graphs"),
}  # fmt: skip

_BY_NAME = {
    **dict.fromkeys(("detach", "detach_"), "detach"),
    **dict.fromkeys(("item", "tolist", "numpy"), "number"),
    **dict.fromkeys(("tensor", "Tensor", "FloatTensor", "Variable", "Parameter"), "tensor"),
    **dict.fromkeys(("argmax", "argmin", "argsort", "long", "int", "bool"), "discrete"),
    "grad": "grad",
}


class Break(NamedTuple):
    how: str
    at: events.Place | None
    text: str
    node: ast.AST | None = None
    cut: events.Cut | None = None
    opening: events.Pass | None = None  # the pass, if `how` is "grad"

    @property
    def way(self) -> Way:
        return WAYS.get(self.how, WAYS["detach"])

    @property
    def said(self) -> str:
        return f"{f'`{self.text}`' if self.text else 'an operation'} {self.way.effect}"

    @property
    def clue(self) -> tuple[events.Place | None, str]:
        never = self.how in ("no_grad", "grad")
        return self.at, "not recorded here" if never else "the graph is cut here"


def may_cut(node: ast.AST) -> str:
    """How this code would lose the graph if it were given one, or ""."""
    if isinstance(node, ast.Compare):
        return "discrete"
    if isinstance(node, ast.Attribute):
        is_a_value = last_name(node.value) not in ("autograd", "utils", "self")
        return node.attr if node.attr in ("data", "grad") and is_a_value else ""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "float":
        return "number"
    return _BY_NAME.get(last_name(node), "") if isinstance(node, ast.Call) else ""


def _event_at(run: Run, node: ast.AST, how: str) -> events.Cut | None:
    return next(filter(None, (run.cuts.get(n, {}).get(how) for n in run.code.lines(node))), None)


def is_tracked(run: Run, value: ast.AST | None, *, uncut: bool = False) -> bool:
    """Whether `value` comes from a tracked tensor; with `uncut`, by a way that keeps the graph."""
    for node in run.flow.behind(value, may_cut if uncut else lambda _: False):
        if last_name(node) in ("parameters", "named_parameters", "weight", "bias"):
            return True
        if isinstance(node, ast.Call | ast.BinOp) and _is_a_whole_value(run, node):
            makes = not (uncut and may_cut(node)) or "requires_grad" in ast.dump(node)
            if makes and not run.tracked_lines.isdisjoint(run.code.lines(node)):
                return True
    return False


def _is_a_whole_value(run: Run, node: ast.AST) -> bool:
    """It is assigned, returned or converted, and no mere part of what its line computes."""
    parent = run.code.parents.get(node)
    return isinstance(parent, ast.stmt | ast.Tuple | ast.Attribute)


def _operand(node: ast.AST) -> ast.AST | None:
    if isinstance(node, ast.Compare):
        return node.left
    owner = receiver(node)
    return argument(node, 0, "data") if last_name(owner) in ("torch", "nn") or not owner else owner


def _confirmed(run: Run, node: ast.AST) -> Break | None:
    how, place, text = may_cut(node), run.code.place(node), quote(node)
    if how == "grad":
        opening = _pass_behind(run, node)
        if opening is None or opening.create_graph:
            return None
        return Break(how, opening.at, run.text(opening.at), node, opening=opening)
    if how in ("detach", "data"):
        cut = _event_at(run, node, how)
        return cut and Break(how, place, text, node, cut)
    if how and is_tracked(run, _operand(node)):
        return Break(how, place, text, node)
    cut = _event_at(run, node, "no_grad") if isinstance(node, ast.Call | ast.BinOp) else None
    return cut and Break("no_grad", place, text, node, cut)


def _pass_behind(run: Run, node: ast.AST) -> events.Pass | None:
    """The pass that computed a gradient: this call's, or for a `.grad` the last one before."""
    if isinstance(node, ast.Call):
        found = (run.pass_lines.get(line) for line in run.code.lines(node))
        return next((each for each in found if each and each.function == "grad"), None)
    finished = (each for each in reversed(run.passes.values()) if not each.span)
    return next(
        (each for each in finished if each.function == "backward" and _is_over(run, each)), None
    )


def _is_over(run: Run, opening: events.Pass) -> bool:
    span = run.chapter.spans.get(opening.id)
    return span is None or span.last < run.step


def breaks_behind(run: Run, value: ast.AST | None) -> list[Break]:
    """The last cut on each way that leads to `value`, nearest first."""
    found: dict[ast.AST, Break | None] = {}

    def stop(node: ast.AST) -> bool:
        if node not in found:
            found[node] = _confirmed(run, node)
        return found[node] is not None or may_cut(node) == "grad"

    for _ in run.flow.behind(value, stop):
        pass
    return [each for each in found.values() if each]


def loss_of(run: Run, place: events.Place | None) -> ast.expr | None:
    """What the `backward()` or `grad()` at a place differentiates."""
    call = run.code.call_at(place, "backward", "grad")
    owner = receiver(call)
    if last_name(call) == "backward" and last_name(owner) not in ("autograd", ""):
        return owner
    return argument(call, 0, "outputs" if last_name(call) == "grad" else "tensors") or owner


def parting(
    run: Run, story: PassStory, nodes: Iterable[int], leaf: int = 0, lines: Iterable[Line] = ()
) -> Break | None:
    """Where a tensor parted from a pass's graph. It is known by its nodes, its id or its lines."""
    chapter, until = run.chapter, story.span.first
    later = graph.ahead(chapter, nodes, until)
    places = (chapter.nodes[node].event.at for node in later if node in chapter.nodes)
    used_on = {*lines, *(place[:2] for place in places if place)}
    cuts = [
        event
        for event in chapter.events
        if isinstance(event, events.Cut) and event.step <= until
        if event.tensor.id == leaf or event.tensor.node in later
    ]
    cut_lines = {cut.at[:2] for cut in cuts if cut.at}
    for each in breaks_behind(run, loss_of(run, story.opening.at)):
        own = set(run.code.lines(each.node)) if each.node else set()
        if each.cut and own & cut_lines:
            return each
        if not each.cut and each.how != "grad":
            behind = (run.code.lines(node) for node in run.flow.behind(each.node))
            if any(
                used_on.intersection(lines) or cut_lines.intersection(lines) for lines in behind
            ):
                return each
        if each.how == "no_grad" and own & used_on:
            return each
    # Without the source, or through code that is too indirect, the events alone must do.
    uses = [cut for cut in cuts if not _only_looks(run, cut)]
    if not uses:
        return None
    cut = uses[-1]
    return Break(cut.how, cut.at, run.text(cut.at) or cut.operation, None, cut)


def _only_looks(run: Run, cut: events.Cut) -> bool:
    """It updates a weight or prints a value, and so leads to no loss."""
    statement = run.code.statement(run.code.at(cut.at))
    return isinstance(statement, ast.Expr | ast.AugAssign | ast.Assert)
