"""What a view hands to whoever draws it: rows of text, each piece with its role, and no styles."""

from __future__ import annotations

import textwrap
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

from teachgrad.debugger.text import printable

Role: TypeAlias = Literal[
    "plain", "faint", "heading", "name", "node", "hook", "value", "changed", "warning", "error",
    "keyword", "string", "here", "heat1", "heat2", "heat3", "cold1", "cold2", "cold3",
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


def paragraph(text: str, width: int, role: Role = "plain") -> list[Row]:
    """Wrapped, with what stands in backticks set as code."""
    parts = [printable(part) for part in text.split("`")]
    roles: list[Role] = []
    for at, part in enumerate(parts):
        roles += ["name" if at % 2 and role == "plain" else role] * len(part)
    plain, rows, start = "".join(parts), [], 0
    for line in textwrap.wrap(plain, max(1, width), break_on_hyphens=False):
        start = plain.index(line, start)
        runs = groupby(zip(line, roles[start:], strict=False), key=lambda cell: cell[1])
        rows.append(row(*[("".join(each for each, _ in run), own) for own, run in runs]))
        start += len(line)
    return rows
