"""Leaving out the padding of a batch of sequences, which are sorted from longest to shortest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from teachgrad.core.arrays import Array, Shape, xp
from teachgrad.core.engine.op import Op

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class PackPaddedSequenceBackward0(Op):
    results = ("result", "batch_sizes")
    pytorch_names = {"batch_sizes": "result1"}  # noqa: RUF012 (a ClassVar of Op)

    @staticmethod
    def forward(input: Array, lengths: Sequence[int], batch_first: bool) -> tuple[Array, Array]:
        steps = input.swapaxes(0, 1) if batch_first else input
        sizes = [sum(length > time for length in lengths) for time in range(lengths[0])]
        data = xp(input).concatenate([steps[time, :size] for time, size in enumerate(sizes)])
        return data, np.array(sizes, np.int64)  # the sizes steer loops, so they stay on the host

    def d_input(
        self, grad: Tensor, input_shape: Shape, batch_sizes: Tensor, batch_first: bool
    ) -> Tensor:
        padded = grad.new_zeros(input_shape)
        steps, start = padded.transpose(0, 1) if batch_first else padded, 0
        for time, size in enumerate(batch_sizes.tolist()):
            steps[time, :size] = grad[start : start + size]
            start += size
        return padded
