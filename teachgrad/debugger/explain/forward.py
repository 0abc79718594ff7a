"""Steps that build the graph: leaves, nodes, writes, cuts and the calls of modules."""

from __future__ import annotations

from itertools import takewhile

from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import NodeHistory, enclosing
from teachgrad.debugger.replay.hook_kinds import PER_CALL
from teachgrad.debugger.replay.numbers import brief, brief_all, tensors_in
from teachgrad.debugger.text import count, listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.views.describe import operation_of

ORDINALS = ("forward", "first", "second", "third", "fourth")


def derivative(order: int) -> str:
    return f"{ORDINALS[order] if order < len(ORDINALS) else f'order-{order}'} derivative"


def rerun_by_checkpoint(moment: Moment) -> str:
    """The rule of the checkpoint that is running its block again, if one is."""
    for span in moment.span.outwards() if moment.span else ():
        opening = span.opening
        if isinstance(opening, events.Firing) and (hook := moment.segment.hooks.get(opening.hook)):
            if (hook.event.kind, hook.event.origin) == ("unpack", "engine"):
                return "non-reentrant-checkpoint"
        elif isinstance(opening, events.Visit):
            is_checkpoint = moment.names.node_type(opening.node) == "CheckpointFunctionBackward"
            return "reentrant-checkpoint" if is_checkpoint else ""
    return ""


def tracking(moment: Moment, event: events.Tracking) -> Explanation:
    name = code(moment.names.tensor(event.tensor))
    if not event.tensor.tracked:
        node = moment.segment.nodes.get(moment.segment.leaf_nodes.get(event.tensor.id, 0))
        visits = node.visits if node and node.born <= moment.step else []
        is_late = any(visit.first > moment.step for visit in visits)
        rule = "frozen-late" if is_late else "untracked-gets-no-grad"
        return Explanation(f"{name} is frozen: no pass will write its `.grad`.", rule)
    text = f"{name} requires grad, so it is tracked: each operation on it will leave a node behind."
    return Explanation(text, "leaves-keep-gradients")


def node_made(moment: Moment, event: events.Node) -> Explanation:
    names, history = moment.names, moment.segment.nodes[event.id]
    name, variable = code(event.name), names.variable(event.id)
    result = code(variable) if variable else "the result"
    if history.wrapper:
        text = (
            f"{code(names.module(history.wrapper.module))} has backward hooks, so the call passes "
        )
        text += (
            f"its {history.wrapper.side} through an identity node, where they can wait for a pass."
        )
        return Explanation(text, "two-wrapper-nodes")
    if rule := rerun_by_checkpoint(moment):
        text = f"the checkpointed block is running again, and records {name} in the middle of "
        return Explanation(text + "backward to rebuild what the first run did not keep.", rule)
    if event.made_by:
        work, rule = _recorded_work(moment, event)
        text = (
            f"with `create_graph`, {work} is recorded like any code. {name} is a new node in the "
        )
        return Explanation(
            f"{text}graph of the {derivative(history.order)}.{_saving(moment, history)}", rule
        )
    if event.name == "CopySlices":
        text = (
            f"a view was changed in place, and with it its base. So {result} gets a `CopySlices` "
            "node, which holds the operation."
        )
        return Explanation(text, "copy-slices")
    tensor = history.tensor()
    if event.name == "AsStridedBackward0" and tensor and tensor.version:
        text = f"this view's memory has been written to, so its old node is out of date. {result} "
        return Explanation(text + "gets a new one, on its base's newest node.", "views-are-rebuilt")
    if tensor and _was_just_written(moment, tensor.id):
        text = f"after the write {result} has a new node, {name}. Its old node stands behind that, "
        return Explanation(
            text + "and keeps any hooks of the old value.", "hook-stays-retain-moves"
        )
    if event.name == "CheckpointFunctionBackward":
        text = "the block ran with grad mode off. This one node stands for all of it, and keeps "
        return Explanation(text + "only its inputs.", "reentrant-checkpoint")
    sources = listed(dict.fromkeys(code(names.edge(*edge)) for edge in event.edges if edge[0]))
    text = f"{result} gets the node {name}, which will send gradients back to {sources}."
    if event.name.endswith("Backward"):
        text += " It is the `ctx` of a custom Function."
        return Explanation(text + _saving(moment, history), "ctx-is-the-node")
    leaves_one_out = bool(event.saved) and any(not node for node, _ in event.edges)
    rule = "save-only-what-is-needed" if leaves_one_out else "ops-leave-nodes"
    return Explanation(text + _saving(moment, history), rule)


def _recorded_work(moment: Moment, event: events.Node) -> Explanation:
    """Which part of a visit made this node."""
    names, span = moment.names, moment.span
    if span and isinstance(span.opening, events.Firing):
        return Explanation(f"the hook {code(names.hook(span.opening.hook))}", "hooks-are-recorded")
    before = takewhile(lambda each: each is not event, span.children if span else ())
    if any(isinstance(each, events.Ran) for each in before):
        return Explanation("the sum of two gradients for one tensor", "gradients-have-graphs")
    work = f"the formula of {code(names.node(event.made_by))}"
    if event.name in ("CloneBackward0", "CopyBackwards", "AddBackward0") and _fills_grad(moment):
        work = "the update of a `.grad`"
    return Explanation(work, "gradients-have-graphs")


def _fills_grad(moment: Moment) -> bool:
    following = moment.segment.steps[(at := moment.step + 1 - moment.segment.first) : at + 1]
    return any(isinstance(each, events.GradChanged) for each in following)


def _was_just_written(moment: Moment, tensor: int) -> bool:
    index = moment.step - moment.segment.first
    recent = moment.segment.steps[max(0, index - 3) : index]
    return any(isinstance(each, events.Written) and each.tensor.id == tensor for each in recent)


def _saving(moment: Moment, node: NodeHistory) -> str:
    own = {each.id for each in tensors_in(node.event.outputs)}
    storages = {each.storage for each in tensors_in(node.event.outputs)}
    kept = []
    for saved in node.event.saved:
        if saved.value is None:
            kept.append(f"what a pack hook made of its `{saved.name}`")
        elif saved.value.id in own or (saved.name == "result" and saved.value.storage in storages):
            kept.append("its own result")
        else:
            name = moment.names.memory(saved.value)
            kept.append(code(name) if name else f"its `{saved.name}`")
    return f" For that it saves {listed(dict.fromkeys(kept))}." if kept else ""


def tangent(moment: Moment, event: events.Tangent) -> Explanation:
    names = moment.names
    given = [
        brief(each) + (f" of {code(name)}" if (name := names.known(value.id)) else "")
        for value, each in zip(event.inputs, event.given, strict=False)
        if isinstance(value, TensorValue) and each is not None
    ]
    result = next((names.known(each.id) for each in tensors_in(event.outputs)), "")
    text = f"forward mode takes the tangent{'s' * (len(given) > 1)} {listed(given)} through "
    text += f"{code(operation_of(event))}. {code(result) if result else 'The result'} gets "
    return Explanation(f"{text}the tangent {brief_all(event.tangents)}.", "tangents-run-forwards")


def written(moment: Moment, event: events.Written) -> Explanation:
    tensor = event.tensor
    text = f"{code(event.operation)} overwrites {code(moment.names.tensor(tensor))}, which is now "
    text += f"{brief(tensor)}, at version {tensor.version}."
    savers = [
        code(moment.names.node(node.event.id))
        for node in moment.segment.nodes.values()
        if node.born < moment.step < min(node.gone, node.freed[0])
        and any(s.value and s.value.storage == tensor.storage for s in node.event.saved)
    ]
    if savers and not moment.running_pass:
        text += f" {listed(savers)} saved this memory before the write, and still needs it."
        return Explanation(text, "version-checked-on-use")
    # The version matters to later nodes only if the tensor is part of a graph.
    return Explanation(text, "version-counter" if tensor.node else "")


def cut(moment: Moment, event: events.Cut) -> Explanation:
    name = code(moment.names.tensor(event.tensor))
    if event.how == "no_grad":
        text = (
            f"{name} is tracked, but grad mode is off, so {code(event.operation)} leaves no node. "
            "No gradient can come back this way."
        )
        return Explanation(text, "no-grad-records-nothing")
    text = (
        f"{code(event.how)} gives the memory of {name} without its node, so no gradient comes back"
    )
    if event.how == "data":
        text += " this way. It has a version of its own: a write through it goes unnoticed."
    else:
        text += " this way."
    return Explanation(text, "detach-cuts-the-graph")


def transfer(moment: Moment, event: events.Transfer) -> Explanation:
    name, source, target = code(moment.names.tensor(event.tensor)), event.tensor, event.result
    text = f"{name} is copied from {source.device} to {target.device}"
    text += ", and the program waits for the GPU." if target.device == "cpu" else "."
    if source.tracked and target.node:
        text += " The copy is no leaf: its gradient will make the same trip backwards."
    return Explanation(text)


def call(moment: Moment, event: events.Call) -> Explanation:
    segment, name = moment.segment, code(moment.names.module(event.module))
    hooks = segment.hooks_of(event.module) + segment.hooks_of(0)
    active = sum(hook.is_on(moment.step) and hook.event.kind in PER_CALL for hook in hooks)
    if event.direct:
        lost = f"Its {count(active, 'hook')} will not run." if active else "No hook can run."
        text = f"`forward` of {name} is called directly. {lost}"
        return Explanation(text, "forward-order" if active else "", "A direct")
    if rule := rerun_by_checkpoint(moment):
        return Explanation(f"{name} is called again, as the checkpoint reruns its block.", rule)
    text = f"{name} is called with {brief_all(event.args)}"
    if event.kwargs:
        text += f" and the keywords {listed(map(code, event.kwargs))}"
    if any(each.batch for each in tensors_in(event.args)):
        return Explanation(f"{text}, once for them all.", "vmap-runs-once")
    if not active:
        return Explanation(f"{text}.")
    hooked = f"{count(active, 'hook')} on it take part." if active != 1 else "Its hook takes part."
    in_forward = [hook for hook in hooks if hook.event.kind in ("forward_pre", "forward")]
    is_ordered = any(hook.is_on(moment.step) for hook in in_forward)
    return Explanation(f"{text}. {hooked}", "forward-order" if is_ordered else "bound-per-call")


def forward_starts(moment: Moment, event: events.Forward) -> Explanation:
    calls = enclosing(moment.span, events.Call)
    text = f"`forward` gets {brief_all(event.args)}"
    text += "".join(f", `{key}`={brief(value)}" for key, value in list(event.kwargs.items())[:4])
    firings = (
        [each for each in calls[0].children if isinstance(each, events.Firing)] if calls else []
    )
    spans = [moment.segment.spans[each.id] for each in firings if each.step < moment.step]
    if any(span.result is not None for span in spans):
        return Explanation(text + ", which is what the pre-hooks returned.", "forward-results")
    return (
        Explanation(text + ", after the pre-hooks.", "forward-order")
        if spans
        else Explanation(text + ".")
    )


def assigned(moment: Moment, event: events.Assigned) -> Explanation:
    owner = code(moment.names.module(event.module))
    is_hooked = any(
        hook.is_on(moment.step) and hook.event.kind == f"{event.role}_registration"
        for hook in moment.segment.hooks_of(0)
    )
    if not event.member:
        text = f"{owner} now has no {event.role} `{event.name}`."
        clause = "" if event.role == "parameter" else "as a buffer"
        return Explanation(text, "registering-none" if is_hooked else "", clause)
    text = f"{owner} stores the {event.role} `{event.name}`"
    path = moment.names.known(event.member)
    if path and not path.endswith("." + event.name):
        text += f", which is also {code(path)}"
    if not is_hooked:
        return Explanation(text + ".")
    return Explanation(text + ", as the registration hooks left it.", "registration-routes")
