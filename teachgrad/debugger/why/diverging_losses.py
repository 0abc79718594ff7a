"""Finds a loss that grows far beyond where it began while the weights are being updated."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.why.detector import Detector
from teachgrad.debugger.why.finding import Finding

MIN_HIGH_PASSES = 3  # fewer may be a few hard batches
FIX = (
    "the usual cause is too high a learning rate. Also check the loss's sign and the data's scale."
)


class DivergingLosses(Detector):
    def at_end(self) -> Iterator[Finding]:
        for (_, tensor), curve in self.run.losses.curves.items():
            leaf = self.run.leaves.by_id.get(tensor)
            if (
                curve.high >= MIN_HIGH_PASSES
                and leaf
                and leaf.was_updated
                and not curve.is_reported
            ):
                yield self.run.finding(
                    "loss-diverges",
                    "note",
                    "",
                    f"the loss grows as the weights are updated, {curve.account()}.",
                    FIX,
                    (leaf.updated_at, "the weights are updated here"),
                    (curve.last.opening, "this loss grows"),
                    step=curve.lowest.opening.step,
                )
