"""Tensors that keep a gradient: tracked leaves, and those with `retain_grad`."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.part import Part, aside
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.graph import Known
    from teachgrad.debugger.capture.pytorch.probe import Probe
    from teachgrad.debugger.capture.pytorch.summaries import Notes


class Retention:
    def __init__(self, notes: Notes, event: events.Hook) -> None:
        self.notes = weakref.ref(notes)
        self.event = event
        self.grad: TensorValue | None = None  # when it was last looked at

    @property
    def tensor(self) -> torch.Tensor | None:
        notes = self.notes()
        return None if notes is None else notes()


class GradientProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._retentions: dict[int, Retention] = {}  # by the id of the tensor

    # Leaves

    def announce(self, tensor: torch.Tensor, at: events.Place | None, *, step: bool) -> None:
        """`requires_grad` is switched, or a leaf is seen with it for the first time."""
        values = self.probe.values
        values.notes(tensor).is_announced = True
        event = events.Tracking(values.tensor(tensor) if step else values.outline(tensor), at=at)
        self.recorder.emit(event, step=step)
        self.recorder.keep(event.tensor.id, "tracking", event)

    def stored(self, tensor: torch.Tensor, at: events.Place) -> None:
        """The program has put it in the variable that stands `at` that place."""
        notes = self.probe.values.notes(tensor)
        notes.stored_at = notes.stored_at or at
        is_news = tensor.requires_grad and not notes.is_announced
        base = internals.base_of(tensor)  # a view from `no_grad` is a leaf only in name
        if is_news and (base is None or not base.requires_grad) and tensor.is_leaf:
            self.announce(tensor, notes.stored_at, step=True)

    def leaf_found(self, leaf: torch.Tensor) -> None:
        """Tracking was switched on after it was stored. Its variable gives it a name."""
        notes = self.probe.values.notes(leaf)
        if notes.stored_at and not notes.is_announced:
            self.announce(leaf, notes.stored_at, step=False)

    def changed(
        self, how: str, tensor: torch.Tensor, before: TensorValue | None, *, inferred: bool = False
    ) -> TensorValue | None:
        """Tell of it if `.grad` is no longer as it was `before`."""
        values, grad = self.probe.values, tensor.grad
        if _state(None if grad is None else values.outline(grad)) == _state(before):
            return before
        self.probe.graph.meet([grad])
        after = values.optional(grad)
        event = events.GradChanged(how, values.outline(tensor), before, after, inferred=inferred)
        event.at = self.here()
        self.recorder.emit(event)
        return after

    # `retain_grad` is a hook in C++. What it did shows in `.grad`, once a node's turn has come.

    @aside
    def retained(self, tensor: torch.Tensor) -> None:
        self.follow(tensor, is_new=True)

    def follow(
        self, tensor: torch.Tensor, *, is_new: bool = False, at: Known | None = None
    ) -> None:
        """Declare its `retain_grad`, again if that has moved (`hook-stays-retain-moves`)."""
        if not (is_new or tensor.retains_grad):
            return
        values, known = self.probe.values, at or self.probe.graph.known_for(tensor)
        if known is None:
            return
        value = values.outline(tensor)
        earlier = self._retentions.get(value.id)
        if earlier and earlier.event.node == known.id:
            return
        event = events.Hook(self.recorder.new_id(), "retain_grad", "retain_grad", "user")
        event.node, event.output, event.tensor = known.id, value.output, value
        if earlier:
            event.moved_from = earlier.event.id
            self.recorder.drop(earlier.event.node, ("retained", earlier.event.output))
            earlier.event = event
        else:
            self._retentions[value.id] = Retention(values.notes(tensor), event)
        event.late = at is not None or not (earlier or is_new)
        event.at = None if event.late else self.here()
        self.recorder.emit(event, step=not event.late)
        self.recorder.keep(known.id, ("retained", event.output), event)

    def before_pass(self, graph: set[int]) -> dict[int, list[Retention]]:
        """Those that the pass may fill, by node. Under 0 are views whose node is in doubt."""
        found: dict[int, list[Retention]] = {}
        for tensor_id, retention in list(self._retentions.items()):
            if (tensor := retention.tensor) is None:
                self._retentions.pop(tensor_id, None)
                continue
            is_lost = self.probe.graph.meet_tensor(tensor) is None
            if is_lost or retention.event.node in graph:
                retention.grad = self.probe.values.optional(_retained_grad(tensor))
                found.setdefault(0 if is_lost else retention.event.node, []).append(retention)
        return found

    def look_at(self, retentions: list[Retention], known: Known) -> None:
        for retention in retentions:
            if (tensor := retention.tensor) is None or (grad := _retained_grad(tensor)) is None:
                continue
            if _state(self.probe.values.outline(grad)) != _state(retention.grad):
                self.follow(tensor, at=known)
                retention.grad = self.changed("retained", tensor, retention.grad, inferred=True)


def _retained_grad(tensor: torch.Tensor) -> torch.Tensor | None:
    return tensor.grad if tensor.retains_grad else None  # else asking would give a warning


def _state(grad: TensorValue | None) -> tuple[int, int] | None:
    return None if grad is None else (grad.id, grad.version)
