"""A node of the graph: one operation's way back, and the four lists of hooks around it."""

from __future__ import annotations

import itertools
from collections import OrderedDict
from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy import ndarray

from teachgrad.core import tensor as _tensor
from teachgrad.core.arrays.batched import Levels, batched, levels_of, sizes_of
from teachgrad.core.arrays.devices import CPU, device, device_of, full
from teachgrad.core.engine import anomaly
from teachgrad.core.engine.hooks import HookFunction, HookTable, RemovableHandle, add_hook
from teachgrad.core.engine.saved import Saved, SavedTensor
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    import weakref

    from teachgrad.core.arrays import Shape
    from teachgrad.core.arrays.dtypes import ArrayType
    from teachgrad.core.tensor import Tensor

Edge: TypeAlias = "tuple[Node | None, int]"  # a node, and which of its outputs
Grads: TypeAlias = "tuple[Tensor | None, ...]"

NO_EDGE: Edge = (None, 0)
sequence_numbers = itertools.count()


@dataclass(frozen=True, slots=True)
class Spec:
    """What the gradient of one output must be like. With it, a node need not keep the output."""

    shape: Shape
    array_type: ArrayType
    device: device = CPU
    levels: Levels = ()  # the calls of `vmap` for which it is batched
    takes_any_type: bool = False  # for a leaf whose `grad_dtype` is None


class Node:
    """Turns the gradients of an operation's outputs into gradients for its inputs.

    A node points only at the nodes of its inputs, and never at a tensor that it produced. So a
    graph has no cycles, and is freed the moment its last output is.
    """

    next_functions: tuple[Edge, ...] = ()  # one edge per input (`next-functions`)
    requires_grad = True  # of every node, in PyTorch too
    _specs: tuple[Spec | None, ...] = ()  # one per output; None if that output is not tracked
    _kept: tuple[Any, ...] = ()  # from forward: a `Saved` for a tensor, and a setting as it is
    _view_node: weakref.ref[Node] | None = None  # if it overwrote a view: the view's new node

    # The four lists, in the order in which they run (`node-order`). Most nodes have none.
    _tensor_hooks: tuple[tuple[int, HookTable], ...] = ()  # (output, that tensor's hooks)
    _retained: dict[int, weakref.ref[Tensor]] | None = None  # output -> who keeps its gradient
    _pre_hooks: HookTable | None = None
    _post_hooks: HookTable | None = None

    def __init__(self, edges: tuple[Edge, ...] = ()) -> None:
        self.next_functions = edges
        self._sequence = next(sequence_numbers)
        if anomaly.enabled:
            anomaly.remember_origin(self)

    def _backward(self, grads: Grads, needed: Container[Node | None]) -> list[Tensor | None]:
        """One gradient per edge. It may be None where the edge's node is not in `needed`."""
        raise NotImplementedError

    def _release(self) -> None:
        """Drop the saved tensors. The node, its edges and its hooks remain (`freed-per-node`)."""
        for kept in self._kept:
            if isinstance(kept, Saved):
                kept.release()

    @property
    def _kept_tensors(self) -> list[SavedTensor]:
        return [each for kept in self._kept if isinstance(kept, Saved) for each in kept.tensors()]

    def __lt__(self, other: Node) -> bool:
        """Among ready nodes the one made last runs first (`latest-first`)."""
        return self._sequence > other._sequence

    def __call__(self, *grads: Tensor | None) -> Tensor | Grads | None:
        """Run this node alone, without its hooks."""
        are_grads = all(grad is None or isinstance(grad, _tensor.Tensor) for grad in grads)
        if len(grads) != len(self._specs) or not are_grads:
            raise user_error(TypeError, f"expected {len(self._specs)} arguments: tensors or None.")
        sent = self._backward(grads, {node for node, _ in self.next_functions} - {None})
        return sent[0] if len(sent) == 1 else tuple(sent)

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


@lru_cache(1024)
def _host_specs(shape: Shape, array_type: ArrayType) -> tuple[Spec]:
    return (Spec(shape, array_type),)


def specs_of(tensor: Tensor) -> tuple[Spec]:
    """For a node with this one output. Most nodes of a graph share one of a few such tuples."""
    array = tensor._array
    if type(array) is ndarray:
        return _host_specs(array.shape, array.dtype)
    return (Spec(array.shape, array.dtype, device_of(array), levels_of([array])),)


def spec_of(tensor: Tensor) -> Spec:
    return specs_of(tensor)[0]


def filled(spec: Spec, value: int) -> Tensor:
    """A gradient of ones or zeros for an output that is known only by its `spec`."""
    if spec.device is not CPU or spec.levels:
        data = full((*sizes_of(spec.levels), *spec.shape), value, spec.array_type, spec.device)
        return _tensor.wrap(batched(data, spec.levels))
    array = np.empty(spec.shape, spec.array_type)
    array.fill(value)
    return _tensor.wrap(array)


def attach(tensor: Tensor, node: Node, output_nr: int = 0) -> None:
    """Make `tensor` an output of `node`."""
    tensor._grad_fn = node
    tensor._output_nr = output_nr
    tensor._requires_grad = True
