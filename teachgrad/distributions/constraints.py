"""The sets in which parameters and values must lie. `check` tells which elements do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from teachgrad._compat import lazy
from teachgrad.core.errors import user_error
from teachgrad.core.operators.linalg.orthogonal import eigvalsh
from teachgrad.core.operators.linalg.triangular import cholesky_ex
from teachgrad.core.tensor import Tensor


class Constraint:
    is_discrete = False
    event_dim = 0  # how many of the last dimensions make up one value

    def check(self, value: Tensor) -> Any:
        raise user_error(NotImplementedError, f"{type(self).__name__} must implement `check`.")

    def __repr__(self) -> str:
        return f"{type(self).__name__.lstrip('_')}()"


class _Rule(Constraint):
    """A constraint that is given as a function. Its `bounds` become attributes."""

    def __init__(
        self,
        name: str,
        holds: Callable[[Any], Any],
        is_discrete: bool = False,
        event_dim: int = 0,
        **bounds: Any,
    ) -> None:
        self._name, self._holds, self._bounds = name, holds, bounds
        self.is_discrete, self.event_dim = is_discrete, event_dim
        vars(self).update(bounds)

    def check(self, value: Tensor) -> Any:
        return self._holds(value)

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(f'{name}={at}' for name, at in self._bounds.items())})"


class independent(Constraint):
    """`base_constraint`, for all elements along more of the last dimensions at once."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        self.base_constraint = base_constraint
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.is_discrete = base_constraint.is_discrete
        self.event_dim = base_constraint.event_dim + reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Any:
        if value.ndim < self.event_dim:
            raise user_error(ValueError, f"Expected value.dim() >= {self.event_dim}.")
        holds, count = self.base_constraint.check(value), self.reinterpreted_batch_ndims
        return holds.flatten(-count).all(-1) if count else holds

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint!r}, {self.reinterpreted_batch_ndims})"


def greater_than(lower_bound: Any) -> Constraint:
    return _Rule("GreaterThan", lambda x: x > lower_bound, lower_bound=lower_bound)


def greater_than_eq(lower_bound: Any) -> Constraint:
    return _Rule("GreaterThanEq", lambda x: x >= lower_bound, lower_bound=lower_bound)


def less_than(upper_bound: Any) -> Constraint:
    return _Rule("LessThan", lambda x: x < upper_bound, upper_bound=upper_bound)


def interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    def holds(x: Any) -> Any:
        return (x >= lower_bound) & (x <= upper_bound)

    return _Rule("Interval", holds, lower_bound=lower_bound, upper_bound=upper_bound)


def half_open_interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    def holds(x: Any) -> Any:
        return (x >= lower_bound) & (x < upper_bound)

    return _Rule("HalfOpenInterval", holds, lower_bound=lower_bound, upper_bound=upper_bound)


def integer_interval(lower_bound: Any, upper_bound: Any) -> Constraint:
    def holds(x: Any) -> Any:
        return (x % 1 == 0) & (x >= lower_bound) & (x <= upper_bound)

    return _Rule("IntegerInterval", holds, True, lower_bound=lower_bound, upper_bound=upper_bound)


def _integers_from(least: int) -> Constraint:
    return _Rule(
        "IntegerGreaterThan", lambda x: (x % 1 == 0) & (x >= least), True, lower_bound=least
    )


def multinomial(upper_bound: int) -> Constraint:
    return _Rule("Multinomial", lambda x: (x >= 0).all(-1) & (x.sum(-1) <= upper_bound), True, 1)


def _undecidable(value: Tensor) -> Any:
    raise user_error(ValueError, "Cannot determine validity of dependent constraint.")


def is_dependent(constraint: Any) -> bool:
    """Whether it is only a placeholder for a set that depends on other parameters."""
    return constraint is dependent


def _matrices(name: str, holds: Callable[[Any], Any]) -> Constraint:
    def check(x: Any) -> Any:
        is_square = x.shape[-1] == x.shape[-2]
        return holds(x.detach()) if is_square else x.new_zeros(x.shape[:-2]).bool()

    return _Rule(name, check, event_dim=2)


def _is_symmetric(x: Any) -> Any:
    return x.isclose(x.mT, atol=1e-6).all((-2, -1))


def _is_lower(x: Any) -> Any:
    return (x.tril() == x).all((-2, -1))


dependent = _Rule("Dependent", _undecidable)
real = _Rule("Real", lambda x: x == x)  # only NaN differs from itself
real_vector = independent(real, 1)
positive = greater_than(0.0)
nonnegative = greater_than_eq(0.0)
unit_interval = interval(0.0, 1.0)
nonnegative_integer = _integers_from(0)
positive_integer = _integers_from(1)
boolean = _Rule("Boolean", lambda x: (x == 0) | (x == 1), True)
one_hot = _Rule("OneHot", lambda x: boolean.check(x).all(-1) & (x.sum(-1) == 1), True, 1)
simplex = _Rule("Simplex", lambda x: (x >= 0).all(-1) & (abs(x.sum(-1) - 1) < 1e-6), event_dim=1)
square = _matrices("Square", lambda x: x.new_ones(x.shape[:-2]).bool())
symmetric = _matrices("Symmetric", _is_symmetric)
lower_triangular = _Rule("LowerTriangular", _is_lower, event_dim=2)
lower_cholesky = _matrices(
    "LowerCholesky", lambda x: _is_lower(x) & (x.diagonal(0, -2, -1) > 0).all(-1)
)
positive_definite = _matrices(
    "PositiveDefinite", lambda x: _is_symmetric(x) & (cholesky_ex(x).info == 0)
)
positive_semidefinite = _matrices(
    "PositiveSemidefinite", lambda x: _is_symmetric(x) & (eigvalsh(x) >= 0).all(-1)
)

lazy.explain_missing_names(__name__)
