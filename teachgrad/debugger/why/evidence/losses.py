"""The course of each training loop's loss."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.replay.numbers import as_float, non_finite, number, stats_of
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.why.evidence import graph
from teachgrad.debugger.why.evidence.bounded import BoundedDict

FIRST_PASSES = 2  # the largest of their losses is the level to compare with
GROWTH = 100  # a loss this many times that level has diverged


class Point(NamedTuple):
    opening: events.Pass
    loss: float


@dataclass
class LossCurve:
    level: float
    lowest: Point
    last: Point
    passes: int = 0
    high: int = 0  # how many of the latest passes in a row were above `GROWTH` times the level
    is_reported: bool = False  # as the cause of a NaN

    def add(self, point: Point) -> None:
        self.passes, self.last = self.passes + 1, point
        if point.loss < self.lowest.loss:
            self.lowest = point
        self.high = self.high + 1 if point.loss > GROWTH * self.level > 0 else 0
        if self.passes <= FIRST_PASSES and not self.high:
            self.level = max(self.level, point.loss)

    def account(self) -> str:
        return (
            f"from {number(self.lowest.loss)} in pass {self.lowest.opening.number} to "
            f"{number(self.last.loss)} in pass {self.last.opening.number}"
        )


class Losses:
    def __init__(self) -> None:
        # By the `backward()` call and a leaf, as one line may train several models
        self.curves: BoundedDict[tuple[events.Place | None, int], LossCurve] = BoundedDict()
        self.current: LossCurve | None = None  # that of the latest pass

    def read(self, history: PassHistory, segment: Segment) -> None:
        leaves = graph.leaves_in(segment, history).values()
        key = history.opening.at, min((each.id for each in leaves), default=0)
        self.current = self.curves.get(key)
        loss = _loss_of(history, segment)
        if history.opening.function == "backward" and math.isfinite(loss):
            point = Point(history.opening, loss)
            self.current = self.curves[key] = self.current or LossCurve(loss, point, point)
            self.current.add(point)


def _loss_of(history: PassHistory, segment: Segment) -> float:
    """The value that a pass starts from, before any loss scale. NaN if it is not one number."""
    node = segment.nodes.get(next(iter(graph.roots_of(history)), 0))
    if node and graph.operation(node) == "Mul" and len(node.inputs) == 1:
        factor_free = segment.nodes.get(node.inputs[0])
        is_scaled = any(each.value and not each.value.tracked for each in node.event.saved)
        node = factor_free if is_scaled else node
    tensor = graph.output_of(node) if node else None
    stats = stats_of(tensor) if tensor and graph.is_scalar(tensor) else None
    return as_float(stats.max) if tensor and stats and not non_finite(tensor) else math.nan
