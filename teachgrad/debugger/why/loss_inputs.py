"""Finds a loss that is given the wrong thing: probabilities for logits, or all pairs of samples."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.replay.histories import NodeHistory, PassHistory
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.finding import Finding

# By a loss's node: the activation that the loss applies itself
INCLUDED = {"NllLoss": "Softmax", "NllLoss2D": "Softmax", "BinaryCrossEntropyWithLogits": "Sigmoid"}
SAME_VALUES = (*graph.VIEWS, "Clone", "ToCopy")
RESHAPING = ("Unsqueeze", "View", "T")  # whoever makes a column this way means to broadcast it


class LossInputs(Detector):
    def after_pass(self, history: PassHistory) -> Iterator[Finding]:
        if not self.should_check(history.opening.at):
            return
        for each in history.visits:
            node = self.segment.nodes.get(each)
            if node is None or node.event.made_in:
                continue
            if graph.operation(node) in INCLUDED:
                yield from self._activated_twice(node)
            elif graph.operation(node) == "Sub":
                yield from self._all_pairs(node)

    def _source(self, node: NodeHistory | None) -> NodeHistory | None:
        """The node that computed the first input's values, looking through views and copies."""
        for _ in self.segment.nodes:
            edges = node.event.edges if node else []
            node = self.segment.nodes.get(edges[0][0]) if edges else None
            if node is None or graph.operation(node) not in SAME_VALUES:
                break
        return node

    def _activated_twice(self, loss: NodeHistory) -> Iterator[Finding]:
        activation, source = INCLUDED[graph.operation(loss)], self._source(loss)
        if activation == "Softmax":  # cross-entropy is `log_softmax` and then `nll_loss`
            is_cross_entropy = source and graph.operation(source) == "LogSoftmax"
            source = self._source(source) if is_cross_entropy else None
        if source and graph.operation(source) == activation:
            name = activation.lower()
            yield self.run.finding(
                "activation-applied-twice",
                "fault",
                "",
                f"the loss takes logits and applies `{name}` itself, but its input is already the "
                f"result of a `{name}`. The loss cannot get near 0, and its gradients are weak.",
                f"give the loss the scores from before the `{name}`.",
                (source, "applied here"),
                (loss, "and again inside this loss"),
                step=loss.born,
            )

    def _all_pairs(self, node: NodeHistory) -> Iterator[Finding]:
        """A column minus a row, as in `[n, 1] - [n]`, where neither was reshaped to be one."""
        result = graph.output_of(node)
        if result is None or len(result.shape) != 2 or not result.shape[0] == result.shape[1] > 1:
            return
        shapes, size = [], result.shape[0]
        for source, output in node.event.edges:
            if operand := self.segment.nodes.get(source):
                tensor, is_reshaped = operand.tensor(output), graph.operation(operand) in RESHAPING
                if tensor is None or operand.event.leaf or is_reshaped:
                    return
                shapes.append(tensor.shape)
        if shapes and set(shapes) <= {(size,), (size, 1)}:
            yield self.run.finding(
                "broadcast-to-all-pairs",
                "note",
                "",
                f"this subtraction broadcasts an operand of shape {list(shapes[0])} to "
                f"{list(result.shape)}. If the other has one value per sample too, each sample is "
                "compared with every other.",
                "give both the same shape, with `squeeze` or `unsqueeze`.",
                (node, "broadcast here"),
                step=node.born,
            )
