"""The learned scale and shift that follow a normalisation."""

from __future__ import annotations

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.operators.creation.factories import empty
from teachgrad.nn import init
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter


class Affine(Module):
    """A layer that scales and shifts. It starts with a weight of ones and a bias of zeros."""

    weight: Parameter | None
    bias: Parameter | None

    def __init__(
        self, shape: Shape, device: Device, dtype: dtypes.dtype | None, **present: bool
    ) -> None:
        super().__init__()
        for name, is_present in present.items():
            parameter = Parameter(empty(shape, device=device, dtype=dtype)) if is_present else None
            self.register_parameter(name, parameter)

    def reset_parameters(self) -> None:
        if self.weight is not None:
            init.ones_(self.weight)
        if (bias := getattr(self, "bias", None)) is not None:
            init.zeros_(bias)
