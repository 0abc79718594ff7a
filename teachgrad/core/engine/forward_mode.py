"""Forward mode: a layer that carries a tangent beside each value, as the program runs.

No operation has a rule of its own. tangents.py derives them all from the backward formulas. This
file keeps track of which tangent belongs to which tensor, through views and writes in place.
"""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.batched import levels_of
from teachgrad.core.arrays.layout import empty_strided, geometry_of
from teachgrad.core.engine import tangents
from teachgrad.core.engine.checks import check_can_overwrite
from teachgrad.core.engine.layers import Layer, using
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Node
from teachgrad.core.engine.op import Op
from teachgrad.core.errors import unsupported

if TYPE_CHECKING:
    from teachgrad.core.arrays import Array
    from teachgrad.core.tensor import Tensor


class Entry(NamedTuple):
    """What is known about one array."""

    tangent: Tensor | None
    base: Tensor | None = None  # for a view: the tensor that owns the memory, in forward mode
    base_tangent: Tensor | None = None  # that from which `tangent` was taken


class ForwardMode(Layer):
    """One `dual_level` or `jvp`. A tangent is never written to: a write gives a new one."""

    def __init__(self) -> None:
        self.below = state.layers
        # By the array's id, so that a node's copy of its own result has the tangent too.
        self._entries: dict[int, tuple[Entry, weakref.ref[Array]]] = {}

    def make_dual(self, primal: Tensor, tangent: Tensor) -> Tensor:
        with using(*self.below):
            dual = primal[...]
            self._store(dual, Entry(tangent.to(primal.dtype)))
        return dual

    def unpack(self, dual: Tensor) -> tuple[Tensor, Tensor | None]:
        with using(*self.below):
            tangent = self.tangent_of(dual)
            if tangent is None:
                return dual, None
            primal = dual[...]
            self._store(primal, Entry(None))
        return primal, tangent

    def close(self) -> None:
        self._entries.clear()

    def tangent_of(self, value: object) -> Tensor | None:
        if not isinstance(value, _tensor.Tensor):
            return None
        entry, base = self._entry(value), self._base_of(value)
        if base is value:
            return entry.tangent if entry else None
        whole = self.tangent_of(base)
        if entry is not None and entry.base_tangent is whole:
            return entry.tangent
        # The base was written to since, so take this view of its new tangent.
        return None if whole is None else _part(_laid_out(whole, base), base, value)

    def apply(self, op: Any, args: tuple[Any, ...], in_place: bool) -> Any:
        given = [None if state.inference else self.tangent_of(arg) for arg in args]
        if isinstance(op, Node):
            return self._apply_function(op, args, given)
        if op.is_view:
            return self._apply_view(op, args, given, in_place)
        if all(tangent is None for tangent in given):
            return op.apply(*args, in_place=in_place)
        if in_place:
            return self._apply_in_place(op, args, given)
        returned = op.apply(*args)
        results = returned if isinstance(returned, tuple) else (returned,)
        for result, tangent in zip(results, tangents.derive(op, args, given, results), strict=True):
            if tangent is not None:
                self._store(result, Entry(tangent))
        return returned

    def _apply_view(
        self, op: type[Op], args: tuple[Any, ...], given: list[Tensor | None], in_place: bool
    ) -> Any:
        source = args[0]
        base: Tensor | None = self._base_of(source)
        whole = self.tangent_of(base)
        before = _tensor.wrap(source._array, source)  # in place, `source` gets another array
        returned: Any = op.apply(*args, in_place=in_place)
        if op.handles_batches or (in_place and base is source):
            base = whole = None
        views = returned if isinstance(returned, tuple) else (returned,)
        if given[0] is None:
            found: Any = [None] * len(views)
        elif op.operation() == "AsStrided":  # it may reach any of the base's memory
            owner = before if base is None else base
            laid_out = _laid_out(given[0] if whole is None else whole, owner)
            found = [_part(laid_out, owner, returned)]
        else:
            found = tangents.derive(op, (before, *args[1:]), given, views)
        for view, tangent in zip(views, found, strict=True):
            self._store(view, Entry(tangent, base, whole))
        return returned

    def _apply_in_place(
        self, op: type[Op], args: tuple[Any, ...], given: list[Tensor | None]
    ) -> Tensor:
        target, *others = args
        if tangents.overwrites(op):
            op.apply(*args, in_place=True)
            (tangent,) = tangents.derive(op, args, given, (target,))
        else:  # the rule may need the old value, so work on a copy
            old = target.clone()
            self._store(old, Entry(given[0]))
            result = self.apply(op, (old, *others), in_place=False)
            check_can_overwrite(op.operation(), target._array, result._array)
            target.copy_(result)
            tangent = self.tangent_of(result)
        self._written(target, tangent)
        return target  # type: ignore[no-any-return]

    def _written(self, target: Tensor, tangent: Tensor | None) -> None:
        if not target.dtype.is_differentiable:
            return
        tangent = target.new_zeros(target.shape) if tangent is None else tangent.to(target.dtype)
        base = self._base_of(target)
        if base is not target:
            whole = self.tangent_of(base)
            whole = _laid_out(base.new_zeros(()) if whole is None else whole, base, tangent)
            _part(whole, base, target).copy_(tangent)
            tangent = whole
        self._store(base, Entry(tangent))

    def _apply_function(self, ctx: Any, args: tuple[Any, ...], given: list[Tensor | None]) -> Any:
        """A custom Function, whose rule is its `jvp` method."""
        returned = ctx._apply(*args)
        if any(tangent is not None for tangent in given):
            results = returned if isinstance(returned, tuple) else (returned,)
            for result, tangent in zip(results, ctx._jvp(args, given, results), strict=True):
                if any(result is arg for arg in args):
                    self._written(result, tangent)
                elif tangent is not None:
                    self._store(result, Entry(tangent))
        return returned

    def _base_of(self, tensor: Tensor) -> Tensor:
        """A dual is a view of its primal, but owns its tangent."""
        entry = self._entry(tensor)
        base = tensor._base if entry is None else entry.base
        return tensor if base is None else base

    def _entry(self, tensor: Tensor) -> Entry | None:
        found = self._entries.get(id(tensor._array))
        return found[0] if found else None

    def _store(self, tensor: Tensor, entry: Entry) -> None:
        key, entries = id(tensor._array), self._entries
        if entry.base is None or entry.base._array is not tensor._array:
            entries[key] = entry, weakref.ref(tensor._array, lambda _: entries.pop(key, None))


def tangent_of(tensor: Tensor) -> Tensor | None:
    """At the innermost level, for printing."""
    levels = [layer for layer in state.layers if isinstance(layer, ForwardMode)]
    with using():
        return levels[-1].tangent_of(tensor) if levels else None


def in_forward_mode() -> bool:
    return any(isinstance(layer, ForwardMode) for layer in state.layers)


def _laid_out(tangent: Tensor, base: Tensor, *written: Tensor) -> Tensor:
    """A copy of `tangent` that lies in memory as `base` does, with room for what is `written`."""
    levels = levels_of([each._array for each in (tangent, *written)])
    return _tensor.wrap(empty_strided(base._array, base.shape, base.stride(), levels)).copy_(
        tangent
    )


def _part(laid_out: Tensor, base: Tensor, view: Tensor) -> Tensor:
    """What `view` shows of `base`, taken from `laid_out`."""
    if view.dtype is not base.dtype:
        raise unsupported("forward mode through a write to memory that is both real and complex")
    shape, strides, offset = geometry_of(view._array)
    if 0 in shape:
        return laid_out.new_zeros(shape)
    return laid_out.as_strided(shape, strides, offset - geometry_of(base._array).offset)
