"""Records a student's engine, which has no code for that: its functions are wrapped by name."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from teachgrad._frames import origin_of
from teachgrad._version import VERSION
from teachgrad.debugger.capture.builder import TraceBuilder
from teachgrad.debugger.capture.builder.hooks import Registration
from teachgrad.debugger.capture.identities import Identities
from teachgrad.debugger.capture.recorder import Recorder, Span
from teachgrad.debugger.capture.recording import RecordingTo
from teachgrad.debugger.capture.settings import Settings
from teachgrad.debugger.capture.summaries import Describer, numbers_from
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.reader import TraceFile
from teachgrad.debugger.trace.values import Stats, TensorValue, to_number
from teachgrad.debugger.trace.writer import scratch_file
from teachgrad.debugger.tracing import Trace

Function = Callable[..., Any]

OBSERVED = ["node", "pass", "visit", "ran", "captured", "grad", "hook", "firing", "call", "end"]
OBSERVED += ["removed", "module", "exit"]
HOOKS = {
    "Tensor.register_hook": "tensor",
    "Node.register_prehook": "node_pre",
    "Node.register_hook": "node_post",
    "Module.register_full_backward_pre_hook": "backward_pre",
    "Module.register_full_backward_hook": "backward",
}


@contextmanager
def record(engine: ModuleType) -> Iterator[Trace]:
    """As `teachgrad.record()`, for a miniature."""
    probe_for = functools.partial(Probe, engine)
    recording_to = RecordingTo("miniature", VERSION, probe_for, lambda _: OBSERVED)
    trace, file = Trace(), scratch_file()
    try:
        with recording_to(file, Settings(), ""):
            yield trace
    finally:
        if file.tell():
            file.seek(0)
            trace._replay = Replay(TraceFile(file, "the recording"))


class Summaries(Describer[Any]):
    def __init__(self, engine: ModuleType, ids: Identities, settings: Settings) -> None:
        super().__init__(engine.Tensor, settings)
        self._id_of = ids.of

    def outline(self, tensor: Any) -> TensorValue:
        own = self._id_of(tensor)
        node = 0 if tensor.grad_fn is None else self._id_of(tensor.grad_fn)
        return TensorValue(own, own, tensor.shape, tracked=bool(tensor.requires_grad), node=node)

    def tensor(self, tensor: Any) -> TensorValue:
        value, elements = self.outline(tensor), tensor.array.ravel().tolist()
        if len(elements) <= self._max_elements:
            value.elements = numbers_from(elements)
        elif all(map(math.isfinite, elements)):
            value.stats = Stats(min(elements), max(elements), to_number(math.hypot(*elements)))
        return value

    def size(self, tensor: Any) -> int:
        return math.prod(tensor.shape)

    def forget_statistics(self) -> None:
        """None are kept."""


class Probe:
    """Each `_on_` method stands in for a function of the engine's, and gets that first."""

    def __init__(self, engine: ModuleType, recorder: Recorder) -> None:
        self.engine, self.recorder = engine, recorder
        self.ids = Identities(recorder)
        self.values = Summaries(engine, self.ids, recorder.settings)
        self.builder = TraceBuilder(recorder, self.ids, self.values, engine.Module)
        self._has_run: set[Span] = set()  # the visits in which the node ran
        self._calls: list[tuple[Any, list[int]]] = []  # a running module, and its wrapper nodes
        self._module_hooks: dict[int, list[events.Hook]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Nothing is unwrapped afterwards: the engine is loaded afresh for each run."""
        self._wrap("apply", self._on_apply)
        self._wrap("accumulate", self._on_accumulate)
        self._wrap("run_backward", self._on_run_backward)
        self._wrap("visit", self._on_visit)
        self._wrap("run_node", self._on_run_node)
        self._wrap("Tensor.__init__", self._on_new_tensor)
        self._wrap("Tensor.retain_grad", self._on_retain_grad)
        self._wrap("Module.__init__", self._on_new_module)
        self._wrap("Module.__call__", self._on_call)
        for name, kind in HOOKS.items():
            self._wrap(name, functools.partial(self._on_register, kind))
        try:
            yield
        finally:
            self.ids.clear()

    def _wrap(self, path: str, watcher: Function) -> None:
        kind, _, name = path.rpartition(".")
        owner = getattr(self.engine, kind) if kind else self.engine
        function = getattr(owner, name)
        setattr(owner, name, lambda *args, **kwargs: watcher(function, *args, **kwargs))

    @contextmanager
    def _within(self, span: Span) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.builder.abort(span, error, is_control_flow=False)
            raise

    # The graph

    def _on_new_tensor(self, initialise: Function, tensor: Any, *args: Any, **kwargs: Any) -> None:
        initialise(tensor, *args, **kwargs)
        if tensor.requires_grad:
            self.builder.tracking(
                tensor, self.values.tensor(tensor), self.recorder.here(), step=True
            )

    def _on_apply(self, apply: Function, op: Any, *inputs: Any, **settings: Any) -> Any:
        result = apply(op, *inputs, **settings)
        if not isinstance(result, self.engine.Tensor):
            raise TypeError(f"`apply` must return a Tensor, not {type(result).__name__}")
        if result.grad_fn is not None:
            event = self._describe(result.grad_fn)
            event.outputs, event.at = self.values.each([result]), self.recorder.here()
            event.module, event.made_by, event.made_in = self.builder.makers()
            self.builder.node(event, result.grad_fn, [result])
            if event.name == "BackwardHookFunctionBackward":
                self._note_border(event.id)
        return result

    def _describe(self, node: Any) -> events.Node:
        if not isinstance(node, self.engine.Node):
            raise TypeError(f"a node was expected here, not {type(node).__name__}")
        edges = [(self._node_id(target), number) for target, number in node.next_functions]
        event = events.Node(self.ids.of(node), type(node).__name__, -1, edges)
        if isinstance(node, self.engine.AccumulateGrad):
            event.leaf = self.values.tensor(node.variable)
            return event
        event.sequence = node.sequence
        for name, value in (node.saved or {}).items():
            name = "mat2" if (event.name, name) == ("MmBackward0", "other") else name
            if isinstance(value, self.engine.Tensor):
                event.saved.append(
                    events.Saved(name, self.values.tensor(value), value.array.nbytes)
                )
            else:
                event.settings |= self.values.settings([(name, value)])
        return event

    def _node_id(self, node: Any) -> int:
        """A leaf's node is declared when first met."""
        if node is None:
            return 0
        if not (isinstance(node, self.engine.Node) and self.recorder.knows(self.ids.of(node))):
            self.builder.node(self._describe(node), node)
        return self.ids.of(node)

    def _on_accumulate(self, accumulate: Function, tensor: Any, grad: Any) -> None:
        before = self.values.optional(tensor.grad)
        accumulate(tensor, grad)
        if not isinstance(tensor.grad, self.engine.Tensor | None):
            raise TypeError(f"a `.grad` must be a Tensor, not {type(tensor.grad).__name__}")
        how = "accumulated" if tensor.grad_fn is None else "retained"
        after = self.values.optional(tensor.grad)
        event = events.GradChanged(how, self.values.outline(tensor), before, after)
        self.builder.tensor_event(event, tensor)

    # Passes

    def _on_run_backward(self, run_backward: Function, task: Any) -> None:
        targets = task.targets
        span = self.builder.passes.begin(
            self.recorder.next_pass(),
            [(self._node_id(task.root), 0)],
            [task.seed],
            None if targets is None else [(self._node_id(each), 0) for each in targets],
            [self._node_id(node) for node in task.waiting if node not in task.to_reach],
            accumulates=targets is None,
            retain_graph=task.retain_graph,
            create_graph=task.create_graph,
        )
        with self._within(span):
            run_backward(task)
        result = targets and self.values.of(tuple(map(task.captured.get, targets)))
        self.builder.passes.end(span, result)

    def _on_visit(self, visit: Function, task: Any, node: Any, arrived: Any) -> None:
        passes, around = self.builder.passes, self.recorder.thread.span
        assert around is not None
        span = passes.begin_visit(
            around, self._node_id(node), [arrived], self.values.each([arrived])
        )
        was_ready, had_saved = list(task.ready), bool(node.saved)
        with self._within(span):
            visit(task, node, arrived)
        if span not in self._has_run and task.targets is not None:
            taken = [task.captured.get(node)]
            passes.captured(span, taken, self.values.each(taken))
        else:
            self._has_run.discard(span)
            ready = [self._node_id(each) for each in task.ready if each not in was_ready]
            passes.end_visit(span, None, ready, had_saved)

    def _on_run_node(self, run_node: Function, task: Any, node: Any, grad: Any) -> Any:
        sent, span = run_node(task, node, grad), self.recorder.thread.span
        if span is not None and isinstance(span.opening, events.Visit):
            self._has_run.add(span)
            self.builder.passes.ran(span, [grad], sent, bool(node.post_hooks))
        return sent

    # Hooks

    def _on_register(self, kind: str, register: Function, owner: Any, hook: Function) -> Any:
        hooks, caller = self.builder.hooks, sys._getframe(2).f_code.co_filename
        event = hooks.describe(hook, kind, origin_of(caller))
        registration = Registration(event)

        def firing(*args: Any) -> Any:
            span = hooks.begin_firing(registration, hook, args, self.values.each(args))
            with self._within(span):
                returned = hook(*args)
            hooks.end_firing(span, returned, None)
            return returned

        handle = register(owner, firing)
        event.at = self.recorder.here()
        if kind == "tensor":
            event.tensor, event.node = self.values.outline(owner), self._node_id(owner.grad_fn)
        elif kind.startswith("node"):
            event.node = self._node_id(owner)
        else:
            event.owner = self.builder.modules.id_of(owner)
            self._module_hooks.setdefault(event.owner, []).append(event)
        hooks.declare(registration)
        remove = handle.remove

        def remove_and_report() -> None:
            remove()
            hooks.remove(registration)
            if event in self._module_hooks.get(event.owner, ()):
                self._module_hooks[event.owner].remove(event)

        handle.remove = remove_and_report
        return handle

    def _on_retain_grad(self, retain_grad: Function, tensor: Any) -> None:
        retain_grad(tensor)
        if tensor.grad_fn is not None:
            node, value = self._node_id(tensor.grad_fn), self.values.outline(tensor)
            self.builder.hooks.retain_grad(node, value, None, late=False)

    # Modules

    def _on_new_module(self, initialise: Function, module: Any) -> None:
        initialise(module)
        self.builder.modules.created(module)

    def _on_call(self, call: Function, module: Any, input: Any) -> Any:
        span = self.builder.modules.begin_call(module, [input], {}, False, self.recorder.here())
        self._calls.append((module, []))
        try:
            with self._within(span):
                output = call(module, input)
        finally:
            self._calls.pop()
        self.builder.end(span, output)
        return output

    def _note_border(self, node: int) -> None:
        """Of a call's two wrapper nodes, the first is at its input."""
        if not self._calls:
            return
        module, borders = self._calls[-1]
        side, kind = ("output", "backward_pre") if borders else ("input", "backward")
        hooks = self._module_hooks.get(self.ids.of(module), [])
        borders.append(node)
        self.builder.modules.wrapper(node, side, module, [h.id for h in hooks if h.kind == kind])
