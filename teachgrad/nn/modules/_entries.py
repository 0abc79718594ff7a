"""Checks on the indices and the entries that a container is given."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator
from typing import Any

from teachgrad.core.errors import user_error
from teachgrad.core.tensor import Tensor


def position_of(index: int, length: int) -> int:
    """`index` counted from the front."""
    if not -length <= operator.index(index) < length:
        raise user_error(IndexError, f"index {index} is out of range: there are {length} entries.")
    return operator.index(index) % length


def items_of(entries: object, method: str) -> Iterable[Any]:
    if not isinstance(entries, Iterable) or isinstance(entries, Tensor):
        raise user_error(
            TypeError,
            f"{method} should be called with an iterable, but got {type(entries).__name__}.",
            fix="put the entries in a list, as in `[a, b]`.",
        )
    return entries


def pairs_of(entries: Any, method: str) -> Iterator[tuple[str, Any]]:
    """The (key, value) pairs of a mapping, or of a list of pairs."""
    if hasattr(entries, "items"):
        entries = entries.items()
    for pair in items_of(entries, method):
        key_and_value = tuple(items_of(pair, method))
        if len(key_and_value) != 2:
            raise user_error(
                ValueError,
                f"{method} needs (key, value) pairs, and one has length {len(key_and_value)}.",
            )
        yield key_and_value
