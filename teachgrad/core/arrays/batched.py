"""`BatchedArray`: what a tensor holds inside `vmap`. It looks like one example, and holds them all.

The graph, the hooks and the user's function all see the shape of one example. Only kernels see the
batch. So autograd and `vmap` nest in any order, and neither has to know the other.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, NoReturn

from teachgrad.core.errors import user_error

_numbers = itertools.count()


class Level:
    """One call of `vmap`. It is open until the mapped function returns."""

    alive: ClassVar[int] = 0  # while there is none, no operation has to look for batches

    def __init__(self, size: int, randomness: str = "error") -> None:
        self.number = next(_numbers)
        self.size = size
        self.randomness = randomness
        Level.alive += 1

    def __del__(self) -> None:
        type(self).alive -= 1


Levels = tuple[Level, ...]


class _Open(threading.local):
    levels: Levels = ()  # outermost first
    drawing = False  # whether a kernel is drawing random numbers example by example


open_vmaps = _Open()


class BatchedArray:
    """`data` has one leading dimension for each of `levels`, and then those of an example."""

    __slots__ = ("__weakref__", "data", "dtype", "example", "levels", "ndim", "shape")

    def __init__(self, data: Any, levels: Levels) -> None:
        self.data, self.levels, self.dtype = data, levels, data.dtype
        self.example = data[(0,) * len(levels) + (...,)]  # the first: it stands for the layout
        self.shape, self.ndim = self.example.shape, self.example.ndim

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__array__", "__dlpack__"):
            raise AttributeError(name)
        if name not in ("base", "device", "flags", "itemsize", "nbytes", "size", "strides"):
            refuse_values()
        return getattr(self.example, name)

    def __len__(self) -> int:
        return len(self.example)

    def view(self, *array_type: Any) -> BatchedArray:
        return BatchedArray(self.data.view(*array_type), self.levels)

    def fill(self, value: Any) -> None:
        self.data.fill(value)


def refuse_values() -> NoReturn:
    raise user_error(
        RuntimeError,
        "vmap: It looks like you're calling .item() on a Tensor, or using data-dependent control "
        "flow or shapes. Inside vmap a tensor stands for a whole batch, so it has no one value.",
        fix="choose with `torch.where` in place of `if`, and read numbers after vmap returns.",
    )


def levels_of(arrays: Iterable[Any], more: Iterable[Level] = ()) -> Levels:
    found = {level for each in arrays if type(each) is BatchedArray for level in each.levels}
    return tuple(sorted(found.union(more), key=lambda level: level.number))


def sizes_of(levels: Levels) -> tuple[int, ...]:
    return tuple([level.size for level in levels])


def batched(data: Any, levels: Levels) -> Any:
    return BatchedArray(data, levels) if levels else data


def example_of(array: Any) -> Any:
    return array.example if type(array) is BatchedArray else array


def data_of(array: Any) -> Any:
    """Every element, of all examples."""
    return array.data if type(array) is BatchedArray else array


def aligned(array: Any, levels: Levels, ndim: int = 0) -> Any:
    """A view with a dimension for each of `levels`, and at least `ndim` more, for broadcasting."""
    own: Sequence[Level] = array.levels if type(array) is BatchedArray else ()
    leading = [slice(None) if level in own else None for level in levels]
    return data_of(array)[*leading, *[None] * (ndim - array.ndim), ...]


def independent_levels() -> Levels:
    """The open ones whose examples each get random numbers of their own."""
    return tuple([level for level in open_vmaps.levels if level.randomness == "different"])


def check_can_draw() -> None:
    """Called before any random number is drawn."""
    if any(level.randomness == "error" for level in open_vmaps.levels):
        raise user_error(
            RuntimeError,
            "vmap: called random operation while in randomness error mode. It cannot know whether "
            "the examples should share their random numbers.",
            fix='pass `randomness="same"` or `randomness="different"` to vmap.',
        )
    if independent_levels() and not open_vmaps.drawing:
        raise user_error(
            NotImplementedError,
            'teachgrad does not support this random operation under `randomness="different"`.',
            fix="draw the numbers before vmap, and pass them in.",
        )


def check_can_hold(target: Any, levels: Levels) -> None:
    if levels_of([target], levels) != levels_of([target]):
        raise user_error(
            RuntimeError,
            "vmap: inplace arithmetic(self, *extra_args) is not possible: each example would "
            "write its own values into a tensor that all of them share.",
            fix="use the out-of-place operation, or make the tensor from a mapped one, as with "
            "`x.new_zeros(...)`. For batch norm, call `eval()` or drop the running statistics.",
        )
