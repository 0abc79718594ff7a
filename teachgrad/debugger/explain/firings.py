"""A hook firing: what it gets, what it does with that, and why it fires now."""

from __future__ import annotations

from dataclasses import replace

from teachgrad.debugger.explain.backward import rule_of_batch
from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.explain.forward import rerun_by_checkpoint
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import (
    HookHistory,
    Span,
    wrappers_beside,
)
from teachgrad.debugger.replay.hook_code import code_of
from teachgrad.debugger.replay.hook_kinds import FULL_BACKWARD, MODULE_BACKWARD, kind_of
from teachgrad.debugger.replay.numbers import (
    brief,
    brief_exactly,
    same_numbers,
    shape_of,
    tensors_in,
)
from teachgrad.debugger.text import listed
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group, TensorValue, Value
from teachgrad.debugger.views.describe import change_in_place, outcome_of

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

# For the kinds of hook that their rule's first sentence is not about: words of the one that is.
CLAUSES = {"post_accumulate": "post-accumulate", "load_state_dict": "Post-hooks"}


def fires(moment: Moment, event: events.Firing) -> Explanation:
    hook, span = moment.segment.hooks.get(event.hook), moment.segment.spans[event.id]
    if hook is None:
        return Explanation("a hook fires whose registration is not in the trace.")
    if hook.origin == "engine":
        return _engines_own(moment, hook)
    kind, names = kind_of(hook.event.kind), moment.names
    text = f"the {kind.title} {code(names.hook(event.hook))} on {code(names.target(hook.event))} "
    text += _getting(moment, event)
    if span.error and not span.error.startswith("_"):
        rule = "exceptions-abort-the-pass" if moment.running_pass else ""
        return Explanation(f"{text}. It raises {span.error}.", rule)
    text += _doing(moment, hook, span)
    found = _remark(moment, hook, span) or _usual_rule(moment, hook, span)
    return replace(found, text=f"{text} {found.text}".strip())


def _getting(moment: Moment, event: events.Firing) -> str:
    kind = moment.segment.kind_of_hook(event.hook)
    arguments = kind.arguments(event)
    if "name" in arguments:  # a registration hook
        return f"gets {brief(kind.given(event))} for the name {arguments['name']}"
    if "grad_output" in kind.parameters or kind.subject == "output":
        shown = [name for name in arguments if name not in ("module", "kwargs")]
        return "gets " + listed(f"`{name}` {brief_exactly(arguments[name])}" for name in shown)
    return f"gets {brief_exactly(kind.given(event))}" if kind.subject else "runs"


def _doing(moment: Moment, hook: HookHistory, span: Span[events.Firing]) -> str:
    """The rest of the sentence: what the hook returns, changes or stores."""
    kind = kind_of(hook.event.kind)
    given, left, how = outcome_of(moment.segment, span)
    if how == "replaced":
        text = f" and returns {_returned(span)}"
        if hook.event.kind.endswith("_registration"):
            text += f", which is stored instead{_change(given, left)}"
        elif hook.event.kind in ("backward", "legacy_backward", "node_post", "forward"):
            text += f" in place of `{kind.subject}`"
    elif how == "mutated":
        name, _, after = change_in_place(moment.segment, span)
        text = f" and changes `{name}` in place, to {brief(after)}"
    elif hook.event.kind in RESULT_RULES:
        text = f" and returns None, so `{kind.subject}` is not replaced"
    else:
        text = ""
    stores = code_of(moment.segment, hook.event.id).stores
    return f"{text}. Its code stores into {listed(map(code, stores))}." if stores else f"{text}."


def _change(old: Value, new: Value) -> str:
    """How the member that a registration hook returned differs from the one that it got."""
    if not (isinstance(old, TensorValue) and isinstance(new, TensorValue)):
        return ""
    if (old.id, old.version) == (new.id, new.version):
        return ": it is the same tensor"
    facts = {
        "shape": (shape_of(old), shape_of(new)),
        "dtype": (old.dtype, new.dtype),
        "device": (old.device, new.device),
        "`requires_grad`": (old.tracked, new.tracked),
    }
    changes = [f"{name} goes from {a} to {b}" for name, (a, b) in facts.items() if a != b]
    if (old.elements or old.stats) and not same_numbers(old, new):
        changes.append("the numbers differ")
    return f": {listed(changes)}" if changes else ": it is another tensor"


def _returned(span: Span[events.Firing]) -> str:
    result = span.result
    is_tuple = isinstance(result, Group) and result.type == "tuple"
    return f"the tuple {brief_exactly(result)}" if is_tuple else brief_exactly(result)


def _usual_rule(moment: Moment, hook: HookHistory, span: Span[events.Firing]) -> Explanation:
    """For a firing with nothing out of the ordinary: the rule for its result, or for its turn."""
    kind, how = hook.event.kind, outcome_of(moment.segment, span)[2]
    if how == "mutated" and moment.visit and kind != "post_accumulate":
        text = "Whoever else holds that tensor sees the change."
        return Explanation(text, "gradients-are-not-copied")
    if how == "replaced" and kind in RESULT_RULES:
        siblings = span.parent.children if span.parent else []
        is_chained = any(
            isinstance(each, events.Firing)
            and each.id != span.opening.id
            and moment.segment.kind_of_hook(each.hook) == kind_of(kind)
            for each in siblings
        )
        if is_chained or RESULT_RULES[kind] != "replacements-chain":
            return Explanation("", RESULT_RULES[kind])
    if kind in FULL_BACKWARD:
        return Explanation("", "backward-order")
    return Explanation("", kind_of(kind).rule, CLAUSES.get(kind, ""))


def _remark(moment: Moment, hook: HookHistory, span: Span[events.Firing]) -> Explanation | None:
    """What is most worth knowing about this firing, if anything is out of the ordinary."""
    kind, history = hook.event.kind, moment.running_pass
    if hook.removed <= moment.step and kind != "unpack":
        if kind in MODULE_BACKWARD:
            return Explanation(
                "It was removed, but only after this call.", "bound-per-call", "Removing"
            )
        return Explanation("It was removed, but its list had begun to fire.", "snapshot-per-list")
    if any(each.batch for each in tensors_in(span.opening.args)):
        rule = rule_of_batch(moment, history.opening) if history else "vmap-runs-once"
        return Explanation("It fires once for the whole batch.", rule)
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
        text = "It fires again, as this pass has come back into the first graph."
        if kind in FULL_BACKWARD:
            return Explanation(text, "full-hook-in-second-pass", "crosses both")
        return Explanation(text, "refire-where-reached")
    if history.opening.create_graph and any(isinstance(e, events.Node) for e in span.children):
        return Explanation("What it computes becomes part of the new graph.", "hooks-are-recorded")
    return _at_a_node(moment, hook, span, moment.visit)


def _at_a_node(
    moment: Moment, hook: HookHistory, span: Span[events.Firing], visit: Span[events.Visit]
) -> Explanation | None:
    event, node = hook.event, moment.segment.nodes.get(visit.opening.node)
    others = moment.segment.hooks_on(node, "retain_grad") if node else []
    retains = [h.event for h in others if h.is_on(moment.step)]
    if event.kind == "node_pre" and retains and span.result is not None:
        kept = f"`{moment.names.target(retains[0])}.grad`"
        return Explanation(
            f"The node will use that, but {kept} is already stored.",
            "retains-grad-last",
            "Node pre-hooks",
        )
    if event.kind != "tensor":
        return None
    if span.opening.args == [None]:
        if any(grad is not None for grad in visit.opening.grads):
            return Explanation("Only another output of its node got a gradient.", "sibling-outputs")
        return Explanation(
            "No gradient came, yet the node was reached.", "none-still-flows", "tensor hooks"
        )
    if any(each.id < event.id and each.output == event.output for each in retains):
        return Explanation(
            "It was registered after `retain_grad`, yet runs first.", "retains-grad-last"
        )
    if visit.child(events.Captured):
        return Explanation(
            "It runs though `grad()` will stop here.", "grad-captures-at-the-door", "Tensor hooks"
        )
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
        return Explanation(
            "It was prepended, so it goes before earlier ones.", "forward-order", "prepend"
        )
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
    output = wrappers_beside(node).get("output")
    if output and output.node not in moment.running_pass.visits:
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
            f"{text}The engine now runs any {which} that it has.", "two-wrapper-nodes"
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
