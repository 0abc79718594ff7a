"""The backward loop. `visit` is the whole order of hooks, on one screen."""

from __future__ import annotations

from typing import TYPE_CHECKING

from teachgrad.core import observer
from teachgrad.core.engine import anomaly
from teachgrad.core.engine.accumulate import AccumulateGrad, grad_lock
from teachgrad.core.engine.checks import check_grad, check_grads, fit_to_inputs
from teachgrad.core.engine.hooks import snapshot
from teachgrad.core.engine.modes import state

if TYPE_CHECKING:
    from teachgrad.core.engine.hooks import HookTable
    from teachgrad.core.engine.node import Grads, Node
    from teachgrad.core.engine.task import GraphTask


def run_backward(task: GraphTask, seeds: Grads) -> None:
    outer = state.task, state.grad_enabled  # a hook may start a pass of its own (`passes-nest`)
    try:
        state.task, state.grad_enabled = task, task.create_graph  # `hooks-are-recorded`
        task.start(seeds)
        while task.ready:
            task.current, arrived = task.pop_newest()
            visit(task, task.current, arrived)
        task.current = None  # no node is to blame if a callback fails
        for callback in task.callbacks:  # the list may grow meanwhile (`callbacks-at-the-end`)
            callback()
    except Exception:  # nothing further runs (`exceptions-abort-the-pass`)
        if anomaly.enabled and task.current is not None:
            anomaly.report_origin(task.current)
        raise
    finally:
        state.task, state.grad_enabled = outer


def visit(task: GraphTask, node: Node, arrived: Grads) -> None:
    """All that happens at one node, once its gradients have arrived (`node-order`)."""
    probe = observer.active and observer.active.passes
    if probe:
        probe.node_reached(task, node, arrived)

    grads = fire_tensor_hooks(node, arrived)  # 1. Tensor.register_hook
    if node._retained:
        store_retained_grads(node, grads)  # 2. Tensor.retain_grad (`retains-grad-last`)

    if node not in task.to_run:  # grad() stops here (`grad-captures-at-the-door`)
        task.capture(node, grads)
        if probe:
            probe.node_captured(task, node, grads)
        return
    if task.captures:
        task.capture(node, arrived)  # the value from before step 1 (`capture-precedes-hooks`)

    if node._pre_hooks:
        grads = fire_pre_hooks(node, grads)  # 3. Node.register_prehook
    sent = fit_to_inputs(node, node._backward(grads, task.wanted_from(node)))  # 4. the node
    if probe:
        probe.node_ran(task, node, grads, sent)
    if node._post_hooks:
        sent = fire_post_hooks(node, sent, grads)  # 5. Node.register_hook

    if not task.retain_graph:
        node._release()
    if anomaly.enabled:
        anomaly.check_for_nan(node, sent)
    task.send(node.next_functions, sent)
    if probe:
        probe.node_left(task, node, sent)


def fire_tensor_hooks(node: Node, grads: Grads) -> Grads:
    """Tensor by tensor, even for an output that got no gradient (`sibling-outputs`)."""
    if type(node) is AccumulateGrad:
        return _fire_for_output(node.variable, node.variable._backward_hooks, grads, 0)
    for output_nr, table in node._tensor_hooks:
        grads = _fire_for_output(node, table, grads, output_nr)
    return grads


def _fire_for_output(owner: object, table: HookTable | None, grads: Grads, output_nr: int) -> Grads:
    for hook in snapshot("tensor", owner, table):
        returned = hook(grads[output_nr])  # the engine's own tensor (`gradients-are-not-copied`)
        if returned is not None:  # the next hook sees the replacement (`replacements-chain`)
            check_grad(hook, grads[output_nr], returned)
            grads = (*grads[:output_nr], returned, *grads[output_nr + 1 :])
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
        grads = check_grads(hook, grads, hook(grads))
    return grads


def fire_post_hooks(node: Node, sent: Grads, grads: Grads) -> Grads:
    for hook in snapshot("node_post", node, node._post_hooks):
        sent = check_grads(hook, sent, hook(sent, grads))
    return sent
