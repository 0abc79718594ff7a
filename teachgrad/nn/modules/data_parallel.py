"""`DataParallel`, for scripts that wrap their model in it whatever the machine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from teachgrad.core.arrays import devices, gpu
from teachgrad.core.errors import unsupported
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.module import Module

__all__ = ["DataParallel"]


class DataParallel(Module):
    """With no GPU, or one, there is nothing to split: it calls `module`."""

    def __init__(
        self,
        module: Module,
        device_ids: Sequence[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
    ) -> None:
        super().__init__()
        count, _ = gpu.survey()
        wanted = range(count) if device_ids is None or not count else device_ids
        if len(wanted) > 1:
            raise unsupported("`DataParallel` on several GPUs: pass `device_ids=[0]`")
        self.device_ids = [devices.device(each).index or 0 for each in wanted]
        self.module = module.to(self.device_ids[0]) if self.device_ids else module
        self.dim = dim

    def _placed(self, value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(self._placed, value))
        if type(value) is dict:
            return {key: self._placed(item) for key, item in value.items()}
        return (
            value.to(self.device_ids[0]) if self.device_ids and isinstance(value, Tensor) else value
        )

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        return self.module(*self._placed(inputs), **self._placed(kwargs))
