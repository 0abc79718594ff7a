"""The distributions that are a standard one, stretched by `scale` and moved to `loc`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import broadcast_all


class LocationScale(Distribution):
    has_rsample = True
    arg_constraints: ClassVar[Any] = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    mean = mode = property(lambda self: self.loc)

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    def _standard_draw(self, blank: Tensor) -> Tensor:
        """A draw for `loc` 0 and `scale` 1, of the shape of `blank`."""
        raise NotImplementedError

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self._standard_draw(self.loc.new_empty(self._extended_shape(sample_shape)))
        return self.loc + noise * self.scale
