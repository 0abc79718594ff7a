"""Functions that can be undone, and that know by how much they stretch space."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

from teachgrad._compat import lazy
from teachgrad.core.arrays.limits import finfo
from teachgrad.core.arrays.shapes import Size, broadcast_shape
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.utils import _sum_rightmost, broadcast_all
from teachgrad.nn.functional import softplus

__all__ = [
    "AbsTransform", "AffineTransform", "ComposeTransform", "ExpTransform", "IndependentTransform",
    "PowerTransform", "SigmoidTransform", "SoftmaxTransform", "SoftplusTransform", "TanhTransform",
    "Transform", "identity_transform",
]  # fmt: skip


class Transform:
    """A subclass writes `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1` it remembers its last input and output, and so undoes that call exactly.
    """

    bijective: Any = False
    domain: Any
    codomain: Any
    sign: Any = property(lambda self: self._lacks("sign"))
    event_dim = property(lambda self: self.domain.event_dim)
    inv: Any = property(lambda self: _InverseTransform(self))

    def __init__(self, cache_size: int = 0) -> None:
        if cache_size not in (0, 1):
            raise user_error(ValueError, "cache_size must be 0 or 1.")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None

    def __call__(self, x: Tensor) -> Any:
        y = self._cached_x_y[1] if x is self._cached_x_y[0] else self._call(x)
        if self._cache_size:
            self._cached_x_y = x, y
        return y

    def _inv_call(self, y: Tensor) -> Any:
        x = self._cached_x_y[0] if y is self._cached_x_y[1] else self._inverse(y)
        if self._cache_size:
            self._cached_x_y = x, y
        return x

    def with_cache(self, cache_size: int = 1) -> Transform:
        twin = copy.copy(self)
        Transform.__init__(twin, cache_size)
        return twin

    def _lacks(self, what: str) -> Any:
        raise user_error(NotImplementedError, f"{type(self).__name__} does not implement `{what}`.")

    def _call(self, x: Tensor) -> Any:
        return self._lacks("_call")

    def _inverse(self, y: Tensor) -> Any:
        return self._lacks("_inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        """log |dy/dx|"""
        return self._lacks("log_abs_det_jacobian")

    def forward_shape(self, shape: Sequence[int]) -> Any:
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Any:
        return shape

    def __eq__(self, other: object) -> bool:
        """Those of this file are equal if their settings are. Any other is only itself."""
        if type(self) is not type(other) or type(self).__module__ != __name__:
            return self is other
        settings = [name for name in vars(self) if not name.startswith("_")]
        same = (vars(self)[name] == vars(other)[name] for name in settings)
        return all(each.all() if isinstance(each, Tensor) else each for each in same)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _InverseTransform(Transform):
    bijective = property(lambda self: self.original.bijective)
    domain = property(lambda self: self.original.codomain)
    codomain = property(lambda self: self.original.domain)
    sign = property(lambda self: self.original.sign)
    inv = property(lambda self: self.original)

    def __init__(self, original: Transform) -> None:
        super().__init__()
        self.original = original

    def with_cache(self, cache_size: int = 1) -> Any:
        return self.original.with_cache(cache_size).inv

    def _call(self, x: Tensor) -> Any:
        return self.original._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return -self.original.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Sequence[int]) -> Any:
        return self.original.inverse_shape(shape)

    def inverse_shape(self, shape: Sequence[int]) -> Any:
        return self.original.forward_shape(shape)

    def __repr__(self) -> str:
        return f"_InverseTransform({self.original!r})"


def _with_event_dim(constraint: constraints.Constraint, event_dim: int) -> constraints.Constraint:
    more = event_dim - constraint.event_dim
    return constraints.independent(constraint, more) if more else constraint


class ComposeTransform(Transform):
    """Its `parts`, one after the other."""

    bijective = property(lambda self: all(part.bijective for part in self.parts))
    codomain = property(lambda self: self.inv.domain)
    sign = property(lambda self: math.prod(part.sign for part in self.parts))
    inv = property(lambda self: ComposeTransform([part.inv for part in reversed(self.parts)]))

    def __init__(self, parts: list[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache() for part in parts] if cache_size else parts

    @property
    def domain(self) -> Any:
        event_dim = 0  # as many as the most demanding part needs
        for part in reversed(self.parts):
            event_dim = part.domain.event_dim + max(event_dim - part.codomain.event_dim, 0)
        return _with_event_dim(self.parts[0].domain if self.parts else constraints.real, event_dim)

    def with_cache(self, cache_size: int = 1) -> Transform:
        return ComposeTransform(self.parts, cache_size)

    def _call(self, x: Tensor) -> Any:
        for part in self.parts:
            x = part(x)
        return x

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        total, event_dim = x.new_zeros(() if self.parts else x.shape), self.domain.event_dim
        for number, part in enumerate(self.parts, 1):
            after = y if number == len(self.parts) else part(x)
            stretch = part.log_abs_det_jacobian(x, after)
            total = total + _sum_rightmost(stretch, event_dim - part.domain.event_dim)
            x, event_dim = after, event_dim + part.codomain.event_dim - part.domain.event_dim
        return total

    def forward_shape(self, shape: Sequence[int]) -> Any:
        for part in self.parts:
            shape = part.forward_shape(shape)
        return shape

    def inverse_shape(self, shape: Sequence[int]) -> Any:
        return self.inv.forward_shape(shape)

    def __repr__(self) -> str:
        return "ComposeTransform(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(ComposeTransform):
    """`base_transform`, with more of the last dimensions taken as one event."""

    inv = property(
        lambda self: IndependentTransform(self.parts[0].inv, self.reinterpreted_batch_ndims)
    )
    domain = property(
        lambda self: constraints.independent(self.parts[0].domain, self.reinterpreted_batch_ndims)
    )
    base_transform = property(lambda self: self.parts[0])

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__([base_transform], cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims

    def with_cache(self, cache_size: int = 1) -> Transform:
        return IndependentTransform(self.parts[0], self.reinterpreted_batch_ndims, cache_size)

    def __repr__(self) -> str:
        return f"IndependentTransform({self.parts[0]!r}, {self.reinterpreted_batch_ndims})"


class _Rising(Transform):
    """A function of each real number that only ever goes up."""

    bijective, sign, domain = True, 1, constraints.real


class ExpTransform(_Rising):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Any:
        return x.exp()

    def _inverse(self, y: Tensor) -> Any:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return x


class SigmoidTransform(_Rising):
    codomain = constraints.unit_interval

    def _inside(self, y: Tensor) -> Tensor:
        limits = finfo(y.dtype)
        return y.clamp(limits.tiny, 1 - limits.eps)

    def _call(self, x: Tensor) -> Any:
        return self._inside(x.sigmoid())

    def _inverse(self, y: Tensor) -> Any:
        return self._inside(y).logit()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return -softplus(-x) - softplus(x)


class SoftplusTransform(_Rising):
    codomain = constraints.positive

    def _call(self, x: Tensor) -> Any:
        return softplus(x)

    def _inverse(self, y: Tensor) -> Any:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return -softplus(-x)


class TanhTransform(_Rising):
    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Any:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Any:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return math.log(4) - softplus(-2 * x) - softplus(2 * x)  # as tanh(x) = 2 sigmoid(2x) - 1


class PowerTransform(Transform):
    bijective, domain, codomain = True, constraints.positive, constraints.positive
    sign = property(lambda self: self.exponent.sign())

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    def _call(self, x: Tensor) -> Any:
        return x**self.exponent

    def _inverse(self, y: Tensor) -> Any:
        return y ** (1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        return (self.exponent * y / x).abs().log()

    def forward_shape(self, shape: Sequence[int]) -> Any:
        return Size(broadcast_shape([tuple(shape), self.exponent.shape]))

    inverse_shape = forward_shape


class AffineTransform(Transform):
    """`loc + scale * x`"""

    bijective = True
    domain = codomain = property(lambda self: _with_event_dim(constraints.real, self.event_ndims))

    def __init__(self, loc: Any, scale: Any, event_dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.loc, self.scale, self.event_ndims = loc, scale, event_dim

    @property
    def sign(self) -> Any:
        scale = self.scale
        return scale.sign() if isinstance(scale, Tensor) else int(scale > 0) - int(scale < 0)

    def _call(self, x: Tensor) -> Any:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Any:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Any:
        _, scale = broadcast_all(x, self.scale)
        return _sum_rightmost(scale.abs().log(), self.event_ndims)

    def forward_shape(self, shape: Sequence[int]) -> Any:
        shapes = [getattr(each, "shape", ()) for each in (self.loc, self.scale)]
        return Size(broadcast_shape([tuple(shape), *shapes]))

    inverse_shape = forward_shape


class AbsTransform(Transform):
    domain, codomain = constraints.real, constraints.positive

    def _call(self, x: Tensor) -> Any:
        return x.abs()

    def _inverse(self, y: Tensor) -> Any:
        return y


class SoftmaxTransform(Transform):
    domain, codomain = constraints.real_vector, constraints.simplex

    def _call(self, x: Tensor) -> Any:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Any:
        return y.log()


lazy.explain_missing_names(__name__)
