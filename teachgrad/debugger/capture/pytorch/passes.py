"""Backward passes. `backward()`, `grad()` and checkpoints all start one through the same object."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import torch

from teachgrad.debugger.capture.pytorch import internals
from teachgrad.debugger.capture.pytorch.doors import own_operations
from teachgrad.debugger.capture.pytorch.graph import Known, is_node
from teachgrad.debugger.capture.pytorch.hooks import Registration
from teachgrad.debugger.capture.pytorch.internals import Node
from teachgrad.debugger.capture.pytorch.part import Part, Patches, aside
from teachgrad.debugger.capture.pytorch.visits import Running
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import NOT_SEEN, Value

if TYPE_CHECKING:
    from teachgrad.debugger.capture.pytorch.probe import Probe

Grads = Sequence[torch.Tensor | None]


class Edge(NamedTuple):
    known: Known
    output: int
    holder: Node | torch.Tensor  # the node, or the leaf that it belongs to


class WatchedEngine:
    def __init__(self, engine: Any, passes: PassProbe) -> None:
        self._engine, self._passes = engine, passes

    def run_backward(self, *args: Any, **kwargs: Any) -> Any:
        passes = self._passes
        with ExitStack() as cleanup:
            running = passes.begin(cleanup, *args, **kwargs)
            try:
                with passes.probe.operations.watching():
                    result = self._engine.run_backward(*args, **kwargs)
            except BaseException as error:
                passes.fail(running, error)
                raise
            passes.end(running, result)
        return result

    def queue_callback(self, callback: Any) -> None:
        self._engine.queue_callback(self._passes.watch_callback(callback) or callback)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)


class PassProbe(Part):
    def __init__(self, probe: Probe) -> None:
        super().__init__(probe)
        self._under_way: list[Running] = []

    def install(self, patches: Patches) -> None:
        patches.replace(*internals.ENGINE, WatchedEngine(getattr(*internals.ENGINE), self))

    # A pass begins and ends

    @aside
    def begin(
        self,
        cleanup: ExitStack,
        tensors: Sequence[Any],
        grad_tensors: Grads,
        keep_graph: bool,
        create_graph: bool,
        inputs: Sequence[Any] = (),
        allow_unreachable: bool = False,
        accumulate_grad: bool = False,
    ) -> Running | None:
        probe = self.probe
        probe.spans.catch_up(grad_tensors)
        edges = [edge for each in (*tensors, *(inputs or ())) if (edge := self._edge(each))]
        if len(edges) < len(tensors) + len(inputs or ()):  # PyTorch is about to refuse this
            return None
        roots, wanted = edges[: len(tensors)], edges[len(tensors) :]
        cleanup.callback(edges.clear)  # until then a leaf keeps the node that it has now
        waiting = _edges_into([edge.known for edge in roots])
        to_reach = to_run = set(waiting)
        if wanted:
            to_reach = _leading_to({edge.known for edge in wanted} & to_reach, waiting)
            on_the_way = {each for each in to_reach if not to_reach.isdisjoint(each.inputs)}
            to_run = to_reach if accumulate_grad else on_the_way
        # A single root gets its gradient, even if it leads to none of the inputs.
        reached = [edge for edge in wanted if edge.known in to_reach] + roots * (len(roots) == 1)
        for edge in reached:
            if edge.known not in to_run:
                probe.doors.watch_capture(edge.known, edge.holder, cleanup)
        for each in inputs if accumulate_grad and inputs else ():
            if torch.is_tensor(each):  # `backward-inputs-runs-the-node`
                probe.gradients.follow(each, is_new=True)
        retentions = probe.gradients.before_pass({each.id for each in waiting})

        number = self.recorder.next_pass()
        opening = events.Pass(
            self.recorder.new_id(),
            number,
            "backward" if accumulate_grad else "grad",
            [(edge.known.id, edge.output) for edge in roots],
            probe.values.each(grad_tensors),
            [(edge.known.id, edge.output) for edge in wanted] or None,
            bool(keep_graph),
            bool(create_graph),
            [each.id for each in waiting if each not in to_reach],
            at=self.here(),
        )
        running = Running(probe, self.recorder.begin(opening), waiting, to_run, retentions)
        self._under_way.append(running)
        cleanup.callback(self._under_way.remove, running)
        return running

    def _edge(self, given: Any) -> Edge | None:
        graph = self.probe.graph
        if not torch.is_tensor(given):
            node = getattr(given, "node", None)
        elif given.requires_grad:
            node = graph.meet_tensor(given, up_to_date=True)  # the engine is about to ask, too
            if node is None and (known := graph.accumulator_of(given)):
                return Edge(known, 0, given)
            with suppress(RuntimeError), own_operations():
                node = given.grad_fn or torch.autograd.graph.get_gradient_edge(given).node
        else:
            return None
        if not is_node(node):
            return None
        graph.declare([node])
        return Edge(graph.known(node), given.output_nr, node)

    @aside
    def end(self, running: Running | None, result: Any) -> None:
        if running is not None:
            self._end(running, result, is_seen=True)

    def _end(self, running: Running, result: Any, *, is_seen: bool) -> None:
        running.leave_all()
        self.probe.spans.catch_up(result)
        end = events.End(running.opening.id, at=running.opening.at)
        if running.opening.function == "grad":
            end.result = self.probe.values.of(result) if is_seen else NOT_SEEN
        self.recorder.end(running.span, end, step=True)

    @aside
    def fail(self, running: Running | None, error: BaseException) -> None:
        if running is None:
            return
        is_from_python = bool(error.__traceback__ and error.__traceback__.tb_next)
        if running.enter_failed_visit() or is_from_python or running.opening.function != "grad":
            self.probe.spans.fail(running.span, error)
        else:  # the pass is complete, but has left an input without a gradient (`unused-inputs`)
            self._end(running, None, is_seen=False)
            self.probe.console.raised(error)

    @aside
    def watch_callback(self, callback: Any) -> Any:
        if internals.running_pass_id() < 0:  # PyTorch is about to refuse it
            return None
        watched = self.probe.hooks.loose(callback, "callback", self.probe.registrations.fresh())
        if running := self.running():
            watched.watched_as.before = running.enter_callbacks
        return watched

    def running(self, known: Known | None = None) -> Running | None:
        """A pass may run on any thread, and its id is known only once it has reached a node."""
        pass_id = internals.running_pass_id()
        for running in self._under_way[::-1]:
            if running.pass_id == pass_id:
                return running
        new = [each for each in self._under_way if each.pass_id is None and known in each.waiting]
        if not new:
            return None
        running = max(new[::-1], key=lambda each: each.started_by == threading.get_ident())
        running.pass_id = pass_id
        return running

    # What the engine does at a node shows in the hooks that it calls there, ours or the program's.

    def before_hook(self, registration: Registration, args: tuple[Any, ...]) -> None:
        kind = registration.event.kind
        if kind not in ("tensor", "post_accumulate", "node_pre", "node_post"):
            return
        node = internals.running_node()
        known = node and self.probe.graph.known(node)
        if known is None or (running := self.running(known)) is None:
            return
        if kind == "tensor":
            running.reach(known, {registration.event.output: args[0]}).hook_is_open = True
        elif kind == "node_pre":
            running.start(known, args[0])
        elif kind == "node_post":
            running.ran(known, *args[:2], has_post_hooks=True)
        else:
            running.accumulated()

    def tensor_hook_returned(self, output: int, changed: Value) -> None:
        if running := self.running():
            running.tensor_hook_returned(output, changed)

    @aside
    def node_starts(self, known: Known, grads: Grads) -> None:
        if running := self.running(known):
            running.start(known, grads)

    @aside
    def node_ends(self, known: Known, sent: Grads, grads: Grads) -> None:
        if running := self.running(known):
            running.ran(known, sent, grads, has_post_hooks=False)
            running.leave(known, sent)


def _edges_into(roots: list[Known]) -> Counter[Known]:
    """For each node behind the roots, how many other nodes' results it waits for."""
    counts = Counter(dict.fromkeys(roots, 0))
    frontier = list(counts)
    while frontier:
        for target in frontier.pop().inputs:
            if target not in counts:
                frontier.append(target)
            counts[target] += 1
    return counts


def _leading_to(goals: set[Known], graph: Counter[Known]) -> set[Known]:
    """The nodes on a path to one of the goals (`prune-to-inputs`)."""
    users = defaultdict(list)
    for known in graph:
        for target in known.inputs:
            users[target].append(known)
    found, frontier = set(goals), list(goals)
    while frontier:
        new = set(users[frontier.pop()]) - found
        found |= new
        frontier += new
    return found
