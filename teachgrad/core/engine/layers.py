"""Layers: code that sees each operation before `Op.apply` does, such as forward mode."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from teachgrad.core.engine.modes import state


class Layer:
    """A subclass writes `apply`. Whatever that calls goes through the layers below, only."""

    def apply(self, op: Any, args: tuple[Any, ...], in_place: bool) -> Any:
        """`op` is a subclass of `Op` or of `autograd.Function`. Return what its `apply` would."""
        raise NotImplementedError

    def intercept(self, op: Any, args: tuple[Any, ...], in_place: bool) -> Any:
        layers = state.layers
        state.layers = layers[:-1]
        try:
            return self.apply(op, args, in_place)
        finally:
            state.layers = layers


@contextmanager
def using(*layers: Layer) -> Iterator[None]:
    """In this block, operations pass through these layers and no others, the last one first."""
    outer, state.layers = state.layers, layers
    try:
        yield
    finally:
        state.layers = outer
