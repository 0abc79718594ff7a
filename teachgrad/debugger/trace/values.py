"""How a trace describes a value: with numbers and text, and never the object itself."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Struct

# JSON has no NaN or infinity, so those are written as "nan", "inf" and "-inf".
Number: TypeAlias = bool | int | float | Literal["nan", "inf", "-inf"]

# How much of each tensor is recorded. Every level includes the one before it.
Detail: TypeAlias = Literal["shapes", "stats", "elements"]


class Stats(Struct, omit_defaults=True, gc=False):
    """`min`, `max` and `norm` are those of the finite elements."""

    min: Number
    max: Number
    norm: Number
    nans: int = 0
    infinities: int = 0


class TensorValue(Struct, tag_field="is", tag="tensor", omit_defaults=True, gc=False):
    id: int
    storage: int  # tensors that share memory share this
    shape: tuple[int, ...]
    dtype: str = "float32"
    device: str = "cpu"
    version: int = 0
    tracked: bool = False  # requires_grad
    node: int = 0  # its grad_fn
    output: int = 0  # which of that node's outputs it is
    elements: list[Number] | None = None  # row by row; the reader works out their statistics
    stats: Stats | None = None
    batch: tuple[int, ...] = ()  # under vmap: its sizes. `shape` is one example's, `stats` all's


class Group(Struct, tag_field="is", tag="group", omit_defaults=True, gc=False):
    """A tuple, a list or a dict."""

    type: str
    items: list[Value]
    keys: list[str] = []
    more: int = 0  # items that were left out


Value: TypeAlias = TensorValue | Group | str | None  # anything else is described by a short text

NOT_SEEN = "<not seen>"  # a value that was there, where the recorder could not look


def to_number(number: float) -> Number:
    """`number` as JSON can hold it. `float()` undoes this."""
    if number - number == 0:
        return number
    return "nan" if number != number else "inf" if number > 0 else "-inf"
