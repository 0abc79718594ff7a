"""What `a + b` needs beyond `torch.add(a, b)`: Python's rules for choosing a method."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.overrides import hand_over, overriders_among, reported_as

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

_NUMERIC = (int, float, complex, np.generic, np.ndarray)


def infix(function: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    """Decline a foreign operand. Python then asks that operand, and `x == None` is False."""

    def method(self: Any, other: Any) -> Any:
        if type(other) is type(self) or isinstance(other, (_NUMERIC, _tensor.Tensor)):
            return function(self, other)
        if overriders := overriders_among([other]):
            reported = reported_as(_name_of(method), other)
            return hand_over(reported, overriders, (self, other), {})
        return NotImplemented

    return method


def reflected(function: Callable[[Any, Any], Tensor]) -> Callable[[Any, Any], Tensor]:
    """For `2 ** x`, which Python turns into `x.__rpow__(2)`."""
    return infix(lambda self, other: function(other, self))


def _name_of(method: object) -> str:
    return next(name for name in dir(_tensor.Tensor) if getattr(_tensor.Tensor, name, 0) == method)
