"""A density that falls exponentially on both sides of `loc`."""

from __future__ import annotations

from typing import Any

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.tensor import Tensor
from teachgrad.distributions._location_scale import LocationScale


class Laplace(LocationScale):
    variance = property(lambda self: 2 * self.scale**2)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        signed = blank.uniform_(finfo(blank.dtype).eps - 1, 1)
        return -signed.sign() * (-signed.abs()).log1p()

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return -(2 * self.scale).log() - (value - self.loc).abs() / self.scale

    def cdf(self, value: Tensor) -> Any:
        self._validate_sample(value)
        z = (value - self.loc) / self.scale
        return 0.5 - 0.5 * z.sign() * (-z.abs()).expm1()

    def icdf(self, value: Tensor) -> Any:
        signed = 2 * value - 1
        return self.loc - self.scale * signed.sign() * (-signed.abs()).log1p()

    def entropy(self) -> Any:
        return 1 + (2 * self.scale).log()
