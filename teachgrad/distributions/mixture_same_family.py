"""Choose a component, and draw from it. The components are the last dimension of a batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.distribution import Distribution


class MixtureSameFamily(Distribution):
    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        self.mixture_distribution = mixture = mixture_distribution
        self.component_distribution = components = component_distribution
        if not (isinstance(mixture, Categorical) and isinstance(components, Distribution)):
            raise user_error(ValueError, "A mixture needs a Categorical, and a Distribution.")
        batch = components.batch_shape
        pairs = zip(reversed(mixture.logits.shape), reversed(batch), strict=False)
        if batch[-1:] != mixture.logits.shape[-1:] or any(1 != a != b != 1 for a, b in pairs):
            raise user_error(
                ValueError,
                f"The mixture's weights, of shape {list(mixture.logits.shape)}, do not fit the "
                f"batch of components, of shape {list(batch)}.",
            )
        super().__init__(batch[:-1], components.event_shape, validate_args)
        self._dim = -1 - len(self.event_shape)  # where the components are, in a draw from all

    def expand(self, batch_shape: Sequence[int]) -> Any:
        mixture, components = self.mixture_distribution, self.component_distribution
        components = components.expand((*batch_shape, components.batch_shape[-1]))
        return MixtureSameFamily(mixture.expand(batch_shape), components, self._validate_args)

    @property
    def support(self) -> Any:
        base = self.component_distribution.support

        def in_all(value: Tensor) -> Any:
            return base.check(value.unsqueeze(self._dim)).all(-1)

        return constraints._Rule(
            "MixtureSameFamilyConstraint", in_all, base.is_discrete, base.event_dim
        )

    def _weighted(self, values: Tensor) -> Any:
        weights = self.mixture_distribution.probs
        return (weights.reshape(*weights.shape, *[1] * len(self.event_shape)) * values).sum(
            self._dim
        )

    @property
    def mean(self) -> Any:
        return self._weighted(self.component_distribution.mean)

    @property
    def variance(self) -> Any:
        between = (self.component_distribution.mean - self.mean.unsqueeze(self._dim)) ** 2
        return self._weighted(self.component_distribution.variance + between)

    def sample(self, sample_shape: Sequence[int] = ()) -> Any:
        chosen = self.mixture_distribution.sample(sample_shape)
        drawn = self.component_distribution.sample(sample_shape)
        missing = len(self.batch_shape) - len(self.mixture_distribution.batch_shape)
        shape = *sample_shape, *[1] * missing, *self.mixture_distribution.batch_shape
        chosen = chosen.reshape(*shape, *[1] * -self._dim)
        return drawn.take_along_dim(chosen, self._dim).squeeze(self._dim)

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        under_each = self.component_distribution.log_prob(value.unsqueeze(self._dim))
        return (under_each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, value: Tensor) -> Any:
        return self._weighted(self.component_distribution.cdf(value.unsqueeze(self._dim)))

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
