"""A coin."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from teachgrad.core.tensor import Tensor
from teachgrad.distributions.distribution import (
    Distribution,
    broadcast_all,
    exactly_one,
    short_of_certain,
)
from teachgrad.nn.functional import binary_cross_entropy_with_logits


class Bernoulli(Distribution):
    """Draws 1 with probability `probs`, and else 0."""

    def __init__(
        self, probs: Tensor | float | None = None, logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:  # fmt: skip
        given = exactly_one(probs, logits)
        super().__init__(given.shape, validate_args)
        setattr(self, "probs" if logits is None else "logits", given)
        self._require((self.probs >= 0) & (self.probs <= 1), "probabilities from 0 to 1")

    @cached_property
    def probs(self) -> Tensor:
        return self.logits.sigmoid()

    @cached_property
    def logits(self) -> Tensor:
        probs = short_of_certain(self.probs)
        return probs.log() - (-probs).log1p()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand((*sample_shape, *self.batch_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        self._require((value == 0) | (value == 1), "a value of 0 or 1")
        logits, value = broadcast_all(self.logits, value)
        return -binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")
