"""What a view hands to whoever draws it: rows of text, each piece with its role, and no styles."""

from __future__ import annotations

import functools
import re
import textwrap
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias
from unicodedata import combining, east_asian_width

from teachgrad.debugger.text import NUMBER, printable

Role: TypeAlias = Literal[
    "plain", "faint", "heading", "name", "node", "hook", "value", "changed", "warning", "error",
    "keyword", "string", "here", "heat1", "heat2", "heat3", "cold1", "cold2", "cold3",
]  # fmt: skip
Piece: TypeAlias = tuple[str, Role]
SHORT_VECTOR = re.compile(r"\[[-\d.e; ]{1,24}\]")  # which stays on one line


class Row(NamedTuple):
    pieces: tuple[Piece, ...]
    target: int = 0  # the step to go to when this row is chosen
    current: bool = False  # the step is here

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.pieces])


def row(*pieces: str | Piece, target: int = 0, current: bool = False) -> Row:
    """Every row is made here, so none holds a control character."""
    pairs: list[Piece] = [(each, "plain") if isinstance(each, str) else each for each in pieces]
    return Row(tuple((printable(text), role) for text, role in pairs if text), target, current)


def note(text: str) -> list[Row]:
    """What a view shows when it has nothing else."""
    return [row((text, "faint"))]


def cells_of(pieces: Iterable[Piece]) -> list[Piece]:
    """One piece per cell of the screen. A wide character is followed by an empty one."""
    cells: list[Piece] = []
    for text, role in pieces:
        if text.isascii():
            cells += [(character, role) for character in printable(text)]
            continue
        for character in printable(text):
            cells += [(character, role), ("", role)][: _cells_for(character)]
    return cells


@functools.lru_cache(4096)
def _cells_for(character: str) -> int:
    return 0 if combining(character) else 2 if east_asian_width(character) in "WF" else 1


def window(whole: Row, left: int, width: int) -> Row:
    """The part of a row that is in view. "…" marks a cut, and no cut goes through a number."""
    text = whole.text
    if all(_cells_for(character) == 1 for character in set(text)):
        pieces = whole.pieces
    else:  # spelt with one character for each cell
        pieces = tuple((each or "\0", role) for each, role in cells_of(whole.pieces))
        text = "".join(each for each, _ in pieces)
    is_cut_left, is_cut_right = bool(text[:left].strip()), bool(text[left + width :].strip())
    if left == 0 and not is_cut_right:
        return whole
    start, end = left + is_cut_left, left + width - is_cut_right
    for number in NUMBER.finditer(text):
        if number.start() < start < number.end():
            start = number.end()
        if number.start() < end < number.end():
            end = number.start()
    start += text[start : start + 1] == "\0"  # nor through a wide character
    end -= text[end : end + 1] == "\0"
    kept: list[Piece] = []
    at = 0
    for piece, role in pieces:
        kept.append((piece[max(0, start - at) : max(0, end - at)].replace("\0", ""), role))
        at += len(piece)
    before: Piece = (("…" * is_cut_left).rjust(min(start - left, width - is_cut_right)), "faint")
    return row(before, *kept, ("…" * is_cut_right, "faint"), current=whole.current)


def paragraph(text: str, width: int, role: Role = "plain") -> list[Row]:
    """Wrapped, with what stands in backticks set as code."""
    parts = [printable(part) for part in text.split("`")]
    roles: list[Role] = []
    for at, part in enumerate(parts):
        roles += ["name" if at % 2 and role == "plain" else role] * len(part)
    plain, rows, start = "".join(parts), [], 0
    joined = SHORT_VECTOR.sub(lambda vector: vector[0].replace(" ", "\0"), plain)
    for wrapped in textwrap.wrap(joined, max(1, width), break_on_hyphens=False):
        line = wrapped.replace("\0", " ")
        start = plain.index(line, start)
        runs = groupby(zip(line, roles[start:], strict=False), key=lambda cell: cell[1])
        rows.append(row(*[("".join(each for each, _ in run), own) for own, run in runs]))
        start += len(line)
    return rows
