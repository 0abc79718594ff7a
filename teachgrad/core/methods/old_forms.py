"""An order of arguments that PyTorch has deprecated, and that many hand-written optimizers use."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from teachgrad.core.errors import warn_once

F = TypeVar("F", bound=Callable[..., Any])


def factor_may_come_first(method: F, keyword: str) -> F:
    """Also accept `p.add_(-lr, grad)` for `p.add_(grad, alpha=-lr)`."""
    positions = method.__code__.co_argcount

    @functools.wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        if len(args) <= positions:
            return method(*args, **kwargs)
        warn_once(f"This overload of {method.__name__} is deprecated: pass `{keyword}=` by name.")
        tensor, factor, *others = args
        return method(tensor, *others, **{keyword: factor}, **kwargs)

    call.__module__, call.__qualname__ = "teachgrad", f"Tensor.{method.__name__}"  # for pickle
    return cast(F, call)
