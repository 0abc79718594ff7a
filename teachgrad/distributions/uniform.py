"""Every value from `low` up to `high` is equally likely."""

from __future__ import annotations

from collections.abc import Sequence

from teachgrad.core.tensor import Tensor
from teachgrad.distributions.distribution import Distribution, broadcast_all


class Uniform(Distribution):
    has_rsample = True

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        self.low, self.high = broadcast_all(low, high)
        super().__init__(self.low.shape, validate_args)
        self._require(self.low < self.high, "low to be less than high")

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.low.new_empty((*sample_shape, *self.batch_shape)).uniform_()
        return self.low + noise * (self.high - self.low)

    def log_prob(self, value: Tensor) -> Tensor:
        self._require((self.low <= value) & (value <= self.high), "a value from low to high")
        is_inside = (self.low <= value) & (value < self.high)
        return is_inside.type_as(self.low).log() - self.entropy()

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()
