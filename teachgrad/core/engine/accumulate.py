"""Where a backward pass ends: the node that adds a gradient to a leaf's `.grad`."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from operator import methodcaller
from typing import TYPE_CHECKING

from teachgrad.core import observer
from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.devices import on_device_of
from teachgrad.core.arrays.formats import in_memory_order
from teachgrad.core.engine.hooks import snapshot
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Grads, Node, spec_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

# Several threads may run backward into one leaf. Re-entrant, as freeing memory can run any code.
grad_lock = threading.RLock()


class AccumulateGrad(Node):
    """A leaf's node. It has no edges: it only writes `.grad`."""

    _sequence = 2**64 - 1  # above every other node's (`leaves-jump-the-queue`)

    def __init__(self, variable: Tensor) -> None:
        self.variable = variable
        self._specs = (spec_of(variable),)

    def name(self) -> str:
        return "torch::autograd::AccumulateGrad"

    def _backward(self, grads: Grads, wanted: Sequence[bool]) -> Grads:
        leaf, (grad,) = self.variable, grads
        if grad is not None and leaf._requires_grad:  # `none-still-flows`, `frozen-late`
            probe = observer.active
            with (
                grad_lock,
                probe.changing_grad("accumulated", leaf) if probe else observer.UNOBSERVED,
            ):
                _accumulate(leaf, grad)
        if leaf._post_accumulate_grad_hooks:
            _fire_post_accumulate_hooks(leaf)
        return ()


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


def _accumulate(leaf: Tensor, grad: Tensor) -> None:
    """`.grad` never shares memory with a gradient that others hold (`accumulate-in-place`)."""
    if leaf._grad is None and not state.grad_enabled and leaf._array.flags.c_contiguous:
        leaf._grad = _tensor.wrap(on_device_of(grad._array, methodcaller("copy", "C")))
    elif leaf._grad is None:  # laid out as the leaf, if that has no gaps; create_graph records it
        is_dense = in_memory_order(leaf._array).flags.c_contiguous
        leaf._grad = (leaf._empty_like() if is_dense else leaf.new_empty(leaf.shape)).copy_(grad)
    elif state.grad_enabled:  # create_graph: the old .grad may be part of a graph
        leaf._grad = leaf._grad + grad
    else:
        leaf._grad.add_(grad)


def accumulator_of(leaf: Tensor) -> Node:
    """The leaf's one node. Only graphs keep it alive; the leaf does not (`accumulator-is-weak`)."""
    with grad_lock:
        node = leaf._accumulator() if leaf._accumulator else None
        if node is None:
            node = AccumulateGrad(leaf)
            leaf._accumulator = weakref.ref(node)
        return node
