"""Normalisation. The kinds differ in which elements are standardised together:

batch_norm      one channel, over the whole batch
instance_norm   one channel of one sample
group_norm      a few channels of one sample
layer_norm      the last dimensions; rms_norm too, but without subtracting the mean
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.formats import apparent_format
from teachgrad.core.arrays.shapes import as_int, as_ints
from teachgrad.core.engine.autocast import autocasting
from teachgrad.core.engine.modes import state
from teachgrad.core.errors import user_error
from teachgrad.core.operators.layers.normalization import (
    NativeBatchNormBackward0,
    NativeGroupNormBackward0,
    NativeLayerNormBackward0,
    Normalization,
)
from teachgrad.core.operators.pointwise.arithmetic import add_scalar
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._pooling import avg_pool2d, avg_pool3d
from teachgrad.nn.functional._resizing import pad
from teachgrad.nn.functional._spatial import check_floating, check_tensor

__all__ = [
    "batch_norm",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "local_response_norm",
    "rms_norm",
]


def _check_input(
    name: str, input: Tensor, least_dims: int, kind: type[Exception] = RuntimeError
) -> None:
    check_tensor(name, "input", input)
    check_floating(name, input)
    if input.ndim < least_dims:
        raise user_error(
            kind,
            f"{name}: Expected at least {least_dims} dimensions for input tensor, but got size "
            f"{list(input.shape)}.",
        )


def _check_parameters(name: str, input: Tensor, shape: Shape, **parameters: Tensor | None) -> None:
    for what, parameter in parameters.items():
        if parameter is None:
            continue
        check_tensor(name, what, parameter)
        if parameter.shape != shape:
            raise user_error(
                RuntimeError,
                f"{what} should contain {math.prod(shape)} elements not {parameter.numel()}: for "
                f"input of size {list(input.shape)}, {name} needs the shape {list(shape)}, and got "
                f"{list(parameter.shape)}.",
                fix="build the layer with the size that the layer before it produces.",
            )
        mixed_precision = parameter.dtype is dtypes.float32 and input.dtype in dtypes.HALVES
        promotes = name == "rms_norm"  # it is made of plain operations, which take any dtypes
        if parameter.dtype is not input.dtype and not mixed_precision and not promotes:
            raise user_error(
                RuntimeError,
                f"mixed dtype: {name} got input of {input.dtype} and {what} of {parameter.dtype}.",
                fix=f"convert the input with `.to({parameter.dtype})`.",
            )


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """In training, use the batch's statistics and move the running ones towards them."""
    _check_input("batch_norm", input, 2)
    batch, channels, *size = input.shape
    if training and batch * math.prod(size) == 1:
        raise user_error(
            ValueError,
            f"Expected more than 1 value per channel when training, got input size {input.shape}.",
            fix="call `model.eval()` to predict, or drop a last batch of one (`drop_last=True`).",
        )
    if eps < 0 or (training and eps == 0):
        raise user_error(ValueError, f"batch_norm eps must be positive, but got {eps}.")
    running = {"running_mean": running_mean, "running_var": running_var}
    _check_parameters("batch_norm", input, (channels,), **running, weight=weight, bias=bias)
    _check_running(running, training)
    if not input.numel():  # there are no statistics, but the parameters still join the graph
        output = input.clone() if weight is None else input.clone() * weight[0]
        return output if bias is None else output + bias[0]
    shape, own = (batch, channels, math.prod(size)), (channels,)
    plan = Normalization(shape, (0, 2), (0, 2), eps, own, own, bool(training), momentum)
    return NativeBatchNormBackward0.apply_all(input, weight, bias, *running.values(), plan)[0]


def _check_running(running: dict[str, Tensor | None], training: bool) -> None:
    for what, statistic in running.items():
        if statistic is None and not training:
            raise user_error(RuntimeError, f"{what} must be defined in evaluation mode.")
        if statistic is None and any(each is not None for each in running.values()):
            raise user_error(
                ValueError, "running_mean and running_var must both be given, or none."
            )
        if statistic is not None and statistic.requires_grad and state.grad_enabled:
            raise user_error(
                RuntimeError,
                f"batch_norm is not differentiable with respect to argument '{what}'.",
                fix="keep it in a buffer, not in a parameter.",
            )


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Batch normalisation of a single sample, whose channels are those of all the samples."""
    _check_input("instance_norm", input, 2)
    batch, channels, *size = input.shape
    if use_input_stats and math.prod(size) == 1:
        raise user_error(
            ValueError,
            f"Expected more than 1 spatial element when training, got input size {input.shape}.",
        )
    own = {"weight": weight, "bias": bias, "running_mean": running_mean, "running_var": running_var}
    _check_parameters("instance_norm", input, (channels,), **own)
    weight, bias, mean, var = (None if t is None else t.repeat(batch) for t in own.values())
    joined = input.contiguous().view(1, batch * channels, *size)
    output = batch_norm(joined, mean, var, weight, bias, use_input_stats, momentum, eps)
    for running, updated in (running_mean, mean), (running_var, var):
        if running is not None and updated is not None and use_input_stats:
            running.data.copy_(updated.view(batch, channels).mean(0))
    return output.view(input.shape)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    _check_input("group_norm", input, 2)
    (batch, channels, *size), groups = input.shape, as_int(num_groups, "num_groups")
    if groups < 1 or channels % groups:
        raise user_error(
            RuntimeError,
            f"Expected number of channels in input to be divisible by num_groups, but got input of "
            f"shape {list(input.shape)} and num_groups={groups}.",
        )
    if input.numel() == groups:
        raise user_error(
            ValueError, f"Expected more than 1 value per group, got input size {input.shape}."
        )
    _check_parameters("group_norm", input, (channels,), weight=weight, bias=bias)
    shape = (batch, groups, channels // groups, math.prod(size))
    plan = Normalization(shape, (2, 3), (0, 3), eps, (channels,), (batch, groups))
    return NativeGroupNormBackward0.apply_all(_dense(input), weight, bias, plan)[0]


def _dense(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=apparent_format(tensor._array))


def _last_dims(name: str, input: Tensor, normalized_shape: Sequence[int]) -> Shape:
    _check_input(name, input, 0)
    if not isinstance(normalized_shape, tuple | list):
        raise user_error(
            TypeError,
            f"{name}(): argument 'normalized_shape' must be tuple of ints: {normalized_shape!r}.",
        )
    shape = as_ints([normalized_shape], "normalized_shape")
    if not shape or input.shape[-len(shape) :] != shape:
        raise user_error(
            RuntimeError,
            f"Given normalized_shape={list(shape)}, expected input with shape "
            f"[*, {', '.join(map(str, shape))}], but got input of size {list(input.shape)}.",
            fix="give the sizes of the input's last dimensions.",
        )
    return shape


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    last = _last_dims("layer_norm", input, normalized_shape)
    _check_parameters("layer_norm", input, last, weight=weight, bias=bias)
    first = input.shape[: -len(last)]
    shape = math.prod(first), math.prod(last)
    plan = Normalization(shape, (1,), (0,), eps, last, (*first, *[1] * len(last)))
    return NativeLayerNormBackward0.apply_all(input, weight, bias, plan)[0]


@autocasting
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    last = _last_dims("rms_norm", input, normalized_shape)
    _check_parameters("rms_norm", input, last, weight=weight)
    wide = input.float() if input.dtype in dtypes.HALVES else input
    eps = float(np.finfo(wide.dtype.array_type).eps) if eps is None else eps
    mean_square = wide.pow(2).mean(tuple(range(-len(last), 0)), keepdim=True)
    output = wide * add_scalar(mean_square, eps).rsqrt()
    return _dense((output if weight is None else output * weight).to(input.dtype))


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide by `(k + alpha * m) ** beta`, where m is the mean square of `size` nearby channels."""
    _check_input("local_response_norm", input, 3, ValueError)
    if not input.numel():
        return input
    # The channels become a spatial dimension, so that average pooling can run along them.
    squares, around = input * input, (size // 2, (size - 1) // 2)
    if input.ndim == 3:
        means = avg_pool2d(pad(squares.unsqueeze(1), (0, 0, *around)), (size, 1), 1).squeeze(1)
    else:
        volume = pad(squares.view(len(input), 1, *input.shape[1:3], -1), (0, 0, 0, 0, *around))
        means = avg_pool3d(volume, (size, 1, 1), 1).squeeze(1).view(input.shape)
    return input / (means * alpha + k) ** beta
