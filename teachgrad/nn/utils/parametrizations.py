"""`torch.nn.utils.parametrizations`: weight norm, spectral norm and orthogonal weights."""

from __future__ import annotations

from typing import Any, TypeVar

from teachgrad.core.arrays.limits import finfo
from teachgrad.core.engine.modes import no_grad
from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.joining import cat
from teachgrad.core.operators.layers import weight_norm as operator
from teachgrad.core.operators.linalg.matrices import identity_like, solve
from teachgrad.core.operators.linalg.orthogonal import householder_product, linalg_qr
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.modules.module import Module
from teachgrad.nn.utils.parametrize import register_parametrization

M = TypeVar("M", bound=Module)


def _tensor_of(module: Module, name: str) -> Tensor:
    weight = getattr(module, name, None)
    if not isinstance(weight, Tensor):
        raise user_error(
            ValueError, f"{type(module).__name__} has no parameter or buffer '{name}'."
        )
    return weight


class _WeightNorm(Module):
    def __init__(self, dim: int | None = 0) -> None:
        super().__init__()
        self.dim = operator.WHOLE_TENSOR if dim is None else dim

    def forward(self, weight_g: Tensor, weight_v: Tensor) -> Tensor:
        return operator.weight_norm(weight_v, weight_g, self.dim)

    def right_inverse(self, weight: Tensor) -> tuple[Tensor, Tensor]:
        return operator.norm_except_dim(weight, self.dim), weight


def weight_norm(module: M, name: str = "weight", dim: int | None = 0) -> M:
    """Learn the length of each slice along `dim` (`original0`) apart from its direction."""

    def _weight_norm_compat_hook(state_dict: dict[str, Any], prefix: str, *rest: Any) -> None:
        """Read what the older `nn.utils.weight_norm` saved."""
        old_keys = [f"{prefix}{name}_{part}" for part in "gv"]
        if all(key in state_dict for key in old_keys):
            for number, key in enumerate(old_keys):
                state_dict[f"{prefix}parametrizations.{name}.original{number}"] = state_dict.pop(
                    key
                )

    register_parametrization(module, name, _WeightNorm(dim), unsafe=True)
    module._register_load_state_dict_pre_hook(_weight_norm_compat_hook)
    return module


class _SpectralNorm(Module):
    """The weight stretches `_v` the most, turning it towards `_u`. Training refines both."""

    def __init__(
        self, weight: Tensor, n_power_iterations: int = 1, dim: int = 0, eps: float = 1e-12
    ) -> None:
        super().__init__()
        weight.size(dim)  # which checks `dim`
        if n_power_iterations <= 0:
            raise user_error(ValueError, "Expected n_power_iterations to be positive.")
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim % weight.ndim, eps
        if weight.ndim > 1:
            matrix = self.as_matrix(weight)
            for name, size in zip(("_u", "_v"), matrix.shape, strict=True):
                self.register_buffer(name, self.unit(weight.new_empty(size).normal_()))
            self._refine(matrix, 15)

    def as_matrix(self, weight: Tensor) -> Tensor:
        return (weight.movedim(self.dim, 0) if self.dim else weight).flatten(1)

    def unit(self, vector: Tensor) -> Tensor:
        return F.normalize(vector, dim=0, eps=self.eps)

    def _refine(self, matrix: Tensor, steps: int) -> None:
        with no_grad():
            for _ in range(steps):
                self._u.copy_(self.unit(matrix.mv(self._v)))
                self._v.copy_(self.unit(matrix.t().mv(self._u)))

    def forward(self, weight: Tensor) -> Any:
        if weight.ndim == 1:
            return self.unit(weight)
        matrix = self.as_matrix(weight)
        self._refine(matrix, self.n_power_iterations if self.training else 0)
        # Copies, since a second call before backward overwrites them.
        return weight / self._u.clone().vdot(matrix.mv(self._v.clone()))

    def right_inverse(self, value: Tensor) -> Tensor:
        return value


def spectral_norm(
    module: M,
    name: str = "weight",
    n_power_iterations: int = 1,
    eps: float = 1e-12,
    dim: int | None = None,
) -> M:
    """Divide the weight by its largest singular value. `dim` is that of the outputs."""
    if dim is None:
        dim = 1 if getattr(module, "transposed", False) else 0
    scaling = _SpectralNorm(_tensor_of(module, name), n_power_iterations, dim, eps)
    return register_parametrization(module, name, scaling)


def _orthonormalized(A: Tensor) -> Any:
    Q, R = linalg_qr(A)
    return Q * R.diagonal(0, -2, -1).sgn().unsqueeze(-2)


def _reflections(Q: Tensor) -> Tensor:
    """What the "householder" map turns into `Q`: vectors below the diagonal, and signs on it."""
    Q = Q.clone()
    for index in range(Q.shape[-1]):
        rest = Q[..., index:, index:]
        vector = rest[..., :1].clone()
        sign = -vector.new_ones(()).copysign(vector[..., :1, :])
        vector[..., :1, :] -= sign * vector.norm(dim=-2, keepdim=True)
        rest -= 2 * vector @ (vector.mT @ rest) / vector.square().sum(-2, True)
        rest[..., :1] = cat([sign, vector[..., 1:, :] / vector[..., :1, :]], -2)
    return Q


class _Orthogonal(Module):
    """Maps the lower triangle of any matrix to an orthogonal one, which it multiplies `base` by."""

    def __init__(
        self, weight: Tensor, orthogonal_map: str, *, use_trivialization: bool = True
    ) -> None:
        super().__init__()
        self.shape, self.orthogonal_map = weight.shape, orthogonal_map
        self.is_wide = weight.shape[-2] < weight.shape[-1]  # then all is done to the transpose
        if use_trivialization:
            self.register_buffer("base", None)

    def forward(self, X: Any) -> Any:
        X = X.mT if self.is_wide else X
        rows, columns = X.shape[-2:]
        if self.orthogonal_map == "householder":
            vectors = X.tril(-1)
            Q = householder_product(vectors, 2 / (1 + vectors.square().sum(-2)))
            Q = Q * X.diagonal(0, -2, -1).int().unsqueeze(-2)  # the signs, which are not trained
        else:
            lower = F.pad(X.tril(), (0, rows - columns)) if rows > columns else X.tril()
            skew = lower - lower.mT
            if self.orthogonal_map == "matrix_exp":
                Q = skew.matrix_exp()
            else:
                Q = solve(identity_like(skew) - skew / 2, identity_like(skew) + skew / 2)
            Q = Q[..., :columns] if rows > columns else Q
        Q = self.base @ Q if hasattr(self, "base") else Q
        return Q.mT if self.is_wide else Q

    def right_inverse(self, value: Any) -> Any:
        if value.shape != self.shape:
            raise user_error(ValueError, f"Expected a matrix of shape {self.shape}: {value.shape}.")
        Q = value.detach().mT if self.is_wide else value.detach()
        if not hasattr(self, "base"):
            if self.orthogonal_map != "householder":
                raise user_error(NotImplementedError, "To assign, use_trivialization must be True.")
            return _reflections(Q).mT if self.is_wide else _reflections(Q)
        rows, columns = Q.shape[-2:]
        if rows > columns:  # random columns make it square
            Q = cat([Q, Q.new_empty(*Q.shape[:-1], rows - columns).normal_()], -1)
        is_orthogonal = (Q.mT @ Q).allclose(identity_like(Q), atol=10 * rows * finfo(Q.dtype).eps)
        self.base = Q.clone() if is_orthogonal else _orthonormalized(Q)
        start = value.new_zeros(self.shape)  # every map turns this into the identity
        start.diagonal(0, -2, -1).fill_(-1)
        return start


def orthogonal(
    module: M,
    name: str = "weight",
    orthogonal_map: str | None = None,
    *,
    use_trivialization: bool = True,
) -> M:
    """Keep the columns of the weight orthonormal, or its rows if it is wide."""
    weight = _tensor_of(module, name)
    if weight.ndim < 2 or orthogonal_map not in (None, "matrix_exp", "cayley", "householder"):
        raise user_error(
            ValueError,
            "Expected a matrix, and the orthogonal_map matrix_exp, cayley or householder.",
        )
    default = "matrix_exp" if weight.shape[-1] == weight.shape[-2] else "householder"
    mapping = _Orthogonal(weight, orthogonal_map or default, use_trivialization=use_trivialization)
    return register_parametrization(module, name, mapping, unsafe=True)
