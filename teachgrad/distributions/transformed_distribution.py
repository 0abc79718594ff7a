"""The distribution of `f(x)`, where `x` is drawn from another one and `f` can be undone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.independent import Independent
from teachgrad.distributions.transforms import ComposeTransform, Transform
from teachgrad.distributions.utils import _sum_rightmost


class TransformedDistribution(Distribution):
    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = transforms if isinstance(transforms, list) else [transforms]
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise user_error(ValueError, "transforms must be a Transform or a list of Transforms.")
        base, whole = base_distribution, ComposeTransform(self.transforms)
        if len(base._extended_shape()) < whole.domain.event_dim:
            raise user_error(ValueError, f"base_distribution has too few dimensions for {whole}.")
        shape = whole.forward_shape(base._extended_shape())
        needed = whole.inverse_shape(shape)  # larger, if a transform's parameters broadcast
        if needed != base._extended_shape():
            base = base.expand(needed[: len(needed) - len(base.event_shape)])
        if whole.domain.event_dim > len(base.event_shape):
            base = Independent(base, whole.domain.event_dim - len(base.event_shape))
        self.base_dist: Any = base
        self.has_rsample = base.has_rsample
        count = len(base.batch_shape)
        super().__init__(shape[:count], shape[count:], validate_args)

    @property
    def support(self) -> Any:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        more = len(self.event_shape) - last.event_dim
        return constraints.independent(last, more) if more else last

    def sample(self, sample_shape: Sequence[int] = ()) -> Any:
        with no_grad():
            return ComposeTransform(self.transforms)(self.base_dist.sample(sample_shape))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Any:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(sample_shape))

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        """Undo the transforms. Where one stretches space, it thins the density by as much."""
        total: Any = 0.0
        event_dim = len(self.event_shape)
        for transform in reversed(self.transforms):
            before = transform.inv(value)
            event_dim += transform.domain.event_dim - transform.codomain.event_dim
            stretch = transform.log_abs_det_jacobian(before, value)
            total = total - _sum_rightmost(stretch, event_dim - transform.domain.event_dim)
            value = before
        return total + self.base_dist.log_prob(value)

    def _in_base_order(self, chance: Tensor) -> Any:
        """A falling transform turns the chance of being below into that of being above."""
        sign = ComposeTransform(self.transforms).sign
        return chance if isinstance(sign, int) and sign == 1 else sign * (chance - 0.5) + 0.5

    def cdf(self, value: Tensor) -> Any:
        return self._in_base_order(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Any:
        return ComposeTransform(self.transforms)(self.base_dist.icdf(self._in_base_order(value)))
