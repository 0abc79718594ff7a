"""A node of the graph: one operation's way back, and the four lists of hooks around it."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.devices import device, device_of, full
from teachgrad.core.engine import anomaly
from teachgrad.core.engine.hooks import HookFunction, HookTable, RemovableHandle, add_hook
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    import weakref

    from teachgrad.core.arrays import Shape
    from teachgrad.core.arrays.dtypes import ArrayType
    from teachgrad.core.engine.saved import SavedTensor
    from teachgrad.core.tensor import Tensor

Edge: TypeAlias = "tuple[Node | None, int]"  # a node, and which of its outputs
Grads: TypeAlias = "tuple[Tensor | None, ...]"
Spec: TypeAlias = "tuple[Shape, ArrayType, device]"  # what the gradient of one output must be like

NO_EDGE: Edge = (None, 0)

sequence_numbers = itertools.count()


class Node:
    """Turns the gradients of an operation's outputs into gradients for its inputs.

    A node points only at the nodes of its inputs, and never at a tensor that it produced. So a
    graph has no cycles, and is freed the moment its last output is.
    """

    next_functions: tuple[Edge, ...] = ()  # one edge per input (`next-functions`)
    requires_grad = True  # of every node, in PyTorch too
    _specs: tuple[Spec | None, ...] = ()  # one per output; None if that output is not tracked
    _kept_tensors: Sequence[SavedTensor] = ()

    # The four lists, in the order in which they run (`node-order`). Most nodes have none.
    _tensor_hooks: tuple[tuple[int, HookTable], ...] = ()  # (output, that tensor's hooks)
    _retained: dict[int, weakref.ref[Tensor]] | None = None  # output -> who keeps its gradient
    _pre_hooks: HookTable | None = None
    _post_hooks: HookTable | None = None

    def __init__(self) -> None:
        self._sequence = next(sequence_numbers)
        if anomaly.enabled:
            anomaly.remember_origin(self)

    def _backward(self, grads: Grads, wanted: Sequence[bool]) -> Sequence[Tensor | None]:
        """One gradient per edge. Those that are not `wanted` may be None."""
        raise NotImplementedError

    def _release(self) -> None:
        """Drop the saved tensors. The node, its edges and its hooks remain (`freed-per-node`)."""
        for saved in self._kept_tensors:
            saved.release()

    def __lt__(self, other: Node) -> bool:
        """Among ready nodes the one made last runs first (`latest-first`)."""
        return self._sequence > other._sequence

    def __call__(self, *grads: Tensor | None) -> Tensor | Grads | None:
        """Run this node alone, without its hooks."""
        are_grads = all(grad is None or isinstance(grad, _tensor.Tensor) for grad in grads)
        if len(grads) != len(self._specs) or not are_grads:
            raise user_error(TypeError, f"expected {len(self._specs)} arguments: tensors or None.")
        sent = tuple(self._backward(grads, [node is not None for node, _ in self.next_functions]))
        return sent[0] if len(sent) == 1 else sent

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {id(self):#x}>"

    def name(self) -> str:
        return type(self).__name__

    def _sequence_nr(self) -> int:
        return self._sequence

    @cached_property
    def metadata(self) -> dict[Any, Any]:
        return {}

    def register_prehook(self, fn: HookFunction) -> RemovableHandle:
        """Call `fn(grad_outputs)` before this node runs. A tuple that it returns replaces them."""
        if self._pre_hooks is None:
            self._pre_hooks = OrderedDict()
        return add_hook("node_pre", self, self._pre_hooks, fn)

    def register_hook(self, fn: HookFunction) -> RemovableHandle:
        """Call `fn(grad_inputs, grad_outputs)` after it. A tuple returned replaces the former."""
        if self._post_hooks is None:
            self._post_hooks = OrderedDict()
        return add_hook("node_post", self, self._post_hooks, fn)


def spec_of(tensor: Tensor) -> Spec:
    array = tensor._array
    return array.shape, array.dtype, device_of(array)


def filled(spec: Spec, value: int) -> Tensor:
    """A gradient of ones or zeros for an output that is known only by its `spec`."""
    shape, array_type, where = spec
    return _tensor.wrap(full(shape, value, array_type, where))


def attach(tensor: Tensor, node: Node, output_nr: int = 0) -> None:
    """Make `tensor` an output of `node`."""
    tensor._grad_fn = node
    tensor._output_nr = output_nr
    tensor._requires_grad = True
