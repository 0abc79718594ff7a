"""A tensor's place in the graph, and how an in-place operation changes it.

An ordinary tensor simply gets a new node. A view shares its memory with a base, so writing to it
changes the base, and both histories are rewritten (`copy-slices`, `views-are-rebuilt`):

    before `view.mul_(2)`        after

    base: CloneBackward0         CloneBackward0
               │                       │
    view: SliceBackward0         base: CopySlices, holding MulBackward0
                                       │
                                 view: AsStridedBackward0
"""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any

from teachgrad.core import observer
from teachgrad.core.arrays.layout import overlap_partly, owner_of
from teachgrad.core.engine import tensor_hooks
from teachgrad.core.engine.accumulate import edge_of
from teachgrad.core.engine.copy_slices import CopySlices
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Node, attach
from teachgrad.core.engine.versions import UNVERSIONED, UNWRITTEN, counter_of
from teachgrad.core.errors import user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor


class Restriction(Enum):
    """Why a view's history cannot be rewritten (`inplace-guards`)."""

    MULTIPLE_VIEWS = "is the output of a function that returns multiple views"
    NO_GRAD = "was created in no_grad mode"
    INFERENCE = "was created in inference mode"
    OTHER_TYPE = "shows complex numbers as floats or floats as complex numbers"
    VMAP = "is an argument of a function under vmap"
    CUSTOM_FUNCTION = "was created inside a custom Function, whose backward would be bypassed"


class ViewInfo:
    """What a view knows beyond an ordinary tensor."""

    __slots__ = ("base", "restriction", "version")

    def __init__(self, base: Tensor, restriction: Restriction | None) -> None:
        self.base = base  # never itself a view
        self.restriction = restriction
        self.version = base._version_counter.count  # when the view's node was made


def mark_as_view(view: Tensor, source: Tensor, restriction: Restriction | None = None) -> Tensor:
    """Say that the new tensor `view` shows some of the memory of `source`."""
    view._version_counter = counter_of(source)
    if source._version_counter is UNVERSIONED:  # an inference tensor has no history to rewrite
        return view
    if state.inference or not state.grad_enabled:
        restriction = Restriction.INFERENCE if state.inference else Restriction.NO_GRAD
    if source._view is None:
        view._view = ViewInfo(source, restriction)
    else:
        view._view = ViewInfo(source._view.base, restriction or source._view.restriction)
    return view


def current_node(tensor: Tensor) -> Node | None:
    """The tensor's `grad_fn`. A view gets a new one if its memory was written to meanwhile."""
    info = tensor._view
    if info is None or info.version == tensor._version_counter.count:
        return tensor._grad_fn
    if tensor._grad_fn is not None or info.base._requires_grad:
        _check_unrestricted(tensor, info, "its base or another view of its base has been")
        info.version = tensor._version_counter.count
        _move(tensor, tensor._rebuilt_node(), 0)
    return tensor._grad_fn


def check_writable(tensor: Tensor) -> None:
    """Refuse a recorded in-place operation that the graph could not express (`inplace-guards`)."""
    info = tensor._view
    if info is not None:
        _check_unrestricted(tensor, info, "is being")
    if info is not None and tensor.requires_grad and info.base._grad_fn is None:
        what = "a view of a leaf Variable"
    elif tensor.requires_grad and tensor._grad_fn is None:
        what = "a leaf Variable"
    else:
        return
    raise user_error(
        RuntimeError,
        f"{what} that requires grad is being used in an in-place operation. Its `.grad` is the "
        "gradient for the value that this would overwrite.",
        fix="to update a parameter, write under `with torch.no_grad():`; else `clone()` first.",
    )


def check_no_partial_overlap(target: Tensor, sources: Sequence[Any]) -> None:
    counter, written = target._version_counter, target._array
    for source in () if counter is UNWRITTEN else sources:
        if getattr(source, "_version_counter", None) is not counter:
            continue
        if owner_of(written) is owner_of(source._array) and overlap_partly(written, source._array):
            raise user_error(
                RuntimeError,
                "unsupported operation: some elements of the input tensor and the written-to "
                "tensor refer to a single memory location.",
                fix="`clone()` the input, so that none of it is overwritten before it is read.",
            )


def rebase(tensor: Tensor, node: Node, output_nr: int = 0) -> None:
    """Record that `node` has just overwritten `tensor`."""
    if tensor._view is None:
        _move(tensor, node, output_nr)
        return
    base = tensor._view.base
    _move(base, CopySlices(base, edge_of(base), tensor, node), 0)
    rebuilt = current_node(tensor)
    node._view_node = weakref.ref(rebuilt) if rebuilt else None


def _move(tensor: Tensor, node: Node, output_nr: int) -> None:
    old_node, old_output_nr = tensor._grad_fn, tensor._output_nr
    attach(tensor, node, output_nr)
    if observer.active:
        observer.active.graph.created(node, (tensor,))
    tensor_hooks.leave_hooks_behind(tensor, old_node, old_output_nr)


def _check_unrestricted(view: Tensor, info: ViewInfo, happening: str) -> None:
    if info.restriction is None:
        return
    node_name, reason = type(view._grad_fn).__name__, info.restriction.value
    maker = node_name.rpartition("Backward")[0] or node_name
    if view._grad_fn is None:
        what = f"A view {reason} and {happening} modified inplace. That is forbidden."
    else:
        what = f"Output {view._output_nr} of {maker} is a view and {happening} modified inplace. "
        what += f"This view {reason}, so that is forbidden."
    fix = "`clone()` the view before the write, or use the out-of-place operation."
    if maker == "BackwardHookFunction":
        fix += " A module's backward hook made this view: a tensor hook needs none."
    raise user_error(RuntimeError, what, fix)
