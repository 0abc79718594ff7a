"""Layers that cut an image into windows, and that add windows up into an image."""

from __future__ import annotations

from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.functional._spatial import Sizes
from teachgrad.nn.modules.module import Module
from teachgrad.nn.modules.utils import _settings

__all__ = ["Fold", "Unfold"]


class _Windowed(Module):
    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation = kernel_size, dilation
        self.padding, self.stride = padding, stride

    def extra_repr(self) -> str:
        return _settings(self, "kernel_size dilation padding stride")


class Unfold(_Windowed):
    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(_Windowed):
    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Sizes,
        dilation: Sizes = 1,
        padding: Sizes = 0,
        stride: Sizes = 1,
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_size, self.dilation, self.padding, self.stride
        return F.fold(input, self.output_size, *window)

    def extra_repr(self) -> str:
        return f"output_size={self.output_size}, {super().extra_repr()}"
