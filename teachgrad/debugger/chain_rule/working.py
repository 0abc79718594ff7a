"""A visit to a node, worked: what arrived, and what went along each edge and why."""

from __future__ import annotations

import ast
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from teachgrad.debugger.chain_rule import edges, notation
from teachgrad.debugger.chain_rule.edges import value_text
from teachgrad.debugger.chain_rule.higher_order import origin_note
from teachgrad.debugger.chain_rule.operands import UNNAMED_LEAF, Scope, name_of
from teachgrad.debugger.chain_rule.shapes import shape_of
from teachgrad.debugger.chain_rule.table import entry_for
from teachgrad.debugger.chain_rule.terms import Term
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import (
    AnySpan,
    Delivery,
    NodeHistory,
    PassHistory,
    Span,
    sent_by,
)
from teachgrad.debugger.replay.numbers import same_numbers
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value

MAX_EDGES = 12  # that are worked for a screen
MAX_SUMMANDS = 6
NO_FORMULA = "no formula is known for this node"
NOT_WORKED = "not worked out for complex numbers"
COMPLEX_RULE = (
    "The gradient of x + iy is ∂L/∂x + i·∂L/∂y. So where a complex derivative exists, `grad` is "
    "multiplied by its conjugate, and a real input takes the real part."
)


@dataclass
class WorkedEdge:
    index: int  # among the node's edges
    to: str
    formula: str  # "grad · (1 − L²)"
    worked: str = ""  # "1 · (1 − 0.4621²) = 0.7864", or "" until the node has run
    example: str = ""  # one element in numbers, where `worked` has only shapes
    sent: Value = None  # by the node itself
    delivered: Value = None  # as the hooks after it left that
    notes: list[str] = field(default_factory=list)  # sentences, with code in backticks
    operands: list[tuple[str, TensorValue]] = field(default_factory=list)
    term: Term | None = None

    @property
    def worked_in_full(self) -> str:
        """With what a hook after the node made of it."""
        if same_numbers(self.sent, self.delivered):
            return self.worked
        return f"{self.worked}, which a hook changed to {value_text(self.delivered)}"


@dataclass
class Working:
    node: NodeHistory
    step: int  # at which the node's results appear
    heading: str = ""  # "L = tanh(d)"
    arrivals: list[str] = field(default_factory=list)  # the sums where gradients meet
    change: str = ""  # what hooks did to the gradient before the node ran
    edges: list[WorkedEdge] = field(default_factory=list)
    more: int = 0  # edges that were left out
    notes: list[str] = field(default_factory=list)
    source: list[str] = field(default_factory=list)  # the `backward` of a custom Function


def work(moment: Moment, *, in_full: bool = False) -> Working | None:
    """The visit around a step, as far as it has got, or `in_full` with all its edges and hooks."""
    visit, node, history = moment.visit, moment.visited_node, moment.running_pass
    if visit is None or node is None or history is None:
        return None
    segment, ran = moment.segment, visit.child(events.Ran)
    working = Working(node, step_of_results(visit))
    working.arrivals = list(_sums(segment, history, visit))
    if ran and moment.step < working.step and not in_full:
        ran = None
    if ran and not all(map(same_numbers, visit.opening.grads, ran.grads)):
        before, after = _values_text(visit.opening.grads), _values_text(ran.grads)
        who = _hooks_that_changed(segment, visit, before=ran)
        working.change = f"{who} changed the gradient from {before} to {after} on its way in."
    if node.event.leaf or visit.child(events.Captured):
        return working
    if origin := origin_note(segment, node):
        working.notes.append(origin)
    _work_edges(moment, working, visit, ran, in_full)
    return working


def step_of_results(visit: Span[events.Visit]) -> int:
    """Where nothing else happens at a node, the visit and the run are one step."""
    ran = visit.child(events.Ran)
    return ran.step if ran and ran.step else visit.first


def _work_edges(
    moment: Moment,
    working: Working,
    visit: Span[events.Visit],
    ran: events.Ran | None,
    in_full: bool,
) -> None:
    segment, node = moment.segment, working.node
    entry = entry_for(node.event.name)
    scope = entry and Scope(segment, node, entry, ran.grads if ran else ())
    fixed = "grad" if node.wrapper else NO_FORMULA
    if not node.wrapper and edges.is_about_complex_numbers(segment, node):
        working.heading, scope = _heading(scope) if scope else "", None
        fixed, working.source = _users_backward(segment, node.event.name) or (NOT_WORKED, [])
        working.notes.append(COMPLEX_RULE)
    elif scope and entry:
        working.heading = _heading(scope)
        working.notes += filter(None, [entry.note])
    elif node.wrapper:
        working.notes.append("It only gives a module's hooks a place, and passes gradients on.")
    elif backward := _users_backward(segment, node.event.name):
        fixed, working.source = backward
    tracked = [(at, edge) for at, edge in enumerate(node.event.edges) if edge[0]]
    if ran:  # an edge that the pass has pruned gets None
        sent = dict(enumerate(ran.sent))
        tracked = [(at, edge) for at, edge in tracked if sent.get(at) is not None]
    has_ended = in_full or moment.step >= visit.last
    delivered = dict(enumerate(sent_by(visit) if has_ended or not ran else ran.sent))
    for at, edge in tracked[: None if in_full else MAX_EDGES]:
        worked = WorkedEdge(at, _target(segment, edge), fixed)
        if scope and (term := edges.fitted_formula(scope, at)):
            worked.term, worked.formula = term, edges.formula_text(term)
        if scope and worked.to == UNNAMED_LEAF and at < len(scope.entry.formulas):
            operand = scope.look_up(list(scope.entry.formulas)[at])
            worked.to = f"{notation.in_names(operand).text} ({UNNAMED_LEAF})"
        if ran:
            worked.sent, worked.delivered = ran.sent[at], delivered.get(at)
            if worked.term:
                worked.notes += filter(None, [edges.broadcast_note(worked.term, worked.to)])
            add_numbers(worked)
            if not same_numbers(worked.sent, worked.delivered):
                who = _hooks_that_changed(segment, visit, after=ran)
                worked.notes.append(f"{who} then changes that to {value_text(worked.delivered)}.")
        working.edges.append(worked)
    working.more = len(tracked) - len(working.edges)


def _heading(scope: Scope) -> str:
    forward, node = scope.forward().text, scope.node.event
    name = name_of(scope.segment, (node.id, 0), otherwise="result").text
    is_named = name == "result" or name.endswith("(…)") or scope.segment.names.variable(node.id)
    return f"{name} = {forward}" if is_named and name != forward else forward


def _target(segment: Segment, edge: events.Edge) -> str:
    node = segment.nodes.get(edge[0])
    return segment.names.edge(*edge) if node and node.wrapper else name_of(segment, edge).text


def add_numbers(edge: WorkedEdge) -> None:
    if edge.term is None:
        edge.worked = value_text(edge.sent)
        return
    edge.worked, edge.example, doubt = edges.in_the_runs_numbers(edge.term, edge.sent)
    shown = notation.shown_operands(edge.term)
    edge.operands = [(each.name, each.value) for each in shown if each.value]
    edge.notes += filter(None, [doubt])
    is_batched = any(value.batch for _, value in edge.operands)
    is_shared = isinstance(edge.sent, TensorValue) and not edge.sent.batch
    if is_batched and is_shared and shape_of(edge.term) is not None:
        edge.notes.append("All the examples of `vmap` share it, so their gradients add up.")
    if missing := [f"`{each.name}`" for each in shown if each.value is None]:
        edge.notes.append(f"The trace does not hold {listed(dict.fromkeys(missing))}.")


# Where gradients meet


def _sums(segment: Segment, history: PassHistory, visit: Span[events.Visit]) -> Iterator[str]:
    node, grads = visit.opening.node, visit.opening.grads
    by_output: dict[int, list[Delivery]] = defaultdict(list)
    for delivery in history.deliveries.get(node, ()):
        if delivery.value is not None:
            by_output[delivery.output].append(delivery)
    shared = (pair for pair in by_output.items() if len(pair[1]) > 1 and pair[0] < len(grads))
    for output, deliveries in islice(shared, MAX_EDGES):
        parts = [
            f"{value_text(each.value)} ({route_of(segment, each)})"
            for each in deliveries[:MAX_SUMMANDS]
        ]
        if len(deliveries) > MAX_SUMMANDS:
            parts.append(f"{len(deliveries) - MAX_SUMMANDS:,} more")
        total = grads[output]
        sign = "=" if isinstance(total, TensorValue) and notation.is_small(total) else "→"
        uses = edges.times(len(deliveries))
        yield (
            f"{name_of(segment, (node, output)).text} is used {uses}, so its gradients add: "
            f"{' + '.join(parts).replace('+ -', '− ')} {sign} {value_text(total)}"
        )


def route_of(segment: Segment, delivery: Delivery) -> str:
    if not delivery.sender:
        return "from the start of the pass"
    return f"through {_target(segment, (delivery.sender, 0))}"


# Hooks, and custom Functions


def _values_text(values: list[Value]) -> str:
    texts = [value_text(each) for each in values[:MAX_SUMMANDS]]
    texts += ["…"] * (len(values) > MAX_SUMMANDS)
    return texts[0] if len(texts) == 1 else f"({', '.join(texts)})"


def _hooks_that_changed(
    segment: Segment,
    visit: AnySpan,
    *,
    before: events.Ran | None = None,
    after: events.Ran | None = None,
) -> str:
    """Names the hooks before or after the node's run that returned or changed something."""
    split = next(at for at, each in enumerate(visit.children) if each is (before or after))
    pending = list(visit.children[:split] if before else visit.children[split:])
    found = []
    for event in pending:
        span = segment.spans.get(event.id) if isinstance(event, events.Firing) else None
        if span and span.end and (hook := segment.hooks.get(span.opening.hook)):
            if hook.event.origin == "engine":  # it runs a module's hooks
                pending += span.children
            elif span.result is not None or span.end.mutated:
                found.append(f"`{segment.names.hook(hook.event.id)}`")
    return listed(found) or "A hook"


def _users_backward(segment: Segment, node_name: str) -> tuple[str, list[str]] | None:
    """A formula, and the lines of the method, if exactly one class can be the node's."""
    if not node_name.endswith("Backward"):
        return None
    owner = node_name.removesuffix("Backward")
    found = [
        (source, method)
        for source, definition in segment.syntax.classes_named(owner)
        for method in definition.body
        if isinstance(method, ast.FunctionDef) and method.name in ("backward", "vjp")
    ]
    if len(found) != 1:
        return f"what {owner}.backward returns", []
    source, method = found[0]
    lines = segment.syntax.lines(source)[method.lineno - 1 : method.end_lineno]
    returns = [each.value for each in ast.walk(method) if isinstance(each, ast.Return)]
    formula = f"what {owner}.{method.name} returns"
    if len(returns) == 1 and returns[0] is not None:
        formula += f": {ast.unparse(returns[0])}"
    return formula, textwrap.dedent("\n".join(lines)).split("\n")
