"""`Generator`: a stream of random numbers that the user can hold, seed and rewind."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Self

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import devices, dtypes
from teachgrad.core.arrays.batched import check_can_draw
from teachgrad.core.arrays.random import DEFAULT_STREAM, Stream
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

UNSEEDED = 67280421310721  # where a new Generator starts, in PyTorch too


class Generator:
    """Pass it as `generator=` to draw from it and leave the global stream as it is."""

    def __init__(self, device: devices.Device = "cpu") -> None:
        self.device = devices.device("cpu" if device is None else device)
        devices.locate(self.device)  # it has to exist
        self._stream = Stream(UNSEEDED)

    def manual_seed(self, seed: int) -> Self:
        if isinstance(seed, bool) or not isinstance(seed, int | np.integer):
            raise user_error(RuntimeError, f"manual_seed expected a long, but got {seed!r}.")
        self._stream.restart(seed)
        return self

    def seed(self) -> int:
        return self._stream.restart().seed

    def initial_seed(self) -> int:
        return self._stream.seed

    def get_state(self) -> Tensor:
        return _tensor.wrap(np.frombuffer(self._stream.to_bytes(), np.uint8).copy())

    def set_state(self, new_state: Tensor) -> Self:
        if not isinstance(new_state, _tensor.Tensor) or new_state.dtype is not dtypes.uint8:
            raise user_error(TypeError, "RNG state must be a torch.ByteTensor.")
        self._stream.restore(devices.to_host(new_state._array).tobytes())
        return self

    def clone_state(self) -> Self:
        return copy.copy(self)

    def __copy__(self) -> Self:
        twin = type(self)(self.device)
        twin._stream = copy.deepcopy(self._stream)
        return twin


default_generator = Generator()
default_generator._stream = DEFAULT_STREAM


def stream_of(generator: Generator | None) -> Stream:
    check_can_draw()
    if generator is None:
        return DEFAULT_STREAM
    if not isinstance(generator, Generator):
        raise user_error(
            TypeError, f"'generator' must be torch.Generator, not {type(generator).__name__}."
        )
    return generator._stream
