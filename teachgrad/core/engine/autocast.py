"""Autocast: a layer that casts the arguments of some operations, as autocast_policy.py lists them.

A cast is an ordinary `to`, and leaves a `ToCopyBackward0` in the graph. So each gradient finds its
way back to float32, and backward needs no autocast of its own.

PyTorch casts the arguments of `linear` and the like before they become smaller operations. Such a
function is decorated with `autocasting` or, if every model calls it, asks for `run` itself.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import dtypes
from teachgrad.core.engine.autocast_policy import Policy, policy_for
from teachgrad.core.engine.layers import Layer, using
from teachgrad.core.engine.modes import enable_grad, state
from teachgrad.core.engine.node import Node
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")


class Settings(NamedTuple):
    enabled: frozenset[str]  # device types
    lower: dict[str, dtypes.dtype]  # for each device type; replaced, never changed
    caches: bool

    def on(self, device: str, enabled: bool, lower: dtypes.dtype) -> Settings:
        """These settings, with those for one device type replaced."""
        devices = self.enabled | {device} if enabled else self.enabled - {device}
        return Settings(devices, self.lower | {device: lower}, self.caches)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.settings = Settings(
            frozenset(), {"cpu": dtypes.bfloat16, "cuda": dtypes.float16}, True
        )
        self.depth = 0  # how many blocks are open
        # By a weight's id and the type. The weight is kept too, so that the id stays its own.
        self.casts: dict[tuple[int, dtypes.dtype], tuple[Tensor, Tensor]] = {}


thread = _Thread()


def switch_to(settings: Settings) -> None:
    thread.settings = settings
    others = [layer for layer in state.layers if layer is not AUTOCAST]
    state.layers = (*others, AUTOCAST) if settings.enabled else tuple(others)


@contextmanager
def block(settings: Settings) -> Iterator[None]:
    """The casts of weights are kept until the outermost block ends."""
    outer = thread.settings
    switch_to(settings)
    thread.depth += 1
    try:
        yield
    finally:
        thread.depth -= 1
        if not thread.depth:
            thread.casts.clear()
        switch_to(outer)


class Autocast(Layer):
    def apply(self, op: Any, args: tuple[Any, ...], in_place: bool) -> Any:
        if isinstance(op, Node):
            return self._apply_function(op, args)
        if not in_place:
            args = _arguments_for(op.operation(), args)
        return op.apply(*args, in_place=in_place)

    def _apply_function(self, ctx: Any, args: tuple[Any, ...]) -> Any:
        """A custom Function is not cast, but what its `forward` calls is: so this layer stays."""
        below = state.layers
        with using(self, *below):
            return ctx._apply(*args) if below else ctx._forward(args)


AUTOCAST = Autocast()


def run(name: str, function: Callable[..., T], /, *args: Any, **keywords: Any) -> T:
    """Call `function` with its arguments cast by the policy for `name`, and cast nothing inside."""
    values = (*args, *keywords.values())
    with using(*[layer for layer in state.layers if layer is not AUTOCAST]):
        values = _arguments_for(name, values)
        keywords = dict(zip(keywords, values[len(args) :], strict=True))
        return function(*values[: len(args)], **keywords)


def applies(name: str, *args: Any) -> bool:
    """Whether autocast is on for the device of these arguments, and has a policy for `name`."""
    return AUTOCAST in state.layers and _policy_and_device(name, args)[0] is not None


def autocasting(function: F) -> F:
    """Makes a function follow the policy that is listed under its name."""
    name = function.__name__

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if state.layers and applies(name, *args, *keywords.values()):
            return run(name, function, *args, **keywords)
        return function(*args, **keywords)

    return cast(F, call)


def _tensors_among(args: Any) -> Iterator[Tensor]:
    for arg in args:
        if isinstance(arg, _tensor.Tensor):
            yield arg
        elif type(arg) in (tuple, list):
            yield from _tensors_among(arg)


def _policy_and_device(name: str, args: Any) -> tuple[Policy | None, str]:
    for device in thread.settings.enabled:
        policy = policy_for(name, device)
        if policy and any(each.device.type == device for each in _tensors_among(args)):
            return policy, device
    return None, ""


def is_eligible(tensor: Tensor, device: str) -> bool:
    """Whoever asks for float64 wants the precision, and keeps it."""
    dtype = tensor.dtype
    return dtype.is_floating_point and dtype is not dtypes.float64 and tensor.device.type == device


def _arguments_for(name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    policy, device = _policy_and_device(name, args)
    if policy is None:
        return args
    if policy is Policy.REFUSED:
        raise user_error(
            RuntimeError,
            "binary_cross_entropy and BCELoss are unsafe to autocast: their gradient can be too "
            "large for float16.",
            fix="drop the sigmoid, and use `binary_cross_entropy_with_logits` or "
            "`BCEWithLogitsLoss`.",
        )
    lower = thread.settings.lower[device]
    types = {each.dtype for each in _tensors_among(args) if is_eligible(each, device)}
    is_lower = policy is Policy.LOWER or (policy is Policy.WIDEST and types <= {lower})
    if not is_lower:  # a kernel that adds up is told in which type: so far, its input's
        halves = [each.array_type for each in types if each in dtypes.HALVES]
        wide = dtypes.float32.array_type
        args = tuple([wide if any(arg is half for half in halves) else arg for arg in args])
    if policy is not Policy.FLOAT32_TOTAL:
        args = cast_all(args, lower if is_lower else dtypes.float32, device)
    return args


def cast_all(value: Any, dtype: dtypes.dtype, device: str) -> Any:
    """`value`, with every eligible tensor in it cast. As in PyTorch, the last goes first."""
    if type(value) in (tuple, list):
        return type(value)([cast_all(each, dtype, device) for each in value[::-1]][::-1])
    if type(value) is dict:
        return {key: cast_all(each, dtype, device) for key, each in value.items()}
    if not isinstance(value, _tensor.Tensor) or not is_eligible(value, device):
        return value
    is_weight = value.dtype is dtypes.float32 and value.requires_grad and value.is_leaf
    settings = thread.settings
    is_kept = settings.caches and dtype is settings.lower[device] and not state.inference
    if not (is_weight and is_kept and value._view is None):
        return value.to(dtype)
    key = id(value), dtype
    if key not in thread.casts:
        with enable_grad():  # a later use may need the node, even if this one does not
            thread.casts[key] = value, value.to(dtype)
    return thread.casts[key][1]
