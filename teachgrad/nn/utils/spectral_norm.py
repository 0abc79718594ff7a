"""Spectral normalisation: dividing a weight by the most that it can stretch a vector."""

from __future__ import annotations

from typing import Any, TypeVar

from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor, wrap
from teachgrad.nn import functional as F
from teachgrad.nn.modules.module import Module
from teachgrad.nn.utils._computed import ComputedWeight

M = TypeVar("M", bound=Module)


class SpectralNorm(ComputedWeight):
    """The weight stretches `v` the most, turning it towards `u`. Training refines both guesses."""

    title = "spectral_norm"
    parts = ("orig", "u", "v")

    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        if n_power_iterations <= 0:
            raise user_error(
                ValueError, f"Expected n_power_iterations to be positive, not {n_power_iterations}."
            )
        super().__init__(name)
        self.n_power_iterations = n_power_iterations
        self.dim = dim
        self.eps = eps

    def as_matrix(self, weight: Tensor) -> Tensor:
        outputs_first = weight.movedim(self.dim, 0) if self.dim else weight
        return outputs_first.reshape(len(outputs_first), -1)

    def unit(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)

    def __call__(self, module: Module, args: tuple[Any, ...]) -> None:
        weight, u, v = self._parts_of(module)
        with no_grad():
            for _ in range(self.n_power_iterations if module.training else 0):
                matrix = self.as_matrix(weight)
                v.copy_(self.unit(matrix.t().mv(u)))
                u.copy_(self.unit(matrix.mv(v)))
        super().__call__(module, args)

    def compute_weight(self, module: Module) -> Tensor:
        weight, u, v = self._parts_of(module)
        # Copies, since a second call before backward (real batch, then fake) overwrites them.
        return weight / u.clone().dot(self.as_matrix(weight).mv(v.clone()))


def spectral_norm(
    module: M, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12,
    dim: int | None = None,
) -> M:  # fmt: skip
    """Replace a parameter by `NAME_orig`, scaled at each call. `dim` is that of the outputs."""
    if dim is None:
        dim = 1 if getattr(module, "transposed", False) else 0
    hook = SpectralNorm(name, n_power_iterations, dim, eps)
    weight = hook.take_over(module)
    module.register_parameter(f"{name}_orig", weight)
    setattr(module, name, wrap(weight._array))  # initialisers that come later reach it by this name
    with no_grad():
        for part, size in zip("uv", hook.as_matrix(weight).shape, strict=True):
            module.register_buffer(f"{name}_{part}", hook.unit(weight.new_empty(size).normal_()))
    return module


def remove_spectral_norm(module: M, name: str = "weight") -> M:
    SpectralNorm.remove_from(module, name)
    return module
