"""The sum of the squares of `df` standard normal draws."""

from __future__ import annotations

from teachgrad.core.tensor import Tensor
from teachgrad.distributions.gamma import Gamma


class Chi2(Gamma):
    df = property(lambda self: self.concentration * 2)

    def __init__(self, df: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(df / 2, 0.5, validate_args)

    def __repr__(self) -> str:
        return "Chi2()"
