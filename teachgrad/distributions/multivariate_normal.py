"""A vector of correlated normal numbers: `loc + scale_tril @ noise`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from teachgrad.core.arrays.shapes import broadcast_shape
from teachgrad.core.errors import user_error
from teachgrad.core.operators.linalg.matrices import identity_like
from teachgrad.core.operators.linalg.triangular import linalg_cholesky, solve_triangular
from teachgrad.core.tensor import Tensor
from teachgrad.distributions import constraints
from teachgrad.distributions.distribution import Distribution
from teachgrad.distributions.utils import lazy_property


class MultivariateNormal(Distribution):
    has_rsample = True
    arg_constraints: ClassVar[Any] = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    scale_tril = lazy_property(lambda self: self._for_each(self._factor))
    covariance_matrix = lazy_property(lambda self: self._for_each(self._factor @ self._factor.mT))
    precision_matrix = lazy_property(lambda self: self._for_each(self._factor.cholesky_inverse()))
    mean = mode = property(lambda self: self.loc)
    variance = property(lambda self: self._factor.square().sum(-1).expand(self.loc.shape))

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1 or loc.ndim < 1 or given[0][1].ndim < 2:
            raise user_error(
                ValueError,
                "MultivariateNormal needs a vector `loc`, and a matrix as exactly one of "
                "covariance_matrix, precision_matrix and scale_tril.",
            )
        name, matrix = given[0]
        batch = broadcast_shape([loc.shape[:-1], matrix.shape[:-2]])
        self.loc = loc.expand(*batch, -1)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        super().__init__(batch, loc.shape[-1:], validate_args)
        if name == "precision_matrix":  # reversed, its factor is the inverse transpose of ours
            inverse = linalg_cholesky(matrix.flip(-2, -1)).flip(-2, -1).mT
            matrix = solve_triangular(inverse, identity_like(matrix), upper=False)
        # Not expanded: a batch that shares one matrix factors it once.
        self._factor = linalg_cholesky(matrix) if name == "covariance_matrix" else matrix

    def _for_each(self, matrix: Tensor) -> Tensor:
        return matrix.expand(*self.batch_shape, -1, -1)

    def _log_volume(self) -> Tensor:
        """Half the log determinant of the covariance."""
        return self._factor.diagonal(0, -2, -1).log().sum(-1)

    def _squared_length(self, columns: Tensor) -> Tensor:
        """The sum of the squares of `columns`, measured in standard deviations."""
        return solve_triangular(self._factor, columns, upper=False).square().sum((-2, -1))

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        return self.loc + self._factor.matmul(noise.unsqueeze(-1)).squeeze(-1)

    def log_prob(self, value: Tensor) -> Any:
        self._validate_sample(value)
        distance = self._squared_length((value - self.loc).unsqueeze(-1))
        return -(distance + self.event_shape[0] * math.log(2 * math.pi)) / 2 - self._log_volume()

    def entropy(self) -> Any:
        standard = self.event_shape[0] * math.log(2 * math.pi * math.e) / 2
        return (standard + self._log_volume()).expand(self.batch_shape)
