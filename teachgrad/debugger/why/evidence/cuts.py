"""Finds where a value lost its graph. Candidates in the source are checked against events."""

from __future__ import annotations

import ast
from typing import NamedTuple

from teachgrad.debugger.replay.histories import NodeHistory
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.code import argument, last_name, quote, receiver
from teachgrad.debugger.why.evidence.flow import Stop
from teachgrad.debugger.why.evidence.run import Clue, Run


class CutKind(NamedTuple):
    """A kind of operation that loses the graph, with the words for it."""

    effect: str  # follows the code that did it
    fix: str
    rule: str
    deliberate: bool = False


CUT_KINDS = {
    "detach": CutKind(
        "gives a tensor with no graph", "leave out the `detach()`", "detach-cuts-the-graph", True
    ),
    "data": CutKind(
        "gives a tensor with no graph",
        "use the tensor itself, not its `.data`",
        "detach-cuts-the-graph",
        True,
    ),
    "no_grad": CutKind(
        "ran with grad mode off, so it was not recorded",
        "move it out of the `no_grad()` or `inference_mode()` block",
        "no-grad-records-nothing",
        True,
    ),
    "number": CutKind(
        "takes the numbers out of the tensor, and the graph does not follow them",
        "compute with the tensor itself, and convert only what is logged",
        "numbers-have-no-graph",
    ),
    "tensor": CutKind(
        "copies the numbers into a new tensor with no history",
        "use the tensor itself, or join several with `torch.stack`",
        "numbers-have-no-graph",
    ),
    "stored": CutKind(
        "puts only the numbers into a leaf, without their history",
        "compute with the tensor itself, as in `F.linear(x, weight)`",
        "numbers-have-no-graph",
        True,
    ),
    "discrete": CutKind(
        "gives integers or booleans, which have no gradient",
        "compute the loss from the continuous scores",
        "numbers-have-no-graph",
    ),
    "grad": CutKind(
        "ran without `create_graph=True`, so the gradient that it gives has no graph",
        "pass `create_graph=True`",
        "gradients-have-graphs",
    ),
}

_BY_NAME = {
    **dict.fromkeys(("detach", "detach_"), "detach"),
    **dict.fromkeys(("item", "tolist", "numpy"), "number"),
    **dict.fromkeys(("tensor", "Tensor", "FloatTensor", "Variable", "Parameter"), "tensor"),
    **dict.fromkeys(("argmax", "argmin", "argsort", "long", "int", "bool"), "discrete"),
    "grad": "grad",
}


class GraphCut(NamedTuple):
    """A place in the program where a value lost its graph."""

    how: str
    at: events.Place | None
    text: str
    node: ast.AST | None = None
    cut: events.Cut | None = None
    opening: events.Pass | None = None  # the pass, if `how` is "grad"
    switch: ast.AST | None = None  # what turned grad mode off
    earlier: ast.AST | None = None  # where the numbers had already left their tensor

    @property
    def kind(self) -> CutKind:
        return CUT_KINDS.get(self.how, CUT_KINDS["detach"])

    @property
    def description(self) -> str:
        return f"{f'`{self.text}`' if self.text else 'an operation'} {self.kind.effect}"

    @property
    def fix(self) -> str:
        if self.how == "grad" and self.opening and self.opening.retain_graph:
            return f"{self.kind.fix}; `retain_graph` only keeps the old graph's saved tensors."
        if self.how == "no_grad" and ".grad" in self.text:
            return "update in place (`w -= …`), so that the tensor stays the same leaf."
        return f"{self.kind.fix}."

    @property
    def clues(self) -> list[Clue]:
        role = "not recorded here" if self.how in ("no_grad", "grad") else "the graph is cut here"
        return [
            (self.at, role),
            (self.switch, "grad mode is turned off here"),
            (self.earlier, "the numbers are taken out here"),
        ]


def may_cut(node: ast.AST) -> str:
    """The key in `CUT_KINDS` if this expression would drop a graph, or else ""."""
    if isinstance(node, ast.Compare):
        return "discrete"
    if isinstance(node, ast.Attribute):
        is_a_value = last_name(node.value) not in ("autograd", "utils", "self")
        return node.attr if node.attr in ("data", "grad") and is_a_value else ""
    if isinstance(node, ast.Call) and (
        getattr(node.func, "id", "") == "float" or _owner(node) == "math"
    ):
        return "number"
    return _BY_NAME.get(last_name(node), "") if isinstance(node, ast.Call) else ""


def _owner(node: ast.AST | None) -> str:
    return last_name(receiver(node))


def _newest(run: Run, node: ast.AST, how: str) -> events.Cut | None:
    return next(filter(None, (run.cuts.get((at, how)) for at in run.code.places(node))), None)


def _tracked_at(run: Run, node: ast.AST) -> int:
    """The last step at which this very expression gave a tracked tensor, or 0."""
    return max((run.tracked_at.get(at, 0) for at in run.code.places(node)), default=0)


def _names_a_parameter(run: Run, node: ast.AST) -> bool:
    """Whether `node` reads a trainable parameter that a module in the trace holds."""
    if not isinstance(node, ast.Attribute):
        return False
    trainable = (e for e in run.leaves.by_id.values() if e.module and e.tensor.tracked)
    if node.attr in ("parameters", "named_parameters"):
        return any(trainable)
    # If the user's code assigns an attribute of this name too, the owner has to match as well.
    owner = last_name(node.value) if run.flow.bindings.of_attribute(node.attr) else ""
    ending = f".{owner}.{node.attr}" if owner else f".{node.attr}"
    return any(f".{each.name}".endswith(ending) for each in trainable)


def has_graph(run: Run, value: ast.AST | None, stop: Stop = may_cut) -> bool:
    """Whether `value` is computed from a tracked tensor, with no `stop` in between."""
    return any(
        _tracked_at(run, each) or _names_a_parameter(run, each)
        for each in run.flow.behind(value, stop)
    )


def operand_of(run: Run, node: ast.AST | None) -> ast.AST | None:
    """The value that a conversion such as `x.item()` or `float(x)` is applied to."""
    if isinstance(node, ast.Compare):
        return node.left
    owner = receiver(node)
    return argument(node, 0, "data") if run.code.is_from_a_library(node) or not owner else owner


def _sides(run: Run, code: ast.AST | None) -> list[ast.expr]:
    match code:
        case ast.AugAssign():
            return [code.target, code.value]
        case ast.BinOp():
            return [code.left, code.right]
        case ast.Call(func=ast.Attribute(value=owner, attr="add" | "add_" | "sub" | "sub_")):
            return code.args if run.code.is_from_a_library(code) else [owner, *code.args]
    return []


def operands(run: Run, node: NodeHistory) -> tuple[ast.AST, ast.AST] | None:
    """The untracked and the tracked operand of an operator that has one of each."""
    code, known = run.code.at(node.event.at), run.segment.nodes.get(next(iter(node.inputs), 0))
    sides = _sides(run, code)
    if len(sides) != 2 or known is None:
        return None
    left, right = sides
    if not node.event.edges[0][0]:
        return left, right
    # Python turns `number + tensor` around, so the tracked one may be on the right all the same.
    making = run.code.at(known.event.at)
    is_left, is_right = (making in set(run.flow.behind(each, may_cut)) for each in (left, right))
    if is_left == is_right:
        is_left = has_graph(run, left)
    return (right, left) if is_left else (left, right)


def _confirmed(run: Run, node: ast.AST) -> GraphCut | None:
    how, place, text = may_cut(node), run.code.place(node), quote(node)
    if how == "grad":
        opening = pass_behind(run, node)
        if opening is None or opening.create_graph:
            return None
        return GraphCut(how, opening.at, run.text(opening.at), node, opening=opening)
    if how in ("detach", "data"):
        cut = _newest(run, node, how)
        return GraphCut(how, place, text, node, cut) if cut else None
    if how and has_graph(run, operand_of(run, node), lambda _: False):
        before = (
            each for each in run.flow.behind(operand_of(run, node)) if may_cut(each) == "number"
        )
        return GraphCut(
            how, place, text, node, earlier=next(before, None) if how == "tensor" else None
        )
    cut = _newest(run, node, "no_grad")
    return unrecorded(run, cut, node) if cut and cut.step > _tracked_at(run, node) else None


def unrecorded(run: Run, cut: events.Cut, node: ast.AST | None) -> GraphCut:
    """The cut for work under `no_grad`, placed at the line in the block and not in a callee."""
    code = run.code
    lines = [
        code.at(cut.at),
        *(code.at(each.opening.at) for each in graph.calls_around(run.segment, cut)),
    ]
    lines += code.calls.get(getattr(lines[-1] and code.scope(lines[-1]), "name", ""), [])
    for each in lines:
        if switch := each and switch_around(run, each):
            return GraphCut("no_grad", code.place(each), quote(each), node, cut, switch=switch)
    global_switches = (
        each
        for each in code.calls.get("set_grad_enabled", ())
        if isinstance(code.parents[each], ast.Expr)
    )
    text = run.text(cut.at) or cut.operation
    return GraphCut("no_grad", cut.at, text, node, cut, switch=next(global_switches, None))


def switch_around(run: Run, node: ast.AST) -> ast.AST | None:
    for outer in run.code.around(node):
        managers = (
            [each.context_expr for each in outer.items] if isinstance(outer, ast.With) else []
        )
        for each in [*managers, *getattr(outer, "decorator_list", ())]:
            if last_name(each) in ("no_grad", "inference_mode", "set_grad_enabled"):
                return each
    return None


def pass_behind(run: Run, node: ast.AST) -> events.Pass | None:
    """The pass behind a gradient: that of a `grad()` call, or the last one for a `.grad`."""
    if isinstance(node, ast.Call):
        return next(filter(None, map(run.passes_at.get, run.code.places(node))), None)
    outermost = (each for each in reversed(run.passes.values()) if not each.span)
    return next((p for p in outermost if p.function == "backward" and _is_over(run, p)), None)


def _is_over(run: Run, opening: events.Pass) -> bool:
    span = run.segment.spans.get(opening.id)
    return span is None or span.last < run.step


def cuts_behind(run: Run, value: ast.AST | None, skip: Stop = lambda _: False) -> list[GraphCut]:
    """The last cut on each path that leads to `value`, nearest first."""
    found: dict[ast.AST, GraphCut | None] = {}

    def stop(node: ast.AST) -> bool:
        if node not in found:
            found[node] = _confirmed(run, node)
        return bool(found[node] or may_cut(node) == "grad" or skip(node))

    for _ in run.flow.behind(value, stop):
        pass
    return [each for each in found.values() if each]


def possible_causes(run: Run, value: ast.AST | None) -> list[GraphCut]:
    """The cuts that can explain why `value` has no graph, unlike that in `mse(out, y.detach())`."""
    over = (each for each in reversed(run.passes.values()) if _is_over(run, each))
    since = next((each.step for each in over if each.function == "backward"), 0)

    def is_tracked(node: ast.AST) -> bool:
        behind = run.flow.behind(node, lambda each: not isinstance(each, ast.Name))
        steps = [_tracked_at(run, each) for each in behind if not isinstance(each, ast.Name)]
        return bool(steps) and min(steps) > since

    def keeps_a_graph(node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return not run.flow.callees(node) and any(map(is_tracked, node.args))
        return isinstance(node, ast.BinOp) and (is_tracked(node.left) or is_tracked(node.right))

    return cuts_behind(run, value, keeps_a_graph)


def loss_of(run: Run, place: events.Place | None) -> ast.expr | None:
    """The expression that the `backward()` or `grad()` at a place differentiates."""
    call = run.code.call_at(place, "backward", "grad")
    owner = receiver(call)
    if last_name(call) == "backward" and owner and not run.code.is_from_a_library(call):
        return owner
    return argument(call, 0, "outputs" if last_name(call) == "grad" else "tensors") or owner
