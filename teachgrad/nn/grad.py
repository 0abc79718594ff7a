"""`torch.nn.grad`: a convolution's gradients, for use in the `backward` of a custom Function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from teachgrad.core.errors import user_error
from teachgrad.core.operators.layers.convolution import Convolution, ConvolutionBackwardBackward0
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._conv import check_convolution, plan_convolution
from teachgrad.nn.functional._spatial import Sizes

__all__ = [
    "conv1d_input",
    "conv1d_weight",
    "conv2d_input",
    "conv2d_weight",
    "conv3d_input",
    "conv3d_weight",
]


def _gradient(which: int, grad: Tensor, input: Tensor, weight: Tensor, plan: Convolution) -> Tensor:
    check_convolution(input, weight, None, plan)
    expected = (len(input), len(weight), *plan.output_size(input.shape[2:]))
    if grad.shape != expected:
        raise user_error(
            RuntimeError, f"Expected grad_output of size {expected}, but got {list(grad.shape)}."
        )
    wanted = [number == which for number in range(3)]
    return ConvolutionBackwardBackward0.apply_all(grad, input, weight, plan, wanted)[which]


def _for_input(dims: int) -> Callable[..., Tensor]:
    def conv_input(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        plan = plan_convolution(dims, weight.shape[2:], stride, padding, dilation, groups)
        return _gradient(0, grad_output, grad_output.new_zeros(1).expand(input_size), weight, plan)

    return conv_input


def _for_weight(dims: int) -> Callable[..., Tensor]:
    def conv_weight(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        plan = plan_convolution(dims, weight_size[2:], stride, padding, dilation, groups)
        return _gradient(1, grad_output, input, grad_output.new_zeros(1).expand(weight_size), plan)

    return conv_weight


conv1d_input, conv2d_input, conv3d_input = map(_for_input, (1, 2, 3))
conv1d_weight, conv2d_weight, conv3d_weight = map(_for_weight, (1, 2, 3))
