"""The classes and functions that the user has allowed a file to name under `weights_only=True`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from teachgrad.serialization.vocabulary import pytorch_name

_allowed: list[Any] = []  # each is a class or function, or a pair of one and its name in the file


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    _allowed.extend(each for each in safe_globals if each not in _allowed)


def get_safe_globals() -> list[Any]:
    return list(_allowed)


def clear_safe_globals() -> None:
    _allowed.clear()


@contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """Allow them only inside the `with` block."""
    before = get_safe_globals()
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        _allowed[:] = before


def allowed_by_name() -> dict[str, Any]:
    pairs = [each if isinstance(each, tuple) else (each, _name_of(each)) for each in _allowed]
    return {name: value for value, name in pairs}


def _name_of(value: Any) -> str:
    return pytorch_name(value) or f"{value.__module__}.{value.__qualname__}"
