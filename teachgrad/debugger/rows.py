"""What a view hands to whoever draws it: rows of text, each piece with its role, and no styles."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from teachgrad.debugger.text import printable

Role: TypeAlias = Literal[
    "plain", "faint", "heading", "name", "node", "hook", "value", "changed", "warning", "error",
    "heat1", "heat2", "heat3", "cold1", "cold2", "cold3",
]  # fmt: skip
Piece: TypeAlias = tuple[str, Role]


class Row(NamedTuple):
    pieces: tuple[Piece, ...]
    target: int = 0  # the step to go to when this row is chosen
    current: bool = False  # the step is here

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.pieces)


def row(*pieces: str | Piece, target: int = 0, current: bool = False) -> Row:
    """Every row is made here, so none holds a control character."""
    pairs: list[Piece] = [(each, "plain") if isinstance(each, str) else each for each in pieces]
    return Row(tuple((printable(text), role) for text, role in pairs if text), target, current)


def note(text: str) -> list[Row]:
    """What a view shows when it has nothing else."""
    return [row((text, "faint"))]
