"""What all distributions share: shapes, the checks on parameters and values, and printing."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

from teachgrad.core.arrays.batched import data_of
from teachgrad.core.arrays.devices import to_host
from teachgrad.core.arrays.shapes import Size
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.utils import broadcast_all as broadcast_all
from teachgrad.distributions.utils import lazy_property


class Distribution:
    """A batch of independent distributions. A draw has shape `sample + batch + event`.

    A subclass sets its parameters, names them in `arg_constraints`, and then calls `__init__`.
    """

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: ClassVar[Any] = {}
    support: Any = None
    event_shape = Size()
    _validate_args = True

    mean: Any = property(lambda self: self._lacks("mean"))
    mode: Any = property(lambda self: self._lacks("mode"))
    variance: Any = property(lambda self: self._lacks("variance"))
    stddev: Any = property(lambda self: self.variance.sqrt())
    _batch_shape = property(lambda self: self.batch_shape)
    _event_shape = property(lambda self: self.event_shape)

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] | bool | None = (),
        validate_args: bool | None = None,
    ) -> None:
        if event_shape is None or isinstance(event_shape, bool):  # `validate_args` was second
            validate_args = event_shape
            event_shape = ()
        self.batch_shape, self.event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        for name, constraint in self.arg_constraints.items() if self._validate_args else ():
            is_lazy = isinstance(getattr(type(self), name, None), lazy_property)
            if name in vars(self) or not is_lazy:
                self._check(f"parameter {name}", getattr(self, name), constraint)

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        if value not in (True, False):
            raise user_error(ValueError, f"validate_args is True or False, not {value!r}.")
        Distribution._validate_args = value

    def _check(self, what: str, value: Tensor, constraint: constraints.Constraint | None) -> None:
        if constraint is None or constraints.is_dependent(constraint):
            return
        holds = constraint.check(value)
        if not (holds if isinstance(holds, bool) else _everywhere(holds)):
            raise user_error(
                ValueError,
                f"Expected {what} of distribution {self!r} to satisfy the constraint "
                f"{constraint!r}, but found invalid values:\n{value}",
            )

    def _validate_sample(self, value: Tensor) -> None:
        if not self._validate_args:
            return
        if not isinstance(value, Tensor):
            raise user_error(ValueError, "The value argument to log_prob must be a Tensor.")
        expected = self.batch_shape + self.event_shape
        pairs = zip(reversed(value.shape), reversed(expected), strict=False)
        last = value.shape[max(value.ndim - len(self.event_shape), 0) :]
        if last != self.event_shape or any(1 != a != b != 1 for a, b in pairs):
            raise user_error(
                ValueError,
                f"Value is not broadcastable with batch_shape+event_shape: {list(value.shape)} vs "
                f"{list(self.batch_shape)} + {list(self.event_shape)}.",
            )
        self._check("value argument (within the support)", value, self.support)

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def _lacks(self, what: str) -> NoReturn:
        raise user_error(NotImplementedError, f"{type(self).__name__} does not implement `{what}`.")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distribution, repeated for a larger batch. No memory is copied."""
        new = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, Distribution):  # a part, whose batch may have more dimensions
                rest = value.batch_shape[len(self.batch_shape) :]
                setattr(new, name, value.expand((*batch_shape, *rest)))
            elif name in self.arg_constraints and isinstance(value, Tensor):
                rest = value.shape[value.ndim - self.arg_constraints[name].event_dim :]
                setattr(new, name, value.expand((*batch_shape, *rest)))
        new.batch_shape = Size(batch_shape)
        return new

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A draw that is a differentiable function of the parameters."""
        self._lacks("rsample")

    def sample_n(self, n: int) -> Tensor:
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Any:
        self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Any:
        self._lacks("cdf")

    def icdf(self, value: Tensor) -> Any:
        self._lacks("icdf")

    def entropy(self) -> Any:
        self._lacks("entropy")

    def perplexity(self) -> Any:
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every value that can be drawn, along a new first dimension."""
        values = self._all_values()
        values = values.view(-1, *[1] * len(self.batch_shape), *self.event_shape)
        return values.expand(self._extended_shape((len(values),))) if expand else values

    def _all_values(self) -> Tensor:
        self._lacks("enumerate_support")

    def __repr__(self) -> str:
        held = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = [f"{name}: {x if x.numel() == 1 else x.shape}" for name, x in held.items()]
        return f"{type(self).__name__}({', '.join(shown)})"


def _everywhere(holds: Tensor) -> bool:
    """Under `vmap`, for every example."""
    return bool(to_host(data_of(holds.all()._array)).all())
