"""What recurrent layers and recurrent cells share: their weights, and checks on their input."""

from __future__ import annotations

import math
from typing import Any

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import empty
from teachgrad.core.tensor import Tensor
from teachgrad.nn import init
from teachgrad.nn.functional._recurrence import State
from teachgrad.nn.modules.module import Module
from teachgrad.nn.parameter import Parameter


class Recurrent(Module):
    input_size: int
    hidden_size: int

    def _add_weights(
        self, shapes: dict[str, Shape], device: Device, dtype: dtypes.dtype | None
    ) -> None:
        for name, shape in shapes.items():
            self.register_parameter(name, Parameter(empty(shape, device=device, dtype=dtype)))

    def reset_parameters(self) -> None:
        """All are uniform within 1 / sqrt(hidden_size) of zero."""
        bound = 1 / math.sqrt(self.hidden_size) if self.hidden_size > 0 else 0
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _check_dims(self, input: Tensor, batched: int) -> None:
        if input.dim() not in (batched - 1, batched):
            raise user_error(
                ValueError,
                f"{type(self).__name__}: Expected input to be {batched - 1}D or {batched}D, got "
                f"{input.ndim}D instead: its size is {list(input.shape)}.",
            )

    def _check_features(self, input: Tensor) -> None:
        if input.shape[-1] != self.input_size:
            raise user_error(
                RuntimeError,
                f"input.size(-1) must be equal to input_size. Expected {self.input_size}, got "
                f"{input.shape[-1]}.",
                fix="put the features last; a single feature needs `unsqueeze(-1)`.",
            )

    def _as_state(self, hx: Any, parts: int) -> State:
        state = tuple(hx) if parts == 2 and isinstance(hx, tuple | list) else (hx,)
        if len(state) != parts or not all(isinstance(part, Tensor) for part in state):
            raise user_error(
                RuntimeError,
                f"{type(self).__name__} expects its hidden state as "
                + ("a pair of tensors, (h, c)." if parts == 2 else "one tensor."),
            )
        return state
