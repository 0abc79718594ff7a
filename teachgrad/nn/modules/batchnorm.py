"""Layers that normalise each channel, and can keep running statistics to use in `eval()` mode."""

from __future__ import annotations

from typing import Any, ClassVar

from teachgrad.core.arrays import dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import ones, zeros
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.modules._affine import Affine
from teachgrad.nn.modules.utils import _settings

__all__ = ["BatchNorm1d", "BatchNorm2d", "BatchNorm3d"]


class _NormBase(Affine):
    _version = 2
    _input_dims: ClassVar[tuple[int, ...]]
    running_mean: Tensor | None
    running_var: Tensor | None
    num_batches_tracked: Tensor | None

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__((num_features,), device, dtype, weight=affine, bias=affine and bias)
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        statistics = {
            "running_mean": zeros(num_features, device=device, dtype=dtype),
            "running_var": ones(num_features, device=device, dtype=dtype),
            "num_batches_tracked": zeros((), device=device, dtype=dtypes.int64),
        }
        for name, start in statistics.items():
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        starts = (self.running_mean, 0), (self.running_var, 1), (self.num_batches_tracked, 0)
        for statistic, start in starts:
            if statistic is not None and self.track_running_stats:
                statistic.fill_(start)

    def reset_parameters(self) -> None:
        self.reset_running_stats()
        super().reset_parameters()

    def _check_input_dim(self, input: Tensor) -> None:
        if input.dim() not in self._input_dims:
            expected = " or ".join(f"{dims}D" for dims in self._input_dims)
            raise user_error(
                ValueError,
                f"expected {expected} input (got {input.ndim}D input) in {type(self).__name__}: "
                f"its size is {list(input.shape)}.",
                fix="the 1d layer is for features and sequences, the 2d one for images.",
            )

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, local_metadata: dict[str, Any], *rest: Any
    ) -> None:
        """Weights from before version 2, or from a plain dict, may come without the count."""
        if (local_metadata.get("version") or 1) < 2 and self.num_batches_tracked is not None:
            state_dict.setdefault(f"{prefix}num_batches_tracked", self.num_batches_tracked)
        super()._load_from_state_dict(state_dict, prefix, local_metadata, *rest)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {_settings(self, 'eps momentum affine')}, "
            f"bias={self.bias is not None}, {_settings(self, 'track_running_stats')}"
        )


class _BatchNorm(_NormBase):
    """Standardises each channel over the batch. `momentum=None` averages all batches equally."""

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        momentum = self.momentum or 0.0
        if self.training and self.track_running_stats and self.num_batches_tracked is not None:
            self.num_batches_tracked.add_(1)
            if self.momentum is None:
                momentum = 1 / float(self.num_batches_tracked)
        mean, var = self.running_mean, self.running_var
        if self.training and not self.track_running_stats:
            mean = var = None  # frozen, if tracking was switched off later
        from_batch = self.training or (mean is None and var is None)
        return F.batch_norm(
            input, mean, var, self.weight, self.bias, from_batch, momentum, self.eps
        )


class BatchNorm1d(_BatchNorm):
    """For input shaped (batch, features) or (batch, channels, length)."""

    _input_dims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """For input shaped (batch, channels, height, width)."""

    _input_dims = (4,)


class BatchNorm3d(_BatchNorm):
    """For input shaped (batch, channels, depth, height, width)."""

    _input_dims = (5,)
