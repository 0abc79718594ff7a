"""Recurrent layers, which run a cell over a whole sequence."""

from __future__ import annotations

from numbers import Real
from typing import Any

from teachgrad.core.arrays import Shape, dtypes
from teachgrad.core.arrays.devices import Device
from teachgrad.core.errors import user_error, warn
from teachgrad.core.operators.copies.joining import cat, stack
from teachgrad.core.tensor import Tensor
from teachgrad.nn import functional as F
from teachgrad.nn.functional._recurrence import (
    GATES,
    STEPS,
    State,
    Weights,
    unroll,
    unroll_packed,
    unroll_packed_backwards,
)
from teachgrad.nn.modules._recurrent import Recurrent
from teachgrad.nn.modules.rnn_cells import GRUCell, LSTMCell, RNNCell, RNNCellBase
from teachgrad.nn.modules.utils import _settings
from teachgrad.nn.utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_WRONG_SIZE = "Expected hidden size {}, got {}"


class RNNBase(Recurrent):
    """`output, state = layer(input, state)`. The state is zero if it is left out.

    input    (time, batch, input_size), or with `batch_first` (batch, time, input_size)
    output   the same, with the last layer's hidden states as features: both directions' if two
    state    (layers * directions, batch, hidden_size), whatever `batch_first` is
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Device = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.num_layers, self.bias, self.batch_first = num_layers, bias, batch_first
        self.dropout, self.bidirectional, self.proj_size = dropout, bidirectional, proj_size
        self._check_settings()
        self._all_weights: list[list[str]] = []  # the names for each layer and direction
        for layer in range(num_layers):
            for suffix in self._directions:
                shapes = {f"{name}_l{layer}{suffix}": s for name, s in self._shapes(layer).items()}
                self._add_weights(shapes, device, dtype)
                self._all_weights.append(list(shapes))
        self.reset_parameters()

    def _check_settings(self) -> None:
        kinds = {"input_size": int, "hidden_size": int, "bias": bool, "batch_first": bool}
        for name, kind in kinds.items():
            if not isinstance(value := getattr(self, name), kind):
                raise user_error(
                    TypeError, f"{name} should be of type {kind.__name__}, got: {value!r}."
                )
        for name in "input_size", "hidden_size", "num_layers":
            if getattr(self, name) <= 0:
                raise user_error(ValueError, f"{name} must be greater than zero.")
        if self.mode not in GATES:
            raise user_error(ValueError, f"Unrecognized RNN mode: {self.mode!r}.")
        if self.proj_size and self.mode != "LSTM":
            raise user_error(ValueError, "proj_size argument is only supported for LSTM.")
        if not 0 <= self.proj_size < self.hidden_size:
            raise user_error(ValueError, "proj_size has to be smaller than hidden_size, or zero.")
        dropout: Any = self.dropout
        if (
            isinstance(dropout, bool)
            or not isinstance(dropout, Real)
            or not 0 <= float(dropout) <= 1
        ):
            raise user_error(ValueError, f"dropout should be in range [0, 1], not {dropout!r}.")
        self.dropout = float(dropout)
        if self.dropout and self.num_layers == 1:
            warn(
                "non-zero dropout expects num_layers greater than 1: it acts between layers, so "
                f"dropout={dropout} does nothing here."
            )

    @property
    def _directions(self) -> tuple[str, ...]:
        return ("", "_reverse") if self.bidirectional else ("",)

    def _shapes(self, layer: int) -> dict[str, Shape]:
        rows, output_size = GATES[self.mode] * self.hidden_size, self.proj_size or self.hidden_size
        input_size = output_size * len(self._directions) if layer else self.input_size
        shapes: dict[str, Shape] = {
            "weight_ih": (rows, input_size),
            "weight_hh": (rows, output_size),
        }
        if self.bias:
            shapes |= {"bias_ih": (rows,), "bias_hh": (rows,)}
        if self.proj_size:
            shapes["weight_hr"] = (self.proj_size, self.hidden_size)
        return shapes

    @property
    def all_weights(self) -> list[list[Tensor]]:
        return [[getattr(self, name) for name in names] for names in self._all_weights]

    @property
    def _flat_weights_names(self) -> list[str]:
        return [name for names in self._all_weights for name in names]

    @property
    def _flat_weights(self) -> list[Tensor]:
        return [getattr(self, name) for name in self._flat_weights_names]

    def flatten_parameters(self) -> None:
        """PyTorch moves the weights into one block here, for cuDNN. Nothing needs that of ours."""

    def forward(self, input: Tensor | PackedSequence, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, PackedSequence):
            return self._forward_packed(input, hx)
        self._check_dims(input, batched=3)
        is_batch, batch_dim = input.ndim == 3, 0 if self.batch_first else 1
        if not is_batch:
            input = input.unsqueeze(batch_dim)
        if not is_batch and hx is not None:
            hx = self._as_hx(tuple([h.unsqueeze(1) for h in self._as_state(hx, self._parts)]))
        state = self._first_state(input, hx, None)
        if not input.shape[1 - batch_dim]:
            raise user_error(RuntimeError, "Expected sequence length to be larger than 0 in RNN.")
        output, state = self._run(input.transpose(0, 1) if self.batch_first else input, state)
        if self.batch_first:  # the two differ in nothing but the name of their node
            output = output.transpose(0, 1) if self.mode == "LSTM" else output.transpose_(0, 1)
        if not is_batch:
            output, state = output.squeeze(batch_dim), tuple([h.squeeze(1) for h in state])
        return output, self.permute_hidden(self._as_hx(state), None)

    def _forward_packed(self, input: PackedSequence, hx: Any) -> tuple[PackedSequence, Any]:
        state = self._first_state(input.data, hx, input.batch_sizes)
        hx = self.permute_hidden(self._as_hx(state), input.sorted_indices)
        data, state = self._run(
            input.data, self._as_state(hx, self._parts), input.batch_sizes.tolist()
        )
        hx = self.permute_hidden(self._as_hx(state), input.unsorted_indices)
        return input._replace(data=data), hx

    def _first_state(self, input: Tensor, hx: Any, batch_sizes: Tensor | None) -> State:
        if hx is None:
            sizes = [self.get_expected_hidden_size(input, batch_sizes)]
            if self.mode == "LSTM":
                sizes.append(self.get_expected_cell_size(input, batch_sizes))
            hx = self._as_hx(tuple([input.new_zeros(size) for size in sizes]))
        self.check_forward_args(input, hx, batch_sizes)
        return self._as_state(hx, self._parts)

    @property
    def _parts(self) -> int:
        return 2 if self.mode == "LSTM" else 1

    def _as_hx(self, state: State) -> Any:
        """The state as users give and get it: a pair for an LSTM, and otherwise one tensor."""
        return state if self.mode == "LSTM" else state[0]

    # Steps of a call that a subclass may override. They see the input with a batch dimension.

    def check_forward_args(self, input: Tensor, hidden: Any, batch_sizes: Tensor | None) -> None:
        self.check_input(input, batch_sizes)
        first, *cell = self._as_state(hidden, self._parts)
        message = "Expected hidden[0] size {}, got {}" if cell else _WRONG_SIZE
        self.check_hidden_size(first, self.get_expected_hidden_size(input, batch_sizes), message)
        if cell:
            size = self.get_expected_cell_size(input, batch_sizes)
            self.check_hidden_size(cell[0], size, "Expected hidden[1] size {}, got {}")

    def check_input(self, input: Tensor, batch_sizes: Tensor | None) -> None:
        if input.dtype is not (dtype := self._flat_weights[0].dtype):
            raise user_error(
                ValueError,
                f"RNN input dtype ({input.dtype}) does not match weight dtype ({dtype}).",
                fix=f"convert the input with `.to({dtype})`.",
            )
        if batch_sizes is not None and input.ndim != 2:
            raise user_error(RuntimeError, f"input must have 2 dimensions, got {input.ndim}.")
        self._check_features(input)

    def check_hidden_size(
        self, hx: Tensor, expected_hidden_size: Shape, msg: str = _WRONG_SIZE
    ) -> None:
        if hx.shape != expected_hidden_size:
            raise user_error(
                RuntimeError,
                msg.format(expected_hidden_size, list(hx.shape)) + ".",
                fix="the state is (layers * directions, batch, size), even with batch_first; "
                "it has no batch if the input has none.",
            )

    def get_expected_hidden_size(self, input: Tensor, batch_sizes: Tensor | None) -> Shape:
        layers, batch, size = RNNBase.get_expected_cell_size(self, input, batch_sizes)
        return layers, batch, self.proj_size or size

    def get_expected_cell_size(self, input: Tensor, batch_sizes: Tensor | None) -> Shape:
        batch_dim = 0 if self.batch_first else 1
        batch = input.shape[batch_dim] if batch_sizes is None else int(batch_sizes[0])
        return len(self._all_weights), batch, self.hidden_size

    def permute_hidden(self, hx: Any, permutation: Tensor | None) -> Any:
        """The state with its samples in another order."""
        if permutation is None:
            return hx
        state = self._as_state(hx, self._parts)
        return self._as_hx(tuple([part.index_select(1, permutation) for part in state]))

    def _run(
        self, input: Tensor, state: State, batch_sizes: list[int] | None = None
    ) -> tuple[Tensor, State]:
        """Each layer reads the outputs of the one below."""
        firsts = list(zip(*[part.unbind() for part in state], strict=True))
        lasts: list[State] = []
        for layer in range(self.num_layers):
            if layer:
                input = F.dropout(input, self.dropout, self.training)
            outputs = []
            for suffix in self._directions:
                weights = {n: getattr(self, f"{n}_l{layer}{suffix}") for n in self._shapes(layer)}
                recurrence = STEPS[self.mode], input, firsts[len(lasts)], Weights(**weights)
                if batch_sizes is None:
                    output, last = unroll(*recurrence, reverse=bool(suffix))
                else:
                    loop = unroll_packed_backwards if suffix else unroll_packed
                    output, last = loop(*recurrence, batch_sizes)
                outputs.append(output)
                lasts.append(last)
            input = cat(outputs, -1) if self.bidirectional else outputs[0]
        by_part = list(zip(*lasts, strict=True))
        return input, tuple([stack(parts) for parts in reversed(by_part)])[::-1]

    def extra_repr(self) -> str:
        changed = _settings(
            self,
            "",
            proj_size=0,
            num_layers=1,
            bias=True,
            batch_first=False,
            dropout=0,
            bidirectional=False,
        )
        return f"{self.input_size}, {self.hidden_size}, {changed}".rstrip(", ")


class RNN(RNNBase):
    """`hidden = tanh(linear(input) + linear(hidden))`, or with `nonlinearity="relu"`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        if nonlinearity not in ("tanh", "relu"):
            raise user_error(
                ValueError, f"Unknown nonlinearity {nonlinearity!r}: use 'tanh' or 'relu'."
            )
        mode = f"RNN_{nonlinearity.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, *args, **kwargs)
        self.nonlinearity = nonlinearity


class LSTM(RNNBase):
    """Long short-term memory. Its state is a pair, `(hidden, cell)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("LSTM", *args, **kwargs)


class GRU(RNNBase):
    """Gated recurrent units."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("GRU", *args, **kwargs)
