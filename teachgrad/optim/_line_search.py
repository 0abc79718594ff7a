"""How far to go along a direction: a search for a step that meets the strong Wolfe conditions.

A good step lowers the loss by enough, and ends where the slope has flattened by enough. The search
first lengthens the step until a good one must lie between two trials, and then narrows that gap
(Nocedal and Wright, Numerical Optimization, algorithms 3.5 and 3.6).
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from teachgrad.core.tensor import Tensor

# A float or a 0-d tensor. Tensors stay tensors, so that close calls are rounded as in PyTorch.
Scalar: TypeAlias = Any

_ENOUGH_DESCENT = 1e-4  # of what the slope at the start promises
_FLAT_ENOUGH = 0.9  # of the slope at the start
_SHORTEST_MOVE = 1e-9


class Trial(NamedTuple):
    step: Scalar
    loss: float
    grad: Tensor
    slope: Scalar  # of the loss, along the direction


def _lowest_between(a: Trial, b: Trial, shortest: Scalar, longest: Scalar) -> Scalar:
    """The minimum of the cubic that has both trials' losses and slopes, kept within bounds."""
    near, far = (a, b) if a.step <= b.step else (b, a)
    bend = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    discriminant = bend**2 - a.slope * b.slope
    if not discriminant >= 0:  # the cubic has no minimum
        return (shortest + longest) / 2
    root = discriminant.sqrt()
    back = (far.slope + root - bend) / (far.slope - near.slope + 2 * root)
    return min(max(far.step - (far.step - near.step) * back, shortest), longest)


class WolfeSearch:
    """`measure(step)` makes a trial. After the first, it is called at most `budget` times."""

    def __init__(self, measure: Callable[[Scalar], Trial], start: Trial, budget: int) -> None:
        self._measure = measure
        self._start = start
        self._budget = budget
        self.trials = 0

    def _try(self, step: Scalar) -> Trial:
        self.trials += 1
        return self._measure(step)

    def _too_high(self, trial: Trial) -> bool:
        start = self._start
        return bool(trial.loss > start.loss + _ENOUGH_DESCENT * trial.step * start.slope)

    def _is_flat(self, trial: Trial) -> bool:
        return bool(abs(trial.slope) <= -_FLAT_ENOUGH * self._start.slope)

    def run(self, first_step: Scalar, reach: Scalar) -> Trial:
        """The best trial. `reach` is the furthest that a step of 1 moves any element."""
        before, trial = self._start, self._try(first_step)
        while self.trials <= self._budget:
            if self._too_high(trial) or (self.trials > 2 and trial.loss >= before.loss):
                return self._narrow(before, trial, reach)
            if self._is_flat(trial):
                return trial
            if trial.slope >= 0:
                return self._narrow(before, trial, reach)
            shortest = trial.step + 0.01 * (trial.step - before.step)
            longer = _lowest_between(before, trial, shortest, 10 * trial.step)
            before, trial = trial, self._try(longer)
        return self._start if self._start.loss <= trial.loss else trial

    def _narrow(self, a: Trial, b: Trial, reach: Scalar) -> Trial:
        best, other = (a, b) if a.loss <= b.loss else (b, a)
        was_near_end = False
        while self.trials <= self._budget:
            left, right = sorted([best.step, other.step])
            if (right - left) * reach < _SHORTEST_MOVE:
                break
            step = _lowest_between(best, other, left, right)

            # A trial near an end hardly narrows the gap. One is allowed, and the next is moved in.
            margin = 0.1 * (right - left)
            is_near_end = bool(min(right - step, step - left) < margin)
            if is_near_end and (was_near_end or not left < step < right):
                step = right - margin if right - step < step - left else left + margin
                is_near_end = False
            was_near_end = is_near_end

            trial = self._try(step)
            if self._too_high(trial) or trial.loss >= best.loss:
                best, other = (best, trial) if best.loss <= trial.loss else (trial, best)
            elif self._is_flat(trial):
                return trial
            elif trial.slope * (other.step - best.step) >= 0:  # downhill is back towards `best`
                best, other = trial, best
            else:
                best = trial
        return best
