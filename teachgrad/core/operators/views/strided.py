"""`as_strided`, the most general view. Every view becomes one after a write to its memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from teachgrad.core.arrays import Array, Shape
from teachgrad.core.arrays.layout import Geometry, geometry_of, memory_of, restride
from teachgrad.core.arrays.shapes import as_ints
from teachgrad.core.engine.accumulate import edge_of
from teachgrad.core.engine.node import Node, spec_of
from teachgrad.core.errors import user_error
from teachgrad.core.operators.creation.patterns import arange
from teachgrad.core.operators.kinds import View

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

__all__ = ["as_strided", "as_strided_"]


class AsStridedBackward0(View):
    @staticmethod
    def forward(input: Array, source: Geometry, shown: Geometry) -> Array:
        memory = memory_of(input)
        if 0 not in shown.shape and shown.end > memory.size:
            raise user_error(
                RuntimeError,
                f"sizes {list(shown.shape)}, strides {list(shown.strides)} and offset "
                f"{shown.offset} are out of bounds for storage of {memory.size} elements.",
            )
        return restride(memory[shown.offset :], shown.shape, shown.strides)

    def d_input(self, grad: Tensor, source: Geometry, shown: Geometry) -> Tensor:
        """Lay the gradient out in memory as the result was, and read it back as the input was."""
        if 0 in shown.shape or 0 in source.shape:
            return grad.new_zeros(source.shape)
        for dim in reversed(range(len(shown.shape))):
            if shown.shape[dim] == 1:
                grad = grad.squeeze(dim)
            elif shown.strides[dim] == 0:
                grad = grad.sum(dim)
        start = min(source.offset, shown.offset)
        written, read = _essential(shown, start), _essential(source, start)
        memory = grad.new_zeros(max(written.end, read.end))
        if written.may_overlap:
            memory.index_add_(0, _positions(memory, written).flatten(), grad.reshape(-1))
        else:
            memory.as_strided(*written).copy_(grad)
        whole = source._replace(offset=read.offset)
        if whole.may_overlap:  # elements that are one in memory share its gradient equally
            places = _positions(memory, whole).flatten()
            memory.div_(places.bincount(minlength=len(memory)).clamp_min(1))
        return memory.as_strided(*whole)

    _saved_size = property(lambda node: node._kept_by_name("shown").shape)
    _saved_stride = property(lambda node: node._kept_by_name("shown").strides)
    _saved_storage_offset = property(lambda node: node._kept_by_name("shown").offset)


class AsStridedBackward1(AsStridedBackward0):
    """In place."""


def _essential(geometry: Geometry, start: int) -> Geometry:
    """Without the dimensions that reach no further memory, and with the offset from `start`."""
    pairs = zip(geometry.shape, geometry.strides, strict=True)
    kept = [(size, stride) for size, stride in pairs if size > 1 and stride > 0]
    shape: Shape = tuple(size for size, _ in kept)
    return Geometry(shape, tuple(stride for _, stride in kept), geometry.offset - start)


def _positions(memory: Tensor, geometry: Geometry) -> Tensor:
    """For each element, where in `memory` it lies."""
    return arange(len(memory), device=memory.device).as_strided(*geometry)


def _geometries(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None
) -> tuple[Geometry, Geometry]:
    source = geometry_of(input._array)
    offset = source.offset if storage_offset is None else storage_offset
    shown = Geometry(as_ints([size]), as_ints([stride], "stride"), offset)
    if len(shown.shape) != len(shown.strides) or min(*shown.shape, *shown.strides, offset, 0) < 0:
        raise user_error(
            RuntimeError, "as_strided() needs one stride per size, and no negative number."
        )
    return source, shown


def as_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    return AsStridedBackward0.apply(input, *_geometries(input, size, stride, storage_offset))


def as_strided_(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    return AsStridedBackward1.apply_(input, *_geometries(input, size, stride, storage_offset))


def rebuilt_node(view: Tensor) -> Node:
    """A node that derives `view` from the present value of its base (`views-are-rebuilt`)."""
    base = view._base
    assert base is not None
    node = AsStridedBackward0((edge_of(base),))
    node._specs = (spec_of(view),)
    node._keep_arguments((base, geometry_of(base._array), geometry_of(view._array)))
    return node
