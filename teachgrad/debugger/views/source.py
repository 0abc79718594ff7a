"""The user's source, with the expression that is being evaluated picked out."""

from __future__ import annotations

import functools
import keyword
import tokenize
from collections import defaultdict
from contextlib import suppress
from itertools import groupby

from teachgrad.debugger.replay.syntax import Syntax
from teachgrad.debugger.trace.events import Place
from teachgrad.debugger.views.rows import Piece, Role, Row, row

ROLES: dict[str, Role] = {
    "STRING": "string",
    "FSTRING_MIDDLE": "string",
    "COMMENT": "faint",
    "NUMBER": "value",
}


@functools.lru_cache(8)
def _colours(syntax: Syntax, source: int) -> dict[int, list[tuple[int, int | None, Role]]]:
    """Per line: from which column, up to which, and in which role."""
    found = defaultdict(list)
    lines = (line + "\n" for line in syntax.lines(source))
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(lambda: next(lines, "")):
            role = ROLES.get(tokenize.tok_name[token.type])
            if role := "keyword" if keyword.iskeyword(token.string) else role:
                (first, start), (last, end) = token.start, token.end
                for line in range(first, last + 1):
                    found[line].append(
                        (start * (line == first), end if line == last else None, role)
                    )
    return dict(found)


def source_line(syntax: Syntax, place: Place, number: int, *, current: bool, mark: str) -> Row:
    """One line of the file that `place` is in. `mark` goes in the margin."""
    source, first, start, last, end = place
    lines = syntax.lines(source)
    text = lines[number - 1][:1000]
    roles: list[Role] = ["plain"] * len(text)
    stretches = list(_colours(syntax, source).get(number, ()))
    if current and first == last == number:  # a place counts bytes, and the screen characters
        left, right = (len(text.encode()[:at].decode(errors="ignore")) for at in (start, end))
        stretches.append((left, right, "here"))
    for left, right_or_end, role in stretches:
        roles[left:right_or_end] = [role] * len(roles[left:right_or_end])
    runs = groupby(zip(text, roles, strict=True), key=lambda cell: cell[1])
    pieces: list[Piece] = [("".join(c for c, _ in run).replace("\t", "    "), r) for r, run in runs]
    here = current and number == first
    margin: Piece = (f"{number:>{len(str(len(lines)))}} ", "faint")
    return row((mark, "error"), "▶" if here else "" if mark else " ", margin, *pieces, current=here)
