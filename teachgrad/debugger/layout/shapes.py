"""What goes into a layout, and what comes out."""

from dataclasses import dataclass
from typing import NamedTuple


class Box(NamedTuple):
    """A node to draw.

    `width` counts the cells inside the border, and grows if the pins need more. `inputs` holds,
    for each argument, the key of the box that produced it. Anything but the key of an earlier
    box draws no wire. `labels` holds, for each argument, the cells to keep free after its arrow.
    """

    key: int
    width: int
    inputs: tuple[int | None, ...]
    labels: tuple[int, ...] = ()


class Rect(NamedTuple):
    """Where a box was drawn, border included."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True)
class Picture:
    """`height` lines of `width` characters, and the place of each box by its key."""

    lines: list[str]
    boxes: dict[int, Rect]
    pins: dict[tuple[int, int], tuple[int, int]]  # by key and argument: the x and y of its arrow
    width: int
    height: int
