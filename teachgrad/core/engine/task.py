"""The bookkeeping of one backward pass: who waits for what, and who is ready."""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from teachgrad.core.engine.hooks import Hook
    from teachgrad.core.engine.node import Edge, Grads, Node
    from teachgrad.core.tensor import Tensor


class GraphTask:
    """One call of `backward()` or `grad()`."""

    def __init__(
        self,
        roots: Sequence[tuple[Node, int]],
        inputs: Sequence[Edge] | None,
        *,
        accumulates: bool,
        retain_graph: bool,
        create_graph: bool,
        depth: int,
    ) -> None:
        self.roots = roots
        self.inputs = inputs
        self.accumulates = accumulates  # True for backward(), False for grad()
        self.retain_graph = retain_graph
        self.create_graph = create_graph
        self.depth = depth  # how many passes are running around this one

        self.waiting = _count_dependencies(roots)  # node -> gradients that have yet to come
        self.arrived: dict[Node, list[Tensor | None]] = {}  # node -> the sum so far, per output
        self.ready: list[Node] = []  # a heap, ordered by `Node.__lt__`
        self.current: Node | None = None  # the one that is being visited
        self.callbacks: list[Hook] = []

        self.captures: dict[Node, list[int]] = {}  # node -> which of grad()'s inputs it holds
        self.captured: list[Tensor | None] = [None] * len(inputs or ())
        self.to_reach: Collection[Node] = self.waiting  # these are sent gradients
        self.to_run: Collection[Node] = self.waiting  # and these pass gradients on
        if inputs is not None:
            self._prune(inputs)

    def _prune(self, inputs: Sequence[Edge]) -> None:
        """Only nodes that lead to an input run (`prune-to-inputs`)."""
        targets = {node for node, _ in inputs if node is not None and node in self.waiting}
        leading_there = _consumers_of(targets, self.waiting)
        self.to_reach = leading_there | targets
        if self.accumulates:
            self.to_run = self.to_reach  # `backward-inputs-runs-the-node`
            return
        self.to_run = leading_there  # `grad-captures-at-the-door`
        for position, (node, _) in enumerate(inputs):
            if node is not None:
                self.captures.setdefault(node, []).append(position)

    def start(self, seeds: Grads) -> None:
        self.send(self.roots, seeds)
        if len(self.roots) == 1 and not self.ready:
            # As in PyTorch, a lone root is reached even if it leads to none of the inputs.
            ((root, output_nr),) = self.roots
            self.arrived[root] = [None] * len(root._specs)
            self.arrived[root][output_nr] = seeds[0]
            self.ready.append(root)

    def capture(self, node: Node, grads: Grads) -> None:
        for position in self.captures.get(node, ()):
            assert self.inputs is not None
            self.captured[position] = grads[self.inputs[position][1]]

    def send(self, edges: Sequence[Edge], grads: Grads) -> None:
        """A node is ready once every edge into it has delivered (`wait-for-all-consumers`)."""
        waiting, arrived = self.waiting, self.arrived
        for index, (node, output_nr) in enumerate(edges):
            if node is None or node not in self.to_reach:
                continue
            sums, grad = arrived.get(node), grads[index]
            if sums is None:
                sums = arrived[node] = [None] * len(node._specs)
            if grad is not None:  # a None counts as delivered all the same (`none-still-flows`)
                earlier = sums[output_nr]
                sums[output_nr] = grad if earlier is None else earlier + grad
            waiting[node] = missing = waiting[node] - 1
            if not missing:
                heapq.heappush(self.ready, node)


def _count_dependencies(roots: Sequence[Edge]) -> dict[Node, int]:
    """How many edges lead into each node behind the roots. A loop, as a graph may be very deep."""
    counts: dict[Node, int] = {}
    edges = list(roots)
    while edges:
        node, _ = edges.pop()
        if node in counts:
            counts[node] += 1
        elif node is not None:
            counts[node] = 1
            edges += node.next_functions
    return counts


def _consumers_of(targets: set[Node], graph: Collection[Node]) -> set[Node]:
    """The nodes of `graph` from which some path leads to one of `targets`."""
    consumers = defaultdict(list)
    for node in graph:
        for target, _ in node.next_functions:
            consumers[target].append(node)
    found: set[Node] = set()
    frontier = list(targets)
    while frontier:
        new = set(consumers[frontier.pop()]) - found
        found |= new
        frontier += new
    return found
