"""Every value from `low` up to `high` is equally likely."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import broadcast_all


class Uniform(Distribution):
    has_rsample = True
    arg_constraints = property(
        lambda self: {
            "low": constraints.less_than(self.high),
            "high": constraints.greater_than(self.low),
        }
    )
    support = property(lambda self: constraints.interval(self.low, self.high))
    mean = property(lambda self: (self.low + self.high) / 2)
    mode = property(lambda self: self.high * math.nan)
    variance = property(lambda self: (self.high - self.low) ** 2 / 12)

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, validate_args=validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.low.new_empty(self._extended_shape(sample_shape)).uniform_()
        return self.low + noise * (self.high - self.low)

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        is_inside = (self.low <= value) & (value < self.high)
        return is_inside.type_as(self.low).log() - self.entropy()

    def cdf(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return ((value - self.low) / (self.high - self.low)).clamp(0, 1)

    def icdf(self, value: Tensor) -> Any:
        return self.low + value * (self.high - self.low)

    def entropy(self) -> Any:
        return (self.high - self.low).log()
