"""A formula as a tree, once the run's tensors and settings have taken the place of its names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from teachgrad.debugger.trace.values import TensorValue

Shape: TypeAlias = tuple[int, ...]

# How tightly a piece of text binds, which decides where it needs brackets.
WORDS, CHOICE, LOGIC, COMPARISON, SUM, PRODUCT, NEGATION, POWER, ATOM = range(9)


@dataclass(frozen=True)
class Constant:
    """A number, or a setting such as a tuple of dims."""

    value: Any


@dataclass(frozen=True)
class Operand:
    """A tensor of the run. With no value, it is a tensor or a setting that was not recorded."""

    name: str
    value: TensorValue | None = None
    binding: int = ATOM  # a name such as "p − Y" binds less tightly than "p"
    is_gradient: bool = False


@dataclass(frozen=True)
class Defined:
    """A part of a long formula that has a name of its own, as x̂ has in layer norm."""

    name: str
    term: Term


@dataclass(frozen=True)
class Call:
    """An operator, such as "*", or a function, such as "exp", with its arguments."""

    function: str
    args: tuple[Term, ...]
    known_shape: list[Shape | None] = field(default_factory=list, compare=False, repr=False)


Term: TypeAlias = Constant | Operand | Defined | Call

ZERO, ONE = Constant(0), Constant(1)


def call(function: str, *args: Term) -> Call:
    return Call(function, args)


def parts_of(term: Term) -> Iterator[Term]:
    """The term and all that is inside it, innermost first."""
    if isinstance(term, Call):
        for arg in term.args:
            yield from parts_of(arg)
    elif isinstance(term, Defined):
        yield from parts_of(term.term)
    yield term


def operands_of(term: Term) -> list[Operand]:
    return [part for part in parts_of(term) if isinstance(part, Operand)]
