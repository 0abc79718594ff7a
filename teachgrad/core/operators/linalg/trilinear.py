"""The summed product of three tensors, which is the work of a bilinear layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.reducing import widened
from teachgrad.core.engine.op import Op

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

Letters: TypeAlias = tuple[str, str, str, str]  # as for einsum: the three inputs', the result's


class TrilinearBackward0(Op):
    """An input's gradient is the same product, with that input and the result changing places."""

    @staticmethod
    def forward(i1: Array, i2: Array, i3: Array, letters: Letters) -> Array:
        factors = widened(i1), widened(i2), widened(i3)
        product = xp(i1).einsum("{},{},{}->{}".format(*letters), *factors, optimize=True)
        return xp(i1).ascontiguousarray(product.astype(i1.dtype, copy=False))

    def d_i1(self, grad: Tensor, i2: Tensor, i3: Tensor, letters: Letters) -> Tensor:
        first, second, third, result = letters
        return self.apply(grad, i2, i3, (result, second, third, first))

    def d_i2(self, grad: Tensor, i1: Tensor, i3: Tensor, letters: Letters) -> Tensor:
        first, second, third, result = letters
        return self.apply(i1, grad, i3, (first, result, third, second))

    def d_i3(self, grad: Tensor, i1: Tensor, i2: Tensor, letters: Letters) -> Tensor:
        first, second, third, result = letters
        return self.apply(i1, i2, grad, (first, second, result, third))
