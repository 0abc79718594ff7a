"""Max pooling. The gradient of a pool goes to the one element that won it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.pooling import Pools, add_into_planes, pool_maxima, put_into_planes
from teachgrad.core.engine.op import Op
from teachgrad.core.operators.creation.factories import zeros_like
from teachgrad.core.operators.layers.configured import ConfiguredOp

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class MaxPool(ConfiguredOp):
    results = ("result", "indices")
    pytorch_names = {"input": "self", "indices": "result1"}  # noqa: RUF012 (a ClassVar of Op)

    @staticmethod
    def forward(input: Array, plan: Pools) -> tuple[Array, Array]:
        return pool_maxima(input, plan)

    def d_input(self, grad: Tensor, input: Tensor, indices: Tensor, plan: Pools) -> Tensor:
        return self.partner.apply(grad, input, indices, plan)


class SendToWinners(ConfiguredOp):
    @staticmethod
    def forward(grad_output: Array, input: Array, indices: Array, plan: Pools) -> Array:
        return add_into_planes(grad_output, indices, plan.input_size)

    def d_grad_output(self, grad: Tensor, indices: Tensor, plan: Pools) -> Tensor:
        return _pick(grad, indices, len(plan.input_size))

    def d_input(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


class MaxUnpool2DBackward0(Op):
    @staticmethod
    def forward(input: Array, indices: Array, output_size: Shape) -> Array:
        return put_into_planes(input, indices, output_size)

    def d_input(self, grad: Tensor, indices: Tensor, output_size: Shape) -> Tensor:
        return _pick(grad, indices, len(output_size))


class MaxUnpool3DBackward0(MaxUnpool2DBackward0):
    pass


def _pick(planes: Tensor, indices: Tensor, dims: int) -> Tensor:
    return planes.flatten(-dims).gather(-1, indices.flatten(-dims)).view(indices.shape)


# The nodes, by their number of spatial dimensions.

_SHOWN = "ceil_mode dilation kernel_size padding stride"
MAX_POOL = {
    2: MaxPool.named("MaxPool2DWithIndicesBackward0", SendToWinners, _SHOWN),
    3: MaxPool.named("MaxPool3DWithIndicesBackward0", SendToWinners, _SHOWN),
}
ADAPTIVE_MAX_POOL = {
    2: MaxPool.named("AdaptiveMaxPool2DBackward0", SendToWinners),
    3: MaxPool.named("AdaptiveMaxPool3DBackward0", SendToWinners),
}
MAX_UNPOOL = {2: MaxUnpool2DBackward0, 3: MaxUnpool3DBackward0}
