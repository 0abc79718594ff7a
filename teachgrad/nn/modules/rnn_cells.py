"""Recurrent cells, which take a single step. The loop over time is the caller's."""

from __future__ import annotations

from typing import Any, ClassVar

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._recurrence import GATES, STEPS, State, Weights
from teachgrad.nn.modules._recurrent import Recurrent
from teachgrad.nn.modules.utils import _settings
from teachgrad.nn.parameter import Parameter

__all__ = ["GRUCell", "LSTMCell", "RNNCell", "RNNCellBase"]


class RNNCellBase(Recurrent):
    weight_ih: Parameter
    weight_hh: Parameter
    bias_ih: Parameter | None
    bias_hh: Parameter | None

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool,
        num_chunks: int,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias
        rows = num_chunks * hidden_size
        shapes: dict[str, Shape] = {
            "weight_ih": (rows, input_size),
            "weight_hh": (rows, hidden_size),
        }
        self._add_weights(shapes, device, dtype)
        for name in "bias_ih", "bias_hh":
            if bias:
                self._add_weights({name: (rows,)}, device, dtype)
            else:
                self.register_parameter(name, None)
        self.reset_parameters()

    def _step(self, mode: str, input: Tensor, hx: Any) -> State:
        self._check_dims(input, batched=2)
        self._check_features(input)
        parts, shape = 1 + (mode == "LSTM"), (*input.shape[:-1], self.hidden_size)
        state = (input.new_zeros(shape),) * parts if hx is None else self._as_state(hx, parts)
        for part in state:
            if part.shape != shape:
                raise user_error(
                    RuntimeError if part.ndim in (1, 2) else ValueError,
                    f"{type(self).__name__}: Expected hidden size {shape}, the input's batch size "
                    f"and hidden_size, but got {list(part.shape)}.",
                )
        weights = Weights(self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        if input.ndim == 2:
            return STEPS[mode](input, state, weights)
        batch, state = input.unsqueeze(0), tuple([part.unsqueeze(0) for part in state])
        return tuple([part.squeeze(0) for part in STEPS[mode](batch, state, weights)])

    def extra_repr(self) -> str:
        usual = {"bias": True} | ({"nonlinearity": "tanh"} if "nonlinearity" in vars(self) else {})
        return f"{self.input_size}, {self.hidden_size}, {_settings(self, '', **usual)}".rstrip(", ")


class RNNCell(RNNCellBase):
    """`tanh(linear(input) + linear(hidden))`"""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, 1, device, dtype)
        self.nonlinearity = nonlinearity

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        if self.nonlinearity not in ("tanh", "relu"):
            raise user_error(RuntimeError, f"Unknown nonlinearity: {self.nonlinearity!r}.")
        return self._step(f"RNN_{self.nonlinearity.upper()}", input, hx)[0]


class _GatedCell(RNNCellBase):
    _mode: ClassVar[str]

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias, GATES[self._mode], device, dtype)


class LSTMCell(_GatedCell):
    """Takes and returns the state `(hidden, cell)`."""

    _mode = "LSTM"

    def forward(self, input: Tensor, hx: State | None = None) -> State:
        return self._step(self._mode, input, hx)


class GRUCell(_GatedCell):
    """Blends the hidden state with a candidate for the next one."""

    _mode = "GRU"

    def forward(self, input: Tensor, hx: Tensor | None = None) -> Tensor:
        return self._step(self._mode, input, hx)[0]
