"""How often each class comes up in `total_count` choices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.binomial import Binomial
from teachgrad.distributions.categorical import Categorical
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import broadcast_all


class Multinomial(Distribution):
    arg_constraints = Categorical.arg_constraints
    support = property(lambda self: constraints.multinomial(self.total_count))
    probs = property(lambda self: self._categorical.probs)
    logits = property(lambda self: self._categorical.logits)
    param_shape = property(lambda self: self._categorical.param_shape)
    mean = property(lambda self: self.total_count * self.probs)
    variance = property(lambda self: self.total_count * self.probs * (1 - self.probs))

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise user_error(NotImplementedError, "inhomogeneous total_count is not supported.")
        self.total_count = total_count
        self._categorical = Categorical(probs, logits, validate_args)
        super().__init__(self.param_shape[:-1], self.param_shape[-1:], validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Any:
        classes = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        counts = self.probs.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, classes, counts.new_ones(classes.shape))

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        logits, value = broadcast_all(self.logits, value)
        orders = (value.sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1)
        unused = (value == 0) & (logits == -math.inf)  # as 0 * -inf is NaN
        return orders + (logits.masked_fill(unused, 0) * value).sum(-1)

    def entropy(self) -> Any:
        n, each_class = self.total_count, Binomial(self.total_count, self.probs)
        counts = each_class.enumerate_support(expand=False)
        log_factorials = (each_class.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        return n * self._categorical.entropy() - math.lgamma(n + 1) + log_factorials
