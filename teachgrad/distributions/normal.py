"""The bell curve around `loc`, of width `scale`."""

from __future__ import annotations

import math
from typing import Any

from teachgrad.core.tensor import Tensor
from teachgrad.distributions._location_scale import LocationScale


class Normal(LocationScale):
    stddev = property(lambda self: self.scale)
    variance = property(lambda self: self.scale**2)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        return blank.normal_()

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        exponent = -((value - self.loc) ** 2) / (2 * self.variance)
        return exponent - self.scale.log() - math.log(2 * math.pi) / 2

    def cdf(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return (((value - self.loc) / self.scale / math.sqrt(2)).erf() + 1) / 2

    def icdf(self, value: Tensor) -> Any:
        return self.loc + self.scale * (2 * value - 1).erfinv() * math.sqrt(2)

    def entropy(self) -> Any:
        return self.scale.log() + math.log(2 * math.pi * math.e) / 2
