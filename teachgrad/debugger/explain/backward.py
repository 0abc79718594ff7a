"""The steps of a backward pass, apart from its hooks."""

from __future__ import annotations

import bisect
import math
from dataclasses import replace

from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.explain.forward import derivative, rerun_by_checkpoint
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import (
    Delivery,
    NodeHistory,
    PassHistory,
    enclosing,
    sent_by,
)
from teachgrad.debugger.replay.numbers import brief, brief_all, same_numbers, tensors_in
from teachgrad.debugger.text import count, listed, listed_as
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue, Value
from teachgrad.debugger.views.describe import taken


def pass_starts(moment: Moment, event: events.Pass) -> Explanation:
    names = moment.names
    roots = listed(code(names.edge(*root)) for root in event.roots)
    text = f"pass {event.number} starts at {roots}, with the gradient {brief_all(event.seeds)}."
    if event.create_graph:
        text += " With `create_graph`, its own arithmetic will be recorded as a new graph."
    if len(enclosing(moment.span, events.Pass)) > 1:
        text += " It is nested: the pass around it waits until this one ends."
        return Explanation(text, rerun_by_checkpoint(moment) or "passes-nest")
    if any(seed.batch for seed in tensors_in(event.seeds)):
        return Explanation(f"{text} One pass serves them all.", rule_of_batch(moment, event))
    if event.inputs is not None:
        text += f" It asks only for {listed(code(names.edge(*edge)) for edge in event.inputs)}"
        pruned = listed(code(names.node(node)) for node in event.pruned)
        text += f", so it leaves out {pruned}." if pruned else "."
        return Explanation(
            text, "gradients-have-graphs" if event.create_graph else "prune-to-inputs"
        )
    nodes = [moment.segment.nodes.get(node) for node, _ in event.roots]
    if order := max((node.order for node in nodes if node), default=0):
        text += f" Its root is part of a {derivative(order)}, so this is a {derivative(order + 1)}."
        return Explanation(text, "refire-where-reached")
    if event.create_graph:
        return Explanation(text, "gradients-have-graphs")
    if all(isinstance(seed, TensorValue) and seed.elements == [1] for seed in event.seeds):
        return Explanation(text, "pass-starts-with-one")
    if any(math.prod(seed.shape) > 1 for seed in tensors_in(event.seeds)):
        return Explanation(text, "root-checks", "you must supply")
    return Explanation(text)


def rule_of_batch(moment: Moment, opening: events.Pass) -> str:
    """Why a pass has a batch of gradients: its root is a batch, or they are a Jacobian's rows."""
    roots = (moment.segment.nodes.get(node) for node, _ in opening.roots)
    values = tensors_in(value for root in roots if root for value in root.event.outputs)
    return "vmap-runs-once" if any(each.batch for each in values) else "batched-gradients"


def node_reached(moment: Moment, event: events.Visit) -> Explanation:
    history, node = moment.running_pass, moment.segment.nodes.get(event.node)
    if history is None or node is None:
        return Explanation(f"the pass reaches a node with {brief_all(event.grads)}.")
    found = _why_now(moment, event, history, node)
    span = moment.segment.spans[event.id]
    if span.last == span.first and sent_by(span):
        sending = _sending(moment, node, sent_by(span))
        return replace(found, text=f"{found.text} It sends {sending}.")
    return found


def _why_now(
    moment: Moment, event: events.Visit, history: PassHistory, node: NodeHistory
) -> Explanation:
    names, grads = moment.names, brief_all(event.grads)
    name = code(names.node(event.node))
    deliveries = history.deliveries.get(event.node, [])
    if all(grad is None for grad in event.grads):
        return Explanation(
            f"{name} got only None, and is visited all the same.", "none-still-flows"
        )
    if node.freed[0] <= moment.step and moment.segment.spans[event.id].error:
        text = f"{name} is reached again, but pass {node.freed[1]} dropped what it had saved."
        return Explanation(text, "freed-per-node")
    if event.node in history.inputs and not moment.segment.spans[event.id].child(events.Captured):
        if history.opening.function == "grad":
            text = f"{name} is an input, but must also run, as another lies behind it. So `grad()` "
            return Explanation(
                f"{text}takes {grads} now, before any hook.", "capture-precedes-hooks"
            )
        if not node.event.leaf:
            text = f"{name} is in `inputs`. It gets {grads}, and unlike in `grad()` it will run."
            return Explanation(text, "backward-inputs-runs-the-node")
    if len(deliveries) > len({each.output for each in deliveries}):
        parts = listed(f"{brief(each.value)} from {_sender(moment, each)}" for each in deliveries)
        text = f"{name} waited for its {len(deliveries)} gradients: {parts}. They sum to {grads}."
        is_root = any(not each.sender for each in deliveries)
        return Explanation(text, "wait-for-all-consumers", "A root" if is_root else "")
    roots = [moment.segment.nodes.get(root) for root, _ in history.opening.roots]
    earlier = [visit for visit in node.visits if visit.first < moment.step]
    if earlier and not node.event.leaf and any(root and root.order > node.order for root in roots):
        senders = [moment.segment.nodes.get(each.sender) for each in deliveries]
        is_entrance = any(each and each.order > node.order for each in senders)
        how = (
            "the derivative used its result"
            if is_entrance
            else "it lies behind a result that the derivative used"
        )
        text = f"{name} belongs to the earlier graph, and gets {grads}. This pass "
        return Explanation(f"{text}reaches it again, since {how}.", "refire-where-reached")
    if rivals := history.queue(moment.step)[0]:
        return _among_rivals(moment, node, rivals, f"{name} gets {grads}.")
    origins = dict.fromkeys(_sender(moment, each) for each in deliveries)
    text = f"{name} gets {grads} from {listed(origins)}."
    if node.wrapper:
        return Explanation(text)
    if any(hook.is_on(moment.step) for hook in moment.segment.hooks_on(node)):
        return Explanation(text, "node-order")
    if node.event.leaf or not moment.segment.spans[event.id].child(events.Ran):
        return Explanation(text)
    return _rule_of_running(moment, node, text)


def _rule_of_running(moment: Moment, node: NodeHistory, text: str) -> Explanation:
    """`text`, with the rule that gave this node's results their values."""
    history = moment.running_pass
    if history and any(each in history.pruned for each in node.inputs):
        text += " What no input needs is not computed."
        return Explanation(text, "prune-to-inputs", "A built-in node")
    if node.wrapper or node.event.leaf:
        return Explanation(text)
    is_custom = node.event.name.endswith("Backward")
    return Explanation(text, "backward-result" if is_custom else "chain-rule")


def _among_rivals(moment: Moment, node: NodeHistory, rivals: list[int], start: str) -> Explanation:
    nodes = moment.segment.nodes

    def named(ids: list[int]) -> str:
        return listed_as(ids, lambda each: code(moment.names.node(each)))

    if not node.event.leaf:
        numbers = listed_as(rivals, lambda each: f"#{nodes[each].event.sequence}")
        text = f"{start} {named(rivals)} could run too, but this one was made later: "
        return Explanation(f"{text}#{node.event.sequence}, against {numbers}.", "latest-first")
    leaves = bisect.bisect(rivals, False, key=lambda each: not nodes[each].event.leaf)
    if others := named(rivals[leaves:]):
        start += f" As a leaf's node it goes ahead of {others}."
    if tied := named(rivals[:leaves]):
        start += f" It ties with {tied}, and the heap happens to yield it first."
    return Explanation(start, "leaves-jump-the-queue", "" if others else "Ready leaves tie")


def _sender(moment: Moment, delivery: Delivery) -> str:
    return code(moment.names.node(delivery.sender)) if delivery.sender else "the start of the pass"


def _sending(moment: Moment, node: NodeHistory, sent: list[Value]) -> str:
    pairs = node.along_edges(sent)
    parts = (f"{brief(value)} to {code(moment.names.edge(*edge))}" for edge, value in pairs)
    return listed(parts) or "nothing"


def node_runs(moment: Moment, event: events.Ran) -> Explanation:
    node = moment.segment.nodes.get(event.node)
    text = f"{code(moment.names.node(event.node))} has run on {brief_all(event.grads)}"
    if moment.visit and not all(map(same_numbers, moment.visit.opening.grads, event.grads)):
        text += ", as its hooks left it"
    if node is None:
        return Explanation(text + ".")
    text += f". Its result is {_sending(moment, node, event.sent)}."
    return _rule_of_running(moment, node, text)


def captured(moment: Moment, event: events.Captured) -> Explanation:
    node = moment.segment.nodes.get(event.node)
    name = code(moment.names.node(event.node))
    if moment.running_pass and event.node not in moment.running_pass.inputs:
        return Explanation(
            f"{name} leads to none of the inputs, so it does not run.", "prune-to-inputs"
        )
    grads = brief_all(taken(moment.segment, event))
    text = f"`grad()` takes {grads} here. It needs nothing further back, so {name} does not run"
    hooks = moment.segment.hooks_on(node) if node else []
    silent = [
        code(moment.names.hook(hook.event.id))
        for hook in hooks
        if hook.is_on(moment.step) and hook.event.kind not in ("tensor", "retain_grad")
    ]
    text += f", and neither does {listed(silent)}." if silent else "."
    if node and node.event.leaf:
        text += " `.grad` is not touched."
    return Explanation(text, "grad-captures-at-the-door", "its other hooks" if silent else "")


def grad_changed(moment: Moment, event: events.GradChanged) -> Explanation:
    grad, after = f"`{moment.names.tensor(event.tensor)}.grad`", brief(event.after)
    if event.how == "retained":
        return _retained(moment, event, grad)
    if event.how == "cleared":
        return Explanation(
            f"{grad} is cleared, so the next pass starts it afresh.", "accumulate-in-place"
        )
    if event.how != "accumulated":
        return Explanation(f"the program sets {grad} to {after}.")
    if event.before is None:
        return Explanation(f"{grad} was None, and becomes {after}.", "leaves-keep-gradients")
    text = f"{grad} already held {brief(event.before)}. The new gradient is added, making {after}."
    has_graph = event.after is not None and event.after.tracked
    return Explanation(text, "accumulate-in-place", "create_graph" if has_graph else "")


def _retained(moment: Moment, event: events.GradChanged, grad: str) -> Explanation:
    text = f"`retain_grad` stores {grad} = {brief(event.after)}"
    if isinstance(event.before, TensorValue):
        text += f", adding to the {brief(event.before)} that it held"
    node = moment.visited_node
    hooks = [h for h in moment.segment.hooks_on(node) if h.is_on(moment.step)] if node else []
    asked = max((hook.event.id for hook in hooks if hook.event.kind == "retain_grad"), default=0)
    on_tensor = [hook.event.id for hook in hooks if hook.event.kind == "tensor"]
    runs = moment.visit is not None and not moment.visit.child(events.Captured)
    on_node = [hook.event.id for hook in hooks if hook.event.kind == "node_pre" and runs]
    if on_tensor:
        text += f", after {'the' if len(on_tensor) == 1 else 'all'} tensor hook"
        text += "s" * (len(on_tensor) > 1)
    if later := [code(moment.names.hook(each)) for each in on_tensor if each > asked]:
        text += f", even {listed(later)}, registered later"
    text += "."
    if on_node:
        text += (
            f" The {'pre-hook comes' if len(on_node) == 1 else 'pre-hooks come'} too late for it."
        )
    if not (on_tensor or on_node) and moment.running_pass:
        if moment.running_pass.opening.function == "grad":
            return Explanation(text + " It does so even in `grad()`.", "grad-fills-retained")
        return Explanation(text, "retain-grad-basics")
    return Explanation(text, "retains-grad-last", "" if on_tensor else "Node pre-hooks")


def pass_ends(moment: Moment, event: events.End) -> Explanation:
    history = moment.segment.passes.get(event.id)
    if history is None:
        return Explanation("what began above ends here.")
    opening = history.opening
    visited = count(len(history.visits), "node")
    text = f"no node is ready, so pass {opening.number} ends, after {visited}."
    if event.result is not None:
        text += f" `grad()` returns {brief(event.result)}."
    if opening.create_graph:
        made = sum(n.event.made_in == opening.number for n in moment.segment.nodes.values())
        text += f" It recorded {count(made, 'new node')}, through which a later pass can go."
        return Explanation(text, "gradients-have-graphs")
    nodes = (moment.segment.nodes.get(each) for each in history.visits)
    if not any(node and node.event.saved for node in nodes):
        return Explanation(text)
    if opening.retain_graph:
        return Explanation(text + " With `retain_graph`, saved tensors remain.", "freed-per-node")
    return Explanation(text + " Those that ran have dropped their saved tensors.", "freed-per-node")
