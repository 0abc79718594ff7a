"""New tensors that hold a pattern: the identity, and evenly spaced numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Unpack

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, Number, dtypes, quietly, xp
from teachgrad.core.arrays.devices import on_device_of, overwrite
from teachgrad.core.arrays.reading import as_number
from teachgrad.core.arrays.shapes import as_int
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.factories import Options, blank, factory, write

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["arange", "eye", "linspace", "logspace"]


def _holding(made: Tensor, values: Array) -> Tensor:
    write(made._array, values)
    return made


@factory
def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    made = blank((as_int(n, "n"), as_int(n if m is None else m, "m")), **options)
    on_device_of(made._array, xp(made._array).fill_diagonal, 1)
    return made


@factory
def arange(
    start: Number | Tensor | None = None,
    end: Number | Tensor | None = None,
    step: Number | Tensor = 1,
    **options: Unpack[Options],
) -> Tensor:
    """Like Python's `range`, and for floats too."""
    bounds = (0, start, step) if end is None else (0 if start is None else start, end, step)
    numbers = [as_number(each, "start, end or step") for each in bounds]
    if options.get("dtype") is dtypes.int64 and all(map(math.isfinite, numbers)):
        numbers = [int(number) for number in numbers]  # only for this dtype, as in PyTorch
    first, stop, stride = numbers
    if not (stride and math.isfinite(stop - first) and (stop - first) * stride >= 0):
        raise user_error(
            RuntimeError,
            f"upper bound and lower bound inconsistent with step sign: steps of {stride} never "
            f"lead from {first} to {stop}.",
        )
    whole = all(isinstance(number, int) for number in numbers)
    count = int(-((first - stop) // stride)) if whole else math.ceil((stop - first) / stride)
    made = blank((count,), dtypes.int64 if whole else None, **options)
    if made.dtype is dtypes.bool_ or made.dtype.is_complex:
        raise user_error(NotImplementedError, f"arange is not implemented for {made.dtype}.")
    if not made.dtype.is_floating_point:
        first, stride = int(first), int(stride)
    array = made._array  # counted on its device: a model may ask for its positions at every step
    steps = on_device_of(array, lambda like: xp(like).arange(count, dtype="int64"))
    overwrite(array, on_device_of(steps, lambda steps: first + stride * steps))
    return made


def _blank_steps(
    start: Number | Tensor, end: Number | Tensor, steps: int, options: Options
) -> Tensor:
    if as_int(steps, "steps") < 0:
        raise user_error(RuntimeError, f"number of steps must be non-negative, not {steps}.")
    usual = dtypes.get_default_dtype()
    if any(isinstance(each, complex) for each in _ends(start, end)):
        usual = usual.to_complex()
    return blank((int(steps),), usual, **options)


def _ends(start: Number | Tensor, end: Number | Tensor) -> list[Number]:
    """Unlike other numbers, these may come as tracked tensors. No gradient flows back to them."""
    ends = [each.detach() if isinstance(each, _tensor.Tensor) else each for each in (start, end)]
    return [as_number(each, "start or end") for each in ends]


def _evenly_spaced(start: Number | Tensor, end: Number | Tensor, made: Tensor) -> Array:
    """Rounded as PyTorch rounds, because programs cut these numbers down to indices."""
    ends = np.array(_ends(start, end)).astype(made._array.dtype)
    first, last = ends if made.dtype.is_differentiable else ends.astype(np.float64)
    count = len(made)
    step, places = ((last - first) / max(count - 1, 1)).item(), np.arange(count)
    # Each half is counted from its own end, so that both ends are exact.
    from_start = places < max(count // 2, 1)
    return np.where(from_start, first + step * places, last - step * places[::-1])


@factory
def linspace(
    start: Number | Tensor, end: Number | Tensor, steps: int, **options: Unpack[Options]
) -> Tensor:
    """`steps` numbers, of which the first is `start` and the last `end`."""
    made = _blank_steps(start, end, steps, options)
    return _holding(made, quietly(_evenly_spaced, start, end, made))


@factory
def logspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    base: float = 10.0,
    **options: Unpack[Options],
) -> Tensor:
    made = _blank_steps(start, end, steps, options)
    powers = quietly(np.linspace, *_ends(start, end), len(made))
    return _holding(made, quietly(np.power, as_number(base, "base"), powers))
