"""The first NaN or infinity that reaches a loss or a gradient. One that is masked does no harm."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import graph
from teachgrad.debugger.diagnose.evidence.code import quote
from teachgrad.debugger.diagnose.evidence.run import Clue, Run
from teachgrad.debugger.diagnose.finding import Finding, Severity
from teachgrad.debugger.numbers import as_float, brief, non_finite, number, stats_of, tensors_in
from teachgrad.debugger.origins import results_of
from teachgrad.debugger.stories import NodeStory, PassStory, sent_by
from teachgrad.debugger.text import listed
from teachgrad.recording import events
from teachgrad.recording.values import TensorValue, Value

CLAMP = "keep its input away from 0, with `clamp(min=1e-8)` or by adding a small epsilon."
FIXES = {
    "Log": "keep its input above 0, or use `log_softmax`, `logsigmoid` or a loss that takes logits.",
    "Div": "keep the divisor away from 0, for example by adding a small epsilon.",
    "Exp": "subtract the maximum first, or use `logsumexp`, `softmax` or `softplus`.",
    "Softmax": "leave one finite score in each row, or mask with a large finite number.",
    "Acos": "clamp its input to just inside -1 and 1.",
    "Asin": "clamp its input to just inside -1 and 1.",
    "Std": "use `(x.var() + 1e-8).sqrt()`, over at least two elements.",
    **dict.fromkeys(("Sqrt", "Rsqrt", "Pow", "Reciprocal", "Log2", "Log10"), CLAMP),
}
HUGE = 1e15


def _odd(values: Sequence[Value]) -> str:
    """ "NaN", "inf" or ""."""
    found = {non_finite(each) for each in tensors_in(values)}
    return "NaN" if "NaN" in found else "inf" if "inf" in found else ""


class NonFinite(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._poisoned: set[int] = set()  # the leaves that have had such a gradient
        self._stray: Finding | None = None  # for a NaN that is computed and never differentiated
        self._has_passes = False

    def on_node(self, event: events.Node) -> None:
        if not (self._has_passes or self._stray) and _odd(event.outputs) == "NaN":
            self._stray = self._in_forward(self.chapter.nodes[event.id], "note", "", [])

    def at_end(self) -> Iterator[Finding]:
        if self._stray and not self._has_passes:
            yield self._stray

    def after_pass(self, story: PassStory) -> Iterator[Finding]:
        self._has_passes = True
        nodes = self.chapter.nodes
        roots = [nodes[each] for each in graph.roots_of(story) if each in nodes]
        root = next((each for each in roots if _odd(each.event.outputs)), None)
        harmed = [node for node in story.visits if self._is_harmed(story, node)]
        if root is None and not harmed:
            return
        leaves = {
            leaf.id for node in story.visits if node in nodes and (leaf := nodes[node].event.leaf)
        }
        is_news = self._poisoned.isdisjoint(leaves)  # else it is what the first one left behind
        self._poisoned |= leaves
        if not is_news:
            return
        the_pass: Clue = story.opening.at, "differentiated here"
        if root is not None:
            yield self._in_forward(root, "fault", " From there it reaches the loss.", [the_pass])
        else:
            yield self._in_backward(story, harmed[0])

    def _is_harmed(self, story: PassStory, node: int) -> bool:
        visit = story.visits[node]
        if visit.error:  # anomaly mode
            return _odd(sent_by(visit)) == "NaN" or "nan values" in _message_in(visit.children)
        if change := visit.child(events.GradChanged):
            return (
                change.how == "accumulated"
                and bool(_odd([change.after]))
                and not _odd([change.before])
            )
        captured = visit.child(events.Captured)
        return captured is not None and bool(_odd(captured.grads))

    # Forward

    def _in_forward(
        self, node: NodeStory, severity: Severity, outcome: str, clues: list[Clue]
    ) -> Finding:
        origin, first_nan = self._origin(node)
        made = _odd(origin.event.outputs)
        cause = f"{origin.event.name} makes the first {made}, from {self._inputs(origin)}."
        fix = self._fix(origin)
        if bad_input := self._bad_input(origin):
            cause = f"{bad_input[0]} already holds {made} when {origin.event.name} uses it."
            fix, clues = (
                "check the data, for example with `torch.isfinite`.",
                [bad_input[1], *clues],
            )
        if first_nan and first_nan is not origin:
            cause += f" {first_nan.event.name} turns that into NaN."
            clues = [(first_nan.event.at, "it becomes NaN here"), *clues]
            fix = (
                FIXES["Softmax"]
                if "Softmax" in first_nan.event.name and graph.operation(origin) not in FIXES
                else fix
            )
        return self.run.finding(
            "not-finite", severity, "anomaly-mode", cause + outcome, fix,
            (origin.event.at, f"the first {made} appears here"), *clues, step=origin.born,
        )  # fmt: skip

    def _origin(self, node: NodeStory) -> tuple[NodeStory, NodeStory | None]:
        first_nan, seen = None, set()
        while node not in seen:
            seen.add(node)
            first_nan = node if _odd(node.event.outputs) == "NaN" else first_nan
            inputs = [
                self.chapter.nodes[each] for each in node.inputs if each in self.chapter.nodes
            ]
            odd = [each for each in inputs if _odd(each.event.outputs)]
            nans = [each for each in odd if _odd(each.event.outputs) == "NaN"]
            node = min(nans or odd, key=lambda each: each.event.sequence, default=node)
        return node, first_nan

    def _bad_input(self, node: NodeStory) -> tuple[str, Clue] | None:
        """An untracked tensor or a leaf, which no node has computed."""
        for name, value in self._operands(node):
            if value and not value.node and non_finite(value):
                return f"`{name}`", (None, "")
        for span in reversed(graph.calls_around(self.chapter, node.event)):
            given = [each for each in tensors_in(span.opening.args) if non_finite(each)]
            if given and not given[0].node:
                module = self.names.module(span.opening.module)
                return f"the input of `{module}`, {brief(given[0])},", (
                    span.opening.at,
                    "passed in here",
                )
        return None

    # Backward

    def _in_backward(self, story: PassStory, harmed: int) -> Finding:
        node, seen = harmed, set()
        while node not in seen and _odd(story.visits[node].opening.grads):
            seen.add(node)
            senders = (d.sender for d in story.deliveries.get(node, ()) if _odd([d.value]))
            node = next((each for each in senders if each in story.visits), node)
        visit, origin = story.visits[node], self.chapter.nodes.get(node)
        reaches = (
            "" if node == harmed else f" It reaches the gradient of `{self.names.edge(harmed)}`."
        )
        the_pass: Clue = story.opening.at, "in this pass"
        for firing in (each for each in visit.children if isinstance(each, events.Firing)):
            span, hook = self.chapter.spans[firing.id], self.chapter.hooks.get(firing.hook)
            made = _odd([span.result, *((span.end and span.end.mutated) or ())])
            if hook and made and not _odd(firing.args):
                return self.run.finding(
                    "not-finite", "fault", "replacements-chain",
                    f"{self.run.hook(hook.event)} turns {brief(firing.args[-1] if firing.args else None)} into the first "
                    f"{made}.{reaches}", "guard the hook against that gradient, as with an epsilon.",
                    (hook.event.defined, f"the first {made} appears here"), the_pass,
                    step=span.first,
                )  # fmt: skip
        made = _odd(sent_by(visit)) or _odd(visit.opening.grads) or "NaN"
        inputs = f" for {self._inputs(origin)}" if origin else ""
        cause = f"the loss is finite, but the derivative of {self.names.node_type(node)} is {made}{inputs}."
        fix, mask = self._fix(origin), self._mask_before(story, node)
        if mask and made == "NaN":
            cause += (
                f" {mask.event.name} sends it a gradient of 0 there, and 0 times infinity is NaN."
            )
            fix = "make the input safe before the operation, as in `torch.where(ok, x, 1.0)`: masking the result is too late."
        return self.run.finding(
            "not-finite", "fault", "anomaly-mode", cause + reaches, fix,
            (origin and origin.event.at, f"its derivative is the first {made}"),
            (mask and mask.event.at, "masked here"), the_pass, step=visit.first,
        )  # fmt: skip

    def _mask_before(self, story: PassStory, node: int) -> NodeStory | None:
        reached_from = graph.behind(self.chapter, graph.roots_of(story))
        while node := reached_from.get(node, 0):
            if graph.operation(self.chapter.nodes[node]) in (
                "Where",
                "MaskedFill",
                "Index",
                "NanToNum",
                "IndexPut",
            ):
                return self.chapter.nodes[node]
        return None

    # Inputs

    def _operands(self, node: NodeStory) -> list[tuple[str, TensorValue | None]]:
        found = []
        code = self.run.code.at(node.event.at)
        written = [getattr(code, side, None) for side in ("left", "right")]
        for (target, output), source in zip(
            node.event.edges, [*written, *[None] * 99], strict=False
        ):
            if story := self.chapter.nodes.get(target):
                value = story.tensor(output)
                value = self._latest(value, node.born) if value and story.event.leaf else value
                name = (
                    self.names.variable(target, output)
                    or quote(source)
                    or self.run.text(story.event.at)
                )
                found.append((name or self.names.edge(target), value))
            elif source is not None and not hasattr(source, "kind"):
                found.append((quote(source), None))
        return found

    def _latest(self, leaf: TensorValue, step: int) -> TensorValue | None:
        earlier = (each for each in reversed(self.chapter.events) if each.step <= step)
        values = (value for each in earlier for value in tensors_in(results_of(each)))
        return next((v for v in values if v.id == leaf.id and stats_of(v)), None)

    def _inputs(self, node: NodeStory) -> str:
        return (
            listed(f"`{name}`{_described(value)}" for name, value in self._operands(node))
            or "its input"
        )

    def _fix(self, node: NodeStory | None) -> str:
        stats = [stats_of(value) for _, value in self._operands(node) if value] if node else []
        if any(each and as_float(each.norm) > HUGE for each in stats):
            return "the values have blown up: lower the learning rate, or clip the gradients."
        return FIXES.get(
            graph.operation(node) if node else "",
            "keep its inputs where the operation and its derivative are finite.",
        )


def _described(value: TensorValue | None) -> str:
    stats = value and stats_of(value)
    if value is None or stats is None:
        return ""
    if math.prod(value.shape) <= 6 or stats.min == stats.max:
        return f" = {brief(value)}"
    return f" (from {number(stats.min)} to {number(stats.max)})"


def _message_in(children: Sequence[events.Event]) -> str:
    return "".join(each.message for each in children if isinstance(each, events.Raised))
