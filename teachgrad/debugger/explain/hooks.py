"""Hooks being registered, firing, being skipped and being removed."""

from __future__ import annotations

from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.explain.forward import rerun_by_checkpoint
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import HookHistory, NodeHistory, Span, enclosing
from teachgrad.debugger.replay.hook_kinds import FULL_BACKWARD, MODULE_BACKWARD, kind_of
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.describe import outcome_of

RESULT_RULES = {
    "forward_pre": "forward-results",
    "forward": "forward-results",
    "backward_pre": "pre-hook-replaces",
    "backward": "full-hook-replaces",
    **dict.fromkeys(("tensor", "node_pre", "node_post"), "replacements-chain"),
    **{
        f"{what}_registration": "registration-is-not-none"
        for what in ("parameter", "buffer", "module")
    },
}


def registered(moment: Moment, event: events.Hook) -> Explanation:
    kind, target = kind_of(event.kind), code(moment.names.target(event))
    if event.moved_from:
        text = (
            f"{target} has a new node, and `retain_grad` moves there: its `.grad` will be that of "
            "the newest value."
        )
        return Explanation(text, "hook-stays-retain-moves")
    if event.kind == "retain_grad":
        text = (
            f"{target} is no leaf, so it would get no `.grad`. Now it will keep one, stored after "
            "its tensor hooks, whenever those are registered."
        )
        return Explanation(text, "retain-grad-basics")
    text = f"{code(moment.names.hook(event.id))} becomes a {kind.title} on {target}"
    text = text.replace(" a unpack", " an unpack").replace(" a optim", " an optim")
    text += ", ahead of its others" if event.prepend else ""
    text += f". It will fire {kind.when}."
    node = moment.segment.nodes.get(event.node)
    if node and node.event.leaf and event.kind in ("node_pre", "node_post"):
        text += " A leaf's node lives only as long as some graph, or a variable, holds it."
        return Explanation(text, "accumulator-is-weak")
    return Explanation(text, kind.rule)


def removed(moment: Moment, event: events.Removed) -> Explanation:
    hook, name = moment.segment.hooks.get(event.hook), code(moment.names.hook(event.hook))
    if hook and hook.event.kind in ("pack", "unpack"):
        text = f"the block of {name} ends. Tensors packed inside it will still be unpacked its way."
        return Explanation(text, "pack-and-unpack")
    if hook and any(firing.first > moment.step for firing in hook.firings):
        if hook.event.kind in MODULE_BACKWARD:
            text = (
                f"{name} is removed, yet it will fire: an earlier call has already taken it along."
            )
            return Explanation(text, "bound-per-call")
        text = f"{name} is removed, yet it will fire once more: its list is already firing."
        return Explanation(text, "snapshot-per-list")
    return Explanation(f"{name} is removed through its handle, and will not fire again.", "handles")


def skipped(moment: Moment, event: events.Skipped) -> Explanation:
    node = moment.visited_node
    module = code(moment.names.module(node.wrapper.module if node and node.wrapper else 0))
    text = f"{code(moment.names.hook(event.hook))} is skipped. "
    if node and enclosing(node.span, events.Call) and not _output_wrappers(node):
        text += f"{module} returned no tracked tensor or tuple of them, so its output has no node "
        return Explanation(text + "to collect `grad_output`.", "grad-output-slots")
    text += f"This pass reached the input of {module} without crossing its output, so there is no "
    text += "`grad_output` to hand to it."
    is_again = node is not None and any(visit.last < moment.step for visit in node.visits)
    return Explanation(
        text, "full-hook-in-second-pass" if is_again else "full-hook-needs-both-wrappers"
    )


def _output_wrappers(input_wrapper: NodeHistory) -> list[int]:
    calls = enclosing(input_wrapper.span, events.Call)
    made = [each for each in calls[0].children if isinstance(each, events.Wrapper)] if calls else []
    return [each.node for each in made if each.side == "output"]


def fires(moment: Moment, event: events.Firing) -> Explanation:
    hook, span = moment.segment.hooks.get(event.hook), moment.segment.spans[event.id]
    if hook is None:
        return Explanation("a hook fires whose registration is not in the trace.")
    if hook.event.origin == "engine":
        return _engines_own(moment, hook)
    kind, names = kind_of(hook.event.kind), moment.names
    given, left, how = outcome_of(moment.segment, span)
    text = f"the {kind.title} {code(names.hook(event.hook))} on {code(names.target(hook.event))} "
    text += f"gets {brief(given)}" if kind.subject else "runs"
    if span.error and not span.error.startswith("_"):
        rule = "exceptions-abort-the-pass" if moment.running_pass else "always-call"
        return Explanation(f"{text} and raises {span.error}.", rule)
    if how == "replaced":
        text += f" and returns {brief(left)}."
    elif how == "mutated":
        text += f" and changes it in place, to {brief(left)}."
    else:
        text += " and returns None, which changes nothing." if kind.subject else "."

    remark, rule = _remark(moment, hook, span) or ("", "")
    if not rule and how == "mutated" and moment.visit and hook.event.kind != "post_accumulate":
        remark, rule = "Whoever else holds that tensor sees the change.", "gradients-are-not-copied"
    if not rule and how == "replaced":
        rule = RESULT_RULES.get(hook.event.kind, "")
    usual = "backward-order" if hook.event.kind in FULL_BACKWARD else kind.rule
    return Explanation(f"{text} {remark}".strip(), rule or usual)


def _remark(moment: Moment, hook: HookHistory, span: Span[events.Firing]) -> Explanation | None:
    """What is most worth knowing about this firing, if anything is out of the ordinary."""
    kind, history = hook.event.kind, moment.running_pass
    if hook.removed <= moment.step and kind != "unpack":
        if kind in MODULE_BACKWARD:
            return Explanation("It was removed, but only after this call.", "bound-per-call")
        return Explanation("It was removed, but its list had begun to fire.", "snapshot-per-list")
    if kind in ("forward", "forward_pre"):
        return _in_a_call(moment, hook, span)
    if history is None or moment.visit is None:
        return None
    if kind == "backward" and (remark := _full_hook(moment, span)):
        return remark
    roots = (moment.segment.nodes.get(root) for root, _ in history.opening.roots)
    node = moment.visited_node
    is_higher = node is not None and any(root and root.order > node.order for root in roots)
    if is_higher and hook.firings[0].first < history.span.first and kind != "unpack":
        rule = "full-hook-in-second-pass" if kind in FULL_BACKWARD else "refire-where-reached"
        return Explanation("It fires again, as this pass has come back into the first graph.", rule)
    if history.opening.create_graph and any(isinstance(e, events.Node) for e in span.children):
        return Explanation("What it computes becomes part of the new graph.", "hooks-are-recorded")
    return _at_a_node(moment, hook, span, moment.visit)


def _at_a_node(
    moment: Moment, hook: HookHistory, span: Span[events.Firing], visit: Span[events.Visit]
) -> Explanation | None:
    event, node = hook.event, moment.segment.nodes.get(visit.opening.node)
    others = moment.segment.hooks_on(node) if node else []
    retains = [h.event for h in others if h.event.kind == "retain_grad" and h.is_on(moment.step)]
    if event.kind == "node_pre" and retains and span.result is not None:
        kept = f"`{moment.names.target(retains[0])}.grad`"
        return Explanation(
            f"The node will use that, but {kept} is already stored.", "retains-grad-last"
        )
    if event.kind != "tensor":
        return None
    if span.opening.args == [None]:
        if any(grad is not None for grad in visit.opening.grads):
            return Explanation("Only another output of its node got a gradient.", "sibling-outputs")
        return Explanation("No gradient came, yet the node was reached.", "none-still-flows")
    if any(each.id < event.id and each.output == event.output for each in retains):
        return Explanation(
            "It was registered after `retain_grad`, yet runs first.", "retains-grad-last"
        )
    if visit.child(events.Captured):
        return Explanation("It runs though `grad()` will stop here.", "grad-captures-at-the-door")
    history = moment.running_pass
    if history and history.opening.function == "grad" and visit.opening.node in history.inputs:
        return Explanation("`grad()` has already taken its value here.", "capture-precedes-hooks")
    return None


def _in_a_call(moment: Moment, hook: HookHistory, span: Span[events.Firing]) -> Explanation | None:
    is_global, call = not hook.event.owner, span.parent
    if rule := rerun_by_checkpoint(moment):
        return Explanation("It fires a second time, as the checkpoint reruns its block.", rule)
    raised = call and call.error and _failed_before(moment, call)
    if raised and hook.event.kind == "forward":
        return Explanation("The call has failed, but this hook is `always_call`.", "always-call")
    if is_global and hook.event.kind == "forward" and len(span.opening.args) == 4:
        return Explanation("It is global, and sees the keywords too.", "global-with-kwargs")
    if is_global:
        return Explanation("It is global, so it goes before the module's own.", "forward-order")
    if hook.event.prepend:
        return Explanation("It was prepended, so it goes before earlier ones.", "forward-order")
    return None


def _failed_before(moment: Moment, call: Span[events.Opening]) -> bool:
    """An error is recorded where the engine first sees it, which may be after this hook."""
    segment = moment.segment
    earlier = segment.steps[call.first - segment.first : moment.step - segment.first]
    return any(isinstance(each, events.Raised) for each in earlier)


def _full_hook(moment: Moment, span: Span[events.Firing]) -> Explanation | None:
    node = moment.visited_node
    if node is None or node.wrapper is None or moment.running_pass is None:
        return None
    if node.wrapper.side == "output":
        text = "No input is tracked, so it fires now, before the module's own nodes have run."
        return Explanation(text, "no-tracked-input")
    outputs = _output_wrappers(node)
    if outputs and outputs[0] not in moment.running_pass.visits:
        text = "This pass did not cross the output: `grad_output` is left from an earlier one."
        return Explanation(text, "stale-grad-output")
    if span.result is None:
        return None
    return Explanation(
        "Everything upstream gets that; the module's parameters do not.", "full-hook-replaces"
    )


def _engines_own(moment: Moment, hook: HookHistory) -> Explanation:
    node = moment.visited_node
    kind = hook.event.kind
    if node and node.wrapper and kind == "node_post":
        which = "backward pre-hooks" if node.wrapper.side == "output" else "full backward hooks"
        module = code(moment.names.module(node.wrapper.module))
        text = f"the pass is at the {node.wrapper.side} of {module}. "
        return Explanation(
            f"{text}This post-hook of the engine's runs its {which}.", "two-wrapper-nodes"
        )
    if kind == "node_post":
        return Explanation(
            "this post-hook of the engine's runs a legacy backward hook.", "legacy-hook"
        )
    if kind == "tensor":
        text = "this tensor hook of the engine's counts the gradient towards a multi-grad hook."
        return Explanation(text, "multi-grad-modes")
    if kind not in ("pack", "unpack"):
        return Explanation(f"a {kind_of(kind).title} of the engine's own runs.", kind_of(kind).rule)
    if "cpu" in hook.event.name:
        return Explanation("`save_on_cpu` moves a saved tensor.", "pack-and-unpack")
    if kind == "unpack":
        text = (
            "the node needs a tensor that the checkpoint left out. The first such need in a pass "
            "reruns the block."
        )
    elif rerun_by_checkpoint(moment):
        text = "the rerun has rebuilt a saved tensor, and the checkpoint keeps it for its node."
    else:
        text = (
            "the next node would save this tensor. The checkpoint gives it a placeholder instead."
        )
    return Explanation(text, "non-reentrant-checkpoint")
