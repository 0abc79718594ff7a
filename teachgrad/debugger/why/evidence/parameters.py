"""For each leaf tensor: whether it got gradients, and whether it was updated."""

from __future__ import annotations

from dataclasses import dataclass

from teachgrad.debugger.replay.numbers import non_finite, stats_of
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.why.evidence.bounded import BoundedDict


@dataclass
class Leaf:
    tensor: TensorValue  # as it was last seen
    name: str
    made_at: events.Place | None = None
    module: int = 0  # the one that holds it
    is_parameter: bool = False  # a module or an optimizer holds it
    gradients: int = 0  # how many it has had
    was_nonzero: bool = False  # one of them was not all zeros, or had no numbers in the trace
    was_updated: bool = False  # it changed after its first gradient
    updated_at: events.Place | None = None


class Leaves:
    def __init__(self) -> None:
        self.by_id: BoundedDict[int, Leaf] = BoundedDict()
        # An optimizer stepped and left no write in the trace, as PyTorch's fused ones do.
        self.has_unseen_updates = False
        # Several parameters may be views of one buffer, so a storage has a list.
        self._not_updated: BoundedDict[int, list[Leaf]] = BoundedDict()

    def read(self, event: events.Event, segment: Segment) -> None:
        match event:
            case events.Assigned(role="parameter", value=TensorValue() as tensor):
                leaf = self._leaf(tensor, segment)
                leaf.is_parameter, leaf.module = True, event.module
                leaf.made_at = leaf.made_at or event.at
            case events.Tracking():
                leaf = self._leaf(event.tensor, segment)
                leaf.made_at = leaf.made_at or event.at
            case events.OptimizerStep():
                is_silent = segment.spans[event.id].child(events.Written) is None
                self.has_unseen_updates |= is_silent and bool(self._not_updated)
                for tensor in event.idle:
                    self._leaf(tensor, segment).is_parameter = True
            case events.GradChanged() if not event.tensor.node:
                leaf = self._leaf(event.tensor, segment)
                if event.after:
                    self._add_gradient(leaf, event.after, segment)
            case events.Written():
                for leaf in self._not_updated.pop(event.tensor.storage, ()):
                    leaf.was_updated, leaf.updated_at = True, event.at
                    leaf.is_parameter |= _is_in_a_step(event, segment)

    def _leaf(self, tensor: TensorValue, segment: Segment) -> Leaf:
        leaf = self.by_id.get(tensor.id)
        if leaf is None:
            leaf = self.by_id[tensor.id] = Leaf(tensor, segment.names.tensor(tensor))
        # This also shows an update that left no event, such as `p.data = new`.
        before = leaf.tensor.storage, leaf.tensor.version
        if leaf.gradients and before != (tensor.storage, tensor.version):
            leaf.was_updated = True
        leaf.tensor = tensor
        return leaf

    def _add_gradient(self, leaf: Leaf, grad: TensorValue, segment: Segment) -> None:
        if not leaf.gradients:
            leaf.name = segment.names.tensor(leaf.tensor)  # its model is complete by now
            self._not_updated.setdefault(leaf.tensor.storage, []).append(leaf)
        leaf.gradients += 1
        leaf.was_nonzero = leaf.was_nonzero or not is_all_zeros(grad)


def is_all_zeros(tensor: TensorValue) -> bool:
    """False too if the trace does not have its numbers."""
    stats = stats_of(tensor)
    return stats is not None and stats.min == stats.max == 0 and not non_finite(tensor)


def _is_in_a_step(event: events.Event, segment: Segment) -> bool:
    span = segment.spans.get(event.span)
    return span is not None and isinstance(span.opening, events.OptimizerStep)
