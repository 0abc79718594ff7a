"""Small helpers for layers' settings. Other people's code imports `_pair` and its kin from here."""

from collections.abc import Iterable
from functools import partial
from typing import Any


def _tuple_of(count: int, value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value,) * count


_single, _pair, _triple, _quadruple = (partial(_tuple_of, count) for count in (1, 2, 3, 4))


def _settings(layer: object, names: str, **defaults: Any) -> str:
    """`name=value, …` for a `repr`: all of `names`, then those that differ from their defaults."""
    changed = [name for name, default in defaults.items() if getattr(layer, name) != default]
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names.split() + changed)
