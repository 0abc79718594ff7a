"""A choice among classes, given as a row of zeros with a one in it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.distribution import Distribution
from teachgrad.nn.functional import one_hot


class OneHotCategorical(Distribution):
    has_enumerate_support = True
    arg_constraints = Categorical.arg_constraints
    support = constraints.one_hot
    probs = mean = property(lambda self: self._categorical.probs)
    logits = property(lambda self: self._categorical.logits)
    param_shape = property(lambda self: self._categorical.param_shape)
    mode = property(
        lambda self: one_hot(self._categorical.mode, self.event_shape[0]).to(self.probs.dtype)
    )
    variance = property(lambda self: self.probs * (1 - self.probs))

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        classes = self._categorical.sample(sample_shape)
        return one_hot(classes, self.event_shape[0]).to(self.probs.dtype)

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        return self._categorical.log_prob(value.argmax(-1))

    def entropy(self) -> Any:
        return self._categorical.entropy()

    def _all_values(self) -> Any:
        return self.probs.new_ones(self.event_shape).diag()


class OneHotCategoricalStraightThrough(OneHotCategorical):
    """Its `rsample` has the value of a draw and the gradient of `probs`."""

    has_rsample = True

    def rsample(self, sample_shape: Sequence[int] = ()) -> Any:
        return self.sample(sample_shape) + (self.probs - self.probs.detach())
