"""The number of heads in `total_count` tosses of a coin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.special.draws import binomial
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import (
    _probs_or_logits,
    broadcast_all,
    lazy_property,
    logits_to_probs,
    probs_to_logits,
)
from teachgrad.nn.functional import softplus


class Binomial(Distribution):
    has_enumerate_support = True
    arg_constraints: ClassVar[Any] = {
        "total_count": constraints.nonnegative_integer,
        "probs": constraints.unit_interval,
        "logits": constraints.real,
    }
    support = property(lambda self: constraints.integer_interval(0, self.total_count))
    probs = lazy_property(lambda self: logits_to_probs(self.logits, is_binary=True))
    logits = lazy_property(lambda self: probs_to_logits(self.probs, is_binary=True))
    param_shape = property(lambda self: self.batch_shape)
    mean = property(lambda self: self.total_count * self.probs)
    mode = property(
        lambda self: ((self.total_count + 1) * self.probs).floor().clamp(max=self.total_count)
    )
    variance = property(lambda self: self.total_count * self.probs * (1 - self.probs))

    def __init__(
        self,
        total_count: Tensor | int = 1,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        name, given = _probs_or_logits(probs, logits)
        given, count = broadcast_all(*broadcast_all(given), total_count)
        self.total_count = count.type_as(given)
        setattr(self, name, given)
        super().__init__(given.shape, validate_args=validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return binomial(self.total_count.expand(self._extended_shape(sample_shape)), self.probs)

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        n = self.total_count
        orders = (n + 1).lgamma() - (value + 1).lgamma() - (n - value + 1).lgamma()
        return orders + value * self.logits - n * softplus(self.logits, threshold=40)

    def entropy(self) -> Any:
        log_probs = self.log_prob(self.enumerate_support(expand=False))
        return -(log_probs.exp() * log_probs).sum(0)

    def _all_values(self) -> Tensor:
        most = self.total_count.max()
        if self.total_count.min() != most:
            raise user_error(
                NotImplementedError, "Inhomogeneous total count is not supported here."
            )
        return arange(int(most) + 1, dtype=most.dtype, device=most.device)
