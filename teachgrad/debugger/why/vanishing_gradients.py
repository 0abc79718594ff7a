"""Finds a gradient that shrinks from layer to layer, until the first layers get almost none."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.replay.numbers import as_float, number, stats_of
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.run import Run
from teachgrad.debugger.why.finding import Finding

MIN_LAYERS = 5
MIN_PASSES = 3
TOTAL_SHRINKING = 1e5  # from the last layer's gradient to the first's
USUAL_SHRINKING = 1.5  # from one layer to the next, so that a single drop is not reported


class Layer(NamedTuple):
    leaf: int
    node: int
    norm: float  # of its weight's gradient


class VanishingGradients(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        # By `backward()` call: how many passes showed it, or None once one has not
        self._passes: dict[events.Place | None, tuple[int, Finding] | None] = {}

    def after_pass(self, history: PassHistory) -> None:
        place = history.opening.at
        earlier = self._passes.get(place)
        if earlier is None and place in self._passes:
            return
        layers = list(self._layers(history))
        if not _vanishes([each.norm for each in layers]):
            self._passes[place] = None
        elif earlier:
            self._passes[place] = earlier[0] + 1, earlier[1]
        else:
            self._passes[place] = 1, self._finding(history, layers)

    def _layers(self, history: PassHistory) -> Iterator[Layer]:
        """The weight matrices, starting next to the loss."""
        for node, tensor in graph.leaves_in(self.segment, history).items():
            change = history.visits[node].child(events.GradChanged)
            stats = stats_of(change.after) if change and change.after else None
            if stats and len(tensor.shape) > 1 and as_float(stats.norm) > 0:
                yield Layer(tensor.id, node, as_float(stats.norm))

    def _finding(self, history: PassHistory, layers: list[Layer]) -> Finding:
        last, first = layers[0], layers[-1]
        leaf = self.run.leaves.by_id.get(first.leaf)
        return self.run.finding(
            "gradient-vanishes",
            "note",
            "",
            f"in every pass, the gradient shrinks on its way through {len(layers)} layers. In "
            f"{self.run.named_pass(history.opening)} its norm is {number(last.norm)} at "
            f"`{self.names.edge(last.node)}`, and {number(first.norm)} at "
            f"`{self.names.edge(first.node)}`.",
            "use activations that do not saturate, a larger initialisation such as "
            "`kaiming_normal_`, normalisation layers or residual connections.",
            (leaf.made_at if leaf else None, "this layer gets almost no gradient"),
            (history.opening, "differentiated here"),
        )

    def at_end(self) -> Iterator[Finding]:
        shown = filter(None, self._passes.values())
        return (finding for times, finding in shown if times >= MIN_PASSES)


def _vanishes(norms: list[float]) -> bool:
    if len(norms) < MIN_LAYERS or norms[0] < TOTAL_SHRINKING * norms[-1]:
        return False
    return statistics.median(a / b for a, b in pairwise(norms)) >= USUAL_SHRINKING
