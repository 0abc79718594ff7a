"""What the debugger and a stopped script say to each other. It is all plain data."""

from __future__ import annotations

import sys
from typing import NamedTuple

from teachgrad.debugger.trace.events import Branch

END = sys.maxsize  # as a step: the last one, whichever that is

# To the script's process


class Plan(NamedTuple):
    """The first message. Until it comes, the process only loads the engine."""

    trace: str = ""  # the path of the trace to check the run against
    records: bool = False  # whether to write a trace of its own
    changes: tuple[Branch, ...] = ()  # statements to run on the way
    carried: tuple[bytes, ...] = ()  # for each of them, the names that it has from the prompt
    stops_at_breakpoints: bool = False
    stops_at_end: bool = True


class Go(NamedTuple):
    step: int


class OpenPrompt(NamedTuple):
    carried: bytes


# To the prompt, once it is open


class Evaluate(NamedTuple):
    code: str
    is_watch: bool = False  # then a single line is enough for its value


class Complete(NamedTuple):
    text: str


class View(NamedTuple):
    code: str
    position: tuple[int, ...] = ()  # in the dimensions before the last two
    corner: tuple[int, int] = (0, 0)  # of the window of numbers
    window: tuple[int, int] = (8, 8)  # its rows and columns
    cells: tuple[int, int] = (32, 32)  # the most rows and columns that the heat map can have


class ListNames(NamedTuple):
    pass


class ListTensors(NamedTuple):
    with_numbers: bool = False  # else only shapes, which is quick however large they are


class Carry(NamedTuple):
    """Asks for the names that were assigned at the prompt, to take them to another step."""


class ClosePrompt(NamedTuple):
    pass


# From the script's process


class Progress(NamedTuple):
    step: int


class Stopped(NamedTuple):
    step: int
    is_last: bool
    is_breakpoint: bool
    caveat: str  # a difference from the trace that may be harmless
    can_go_on: bool  # after the prompt has been open


class Changed(NamedTuple):
    """One of the plan's statements has run."""


# From the prompt


class Busy(NamedTuple):
    """Comes before each answer, and says which process to interrupt."""

    pid: int


class Answer(NamedTuple):
    value: str = ""
    printed: str = ""
    error: str = ""


class Names(NamedTuple):
    of_step: list[str]
    kept: list[str]


class Carried(NamedTuple):
    data: bytes
    dropped: list[str]  # names for things that cannot be copied


class Summary(NamedTuple):
    """A tensor in brief. Two are equal only if all their numbers are."""

    text: str
    digest: bytes


class Picture(NamedTuple):
    """A slice of a tensor along its last two dimensions."""

    shape: tuple[int, ...]
    dtype: str
    position: tuple[int, ...]
    corner: tuple[int, int]
    numbers: list[list[float]]  # the window
    heat: list[list[float]]  # each cell is the mean of a block of elements
    block: tuple[int, int]  # the elements per cell, down and across
    of_whole: str  # statistics
    of_slice: str
    edges: list[float]  # of the histogram's bins
    counts: list[int]  # of the slice's finite elements
