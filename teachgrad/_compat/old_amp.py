"""`torch.cuda.amp` and `torch.cpu.amp`: the older spellings of `torch.amp`, for one device type."""

import functools
from typing import Any

from teachgrad import amp
from teachgrad.core.arrays import dtypes
from teachgrad.core.errors import warn


def names_for(device: str, usual_dtype: dtypes.dtype) -> tuple[Any, Any, Any, Any]:
    """`autocast`, `GradScaler`, `custom_fwd` and `custom_bwd`."""

    def deprecated(name: str) -> None:
        warn(
            f"`torch.{device}.amp.{name}` is deprecated. Use `torch.amp.{name}`, with {device!r}.",
            FutureWarning,
        )

    class autocast(amp.autocast):
        def __init__(
            self,
            enabled: bool = True,
            dtype: dtypes.dtype = usual_dtype,
            cache_enabled: bool = True,
        ) -> None:
            deprecated("autocast")
            super().__init__(device, dtype, enabled, cache_enabled)

    class GradScaler(amp.GradScaler):
        def __init__(self, *args: Any, **keywords: Any) -> None:
            deprecated("GradScaler")
            super().__init__(device, *args, **keywords)

    for kind in autocast, GradScaler:  # for pickle
        kind.__module__, kind.__qualname__ = f"teachgrad.{device}.amp", kind.__name__
    custom_fwd = functools.partial(amp.custom_fwd, device_type=device)
    custom_bwd = functools.partial(amp.custom_bwd, device_type=device)
    return autocast, GradScaler, custom_fwd, custom_bwd
