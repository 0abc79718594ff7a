"""The distribution of the largest of many draws."""

from __future__ import annotations

import math
from typing import Any

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.tensor import Tensor
from teachgrad.distributions._location_scale import LocationScale

EULER = 0.57721566490153286  # the Euler-Mascheroni constant


class Gumbel(LocationScale):
    mean = property(lambda self: self.loc + self.scale * EULER)
    variance = property(lambda self: (math.pi * self.scale) ** 2 / 6)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        limits = finfo(blank.dtype)
        return -(-(limits.tiny + blank.uniform_() * (1 - limits.eps)).log()).log()

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        z = (self.loc - value) / self.scale
        return z - z.exp() - self.scale.log()

    def cdf(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return (-((self.loc - value) / self.scale).exp()).exp()

    def icdf(self, value: Tensor) -> Any:
        return self.loc - self.scale * (-value.log()).log()

    def entropy(self) -> Any:
        return self.scale.log() + 1 + EULER
