"""Random numbers, drawn on the host. For the same seed they are those of PyTorch's CPU generator.

Both libraries run the Mersenne Twister MT19937, so what has to match is how its 32-bit words become
floats, and how many of them each call uses up.
"""

from __future__ import annotations

import math
import operator
import secrets
import struct
from typing import Any, Self

import numpy as np

from teachgrad.core.arrays.backend import Array
from teachgrad.core.arrays.dtypes import ArrayType
from teachgrad.core.errors import user_error

WORDS = 624  # the size of the twister's table
BLOCK = 16  # normal numbers are made this many at a time

# PyTorch's state as bytes: the seed, words left, whether seeded, words used, the table, and the
# normal number left over from an odd count, with a flag for whether there is one.
_STATE = struct.Struct(f"=QiiQ{WORDS}Q8xd8xi12x")


class Stream:
    """One sequence of random numbers. Every draw returns a flat array of `count` of them."""

    seed: int

    def __init__(self, seed: int) -> None:
        self._twister = np.random.RandomState(0)
        self.restart(seed)

    def restart(self, seed: Any = None) -> Self:
        """Begin the sequence of `seed`, or of a seed that nobody can foresee."""
        seed = secrets.randbits(64) if seed is None else operator.index(seed)
        if not -(2**63) <= seed < 2**64:
            raise user_error(ValueError, f"Overflow when unpacking long: seed {seed} is too big.")
        self.seed = seed % 2**64
        self._twister.seed(seed % 2**32)
        self._spare_normal: float | None = None
        return self

    def to_bytes(self) -> bytes:
        state: Any = self._twister.get_state(legacy=False)["state"]
        used, spare = state["pos"], self._spare_normal
        header = self.seed, WORDS + 1 - used, True, used % WORDS
        return _STATE.pack(*header, *state["key"].tolist(), spare or 0.0, spare is not None)

    def restore(self, data: bytes) -> None:
        if len(data) != _STATE.size:
            raise user_error(
                RuntimeError,
                f"Expected an RNG state of size {_STATE.size}, and got {len(data)} bytes.",
                fix="pass what `get_rng_state()` returned.",
            )
        seed, left, seeded, _, *table, spare, has_spare = _STATE.unpack(data)
        if not (seeded and 0 < left <= WORDS and max(table) < 2**32):
            raise user_error(RuntimeError, "Invalid mt19937 state: these bytes are no RNG state.")
        self._twister.set_state(("MT19937", np.array(table, np.uint32), WORDS + 1 - left, 0, 0.0))
        self.seed, self._spare_normal = seed, spare if has_spare else None

    def words(self, count: int) -> Array:
        return self._twister.randint(0, 2**32, count, np.uint32)

    def long_words(self, count: int) -> Array:
        """64 bits each: two words, of which the first is the high one."""
        return self._twister.randint(0, 2**64, count, np.uint64)

    def uniform(self, count: int, array_type: ArrayType | type = np.float64) -> Array:
        """In [0, 1), from as many low bits as the mantissa holds. Narrower types get float32."""
        if array_type == np.float64:
            return (self.long_words(count) & (2**53 - 1)).astype(np.float64) / 2**53
        return (self.words(count) & (2**24 - 1)).astype(np.float32) / 2**24

    def integers(self, count: int, low: int, high: int) -> Array:
        """From `low` up to but without `high`."""
        span = high - low
        words = self.long_words(count) if span >= 2**28 else self.words(count)
        if span < 2**64:
            words %= span
        return (words.astype(np.uint64) + low % 2**64).view(np.int64)

    def permutation(self, count: int) -> Array:
        """Fisher and Yates's shuffle: each place in turn swaps with itself or a later one."""
        order = list(range(count))
        for place, word in enumerate(self.words(max(count - 1, 0)).tolist()):
            other = place + word % (count - place)
            order[place], order[other] = order[other], order[place]
        return np.array(order, np.int64)

    def exponential(self, count: int) -> Array:
        return -np.log1p(-self.uniform(count))

    def poisson(self, rate: float) -> int:
        """One random count. How many random words it uses up depends on their values."""
        if rate >= 10:
            return self._poisson_by_rejection(rate)
        count, product = 0, 1.0  # multiply uniform numbers until less than exp(-rate) is left
        while rate and (product := product * self.uniform(1).item()) > math.exp(-rate):
            count += 1
        return count

    def _poisson_by_rejection(self, rate: float) -> int:
        """Hörmann's transformed rejection (PTRS, 1993), with the constants of his paper."""
        b = 0.931 + 2.53 * math.sqrt(rate)
        a = -0.059 + 0.02483 * b
        while True:
            u, v = self.uniform(2).tolist()
            margin = 0.5 - abs(u - 0.5)
            count: int = math.floor((2 * a / margin + b) * (u - 0.5) + rate + 0.43)
            if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
                return count
            if count >= 0 and (margin >= 0.013 or v <= margin):
                height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b)
                if math.log(height) <= count * math.log(rate) - rate - math.lgamma(count + 1):
                    return count

    def normal_in_pairs(self, count: int) -> Array:
        """Normal draws for small or strided tensors. An odd count keeps one for the next call."""
        kept = []
        if count and self._spare_normal is not None:
            kept, self._spare_normal = [self._spare_normal], None
        turns, distances = self.uniform((count - len(kept) + 1) // 2 * 2).reshape(-1, 2).T
        drawn = np.concatenate([kept, np.stack(_box_muller(distances, turns), 1).ravel()])
        if len(drawn) > count:
            self._spare_normal = float(drawn[-1])
        return drawn[:count]

    def normal_in_blocks(self, count: int, array_type: ArrayType) -> Array:
        """Normal draws, `BLOCK` or more. A last, overlapping block covers what is left over."""
        whole = count - count % BLOCK
        drawn = self.uniform(whole if array_type.itemsize == 2 else count, array_type)
        numbers = np.empty(count, drawn.dtype)
        numbers[:whole] = _blocks(drawn[:whole])
        if whole < count:
            numbers[-BLOCK:] = _blocks(self.uniform(BLOCK, array_type))
        return numbers


def _blocks(uniform: Array) -> Array:
    halves = uniform.reshape(-1, 2, BLOCK // 2)
    return np.stack(_box_muller(halves[:, 0], halves[:, 1]), 1).ravel()


def _box_muller(distances: Array, turns: Array) -> tuple[Array, Array]:
    """Two uniform numbers pick a point in the plane, whose coordinates are independent normals."""
    radius, angle = np.sqrt(-2 * np.log(1 - distances)), 2 * math.pi * turns
    return radius * np.cos(angle), radius * np.sin(angle)


DEFAULT_STREAM = Stream(secrets.randbits(64))
