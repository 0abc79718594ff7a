"""Where a backward pass ends: the node that adds a gradient to a leaf's `.grad`."""

from __future__ import annotations

import sys
import threading
import weakref
from collections.abc import Container
from dataclasses import replace
from typing import TYPE_CHECKING

from teachgrad.core import observer
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.formats import in_memory_order
from teachgrad.core.engine.hooks import HookTable, snapshot
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import NO_EDGE, Edge, Grads, Node, spec_of, specs_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.arrays import Array
    from teachgrad.core.tensor import Tensor

# Several threads may run backward into one leaf. Re-entrant, as freeing memory can run any code.
grad_lock = threading.RLock()


def edge_of(tensor: Tensor) -> Edge:
    """Where a gradient for the tensor's present value must be sent."""
    node, view = tensor._grad_fn, tensor._view
    if view is not None and view.version != tensor._version_counter.count:
        node = tensor.grad_fn  # `views-are-rebuilt`
    if node is not None:
        return node, tensor._output_nr
    if not tensor._requires_grad:
        return NO_EDGE
    # A leaf has one node. Only graphs keep it alive; the leaf does not (`accumulator-is-weak`).
    node = tensor._accumulator() if tensor._accumulator else None
    if node is None:
        with grad_lock:  # another thread may have made it meanwhile
            node = (tensor._accumulator and tensor._accumulator()) or AccumulateGrad(tensor)
            tensor._accumulator = weakref.ref(node)
    return node, 0


class AccumulateGrad(Node):
    """A leaf's node. It has no edges: it only writes `.grad`."""

    _sequence = 2**64 - 1  # above every other node's (`leaves-jump-the-queue`)

    def __init__(self, variable: Tensor) -> None:
        self.variable = variable
        self._specs = specs_of(variable)
        if variable._grad_dtype is not None:
            self.follow_grad_dtype()

    def follow_grad_dtype(self) -> None:
        spec, dtype = spec_of(self.variable), self.variable.grad_dtype
        array_type = dtype.array_type if dtype else spec.array_type
        self._specs = (replace(spec, array_type=array_type, takes_any_type=dtype is None),)

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"

    @property
    def _tensor_hooks(self) -> tuple[tuple[int, HookTable], ...]:  # type: ignore[override]
        """A leaf keeps its own, since its node comes and goes."""
        table = self.variable._backward_hooks
        return ((0, table),) if table else ()

    def _backward(self, grads: Grads, needed: Container[Node | None]) -> list[Tensor | None]:
        is_only_ours = sys.getrefcount(grads[0]) == 2  # the tuple's reference, and this call's
        leaf, (grad,) = self.variable, grads
        if grad is not None and leaf._requires_grad:  # `none-still-flows`, `frozen-late`
            with grad_lock:
                if observer.active:
                    with observer.active.changing_grad("accumulated", leaf):
                        _accumulate(leaf, grad, is_only_ours)
                else:
                    _accumulate(leaf, grad, is_only_ours)
        if leaf._post_accumulate_grad_hooks:
            _fire_post_accumulate_hooks(leaf)
        return []


def _fire_post_accumulate_hooks(leaf: Tensor) -> None:
    """As in PyTorch, a result is an error, but only after the other hooks have been handed it."""
    given, culprit = leaf, None
    for hook in snapshot("post_accumulate", leaf, leaf._post_accumulate_grad_hooks):
        returned = hook(given)
        if returned is not None and returned is not given:
            given, culprit = returned, culprit or hook
    if culprit is not None:
        raise user_error(
            RuntimeError,
            f"Tensor post accumulate grad hooks should return None, but '{culprit.name}' returned "
            "a value.",
            fix="assign to the leaf's `.grad` instead of returning a value.",
        )


def _accumulate(leaf: Tensor, grad: Tensor, is_only_ours: bool) -> None:
    """A first gradient that nobody else holds becomes `.grad` uncopied (`accumulate-in-place`)."""
    if leaf._grad is not None and state.grad_enabled:
        leaf._grad = leaf._grad + grad  # create_graph: the old .grad may be part of a graph
    elif leaf._grad is not None:
        leaf._grad.add_(grad)
    elif is_only_ours and not state.grad_enabled and _lies_like(leaf._array, grad._array):
        leaf._grad = _tensor.wrap(grad._array, grad)
    elif _is_dense(leaf._array):
        leaf._grad = leaf._empty_like(dtype=grad.dtype).copy_(grad)  # create_graph records this
    else:
        leaf._grad = leaf.new_empty(leaf.shape, dtype=grad.dtype).copy_(grad)


def _is_dense(array: Array) -> bool:
    return bool(array.flags.c_contiguous or in_memory_order(array).flags.c_contiguous)


def _lies_like(leaf: Array, grad: Array) -> bool:
    """`.grad` lies in memory as its leaf does. If the leaf has gaps, it is contiguous."""
    if 0 in grad.strides:  # it is expanded
        return False
    if leaf.flags.c_contiguous or not _is_dense(leaf):
        return bool(grad.flags.c_contiguous)
    steps = zip(leaf.shape, leaf.strides, grad.strides, strict=True)
    return all(n == 1 or ours * grad.itemsize == its * leaf.itemsize for n, ours, its in steps)
