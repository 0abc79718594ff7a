"""Rows as HTML or SVG. All text from a trace is escaped here, so it can only ever be text."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from html import escape

from teachgrad.debugger.text import printable
from teachgrad.debugger.views.rows import Piece, Row


@functools.lru_cache(4096)
def text(words: str) -> str:
    return escape(printable(words))


def spans(pieces: Iterable[Piece], tag: str = "span") -> str:
    return "".join(
        text(words) if role == "plain" else f'<{tag} class="{role}">{text(words)}</{tag}>'
        for words, role in pieces
        if words
    )


@functools.lru_cache(4096)  # from one step to the next, few rows change
def line(row: Row, looks: str = "") -> str:
    """A click on it goes to the row's step. `looks` is a further class."""
    looks = f"{'now' * row.current} {looks}".strip()
    marks = f' class="{looks}"' * bool(looks) + f' data-step="{row.target:d}"' * bool(row.target)
    return f"<div{marks}>{spans(row.pieces) or ' '}</div>"


def prose(words: str) -> str:
    """With what stands in backticks set as code."""
    parts = map(text, words.split("`"))
    return "".join(f"<code>{part}</code>" if at % 2 else part for at, part in enumerate(parts))
