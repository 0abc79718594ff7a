"""The bell curve around `loc`, of width `scale`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from teachgrad.core.tensor import Tensor
from teachgrad.distributions.distribution import Distribution, broadcast_all


class Normal(Distribution):
    has_rsample = True

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = self.mean, self.stddev = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args)
        self._require(~self.loc.isnan() & (self.scale > 0), "a real loc and a positive scale")

    @property
    def variance(self) -> Tensor:
        return self.scale**2

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty((*sample_shape, *self.batch_shape)).normal_()
        return self.loc + noise * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        self._require(~value.isnan(), "a real value")
        exponent = -((value - self.loc) ** 2) / (2 * self.variance)
        return exponent - self.scale.log() - math.log(2 * math.pi) / 2

    def cdf(self, value: Tensor) -> Tensor:
        return (((value - self.loc) / self.scale / math.sqrt(2)).erf() + 1) / 2

    def entropy(self) -> Tensor:
        return self.scale.log() + math.log(2 * math.pi * math.e) / 2
