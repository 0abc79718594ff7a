"""A choice among classes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions.distribution import (
    Distribution,
    broadcast_all,
    exactly_one,
    short_of_certain,
)


class Categorical(Distribution):
    """Draws the number of a class. The last dimension holds a weight or a score for each."""

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:  # fmt: skip
        given = exactly_one(probs, logits)
        if given.ndim < 1:
            raise user_error(ValueError, "`probs` or `logits` must be at least one-dimensional.")
        super().__init__(given.shape[:-1], validate_args)
        if logits is None:
            self.probs = given / given.sum(-1, keepdim=True)
        else:
            self.logits = given - given.logsumexp(-1, keepdim=True)
        self._require(self.probs >= 0, "probabilities that are neither negative nor NaN")

    @cached_property
    def probs(self) -> Tensor:
        return self.logits.softmax(-1)

    @cached_property
    def logits(self) -> Tensor:
        return short_of_certain(self.probs).log()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rows = self.probs.detach().reshape(-1, self.probs.shape[-1])
        drawn = rows.multinomial(math.prod(sample_shape), replacement=True)
        return drawn.t().reshape((*sample_shape, *self.batch_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        self._require((value >= 0) & (value < self.probs.shape[-1]), "the number of a class")
        classes, logits = broadcast_all(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, classes[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=finfo(self.logits.dtype).min)  # as 0 * -inf is NaN
        return -(finite * self.probs).sum(-1)
