"""A bell with tails so heavy that it has no mean."""

from __future__ import annotations

import math
from typing import Any

from teachgrad.core.tensor import Tensor
from teachgrad.distributions._location_scale import LocationScale


class Cauchy(LocationScale):
    mean = property(lambda self: self.loc.new_full(self.batch_shape, math.nan))
    variance = property(lambda self: self.loc.new_full(self.batch_shape, math.inf))

    def _standard_draw(self, blank: Tensor) -> Tensor:
        return blank.cauchy_()

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return -(math.pi * self.scale).log() - (((value - self.loc) / self.scale) ** 2).log1p()

    def cdf(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return ((value - self.loc) / self.scale).atan() / math.pi + 0.5

    def icdf(self, value: Tensor) -> Any:
        return self.loc + self.scale * (math.pi * (value - 0.5)).tan()

    def entropy(self) -> Any:
        return (4 * math.pi * self.scale).log()
