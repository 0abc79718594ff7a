"""Layers that normalise each channel of each sample."""

from __future__ import annotations

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error, warn
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.modules.batchnorm import _NormBase

__all__ = ["InstanceNorm1d", "InstanceNorm2d", "InstanceNorm3d"]


class _InstanceNorm(_NormBase):
    """Standardises each channel of each sample on its own."""

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(
            num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias
        )

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        is_batch = input.ndim == self._input_dims[1]
        batch = input if is_batch else input.unsqueeze(0)
        if batch.shape[1] != self.num_features:
            problem = f"input's size at dim={int(is_batch)} does not match num_features: "
            problem += f"it is {batch.shape[1]}, not {self.num_features}."
            if self.affine:
                raise user_error(ValueError, problem)
            warn(problem)
        tensors = self.running_mean, self.running_var, self.weight, self.bias
        from_input = self.training or not self.track_running_stats
        output = F.instance_norm(batch, *tensors, from_input, self.momentum or 0.0, self.eps)
        return output if is_batch else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    _input_dims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    _input_dims = (3, 4)


class InstanceNorm3d(_InstanceNorm):
    _input_dims = (4, 5)
