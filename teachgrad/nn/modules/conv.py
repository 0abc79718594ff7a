"""Convolution layers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.arrays.windows import Window
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import empty
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn import init
from teachgrad.nn.functional._conv import check_padding_name, convolution, same_padding
from teachgrad.nn.functional._spatial import Sizes, per_dim
from teachgrad.nn.modules.module import Module
from teachgrad.nn.modules.utils import _settings, _tuple_of
from teachgrad.nn.parameter import Parameter

__all__ = ["Conv1d", "Conv2d", "Conv3d", "ConvTranspose1d", "ConvTranspose2d", "ConvTranspose3d"]

PADDING_MODES = ("zeros", "reflect", "replicate", "circular")


class _ConvNd(Module):
    """Slides `out_channels` filters over the input. Each sees `in_channels / groups` channels."""

    _dims: ClassVar[int]
    transposed = False
    bias: Parameter | None

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = _tuple_of(self._dims, kernel_size)
        self.stride = _tuple_of(self._dims, stride)
        self.padding = padding if isinstance(padding, str) else _tuple_of(self._dims, padding)
        self.dilation = _tuple_of(self._dims, dilation)
        self.output_padding = (0,) * self._dims
        self.padding_mode = padding_mode
        self._check_settings()
        if self.transposed:
            shape = (in_channels, out_channels // groups, *self.kernel_size)
        else:
            shape = (out_channels, in_channels // groups, *self.kernel_size)
        self.weight = Parameter(empty(shape, device=device, dtype=dtype))
        self.register_parameter(
            "bias", Parameter(empty(out_channels, device=device, dtype=dtype)) if bias else None
        )
        self.reset_parameters()

    def _check_settings(self) -> None:
        if self.groups <= 0:
            raise user_error(ValueError, f"groups must be a positive integer, not {self.groups}.")
        for name in "in_channels", "out_channels":
            if (count := getattr(self, name)) % self.groups:
                raise user_error(
                    ValueError, f"{name} must be divisible by groups: {count} and {self.groups}."
                )
        if isinstance(self.padding, str):
            check_padding_name(self.padding, self.stride, ValueError)
        modes = PADDING_MODES[:1] if self.transposed else PADDING_MODES
        if self.padding_mode not in modes:
            raise user_error(
                ValueError, f"padding_mode must be one of {modes}, not {self.padding_mode!r}."
            )

    def reset_parameters(self) -> None:
        """Both are uniform within 1 / sqrt(elements of one filter) of zero."""
        init.kaiming_uniform_(self.weight, a=math.sqrt(5))
        fan_in = math.prod(self.weight.shape[1:])
        if self.bias is not None and fan_in:
            init.uniform_(self.bias, -1 / math.sqrt(fan_in), 1 / math.sqrt(fan_in))

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding: Sizes | str = self.padding
        if self.padding_mode != "zeros":
            amounts = self._reversed_padding_repeated_twice
            input, padding = F.pad(input, amounts, self.padding_mode), 0
        settings = self.stride, padding, self.dilation, self.groups
        return convolution(self._dims, input, weight, bias, *settings)

    @property
    def _reversed_padding_repeated_twice(self) -> tuple[int, ...]:
        """The padding as `F.pad` takes it."""
        return tuple([amount for margin in reversed(self._margins()) for amount in margin])

    def _margins(self) -> list[tuple[int, int]]:
        if self.padding == "same":
            return same_padding(self.kernel_size, self.dilation)
        if isinstance(self.padding, str):  # "valid"
            return [(0, 0)] * self._dims
        return [(n, n) for n in self.padding]

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._dims, (1,) * self._dims
        usual = {"padding": zeros, "dilation": ones, "output_padding": zeros, "groups": 1}
        parts = [
            self.in_channels,
            self.out_channels,
            _settings(self, "kernel_size stride", **usual),
        ]
        parts += ["bias=False"] * (self.bias is None) + [_settings(self, "", padding_mode="zeros")]
        return ", ".join(str(part) for part in parts if part != "")


class Conv1d(_ConvNd):
    """For input shaped (batch, channels, length)."""

    _dims = 1


class Conv2d(_ConvNd):
    """For input shaped (batch, channels, height, width)."""

    _dims = 2


class Conv3d(_ConvNd):
    """For input shaped (batch, channels, depth, height, width)."""

    _dims = 3


class _ConvTransposeNd(_ConvNd):
    """The gradient of a convolution, used as a layer: a stride enlarges the input."""

    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        settings = kernel_size, stride, padding, dilation, groups, bias, padding_mode
        super().__init__(in_channels, out_channels, *settings, device, dtype)
        self.output_padding = _tuple_of(self._dims, output_padding)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        if self.padding_mode != "zeros":
            raise user_error(ValueError, "Only `zeros` padding mode is supported when transposed.")
        extra = self.output_padding if output_size is None else self._extra_for(input, output_size)
        settings = self.stride, self.padding, self.dilation, self.groups, extra
        return convolution(self._dims, input, self.weight, self.bias, *settings)

    def _extra_for(self, input: Tensor, output_size: Sequence[int]) -> Shape:
        """A strided convolution maps several sizes to one. This picks among them."""
        padding = per_dim(self.padding, self._dims, "padding", least=0)  # type: ignore[arg-type]
        window = Window(self.kernel_size, self.stride, padding, self.dilation)
        least = window.covered(input.shape[-self._dims :])
        extra = tuple([a - b for a, b in zip(output_size[-self._dims :], least, strict=False)])
        fits = all(0 <= each < stride for each, stride in zip(extra, self.stride, strict=False))
        if len(output_size) not in (self._dims, input.ndim) or not fits:
            raise user_error(
                ValueError,
                f"requested an output size of {list(output_size)}, but valid sizes start at "
                f"{list(least)} and end within one stride, {self.stride}, of that.",
            )
        return extra


class ConvTranspose1d(_ConvTransposeNd):
    _dims = 1


class ConvTranspose2d(_ConvTransposeNd):
    _dims = 2


class ConvTranspose3d(_ConvTransposeNd):
    _dims = 3
