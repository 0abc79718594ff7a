"""The tensors that a node keeps from the forward pass for its formulas."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from teachgrad.core import tensor as _tensor
from teachgrad.core.engine.hooks import Hook, HookFunction, loose_hook
from teachgrad.core.engine.modes import no_grad, state
from teachgrad.core.engine.versions import UNVERSIONED
from teachgrad.core.errors import quote_line, user_error

if TYPE_CHECKING:
    from teachgrad.core.engine.node import Edge, Node
    from teachgrad.core.tensor import Tensor

FREED = object()


class Saved:
    """What a node must check before use and drop afterwards, unlike a setting such as `dim`."""

    __slots__ = ()

    def unpack(self, node: Node | None) -> Any:
        """The value for a formula of `node`, which saved it."""
        raise NotImplementedError

    def read(self, node: Node | None) -> Any:
        """The value for the user, in its old place in the graph whatever the grad mode."""
        raise NotImplementedError

    def release(self) -> None:
        raise NotImplementedError

    def tensors(self) -> Sequence[SavedTensor]:
        raise NotImplementedError

    def raw(self) -> Any:
        """What `_raw_saved_NAME` gives."""
        return self


class Packing(NamedTuple):
    """How to get back a tensor that a pack hook has taken."""

    unpack_hook: Hook
    edge: Edge  # where the tensor stood in the graph
    is_leaf: bool


class SavedTensor(Saved):
    """One saved value. It is checked each time it is used, and dropped once the node has run."""

    __slots__ = ("had_node", "name", "output_nr", "packing", "value", "version")

    def __init__(self, name: str = "", value: Any = None, output_nr: int | None = None) -> None:
        if not name:
            raise user_error(RuntimeError, "Trying to create a SavedTensor by hand is forbidden.")
        self.name = name
        self.value = value
        self.output_nr = output_nr  # set if this is a result of the very node that saves it
        self.version: int | None = None  # None for a Python number, which cannot change
        self.packing: Packing | None = None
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
            self.value = _tensor.wrap(value._array, value)
        self.had_node = self.value._grad_fn is not None
        if state.saved_tensor_hooks:
            self._pack(value, *state.saved_tensor_hooks[-1])  # the innermost (`pack-and-unpack`)

    def unpack(self, node: Node | None) -> Any:
        value = self.value
        if value is FREED:
            raise freed_error(type(node).__name__)
        if self.version is None:
            return value
        if self.packing is not None:
            value = self._call_unpack_hook(self.packing)  # `packing-skips-version-check`
        elif self.version != value._version_counter.count:
            raise self._modified_error(node)  # only now, when it is used (`version-checked-on-use`)
        elif self.had_node and value._grad_fn is None:
            raise user_error(
                RuntimeError,
                "Trying to use a saved tensor that has been detached in-place, with `detach_()`.",
                fix="use `detach()`, which leaves the saved tensor its history.",
            )
        if self.output_nr is not None and state.grad_enabled:  # create_graph needs the link back
            return self._linked(value, node)
        return value

    def read(self, node: Node | None) -> Any:
        value = self.unpack(node)
        return value if self.output_nr is None or state.grad_enabled else self._linked(value, node)

    def _linked(self, value: Tensor, node: Node | None) -> Tensor:
        """A saved result, as an output of its node again."""
        if node is None or self.output_nr is None:
            return value
        result = _tensor.wrap(value._array, value)
        result._grad_fn = (node._view_node and node._view_node()) or node
        result._output_nr, result._requires_grad = self.output_nr, True
        return result

    def release(self) -> None:
        if self.value is not None or self.packing is not None:
            self.value, self.packing = FREED, None

    def tensors(self) -> Sequence[SavedTensor]:
        return (self,)

    # Pack hooks

    @property
    def unpack_hook(self) -> Hook | None:
        return self.packing.unpack_hook if self.packing else None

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
        edge = tensor._edge() if self.output_nr is None else (None, 0)
        self.value, self.packing = packed, Packing(unpack, edge, tensor._grad_fn is None)

    def _call_unpack_hook(self, packing: Packing) -> Tensor:
        hook, (node, output_nr), is_leaf = packing
        unpacked = hook(self.value)
        if not isinstance(unpacked, _tensor.Tensor):
            raise user_error(
                TypeError,
                "Output of saved tensor unpack_hook expected to be a Tensor, but "
                f"'{hook.name}' returned {type(unpacked).__name__}.",
            )
        tensor = _tensor.wrap(unpacked._array, unpacked)
        tensor._requires_grad = node is not None
        if node is not None and is_leaf:
            tensor._accumulator = weakref.ref(node)
        else:
            tensor._grad_fn, tensor._output_nr = node, output_nr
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


class SavedList(Saved):
    """An argument that is a tuple of tensors, such as the indices of `x[rows, columns]`."""

    __slots__ = ("items",)

    def __init__(self, name: str, tensors: Sequence[Tensor | None]) -> None:
        self.items = tuple([SavedTensor(name, tensor) for tensor in tensors])

    def unpack(self, node: Node | None) -> Any:
        return tuple([item.unpack(node) for item in self.items])

    read = unpack

    def release(self) -> None:
        for item in self.items:
            item.release()

    def tensors(self) -> Sequence[SavedTensor]:
        return self.items

    raw = tensors


def freed_error(node_name: str) -> RuntimeError:
    return user_error(
        RuntimeError,
        f"Trying to backward through the graph a second time: the tensors that {node_name} saved "
        "have already been freed by an earlier pass.",
        fix="run the forward pass again, or `detach()` what is carried over from the last step, "
        "or give the earlier pass `retain_graph=True`.",
    )
