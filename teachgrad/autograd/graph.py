"""`torch.autograd.graph`: edges, hooks on several tensors at once, and hooks on saved tensors."""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from teachgrad.core import observer
from teachgrad.core.engine.accumulate import AccumulateGrad, edge_of
from teachgrad.core.engine.hooks import Hook, HookFunction, RemovableHandle, loose_hook
from teachgrad.core.engine.modes import state
from teachgrad.core.engine.node import Node
from teachgrad.core.engine.passes import GradientEdge
from teachgrad.core.engine.task import GraphTask
from teachgrad.core.engine.versions import count_write
from teachgrad.core.errors import unsupported, user_error
from teachgrad.core.tensor import Tensor

__all__ = [
    "GradientEdge",
    "Node",
    "disable_saved_tensors_hooks",
    "get_gradient_edge",
    "increment_version",
    "register_multi_grad_hook",
    "save_on_cpu",
    "saved_tensors_hooks",
]


def get_gradient_edge(tensor: Tensor) -> GradientEdge:
    node, output_nr = edge_of(tensor)
    if node is None:
        raise user_error(
            RuntimeError,
            "It is not possible to get the gradient edge for a Tensor that does not require grad.",
        )
    return GradientEdge(node, output_nr)


def increment_version(tensor: Tensor | Iterable[Tensor]) -> None:
    """Report a write that the engine could not see, such as one through `numpy()`."""
    for each in [tensor] if isinstance(tensor, Tensor) else tensor:
        if not each.is_inference():
            count_write(each, "increment_version")


class saved_tensors_hooks:
    """In this block nodes keep `pack_hook(tensor)`, and get it back through `unpack_hook`."""

    def __init__(self, pack_hook: HookFunction, unpack_hook: HookFunction) -> None:
        self.pack_hook = pack_hook
        self.unpack_hook = unpack_hook

    def __enter__(self) -> None:
        if state.saved_tensor_hooks_refusal is not None:
            raise user_error(RuntimeError, state.saved_tensor_hooks_refusal)
        pair = loose_hook("pack", self.pack_hook), loose_hook("unpack", self.unpack_hook)
        state.saved_tensor_hooks += (pair,)

    def __exit__(self, *exc_info: object) -> None:
        if not state.saved_tensor_hooks:
            raise user_error(
                RuntimeError,
                "These saved-tensor hooks are not in force, so they cannot be left. Those that a "
                "backward hook enters last only until its node is done.",
                fix="enter and leave them in the same place, with a `with` block.",
            )
        pair, state.saved_tensor_hooks = state.saved_tensor_hooks[-1], state.saved_tensor_hooks[:-1]
        if observer.active:
            for hook in pair:
                observer.active.hooks.removed(hook.key)


class save_on_cpu(saved_tensors_hooks):
    """Keep saved tensors in the CPU's memory until backward needs them."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        if device_type != "cuda":
            raise unsupported(f"device_type={device_type!r}")

        def pack_to_cpu(tensor: Tensor) -> tuple[object, Tensor]:
            return tensor.device, tensor.detach().to("cpu", copy=pin_memory)

        def unpack_from_cpu(packed: tuple[object, Tensor]) -> Tensor:
            device, tensor = packed
            return tensor.to(device)

        super().__init__(pack_to_cpu, unpack_from_cpu)


@contextmanager
def disable_saved_tensors_hooks(error_message: str) -> Iterator[None]:
    """In this block, using saved-tensor hooks raises with `error_message`."""
    if state.saved_tensor_hooks:
        raise user_error(RuntimeError, error_message)
    outer, state.saved_tensor_hooks_refusal = state.saved_tensor_hooks_refusal, error_message
    try:
        yield
    finally:
        state.saved_tensor_hooks_refusal = outer


def register_multi_grad_hook(
    tensors: Sequence[Tensor], fn: HookFunction, *, mode: str = "all"
) -> MultiGradHandle:
    """Call `fn` once a pass: with all of the gradients, or with the first (`multi-grad-modes`)."""
    if mode not in ("all", "any"):
        raise user_error(ValueError, f"Expects mode to be one of ('all', 'any') but got {mode!r}.")
    if mode == "any":
        tensors = [tensor for tensor in tensors if tensor.requires_grad]
    # Held weakly: these nodes hold the hooks. A leaf's node comes and goes, so the leaf is held.
    watched = [
        weakref.ref(each if each.is_leaf else get_gradient_edge(each).node) for each in tensors
    ]
    hook = loose_hook("multi_grad", fn)
    arrivals: weakref.WeakKeyDictionary[GraphTask, list[tuple[int, Tensor | None]]]
    arrivals = weakref.WeakKeyDictionary()

    def collector(index: int) -> HookFunction:
        def collect_for_multi_grad(grad: Tensor | None) -> None:
            task = state.task
            assert task is not None
            arrived = arrivals.setdefault(task, [])
            arrived.append((index, grad if mode == "all" else None))
            if mode == "any":
                if len(arrived) == 1:
                    hook(grad)
            elif len(arrived) == sum(_is_awaited(task, each()) for each in watched):
                by_index = dict(arrivals.pop(task))
                hook([by_index.get(each) for each in range(len(watched))])

        return collect_for_multi_grad

    handles = [tensor.register_hook(collector(index)) for index, tensor in enumerate(tensors)]
    return MultiGradHandle(hook, handles)


def _is_awaited(task: GraphTask, watched: object) -> bool:
    """Whether "all" counts on this gradient, with PyTorch's quirks (`multi-grad-and-capture`)."""
    node = watched
    if isinstance(watched, Tensor):  # a leaf, whose node may not exist just now
        node = watched._accumulator and watched._accumulator()
    is_lone_root = [node] == [root for root, _ in task.roots]  # PyTorch does not count that one
    if node not in task.to_reach or is_lone_root:
        return False
    if isinstance(node, AccumulateGrad) and node in task.captures:
        raise user_error(
            RuntimeError,
            "A leaf node that a multi-grad hook watches is among the inputs of autograd.grad(), "
            "which is not supported.",
            fix="watch `leaf.view_as(leaf)`, or use `backward(inputs=...)`.",
        )
    return True


class MultiGradHandle(RemovableHandle):
    """Removes the tensor hooks from which one multi-grad hook is built."""

    def __init__(self, hook: Hook, handles: Sequence[RemovableHandle]) -> None:
        self.id = hook.key
        self.handles = tuple(handles)

    def remove(self) -> None:
        for handle in self.handles:
            handle.remove()
        if observer.active:
            observer.active.hooks.removed(self.id)
