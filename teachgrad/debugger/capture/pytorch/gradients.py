"""Tensors that keep a gradient: tracked leaves, and those with `retain_grad`."""

from __future__ import annotations

import weakref
from collections.abc import Collection
from typing import TYPE_CHECKING

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.part import Part, guarded
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.graph import NodeInfo
    from teachgrad.debugger.capture.pytorch.probe import Probe
    from teachgrad.debugger.capture.pytorch.summaries import TensorInfo


class Retention:
    """A tensor's `retain_grad`."""

    def __init__(self, tensor_info: TensorInfo, event: events.Hook) -> None:
        self.tensor_info = weakref.ref(tensor_info)
        self.event = event
        self.grad: TensorValue | None = None  # when it was last looked at

    @property
    def tensor(self) -> torch.Tensor | None:
        tensor_info = self.tensor_info()
        return None if tensor_info is None else tensor_info()


class GradientProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        # By the id of the tensor. Its node keeps each alive, but a view's node may be replaced.
        self._retentions: weakref.WeakValueDictionary[int, Retention]
        self._retentions = weakref.WeakValueDictionary()
        self._of_views: dict[int, Retention] = {}

    # Leaves

    def announce(self, tensor: torch.Tensor, at: events.Place | None, *, step: bool) -> None:
        """`requires_grad` is switched, or a leaf is seen with it for the first time."""
        values = self.probe.values
        values.tensor_info(tensor).is_announced = True
        value = values.tensor(tensor) if step else values.outline(tensor)
        self.builder.tracking(tensor, value, at, step=step)

    def stored(self, tensor: torch.Tensor, at: events.Place) -> None:
        """The program has put it in the variable that stands `at` that place."""
        tensor_info = self.probe.values.tensor_info(tensor)
        tensor_info.stored_at = tensor_info.stored_at or at
        matters = tensor.requires_grad and not tensor_info.is_announced
        base = internals.base_of(tensor)  # a view from `no_grad` is a leaf only in name
        if matters and (base is None or not base.requires_grad) and tensor.is_leaf:
            self.announce(tensor, tensor_info.stored_at, step=True)

    def leaf_found(self, leaf: torch.Tensor) -> None:
        """Tracking was switched on after it was stored. Its variable gives it a name."""
        tensor_info = self.probe.values.tensor_info(leaf)
        if tensor_info.stored_at and not tensor_info.is_announced:
            self.announce(leaf, tensor_info.stored_at, step=False)

    def changed(
        self, how: str, tensor: torch.Tensor, before: TensorValue | None, *, inferred: bool = False
    ) -> TensorValue | None:
        """Tell of it if `.grad` is no longer as it was `before`."""
        values, grad = self.probe.values, tensor.grad
        if _state(None if grad is None else values.outline(grad)) == _state(before):
            return before
        self.probe.graph.discover([grad])
        after = values.optional(grad)
        event = events.GradChanged(how, values.outline(tensor), before, after, inferred=inferred)
        self.builder.tensor_event(event, tensor)
        return after

    # `retain_grad` is a hook in C++. What it did shows in `.grad`, once a node's turn has come.

    @guarded
    def retained(self, tensor: torch.Tensor) -> None:
        self.follow(tensor, is_new=True)

    def follow(
        self, tensor: torch.Tensor, *, is_new: bool = False, at: NodeInfo | None = None
    ) -> None:
        """Declare its `retain_grad`, again if that has moved (`hook-stays-retain-moves`)."""
        if not (is_new or tensor.retains_grad):
            return
        values, info = self.probe.values, at or self.probe.graph.info_for(tensor)
        if info is None:
            return
        value = values.outline(tensor)
        earlier = self._retentions.get(value.id)
        if earlier and earlier.event.node == info.id:
            return
        is_late = at is not None or not (earlier or is_new)
        moved = earlier.event if earlier else None
        event = self.builder.hooks.retain_grad(info.id, value, moved, late=is_late)
        retention = earlier or Retention(values.tensor_info(tensor), event)
        retention.event, self._retentions[value.id] = event, retention
        info.retentions.append(retention)
        if internals.base_of(tensor) is not None:
            self._of_views[value.id] = retention

    def before_pass(self, nodes: Collection[NodeInfo]) -> dict[int, list[Retention]]:
        """Those that the pass may fill, by node. Under 0 are views whose node is in doubt."""
        for tensor_id, retention in list(self._of_views.items()):
            if retention.tensor is None:
                self._of_views.pop(tensor_id, None)
        # After a write in place, a tensor's new node has an edge to its old one.
        candidates = [retention for info in nodes for retention in info.retentions]
        candidates += self._of_views.values()
        candidates.sort(key=lambda retention: retention.event.id)
        graph = {info.id for info in nodes}
        found: dict[int, list[Retention]] = {}
        for retention in dict.fromkeys(candidates):
            if (tensor := retention.tensor) is None:
                continue
            is_lost = self.probe.graph.discover_tensor(tensor) is None
            if is_lost or retention.event.node in graph:
                retention.grad = self.probe.values.optional(_retained_grad(tensor))
                found.setdefault(0 if is_lost else retention.event.node, []).append(retention)
        return found

    def look_at(self, retentions: list[Retention], info: NodeInfo) -> None:
        for retention in retentions:
            if (tensor := retention.tensor) is None or (grad := _retained_grad(tensor)) is None:
                continue
            if _state(self.probe.values.outline(grad)) != _state(retention.grad):
                self.follow(tensor, at=info)
                retention.grad = self.changed("retained", tensor, retention.grad, inferred=True)


def _retained_grad(tensor: torch.Tensor) -> torch.Tensor | None:
    return tensor.grad if tensor.retains_grad else None  # else asking would give a warning


def _state(grad: TensorValue | None) -> tuple[int, int] | None:
    return None if grad is None else (grad.id, grad.version)
