"""The node that a base gets when one of its views is written to."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.layout import empty_strided, geometry_of
from teachgrad.core.engine.node import Edge, Grads, Node, spec_of
from teachgrad.core.engine.saved import freed_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class CopySlices(Node):
    """Passes the base's gradient on, with the written part run through the operation's own node."""

    def __init__(self, base: Tensor, base_edge: Edge, view: Tensor, operation: Node) -> None:
        # The operation's first input was the view. The rest of its inputs keep their edges.
        super().__init__((base_edge, *operation.next_functions[1:]))
        self._operation: Node | None = operation
        self._kept = operation._kept
        self._base, self._view = geometry_of(base._array), geometry_of(view._array)
        self._specs = (spec_of(base),)

    def name(self) -> str:
        return "torch::autograd::CopySlices"

    def _backward(self, grads: Grads, needed: Container[Node | None]) -> list[Tensor | None]:
        wanted = [target in needed for target, _ in self.next_functions]
        (grad,) = grads
        if grad is None:
            return [None] * len(wanted)
        if self._operation is None:
            raise freed_error("CopySlices")
        base, view = self._base, self._view
        whole = _tensor.wrap(empty_strided(grad._array, base.shape, base.strides)).copy_(grad)
        written = whole.as_strided(view.shape, view.strides, view.offset - base.offset)
        edges = zip(self._operation.next_functions, wanted, strict=True)
        needed = {target for (target, _), want in edges if want}
        for_view, *others = self._operation._backward((written._contiguous_copy(),), needed)
        if for_view is not None and wanted[0]:
            written.copy_(for_view)
        sent = [None if for_view is None else whole, *others]
        return [grad if want else None for grad, want in zip(sent, wanted, strict=True)]

    def _release(self) -> None:
        self._operation, self._kept = None, ()
