"""Text for people. What comes from a trace is only ever text, whatever characters it holds."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

ItemT = TypeVar("ItemT")

NUMBER = re.compile(r"[-−]?\d[\d.,×]*(?:e[-+−]?\d+)?")  # a shape counts as one


def printable(text: str) -> str:
    """With control characters spelt out, so that no escape sequence reaches a terminal."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def shorten(text: str, limit: int) -> str:
    """A number goes whole or not at all, since "3.53e-2…" would be read as another."""
    if len(text) <= limit:
        return text
    end = limit - 1
    for number in NUMBER.finditer(text, 0, limit + 3):
        if 0 < number.start() < end < number.end():
            end = number.start()
    return text[:end] + "…"


def shorten_path(path: str, limit: int) -> str:
    """The end of a path says most."""
    if len(path) <= limit:
        return path
    _, _, whole_parts = path[-limit:].partition(".")
    return "…" + (whole_parts or path[1 - limit :])


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], limit: int = 3) -> str:
    """ "a", "a and b", or "a, b, c and 2 more"."""
    words: Sequence[str] = list(items)
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed_as(items: Sequence[ItemT], name: Callable[[ItemT], str], limit: int = 3) -> str:
    """Like `listed`, but only the items that are shown get named."""
    if len(items) > limit + 1:
        return listed([*map(name, items[:limit]), f"{len(items) - limit} more"], limit)
    return listed(map(name, items), limit)


def sentence(text: str) -> str:
    """Start with a capital, unless the first word is code."""
    return text[:1].upper() + text[1:]


def size_in_bytes(number: float) -> str:
    number = min(abs(number), 1e30)
    for unit in ("B", "kB", "MB"):
        if number < 1000:
            return f"{number:.3g} {unit}"
        number /= 1000
    return f"{number:.3g} GB"
