"""Random shares of a whole, along the last dimension."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.errors import user_error
from teachgrad.core.operators.special.draws import dirichlet
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.nn.functional import one_hot


class Dirichlet(Distribution):
    has_rsample = True
    arg_constraints: ClassVar[Any] = {
        "concentration": constraints.independent(constraints.positive, 1)
    }
    support = constraints.simplex
    mean = property(lambda self: self.concentration / self.concentration.sum(-1, True))

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if concentration.ndim < 1:
            raise user_error(ValueError, "`concentration` must be at least one-dimensional.")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mode(self) -> Any:
        excess = (self.concentration - 1).clamp(min=0)
        peak = excess / excess.sum(-1, True)
        corner = one_hot(peak.argmax(-1), peak.shape[-1]).to(peak.dtype)
        return corner.where((self.concentration < 1).all(-1, True), peak)

    @property
    def variance(self) -> Any:
        return self.mean * (1 - self.mean) / (self.concentration.sum(-1, True) + 1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def _log_normalizer(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_log(self) -> Tensor:
        """The expected logarithm of each share."""
        return self.concentration.digamma() - self.concentration.sum(-1, True).digamma()

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return (self.concentration - 1).xlogy(value).sum(-1) - self._log_normalizer()

    def entropy(self) -> Any:
        return self._log_normalizer() - ((self.concentration - 1) * self._mean_log()).sum(-1)
