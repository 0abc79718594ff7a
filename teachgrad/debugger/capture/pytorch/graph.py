"""Nodes. PyTorch does not announce one, so it is declared when something leads to it.

Where it was made is known all the same: PyTorch numbers its nodes, and the probe notes which
numbers were handed out at each place.
"""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.hooks import Target
from teachgrad.debugger.capture.pytorch.internals import Node
from teachgrad.debugger.capture.pytorch.part import Part
from teachgrad.debugger.capture.pytorch.registering import JUST_LOOKING
from teachgrad.debugger.capture.pytorch.tables import OWN, Own
from teachgrad.debugger.capture.spans import makers_in
from teachgrad.debugger.capture.summaries import MAX_DEPTH, MAX_ITEMS
from teachgrad.debugger.trace import events

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe

REMEMBERED_BIRTHS = 200_000  # most of those that stay unclaimed are of nodes that have died


class Known:
    """What the probe knows of a node. The node keeps this alive, and not the other way round."""

    def __init__(self, node_id: int) -> None:
        self.id = node_id
        self.inputs: list[Known] = []  # one per edge that leads somewhere
        self.width = 1  # how many outputs it has
        self.unseen: dict[int, int] = {}  # an output whose tensor has not shown up -> its id
        self.is_declared = self.is_leaf = self.is_custom = self.saves = self.has_door = False

    def target(self) -> Target:
        return Target(self)


class Birth(NamedTuple):
    at: events.Place | None
    span: int
    makers: tuple[int, int, int]


class Clock:
    """One thread's numbering of nodes."""

    def __init__(self) -> None:
        self.next: int = internals.next_sequence_number()
        self.births: dict[int, Birth] = {}


class _Clocks(threading.local):
    def __init__(self) -> None:
        self.own = Clock()


class GraphProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self.clocks = _Clocks()

    def note_new_nodes(self, at: events.Place | None = None) -> None:
        """All since the last call were made `at` one place, by default the one that is running."""
        clock, now = self.clocks.own, internals.next_sequence_number()
        if now == clock.next:
            return
        span = self.recorder.thread.span
        birth = Birth(at or self.here(), span.opening.id if span else 0, makers_in(span))
        clock.births.update(dict.fromkeys(range(clock.next, now), birth))
        clock.next = now
        if len(clock.births) > REMEMBERED_BIRTHS:
            newer = itertools.islice(clock.births.items(), REMEMBERED_BIRTHS // 2, None)
            clock.births = dict(newer)

    # From tensors to nodes

    def known(self, node: Node) -> Known:
        """A node takes no weak reference, but its table of pre-hooks lives as long as it does."""
        table = node.register_prehook(JUST_LOOKING)
        if type(own := table.get(OWN)) is not Own:
            own = Own(self.probe.passes.node_starts, Known(self.ids.of(table)))
            self.probe.tables.put(table, OWN, own)
        return own.known

    def node_of(self, tensor: torch.Tensor, *, up_to_date: bool = False) -> Node | None:
        """None also for a view of changed memory: asking could give it a new node, and so change
        the order of a pass (`views-are-rebuilt`)."""
        if not tensor.requires_grad:
            return None
        if not up_to_date and self.may_be_stale(tensor):
            return None
        try:
            return tensor.grad_fn
        except RuntimeError:  # a view that may not be changed was. The program will hear of it
            return None

    def may_be_stale(self, tensor: torch.Tensor) -> bool:
        if internals.base_of(tensor) is None or not (version := internals.version_of(tensor)):
            return False
        return self.probe.values.notes(tensor).up_to_date_at != int(version)

    def known_for(self, tensor: torch.Tensor) -> Known | None:
        node = self.node_of(tensor)
        return None if node is None else self.known(node)

    def accumulator_of(self, leaf: torch.Tensor) -> Known | None:
        """If it has one that is declared. Asking PyTorch would use up a number."""
        reference = self.probe.values.notes(leaf).accumulator
        known = reference and reference()
        return known if known and self.recorder.knows(known.id) else None

    # Declaring

    def meet(self, values: Iterable[Any], *, up_to_date: bool = False) -> None:
        """Declare all that leads to the tensors among `values`."""
        tensors = [tensor for tensor in tensors_in(values) if tensor.requires_grad]
        if not tensors:
            return
        bases = [base for tensor in tensors if (base := internals.base_of(tensor)) is not None]
        nodes = [self.node_of(tensor, up_to_date=up_to_date) for tensor in tensors]
        if up_to_date:
            for tensor in tensors:
                self.probe.values.note_up_to_date(tensor)
        self.declare([node for node in nodes if node is not None], bases + tensors)
        for tensor in tensors:
            self.probe.registrations.adopt_those_on(tensor)
            self.probe.gradients.follow(tensor)

    def meet_tensor(self, tensor: torch.Tensor, *, up_to_date: bool = False) -> Node | None:
        self.meet([tensor], up_to_date=up_to_date)
        return self.node_of(tensor)

    def declare(self, nodes: Iterable[Node], tensors: Iterable[torch.Tensor] = ()) -> None:
        new: dict[Known, Node] = {}
        stack = list(nodes)  # no recursion: the graph may be very deep
        while stack:
            node = stack.pop()
            if not (known := self.known(node)).is_declared and known not in new:
                new[known] = node
                stack += [target for target, _ in node.next_functions if target is not None]
        if not new:
            return
        self.note_new_nodes()
        self.recorder.allow_cut()
        saved = {known: list(internals.saved_by(node)) for known, node in new.items()}
        kept = [tensor for each in saved.values() for _, tensor in each if tensor is not None]
        shown = [each for each in (*kept, *tensors) if each.requires_grad]
        results = {(self.known_for(each), each.output_nr): each for each in shown}
        for known, node in sorted(new.items(), key=lambda pair: _turn(pair[1])):
            self._declare(known, node, results, saved[known])

    def _declare(
        self,
        known: Known,
        node: Node,
        results: dict[tuple[Known | None, int], torch.Tensor],
        saved: list[tuple[str, torch.Tensor | None]],
    ) -> None:
        probe, values = self.probe, self.probe.values
        event = events.Node(known.id, _name_of(node), _turn(node))
        for target, number in node.next_functions:
            if target is not None:
                known.inputs.append(self.known(target))
            event.edges.append((0 if target is None else known.inputs[-1].id, number))
        known.is_declared, known.is_leaf = True, event.sequence < 0
        if known.is_leaf:
            values.notes(node.variable).accumulator = weakref.ref(known)
            probe.gradients.leaf_found(node.variable)
            event.leaf = values.kept(node.variable)
        else:
            outputs = internals.outputs_of(node)
            known.width = len(outputs)
            for number, output in enumerate(outputs):
                tensor = results.get((known, number))
                seen = values.optional(tensor)
                event.outputs.append(seen or values.unseen(known, number, output))
            self._place(event)
        settings = dict(internals.settings_of(node))
        for name, tensor in saved:
            if tensor is not None and values.is_python_number(name, tensor):
                with internals.no_dispatch_overrides():
                    settings[name] = tensor.item()
            else:
                event.saved.append(values.saved(name, tensor))
        event.settings = values.settings(sorted(settings.items()))
        known.saves = bool(saved)
        known.is_custom = isinstance(node, torch.autograd.function.FunctionCtx)
        self.recorder.emit(event, step=not (event.late or known.is_leaf))
        self.recorder.keep(event.id, "node", event)

        after = node.register_hook(JUST_LOOKING)
        probe.tables.put(after, OWN, Own(probe.passes.node_ends, known))
        probe.hooks.adopt(node.register_prehook(JUST_LOOKING), "node_pre", known.target)
        probe.hooks.adopt(after, "node_post", known.target)
        if known.is_leaf:
            probe.registrations.adopt_those_on(node.variable)

    def _place(self, event: events.Node) -> None:
        """It is late if the span in which it was made has ended, or if nobody saw that."""
        birth, span = self.clocks.own.births.pop(event.sequence, None), self.recorder.thread.span
        event.late = birth is None or birth.span != (span.opening.id if span else 0)
        if birth is not None:
            event.at, (event.module, event.made_by, event.made_in) = birth.at, birth.makers


def _name_of(node: Node) -> str:
    name = type(node).__name__
    return str(node.name()).rpartition("::")[2] if name == "CppFunction" else name


def _turn(node: Node) -> int:
    return -1 if type(node).__name__ == "AccumulateGrad" else internals.sequence_number(node)


def is_node(value: Any) -> bool:
    return hasattr(type(value), "register_prehook") and hasattr(type(value), "next_functions")


def tensors_in(
    values: Iterable[Any], depth: int = 0, limit: int | None = MAX_ITEMS
) -> Iterator[torch.Tensor]:
    """Looking as far as a description does, and like that, running no code of the user's."""
    for value in values:
        kind = type(value)
        if issubclass(kind, torch.Tensor):
            yield value
        elif depth <= MAX_DEPTH and issubclass(kind, tuple | list | dict):
            base: Any = tuple if issubclass(kind, tuple) else list
            items = dict.values(value) if issubclass(kind, dict) else base.__iter__(value)
            yield from tensors_in(list(itertools.islice(items, limit)), depth + 1, limit)
