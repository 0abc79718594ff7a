"""Recurrent networks: one step of each kind of cell, and the loops that repeat a step.

There is no node for any of this. The graph of a sequence is the graph of each of its steps.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from teachgrad.core.operators.copies.joining import cat, stack
from teachgrad.core.tensor import Tensor
from teachgrad.nn.functional._linear import linear

State: TypeAlias = tuple[Tensor, ...]  # (hidden,), or for an LSTM (hidden, cell)


class Weights(NamedTuple):
    """`ih` is for input to hidden, `hh` for hidden to hidden. Each stacks those of all gates."""

    weight_ih: Tensor | None
    weight_hh: Tensor
    bias_ih: Tensor | None = None
    bias_hh: Tensor | None = None
    weight_hr: Tensor | None = None  # an LSTM's projection of its output

    def from_input(self, input: Tensor) -> Tensor:
        return input if self.weight_ih is None else linear(input, self.weight_ih, self.bias_ih)

    def from_hidden(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.weight_hh, self.bias_hh)

    def applied_to(self, inputs: Tensor) -> tuple[Tensor, Weights]:
        """The input's share does not depend on earlier steps, so one product serves them all."""
        return self.from_input(inputs), self._replace(weight_ih=None)


Step: TypeAlias = Callable[[Tensor, State, Weights], State]


def tanh_step(input: Tensor, state: State, weights: Weights) -> State:
    return ((weights.from_hidden(state[0]) + weights.from_input(input)).tanh(),)


def relu_step(input: Tensor, state: State, weights: Weights) -> State:
    return ((weights.from_hidden(state[0]) + weights.from_input(input)).relu(),)


def lstm_step(input: Tensor, state: State, weights: Weights) -> State:
    hidden, cell = state
    i, f, g, o = (weights.from_hidden(hidden) + weights.from_input(input)).unsafe_chunk(4, 1)
    write, keep, candidate, show = i.sigmoid(), f.sigmoid(), g.tanh(), o.sigmoid()
    cell = keep * cell + write * candidate
    hidden = show * cell.tanh()
    return hidden if weights.weight_hr is None else linear(hidden, weights.weight_hr), cell


def gru_step(input: Tensor, state: State, weights: Weights) -> State:
    (hidden,) = state
    input_r, input_z, input_n = weights.from_input(input).unsafe_chunk(3, 1)
    hidden_r, hidden_z, hidden_n = weights.from_hidden(hidden).unsafe_chunk(3, 1)
    reset = (hidden_r + input_r).sigmoid()
    keep = (hidden_z + input_z).sigmoid()
    candidate = (input_n + hidden_n * reset).tanh()
    return ((hidden - candidate) * keep + candidate,)


STEPS: dict[str, Step] = {
    "RNN_TANH": tanh_step,
    "RNN_RELU": relu_step,
    "LSTM": lstm_step,
    "GRU": gru_step,
}
GATES = {"RNN_TANH": 1, "RNN_RELU": 1, "LSTM": 4, "GRU": 3}


def unroll(
    step: Step, inputs: Tensor, state: State, weights: Weights, reverse: bool
) -> tuple[Tensor, State]:
    """Run over (time, batch, features). Returns each step's output, and the last state."""
    inputs, weights = weights.applied_to(inputs)
    order, outputs = -1 if reverse else 1, []
    for input in inputs.unbind()[::order]:
        state = step(input, state, weights)
        outputs.append(state[0])
    return stack(outputs[::order]), state


def unroll_packed(
    step: Step, inputs: Tensor, state: State, weights: Weights, batch_sizes: Sequence[int]
) -> tuple[Tensor, State]:
    """The batch shrinks as its sequences end, and the state of each is set aside when it does."""
    inputs, weights = weights.applied_to(inputs)
    start, outputs, ended = 0, [], []
    for size in batch_sizes:
        input, start = inputs.narrow(0, start, size), start + size
        if size < len(state[0]):
            ended.append(_rows(state, size, len(state[0])))
            state = _rows(state, 0, size)
        state = step(input, state, weights)
        outputs.append(state[0])
    return cat(outputs), _joined(state, *reversed(ended))


def unroll_packed_backwards(
    step: Step, inputs: Tensor, first: State, weights: Weights, batch_sizes: Sequence[int]
) -> tuple[Tensor, State]:
    """The batch grows: each sequence joins it at its own last element."""
    inputs, weights = weights.applied_to(inputs)
    start, outputs, state = len(inputs), [], _rows(first, 0, batch_sizes[-1])
    for size in reversed(batch_sizes):
        if size > len(state[0]):
            state = _joined(state, _rows(first, len(state[0]), size))
        start -= size
        state = step(inputs.narrow(0, start, size), state, weights)
        outputs.append(state[0])
    return cat(outputs[::-1]), state


def _rows(state: State, start: int, stop: int) -> State:
    # The cell before the hidden state, which is the order of PyTorch's nodes.
    return tuple([part.narrow(0, start, stop - start) for part in reversed(state)])[::-1]


def _joined(*states: State) -> State:
    return tuple([cat(parts) for parts in reversed(list(zip(*states, strict=True)))])[::-1]
