"""Switching autocast on and off. core/engine/autocast.py does the casting."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self, TypeVar, cast

from teachgrad.core.arrays import dtypes, gpu
from teachgrad.core.engine.autocast import block, cast_all, switch_to, thread
from teachgrad.core.errors import user_error, warn

F = TypeVar("F", bound=Callable[..., Any])

# Programs name these whether or not the machine has one. No tensor is ever on the last two.
DEVICE_TYPES = ("cpu", "cuda", "mps", "xpu")


def is_autocast_available(device_type: str) -> bool:
    return device_type in DEVICE_TYPES


def _checked(device_type: str) -> str:
    if not isinstance(device_type, str):
        raise user_error(
            ValueError,
            f"Expected `device_type` of type `str`, got {type(device_type).__name__}.",
            fix="pass `device.type`.",
        )
    kind = device_type.partition(":")[0]
    if not is_autocast_available(kind):
        raise user_error(
            RuntimeError,
            f"User specified an unsupported autocast device_type {device_type!r}.",
            fix="write 'cpu' or 'cuda'.",
        )
    return kind


class autocast:
    """A `with` block or a decorator, in which operations on `device_type` choose their precision.

    It is for the forward pass and the loss. Backward follows the types that they chose.
    """

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        self.device = _checked(device_type)
        self.fast_dtype = get_autocast_dtype(self.device) if dtype is None else dtype
        self._caches = is_autocast_cache_enabled() if cache_enabled is None else cache_enabled
        if enabled and self.device == "cuda" and not gpu.survey()[0]:
            warn("CUDA is not available. Disabling autocast.")
            enabled = False
        allowed = (*dtypes.HALVES, dtypes.float32) if self.device == "cuda" else dtypes.HALVES
        if enabled and self.fast_dtype not in allowed:
            warn(
                f"In {self.device.upper()} autocast, but the target dtype is not supported. "
                "Disabling autocast. It takes torch.bfloat16 or torch.float16."
            )
            enabled = False
        self._enabled = enabled
        self._open: list[AbstractContextManager[None]] = []

    def _block(self) -> AbstractContextManager[None]:
        settings = thread.settings.on(self.device, self._enabled, self.fast_dtype)
        return block(settings._replace(caches=self._caches))

    def __enter__(self) -> Self:
        self._open.append(self._block())
        self._open[-1].__enter__()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._open.pop().__exit__(None, None, None)

    def __call__(self, function: F) -> F:
        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            with self._block():
                return function(*args, **keywords)

        return cast(F, call)


def custom_fwd(
    fwd: Callable[..., Any] | None = None,
    *,
    device_type: str,
    cast_inputs: dtypes.dtype | None = None,
) -> Any:
    """For a Function's `forward`. With `cast_inputs`, it runs in that type, without autocast."""
    device = _checked(device_type)
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def forward(ctx: Any, *args: Any, **keywords: Any) -> Any:
        enabled = is_autocast_enabled(device)
        ctx._dtype = get_autocast_dtype(device)
        ctx._fwd_used_autocast = enabled and cast_inputs is None
        if not enabled or cast_inputs is None:
            return fwd(ctx, *args, **keywords)
        with autocast(device, enabled=False, cache_enabled=False):
            args, keywords = cast_all((args, keywords), cast_inputs, device)
            return fwd(ctx, *args, **keywords)

    return forward


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Any:
    """For a Function's `backward`, which then runs under the autocast that `forward` had."""
    device = _checked(device_type)
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device)

    @functools.wraps(bwd)
    def backward(ctx: Any, *grads: Any) -> Any:
        with autocast(device, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *grads)

    return backward


# The settings one by one, as the top of `torch` has them. With no device type, they mean "cuda".


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    return _checked(device_type) in thread.settings.enabled


def set_autocast_enabled(device_type: str | bool, enabled: bool | None = None) -> None:
    if isinstance(device_type, bool):
        device, enabled = "cuda", device_type
    else:
        device = _checked(device_type)
    if not isinstance(enabled, bool):
        raise user_error(TypeError, f"argument 'enabled' must be bool, not {enabled!r}.")
    switch_to(thread.settings.on(device, enabled, get_autocast_dtype(device)))


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    return thread.settings.lower.get(_checked(device_type), dtypes.float16)


def set_autocast_dtype(device_type: str, dtype: dtypes.dtype) -> None:
    device = _checked(device_type)
    switch_to(thread.settings.on(device, is_autocast_enabled(device), dtypes.as_dtype(dtype)))


def is_autocast_cache_enabled() -> bool:
    return thread.settings.caches


def set_autocast_cache_enabled(enabled: bool) -> None:
    switch_to(thread.settings._replace(caches=enabled))


def clear_autocast_cache() -> None:
    thread.casts.clear()


is_autocast_cpu_enabled = functools.partial(is_autocast_enabled, "cpu")
get_autocast_cpu_dtype = functools.partial(get_autocast_dtype, "cpu")
get_autocast_gpu_dtype = functools.partial(get_autocast_dtype, "cuda")
