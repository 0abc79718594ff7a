"""Finds gradients that are all zeros in every pass, and the node at which they become zero."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from teachgrad.debugger.replay.histories import NodeHistory, PassHistory, Span
from teachgrad.debugger.replay.numbers import stats_of, tensors_in
from teachgrad.debugger.text import count, listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Value
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.bounded import BoundedDict
from teachgrad.debugger.why.evidence.parameters import Leaf, is_all_zeros
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding
from teachgrad.debugger.why.flat_operations import FLAT

CODE = "gradient-always-zero"
MIN_PASSES = 3  # a zero factor, as in LoRA, gives zeros in the first only
# By operation: when its derivative is zero, and what to do
FLAT_REGIONS = {
    "Relu": ("none of its inputs is positive", "remove it, or use `leaky_relu` or `softplus`."),
    "Clamp": ("its inputs are outside the bounds", "bring its inputs within the bounds."),
    "Hardtanh": ("its inputs are outside the bounds", "bring its inputs within the bounds."),
    "Sigmoid": ("it saturates", "scale its inputs down."),
    "Tanh": ("it saturates", "scale its inputs down."),
    "Softmax": ("it has one element, or saturates", "check its `dim`, and the size of its inputs."),
    "Mul": ("the other factor is zero", "start at most one factor of a product at zero."),
}
FLAT_REGIONS |= dict.fromkeys(("Mm", "Addmm", "Bmm", "Convolution"), FLAT_REGIONS["Mul"])
FLAT_REGIONS["LogSoftmax"] = FLAT_REGIONS["Softmax"]


class ZeroOrigin(NamedTuple):
    node: NodeHistory
    cancels: bool  # its gradients sum to zero. Otherwise it gets one, and sends zeros on


class ZeroGradients(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # By leaf: a finding whose cause says only where its gradient becomes zero
        self._origins: BoundedDict[int, Finding | None] = BoundedDict()
        # By `grad()` call of a second derivative: its passes so far, or None once one is not zero
        self._derivatives: dict[events.Place | None, tuple[int, Finding] | None] = {}

    def after_pass(self, history: PassHistory) -> None:
        if history.span.error or not self.run.sees("numbers"):
            return
        if history.opening.function == "grad":
            self._check_second_derivative(history)
            return
        origins: dict[int, ZeroOrigin | None] = {}
        for node, tensor in graph.leaves_in(self.segment, history).items():
            leaf = self.run.leaves.by_id.get(tensor.id)
            if leaf and leaf.gradients and not leaf.was_nonzero and tensor.id not in self._origins:
                origin = self._origin(history, node, origins)
                self._origins[tensor.id] = origin and self._finding(history, origin)

    def _origin(
        self, history: PassHistory, node: int, known: dict[int, ZeroOrigin | None]
    ) -> ZeroOrigin | None:
        """Follow zeros towards the loss. `known` holds the answers for nodes on earlier walks."""
        nodes, path, origin = self.segment.nodes, set(), None
        while node in nodes and node not in known and node not in path:
            path.add(node)
            if node not in history.visits or _is_nonzero(history.visits[node].opening.grads):
                break  # it did get a gradient, so a hook has made that zero
            parts = [each for each in history.deliveries.get(node, ()) if each.value]
            if sum(_is_nonzero([each.value]) for each in parts) > 1:
                origin = ZeroOrigin(nodes[node], cancels=True)
                break
            zeros = (each.sender for each in parts if not _is_nonzero([each.value]))
            senders = [each for each in zeros if each in history.visits and each in nodes]
            if live := [e for e in senders if _ran_on_nonzero(history.visits[e])]:
                origin = ZeroOrigin(nodes[live[0]], cancels=False)
                break
            node = senders[0] if senders else 0
        origin = origin or known.get(node)
        known.update(dict.fromkeys(path, origin))
        return origin

    def _finding(self, history: PassHistory, origin: ZeroOrigin) -> Finding | None:
        node, operation = origin.node, graph.operation(origin.node)
        module, users = None, []
        if origin.cancels:
            name = self.run.text(node.event.at) or self.names.edge(node.event.id)
            cause = f"the gradients that reach `{name}` along several paths cancel exactly."
            fix = "`detach()` the path that should not count."
            parts = history.deliveries[node.event.id]
            users = [self.segment.nodes.get(each.sender) for each in parts[:3]]
        elif operation in FLAT:
            return None  # flat_operations.py reports these
        elif node.event.made_by in self.segment.nodes:
            node = self.segment.nodes[node.event.made_by]
            module = self.segment.modules.get(node.event.module)
            cause = f"the derivative that {node.event.name} computes is piecewise constant."
            fix = "use a smooth function there, such as `tanh` or `softplus`."
        else:
            when, fix = FLAT_REGIONS.get(operation, ("", "check the inputs of that operation."))
            cause = f"{node.event.name} gets a gradient and sends on only zeros"
            cause += f", as it does when {when}." if when else "."
        return self.run.finding(
            CODE,
            "note",
            "",
            cause,
            fix,
            (node, "the gradient becomes 0 here"),
            *((each, "one of the paths starts here") for each in users),
            (module, "that layer is made here"),
            (history.opening, "differentiated here"),
        )

    def _check_second_derivative(self, history: PassHistory) -> None:
        place = history.opening.at
        is_cleared = place in self._derivatives and self._derivatives[place] is None
        if is_cleared or not graph.built_in(self.segment, history):
            return
        results = list(tensors_in([history.span.result]))
        if not results or not all(map(is_all_zeros, results)):
            self._derivatives[place] = None
        elif earlier := self._derivatives.get(place):
            self._derivatives[place] = earlier[0] + 1, earlier[1]
        else:
            origin = self._origin(history, min(history.inputs, default=0), {})
            finding = origin and self._finding(history, origin)
            self._derivatives[place] = (1, finding) if finding else None

    def at_end(self) -> Iterator[Finding]:
        groups: dict[object, tuple[Finding, list[Leaf]]] = {}
        for tensor, finding in self._origins.items():
            leaf = self.run.leaves.by_id.get(tensor)
            if finding and leaf and leaf.gradients >= MIN_PASSES and not leaf.was_nonzero:
                groups.setdefault(finding.places[:1], (finding, []))[1].append(leaf)
        for finding, leaves in groups.values():
            names = listed(f"`{each.name}`" for each in leaves)
            passes = count(min(each.gradients for each in leaves), "pass", "passes")
            cause = f"The gradient of {names} is all zeros in each of {passes}. {finding.cause}"
            yield replace(finding, cause=cause)
        for times, finding in filter(None, self._derivatives.values()):
            if times >= MIN_PASSES:
                cause = f"A second derivative is all zeros in each of {times:,} passes. "
                yield replace(finding, cause=cause + finding.cause)


def _ran_on_nonzero(visit: Span[events.Visit]) -> bool:
    ran = visit.child(events.Ran)
    return ran is not None and _is_nonzero(ran.grads)


def _is_nonzero(values: list[Value]) -> bool:
    return any(stats_of(each) and not is_all_zeros(each) for each in tensors_in(values))
