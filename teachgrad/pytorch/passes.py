"""Backward passes. `backward()`, `grad()` and checkpoints all start one through the same object."""

from __future__ import annotations

import threading
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import torch

from teachgrad.pytorch import internals
from teachgrad.pytorch.graph import Known
from teachgrad.pytorch.hooks import Registration
from teachgrad.pytorch.internals import Node
from teachgrad.pytorch.part import Part, Patches, aside
from teachgrad.pytorch.tables import OWN, Own
from teachgrad.pytorch.visits import Running
from teachgrad.recording import events
from teachgrad.recording.values import Value

if TYPE_CHECKING:
    from teachgrad.pytorch.probe import Probe

Grads = Sequence[torch.Tensor | None]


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
        self._stand_ins: Sequence[torch.Tensor] = ()  # the n-th is the n-th output of its node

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
        probe, graph = self.probe, self.probe.graph
        probe.spans.catch_up(grad_tensors)
        roots, wanted = [[self._edge(each) for each in side] for side in (tensors, inputs or ())]
        nodes = [node for node, _ in roots + wanted]
        if None in nodes:  # PyTorch is about to refuse this
            return None
        graph.declare(nodes, [each for each in (*tensors, *inputs) if torch.is_tensor(each)])
        cleanup.callback(nodes.clear)  # until then a leaf keeps the node that it has now
        waiting = _edges_into([graph.known(node) for node, _ in roots])
        to_reach = to_run = set(waiting)
        if wanted:
            goals = {graph.known(node) for node, _ in wanted} & to_reach
            to_reach = _leading_to(goals, waiting)
            on_the_way = {each for each in to_reach if not to_reach.isdisjoint(each.inputs)}
            to_run = to_reach if accumulate_grad else on_the_way
        for (node, _), given in zip(wanted, inputs or (), strict=True):
            if graph.known(node) in to_reach - to_run:
                self._watch_capture(node, cleanup)
            elif accumulate_grad and torch.is_tensor(given):  # `backward-inputs-runs-the-node`
                probe.gradients.follow(given, is_new=True)
        retentions = probe.gradients.before_pass({each.id for each in to_reach})

        number = self.recorder.next_pass()
        opening = events.Pass(
            self.recorder.new_id(),
            number,
            "backward" if accumulate_grad else "grad",
            [(graph.known(node).id, output) for node, output in roots],
            probe.values.each(grad_tensors),
            [(graph.known(node).id, output) for node, output in wanted] or None,
            bool(keep_graph),
            bool(create_graph),
            [each.id for each in waiting if each not in to_reach],
            at=self.here(),
        )
        running = Running(probe, self.recorder.begin(opening), waiting, to_run, retentions)
        self._under_way.append(running)
        cleanup.callback(self._under_way.remove, running)
        return running

    def _edge(self, given: Any) -> tuple[Node | None, int]:
        if not torch.is_tensor(given):
            return getattr(given, "node", None), getattr(given, "output_nr", 0)
        if not given.requires_grad:
            return None, 0
        self.probe.graph.meet([given], up_to_date=True)  # the engine is about to ask, too
        try:
            with _own_operations():
                node = given.grad_fn or given.view_as(given).grad_fn.next_functions[0][0]
        except RuntimeError:
            return None, 0
        return node, given.output_nr

    @aside
    def end(self, running: Running | None, result: Any) -> None:
        if running is not None:
            running.leave_all()
            self.probe.spans.catch_up(result)
            opening = running.opening
            value = self.probe.values.of(result) if opening.function == "grad" else None
            self.recorder.end(running.span, events.End(opening.id, value, at=opening.at), step=True)

    @aside
    def fail(self, running: Running | None, error: BaseException) -> None:
        if running is not None:
            running.enter_failed_visit()
            self.probe.spans.fail(running.span, error)

    @aside
    def watch_callback(self, callback: Any) -> Any:
        if internals.running_pass_id() < 0:  # PyTorch is about to refuse it
            return None
        watched = self.probe.hooks.loose(callback, "callback", self.probe.registrations.fresh())
        if running := self._running():
            watched.watched_as.before = running.enter_callbacks
        return watched

    def _running(self, known: Known | None = None) -> Running | None:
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
        if known is None or (running := self._running(known)) is None:
            return
        if kind == "tensor":
            running.reach(known, {registration.event.output: args[0]}).hook_is_open = True
        elif kind == "node_pre":
            running.start(known, args[0])
        elif kind == "node_post":
            running.ran(known, *args[:2], has_post_hooks=True)
        else:
            running.accumulated()

    def gradient_now(self, output: int, grad: Value) -> None:
        if running := self._running():
            running.gradient_now(output, grad)

    @aside
    def node_starts(self, known: Known, grads: Grads) -> None:
        if running := self._running(known):
            running.start(known, grads)

    @aside
    def node_ends(self, known: Known, sent: Grads, grads: Grads) -> None:
        if running := self._running(known):
            running.ran(known, sent, grads, has_post_hooks=False)
            running.leave(known, sent)

    # Only tensor hooks see a gradient before other tensor hooks do, or one that `grad()` captures.

    def watch_door(self, node: Node) -> None:
        known = self.probe.graph.known(node)
        if known.has_door:
            return
        known.has_door = True
        if len(self._stand_ins) < known.width:
            with _own_operations():
                stand_ins = torch.empty(known.width, device="cpu", requires_grad=True)
                self._stand_ins = stand_ins.unbind()
        for output in range(known.width):
            table: internals.Table = OrderedDict()
            self.probe.tables.put(table, OWN, Own(partial(self._at_door, output), known))
            internals.hook_output(node, self._stand_ins[output], table)

    def _watch_capture(self, node: Node, cleanup: ExitStack) -> None:
        known = self.probe.graph.known(node)
        if not known.is_leaf:
            self.watch_door(node)
            return
        leaf, key = node.variable, -self.recorder.new_id()  # other threads may want it too
        if (table := getattr(leaf, internals.TENSOR_HOOKS)) is None:
            setattr(leaf, internals.TENSOR_HOOKS, table := OrderedDict())
            cleanup.callback(_drop_if_empty, leaf)
        table[key] = Own(partial(self._at_door, 0), known)
        cleanup.callback(table.pop, key, None)

    @aside
    def _at_door(self, output: int, known: Known, grad: torch.Tensor | None) -> None:
        if running := self._running(known):
            running.at_door(known, output, grad)


def _drop_if_empty(leaf: torch.Tensor) -> None:
    with internals.no_function_overrides():
        if not getattr(leaf, internals.TENSOR_HOOKS):
            setattr(leaf, internals.TENSOR_HOOKS, None)


@contextmanager
def _own_operations() -> Iterator[None]:
    with torch.inference_mode(False), torch.enable_grad(), internals.no_dispatch_overrides():
        yield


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
