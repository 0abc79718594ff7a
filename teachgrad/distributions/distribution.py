"""What all distributions share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.arrays.shapes import Size, broadcast_shape
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import tensor
from teachgrad.core.tensor import Tensor


class Distribution:
    """A batch of independent distributions, one for each element of `batch_shape`."""

    has_rsample: ClassVar[bool] = False
    event_shape = Size()

    def __init__(self, batch_shape: Sequence[int] = (), validate_args: bool | None = None) -> None:
        self.batch_shape = Size(batch_shape)
        self._validates = validate_args is not False

    def _require(self, holds: Tensor, what: str) -> None:
        if self._validates and not holds.all():
            name = type(self).__name__
            raise user_error(ValueError, f"Expected {what} for {name}, but found invalid values.")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        raise user_error(NotImplementedError, f"A {type(self).__name__} draw has no derivative.")


def broadcast_all(*values: Tensor | float) -> list[Tensor]:
    like = next((each for each in values if isinstance(each, Tensor)), tensor(0.0))
    tensors = [each if isinstance(each, Tensor) else like.new_tensor(each) for each in values]
    shape = broadcast_shape([each.shape for each in tensors])
    return [each if each.shape == shape else each.expand(shape) for each in tensors]


def exactly_one(probs: Tensor | float | None, logits: Tensor | float | None) -> Tensor:
    given = [each for each in (probs, logits) if each is not None]
    if len(given) != 1:
        raise user_error(ValueError, "Either `probs` or `logits` must be specified, but not both.")
    return broadcast_all(*given)[0]


def short_of_certain(probs: Tensor) -> Tensor:
    """Keeps their logarithms finite."""
    eps = finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)
