"""Weight normalisation: learning a weight's length and its direction separately."""

from __future__ import annotations

from typing import TypeVar

from teachgrad.core.errors import warn
from teachgrad.core.operators.layers import weight_norm as operator
from teachgrad.core.tensor import Tensor
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter
from teachgrad.nn.utils._computed import ComputedWeight

M = TypeVar("M", bound=Module)


class WeightNorm(ComputedWeight):
    title = "weight_norm"
    parts = ("g", "v")

    def __init__(self, name: str, dim: int | None) -> None:
        super().__init__(name)
        self.dim = operator.WHOLE_TENSOR if dim is None else dim

    def compute_weight(self, module: Module) -> Tensor:
        length, direction = self._parts_of(module)
        return operator.weight_norm(direction, length, self.dim)


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Replace a parameter by `NAME_g`, the length of each slice along `dim`, and `NAME_v`."""
    warn("`torch.nn.utils.weight_norm` is deprecated in PyTorch.", FutureWarning)
    hook = WeightNorm(name, dim)
    weight = hook.take_over(module)
    lengths = operator.norm_except_dim(weight, hook.dim)
    module.register_parameter(f"{name}_g", Parameter(lengths))
    module.register_parameter(f"{name}_v", Parameter(weight))
    hook(module, ())
    return module


def remove_weight_norm(module: M, name: str = "weight") -> M:
    WeightNorm.remove_from(module, name)
    return module
