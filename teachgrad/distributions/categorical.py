"""A choice among classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.patterns import arange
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


class Categorical(Distribution):
    """Draws the number of a class. The last dimension holds a weight or a score for each."""

    has_enumerate_support = True
    arg_constraints: ClassVar[Any] = {
        "probs": constraints.simplex,
        "logits": constraints.real_vector,
    }
    support = property(lambda self: constraints.integer_interval(0, self.param_shape[-1] - 1))
    probs = lazy_property(lambda self: logits_to_probs(self.logits))
    logits = lazy_property(lambda self: probs_to_logits(self.probs))
    param_shape = property(
        lambda self: (self.logits if "logits" in vars(self) else self.probs).shape
    )
    mean = variance = property(lambda self: self.probs.new_full(self.batch_shape, math.nan))
    mode = property(lambda self: self.probs.argmax(-1))

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        _, given = _probs_or_logits(probs, logits)
        if given.ndim < 1:
            raise user_error(ValueError, "`probs` or `logits` must be at least one-dimensional.")
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
        else:
            self.logits = given - given.logsumexp(-1, keepdim=True)
        super().__init__(given.shape[:-1], validate_args=validate_args)

    def sample(self, sample_shape: Sequence[int] = ()) -> Any:
        with no_grad():
            rows = self.probs.reshape(-1, self.probs.shape[-1])
        drawn = rows.multinomial(math.prod(sample_shape), replacement=True)
        return drawn.t().reshape(self._extended_shape(sample_shape))

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        classes, logits = broadcast_all(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, classes[..., :1]).squeeze(-1)

    def entropy(self) -> Any:
        finite = self.logits.clamp(min=finfo(self.logits.dtype).min)  # as 0 * -inf is NaN
        return -(finite * self.probs).sum(-1)

    def _all_values(self) -> Tensor:
        return arange(self.param_shape[-1], device=self.probs.device)
