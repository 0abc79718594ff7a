"""`torch.overrides`: for functions of your own that should obey `__torch_function__`."""

from collections.abc import Callable, Iterable
from typing import Any

from teachgrad._compat import lazy
from teachgrad.core.overrides import hand_over, overriders_among

__all__ = [
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
]


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    return bool(overriders_among(relevant_args))


def has_torch_function_variadic(*args: Any) -> bool:
    return has_torch_function(args)


has_torch_function_unary = has_torch_function_variadic


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Let the first of `relevant_args` that is willing carry out `public_api(*args, **kwargs)`."""
    return hand_over(public_api, overriders_among(relevant_args), args, kwargs)


def is_tensor_like(inp: object) -> bool:
    return hasattr(inp, "__torch_function__")


lazy.explain_missing_names(__name__)
