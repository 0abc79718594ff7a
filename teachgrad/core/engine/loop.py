"""The backward loop. `visit` is the whole order of hooks, on one screen."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING

from numpy import ndarray

from teachgrad.core import observer
from teachgrad.core.arrays.devices import CPU
from teachgrad.core.engine import anomaly
from teachgrad.core.engine.accumulate import AccumulateGrad, grad_lock
from teachgrad.core.engine.checks import check_grad, check_grads, fit
from teachgrad.core.engine.hooks import snapshot
from teachgrad.core.engine.modes import state

if TYPE_CHECKING:
    from teachgrad.core.engine.node import Grads, Node
    from teachgrad.core.engine.task import GraphTask
    from teachgrad.core.tensor import Tensor


def run_backward(task: GraphTask, seeds: Grads) -> None:
    modes = vars(state)
    outer = modes.copy()  # a hook may start a pass of its own (`passes-nest`)
    try:
        state.task, state.grad_enabled = task, task.create_graph  # `hooks-are-recorded`
        state.overrides_enabled = False  # to a formula, a saved subclass is a plain tensor
        task.start(seeds)
        while task.ready:
            task.current = node = heapq.heappop(task.ready)  # the newest (`latest-first`)
            visit(task, node, tuple(task.arrived.pop(node)))
            # What a hook switches on or off ends with the hook's node.
            modes["grad_enabled"] = task.create_graph
            modes["saved_tensor_hooks"] = outer["saved_tensor_hooks"]
        task.current = None  # no node is to blame if a callback fails
        for callback in task.callbacks:  # the list may grow meanwhile (`callbacks-at-the-end`)
            callback()
    except Exception:  # nothing further runs (`exceptions-abort-the-pass`)
        if anomaly.enabled and task.current is not None:
            anomaly.report_origin(task.current)
        raise
    finally:
        modes.update(outer)


def visit(task: GraphTask, node: Node, arrived: Grads) -> None:
    """All that happens at one node, once its gradients have arrived (`node-order`)."""
    probe = observer.active and observer.active.passes
    if probe:
        probe.node_reached(task, node, arrived)

    grads = arrived
    if node._tensor_hooks:
        grads = fire_tensor_hooks(node, grads)  # 1. Tensor.register_hook
    if node._retained:
        store_retained_grads(node, grads)  # 2. Tensor.retain_grad (`retains-grad-last`)
    if task.inputs is not None:
        if node not in task.to_run:  # grad() stops here (`grad-captures-at-the-door`)
            task.capture(node, grads)
            if probe:
                probe.node_captured(task, node, grads)
            return
        task.capture(node, arrived)  # the value from before step 1 (`capture-precedes-hooks`)

    if node._pre_hooks:
        grads = fire_pre_hooks(node, grads)  # 3. Node.register_prehook
    computed = node._backward(grads, task.to_reach)  # 4. the node
    sent = fit_to_inputs(node, computed) if computed else ()
    if probe:
        probe.node_ran(task, node, grads, sent)
    if node._post_hooks:
        sent = fire_post_hooks(node, sent, grads)  # 5. Node.register_hook

    if sent:  # a leaf's node has nothing to free or to send
        if not task.retain_graph:
            node._release()
        if anomaly.enabled:
            anomaly.check_for_nan(node, sent)
        task.send(node.next_functions, sent)
    if probe:
        probe.node_left(task, node, sent)


def fit_to_inputs(node: Node, grads: list[Tensor | None]) -> Grads:
    """Undo broadcasting and promotion, so that no formula has to (`fit-before-post-hooks`)."""
    for index, (target, output_nr) in enumerate(node.next_functions):
        grad = grads[index]
        if target is not None and grad is not None and (spec := target._specs[output_nr]):
            array = grad._array
            fits = array.shape == spec.shape and array.dtype is spec.array_type
            if not (fits and type(array) is ndarray and spec.device is CPU):
                grads[index] = fit(node, index, grad, spec)
    return tuple(grads)


def fire_tensor_hooks(node: Node, grads: Grads) -> Grads:
    """Tensor by tensor, even for an output that got no gradient (`sibling-outputs`)."""
    owner = node.variable if type(node) is AccumulateGrad else node
    for nr, table in node._tensor_hooks:
        for hook in snapshot("tensor", owner, table):
            returned = hook(grads[nr])  # the engine's own tensor (`gradients-are-not-copied`)
            if returned is not None and returned is not grads[nr]:
                check_grad(hook, grads[nr], returned)
                grads = (*grads[:nr], returned, *grads[nr + 1 :])  # `replacements-chain`
    return grads


def store_retained_grads(node: Node, grads: Grads) -> None:
    """This happens in `grad()` too (`grad-fills-retained`)."""
    for output_nr, keeper in list((node._retained or {}).items()):
        tensor, grad, probe = keeper(), grads[output_nr], observer.active
        if tensor is not None and grad is not None:
            with (
                grad_lock,
                probe.changing_grad("retained", tensor) if probe else observer.UNOBSERVED,
            ):
                kept = tensor._grad
                tensor._grad = grad._contiguous_copy() if kept is None else kept + grad


def fire_pre_hooks(node: Node, grads: Grads) -> Grads:
    for hook in snapshot("node_pre", node, node._pre_hooks):
        grads = check_grads(hook, grads, hook((*grads,)))  # a tuple of its own, which it may keep
    return grads


def fire_post_hooks(node: Node, sent: Grads, grads: Grads) -> Grads:
    for hook in snapshot("node_post", node, node._post_hooks):
        sent = check_grads(hook, sent, hook(sent, grads))
    return sent
