"""A bell whose tails are the heavier, the fewer its degrees of freedom `df`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.chi2 import Chi2
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import broadcast_all


class StudentT(Distribution):
    has_rsample = True
    arg_constraints: ClassVar[Any] = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    mean = property(lambda self: self.loc.masked_fill(self.df <= 1, math.nan))
    mode = property(lambda self: self.loc)

    def __init__(
        self,
        df: Tensor | float,
        loc: Tensor | float = 0.0,
        scale: Tensor | float = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self.df, self.loc, self.scale = broadcast_all(df, loc, scale)
        super().__init__(self.df.shape, validate_args=validate_args)

    @property
    def variance(self) -> Any:
        df = self.df
        finite = self.scale**2 * df / (df - 2).masked_fill(df <= 2, 1)
        return finite.masked_fill(df <= 2, math.inf).masked_fill(df <= 1, math.nan)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.df.new_empty(self._extended_shape(sample_shape)).normal_()
        spread = Chi2(self.df, validate_args=False).rsample(sample_shape) / self.df
        return self.loc + self.scale * noise * spread.rsqrt()

    def _log_normalizer(self) -> Tensor:
        ratio = (self.df / 2).lgamma() - ((self.df + 1) / 2).lgamma()
        return self.scale.log() + (math.pi * self.df).log() / 2 + ratio

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        z = (value - self.loc) / self.scale
        return -(self.df + 1) / 2 * (z**2 / self.df).log1p() - self._log_normalizer()

    def entropy(self) -> Any:
        power = (self.df + 1) / 2
        return power * (power.digamma() - (self.df / 2).digamma()) + self._log_normalizer()
