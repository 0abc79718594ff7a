"""Overwriting a tensor with draws from a distribution: `uniform_`, `normal_` and their kin."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays import Array, xp
from teachgrad.core.arrays.dtypes import REAL_FLOATS
from teachgrad.core.arrays.formats import in_memory_order
from teachgrad.core.arrays.layout import as_pairs
from teachgrad.core.arrays.limits import float_limits
from teachgrad.core.arrays.random import BLOCK
from teachgrad.core.arrays.reading import as_number, check_fits
from teachgrad.core.arrays.shapes import as_int, can_expand
from teachgrad.core.errors import user_error
from teachgrad.core.operators.copies.copying import Overwrite
from teachgrad.core.operators.creation.factories import write, zeros_like
from teachgrad.core.operators.creation.generator import Generator, stream_of

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


def require(condition: bool, expectation: str) -> None:
    if not condition:
        raise user_error(RuntimeError, f"{expectation}.")


def require_floats(array: Array) -> None:
    if array.dtype.kind not in REAL_FLOATS:
        raise user_error(
            NotImplementedError,
            f"this distribution is not implemented for {array.dtype}: it draws floats.",
            fix="use a floating dtype; for integers there is `torch.randint`.",
        )


def in_place_of(array: Array, numbers: Array) -> Array:
    """An array like `array`, through whose memory `numbers` run from the start to the end."""
    result = xp(array).empty_like(array)
    in_order = in_memory_order(result)
    write(in_order, numbers.reshape(in_order.shape))
    return result


def _part_by_part(distribution: type[Overwrite], input: Array, *settings: Any) -> Array:
    """Complex numbers whose real and imaginary parts are drawn in turn."""
    result = xp(input).empty_like(input)
    pairs = as_pairs(result)
    pairs[...] = distribution.forward(pairs, *settings)
    return result


class UniformBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, low: float, high: float, generator: Generator | None) -> Array:
        if input.dtype.kind == "c":
            return _part_by_part(UniformBackward0, input, low, high, generator)
        require_floats(input)
        require(low <= high, f"uniform_ expects a [from, to) range, and got from={low} > to={high}")
        require(math.isfinite(high - low), "uniform_ expects from and to to be finite")
        check_fits(high - low, input.dtype)
        fractions = stream_of(generator).uniform(input.size, input.dtype)
        start, stop = fractions.dtype.type(low), fractions.dtype.type(high)
        numbers = (fractions * np.float64(stop - start) + start).astype(input.dtype)
        numbers[numbers == input.dtype.type(high)] = low  # rounding must not reach the open end
        return in_place_of(input, numbers)


def uniform_(
    input: Tensor,
    low: float = 0.0,
    /,
    to: float = 1.0,
    *,
    generator: Generator | None = None,
    **keyword: float,
) -> Tensor:
    low = as_number(_from_keyword(keyword, low), "from")
    return UniformBackward0.apply_(input, low, as_number(to, "to"), generator)


def _from_keyword(keyword: dict[str, Any], otherwise: Any) -> Any:
    """PyTorch calls the lower bound `from`, which no Python parameter can be called."""
    if unknown := keyword.keys() - {"from"}:
        raise user_error(TypeError, f"got an unexpected keyword argument '{unknown.pop()}'.")
    return keyword.get("from", otherwise)


class NormalBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, mean: float, std: float, generator: Generator | None) -> Array:
        if input.dtype.kind == "c":  # each part has half of the variance
            return _part_by_part(NormalBackward0, input, mean, std / math.sqrt(2), generator)
        require_floats(input)
        require(std >= 0, f"normal expects std >= 0.0, and got std={std}")
        stream = stream_of(generator)
        if input.size >= BLOCK and input.flags.c_contiguous:
            numbers = stream.normal_in_blocks(input.size, input.dtype)
        else:
            numbers = stream.normal_in_pairs(input.size)
        return in_place_of(input, numbers * std + mean)


def normal_(
    input: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None
) -> Tensor:
    return NormalBackward0.apply_(input, as_number(mean, "mean"), as_number(std, "std"), generator)


class BernoulliBackward2(Overwrite):
    @staticmethod
    def forward(input: Array, p: float, generator: Generator | None) -> Array:
        require(0 <= p <= 1, f"bernoulli_ expects p to be in [0, 1], and got p={p}")
        return in_place_of(input, stream_of(generator).uniform(input.size) < p)


class BernoulliBackward1(Overwrite):
    @staticmethod
    def forward(input: Array, p: Array, generator: Generator | None) -> Array:
        require_floats(p)
        require(can_expand(p.shape, input.shape), "the shape of p must expand to the tensor's")
        require(bool(((p >= 0) & (p <= 1)).all()), "Expected p_in >= 0 && p_in <= 1 in bernoulli")
        fractions = stream_of(generator).uniform(input.size, p.dtype)
        chances = in_place_of(input.astype(fractions.dtype), fractions)
        return (chances < p).astype(input.dtype)

    def d_p(self, grad: Tensor) -> Tensor:
        return zeros_like(grad)


def bernoulli_(
    input: Tensor, p: float | Tensor = 0.5, *, generator: Generator | None = None
) -> Tensor:
    """Each element becomes 1 with probability `p`, and otherwise 0."""
    if isinstance(p, _tensor.Tensor):
        return BernoulliBackward1.apply_(input, p, generator)
    return BernoulliBackward2.apply_(input, as_number(p, "p"), generator)


class RandomBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, low: int, high: int | None, generator: Generator | None) -> Array:
        if input.dtype.kind in REAL_FLOATS:  # as far as it holds every integer
            least, most = -math.inf, math.inf
            end = 2 ** (float_limits(input.dtype).nmant + 1) + 1
        else:
            limits = None if input.dtype.kind == "b" else np.iinfo(input.dtype)
            least, most = (limits.min, limits.max) if limits else (0, 1)
            end = most + 1
        high = end if high is None else high
        require(low < high, f"random_ expects 'from' to be less than 'to', not {low} >= {high}")
        require(least <= low and high - 1 <= most, f"from or to is out of bounds for {input.dtype}")
        check_fits(max(-low, high) - 1, input.dtype)
        return in_place_of(input, stream_of(generator).integers(input.size, low, high))


class RandomBackward1(RandomBackward0):
    """Only the upper bound was given."""


class RandomBackward2(Overwrite):
    """No bound was given: any value that the dtype holds exactly, from zero up."""

    @staticmethod
    def forward(input: Array, generator: Generator | None) -> Array:
        if input.dtype == np.int32:  # one word is enough, though `random_(2**31)` takes two
            return in_place_of(input, stream_of(generator).words(input.size) % 2**31)
        return RandomBackward0.forward(input, 0, None, generator)


def random_(
    input: Tensor, *bounds: int | None, generator: Generator | None = None, **keyword: int | None
) -> Tensor:
    """Whole numbers: `random_()`, `random_(to)` or `random_(from, to)`, without `to` itself."""
    upper = [keyword.pop("to")] if "to" in keyword else []
    lower = [_from_keyword(keyword, None)] if keyword else []
    match [*lower, *bounds, *upper]:
        case []:
            return RandomBackward2.apply_(input, generator)
        case [high]:
            return RandomBackward1.apply_(input, 0, as_int(high, "to"), generator)
        case [low, high]:
            high = None if high is None else as_int(high, "to")
            return RandomBackward0.apply_(input, as_int(low, "from"), high, generator)
    raise user_error(TypeError, "random_() takes at most two bounds.")


class ExponentialBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, lambd: float, generator: Generator | None) -> Array:
        require(
            input.dtype.kind in REAL_FLOATS, "exponential_ needs a tensor of floating point dtype"
        )
        require(lambd > 0, f"exponential_ expects lambda > 0.0, and got lambda={lambd}")
        return in_place_of(input, stream_of(generator).exponential(input.size) / lambd)


def exponential_(
    input: Tensor, lambd: float = 1.0, *, generator: Generator | None = None
) -> Tensor:
    return ExponentialBackward0.apply_(input, as_number(lambd, "lambd"), generator)


class LogNormalBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, mean: float, std: float, generator: Generator | None) -> Array:
        require_floats(input)
        require(std > 0, f"log_normal_ expects std > 0.0, and got std={std}")
        logs = stream_of(generator).normal_in_pairs(input.size) * std + mean
        return in_place_of(input, np.exp(logs))


def log_normal_(
    input: Tensor, mean: float = 1.0, std: float = 2.0, *, generator: Generator | None = None
) -> Tensor:
    mean, std = as_number(mean, "mean"), as_number(std, "std")
    return LogNormalBackward0.apply_(input, mean, std, generator)


class CauchyBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, median: float, sigma: float, generator: Generator | None) -> Array:
        require(input.dtype.kind in REAL_FLOATS, "cauchy_ needs a tensor of floating point dtype")
        require(sigma > 0, f"cauchy_ expects sigma > 0.0, and got sigma={sigma}")
        angles = math.pi * (stream_of(generator).uniform(input.size) - 0.5)
        return in_place_of(input, median + sigma * np.tan(angles))


def cauchy_(
    input: Tensor, median: float = 0.0, sigma: float = 1.0, *, generator: Generator | None = None
) -> Tensor:
    median, sigma = as_number(median, "median"), as_number(sigma, "sigma")
    return CauchyBackward0.apply_(input, median, sigma, generator)


class GeometricBackward0(Overwrite):
    @staticmethod
    def forward(input: Array, p: float, generator: Generator | None) -> Array:
        require(0 < p < 1, f"geometric_ expects p to be in (0, 1), and got p={p}")
        fractions = stream_of(generator).uniform(input.size)
        return in_place_of(input, np.ceil(np.log(fractions) / math.log1p(-p)))


def geometric_(input: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    """The number of tries up to the first success, if each succeeds with probability `p`."""
    return GeometricBackward0.apply_(input, as_number(p, "p"), generator)
