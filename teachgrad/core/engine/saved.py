"""The tensors that a node keeps from the forward pass for its formulas."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

from teachgrad.core import tensor as _tensor
from teachgrad.core.engine.checks import freed_error
from teachgrad.core.engine.hooks import Hook, HookFunction, loose_hook
from teachgrad.core.engine.modes import no_grad, state
from teachgrad.core.engine.node import Edge, Node, attach
from teachgrad.core.engine.versions import UNVERSIONED
from teachgrad.core.engine.views import edge_of
from teachgrad.core.errors import quote_line, user_error

if TYPE_CHECKING:
    from teachgrad.core.tensor import Tensor

FREED = object()


class SavedTensor:
    """One saved value. It is checked each time it is used, and dropped once the node has run."""

    version: int | None = None  # None for a Python number, which cannot change
    output_nr: int | None = None  # set if this is a result of the very node that saved it
    view_node: weakref.ref[Node] | None = None  # if that result is a view: the view's node
    unpack_hook: Hook | None = None
    had_node = False  # whether an input that is kept as it is was the result of an operation
    edge: Edge  # where a packed tensor stood in the graph
    is_leaf: bool  # and whether it was a leaf

    def __init__(self, name: str = "", value: Any = None, output_nr: int | None = None) -> None:
        if not name:
            raise user_error(RuntimeError, "Trying to create a SavedTensor by hand is forbidden.")
        self.name = name
        self.value = value
        if not isinstance(value, _tensor.Tensor):
            return
        if value._version_counter is UNVERSIONED:
            raise user_error(
                RuntimeError,
                "Inference tensors cannot be saved for backward, and this operation needs to.",
                fix="use a `clone()` of the tensor, or make it under `no_grad()` instead.",
            )
        self.version = value._version_counter.count
        if output_nr is not None:
            # A result points at its node. Keep it without that link, or the two never get freed.
            self.output_nr = output_nr
            self.value = _tensor.wrap(value._array, value._version_counter)
        elif value._grad_fn is not None:
            self.had_node = True
        if state.saved_tensor_hooks:
            self._pack(value, *state.saved_tensor_hooks[-1])  # the innermost (`pack-and-unpack`)

    @property
    def data(self) -> Any:
        """What is kept, unchecked: the tensor, or whatever a pack hook made of it."""
        return None if self.value is FREED else self.value

    def register_hooks(self, pack_hook: HookFunction, unpack_hook: HookFunction) -> None:
        """Pack this one tensor now, as `saved_tensors_hooks` would have when it was saved."""
        if self.unpack_hook is not None:
            raise user_error(RuntimeError, "This saved tensor's hooks have already been set.")
        if self.value is FREED or self.version is None:
            what = "after it has been freed" if self.value is FREED else "with value None"
            raise user_error(RuntimeError, f"register_hooks on a saved tensor {what} is forbidden.")
        self._pack(self.value, loose_hook("pack", pack_hook), loose_hook("unpack", unpack_hook))

    def _pack(self, tensor: Tensor, pack: Hook, unpack: Hook) -> None:
        version = tensor._version_counter.count
        with no_grad():
            packed = pack(tensor)
        if tensor._version_counter.count != version:
            raise user_error(
                RuntimeError,
                "A saved tensor pack hook is modifying its input in place.",
                fix="let the hook work on a `clone()`.",
            )
        if self.output_nr is None:
            self.edge = edge_of(tensor)
            self.is_leaf = tensor._grad_fn is None
        self.value, self.unpack_hook = packed, unpack

    def release(self) -> None:
        if self.value is not None or self.unpack_hook is not None:
            self.value, self.unpack_hook = FREED, None

    def unpack(self, node: Node | None) -> Any:
        """The value as forward saw it, in its old place in the graph. `node` is who saved it."""
        value = self.value
        if value is FREED:
            raise freed_error(type(node).__name__)
        if self.unpack_hook is not None:
            value = self._call_unpack_hook(self.unpack_hook)  # `packing-skips-version-check`
        elif self.version is not None and self.version != value._version_counter.count:
            raise self._modified_error(node)  # only now, when it is used (`version-checked-on-use`)
        elif self.had_node and value._grad_fn is None:
            raise user_error(
                RuntimeError,
                "Trying to use a saved tensor that has been detached in-place, with `detach_()`.",
                fix="use `detach()`, which leaves the saved tensor its history.",
            )
        if self.output_nr is not None and node is not None:
            value = _tensor.wrap(value._array, value._version_counter)
            attach(value, (self.view_node and self.view_node()) or node, self.output_nr)
        return value

    def _call_unpack_hook(self, hook: Hook) -> Tensor:
        unpacked = hook(self.value)
        if not isinstance(unpacked, _tensor.Tensor):
            raise user_error(
                TypeError,
                "Output of saved tensor unpack_hook expected to be a Tensor, but "
                f"'{hook.name}' returned {type(unpacked).__name__}.",
            )
        tensor = _tensor.wrap(unpacked._array, unpacked._version_counter)
        node, output_nr = self.edge if self.output_nr is None else (None, 0)
        if node is not None and self.is_leaf:
            tensor._requires_grad, tensor._accumulator = True, weakref.ref(node)
        elif node is not None:
            attach(tensor, node, output_nr)
        return tensor

    def _modified_error(self, node: Node | None) -> RuntimeError:
        saver = "checkpoint" if node is None else type(node).__name__
        counter = self.value._version_counter
        write = f"\n  overwritten at {quote_line(counter.last_write)}" if counter.last_write else ""
        return user_error(
            RuntimeError,
            "one of the variables needed for gradient computation has been modified by an inplace "
            f"operation: {saver} saved its `{self.name}` (shape "
            f"{list(self.value.shape)}), which is at version {counter.count}; expected version "
            f"{self.version}.{write}",
            fix="make that write out of place, or do it on a `clone()`, or after this backward.",
        )
