"""A positive number whose logarithm is normal."""

from __future__ import annotations

from typing import Any

from teachgrad.core.tensor import Tensor
from teachgrad.distributions.normal import Normal
from teachgrad.distributions.transformed_distribution import TransformedDistribution
from teachgrad.distributions.transforms import ExpTransform


class LogNormal(TransformedDistribution):
    arg_constraints = Normal.arg_constraints
    loc = property(lambda self: self.base_dist.loc)
    scale = property(lambda self: self.base_dist.scale)
    mean = property(lambda self: (self.loc + self.scale**2 / 2).exp())
    mode = property(lambda self: (self.loc - self.scale**2).exp())
    variance = property(lambda self: (self.scale**2).expm1() * self.mean**2)

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    def entropy(self) -> Any:
        return self.base_dist.entropy() + self.loc
