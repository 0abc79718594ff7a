"""Hooks being registered, skipped and removed."""

from __future__ import annotations

from teachgrad.debugger import chain_rule
from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import (
    enclosing,
    wrappers_beside,
)
from teachgrad.debugger.replay.hook_kinds import MODULE_BACKWARD, kind_of
from teachgrad.debugger.trace import events


def registered(moment: Moment, event: events.Hook) -> Explanation:
    kind, target = kind_of(event.kind), code(moment.names.target(event))
    if event.moved_from:
        text = (
            f"{target} has a new node, and `retain_grad` moves there: its `.grad` will be that of "
            "the newest value."
        )
        return Explanation(text, "hook-stays-retain-moves", "follows the tensor")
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
    # Only these rules decide something as early as the registration.
    return Explanation(text, kind.rule if kind.rule in ("bound-per-call", "legacy-hook") else "")


def removed(moment: Moment, event: events.Removed) -> Explanation:
    hook, name = moment.segment.hooks.get(event.hook), code(moment.names.hook(event.hook))
    if hook and hook.event.kind in ("pack", "unpack"):
        text = f"the block of {name} ends. Tensors packed inside it will still be unpacked its way."
        return Explanation(text, "pack-and-unpack", "time of saving")
    if hook and any(firing.first > moment.step for firing in hook.firings):
        if hook.event.kind in MODULE_BACKWARD:
            text = (
                f"{name} is removed, yet it will fire: an earlier call has already taken it along."
            )
            return Explanation(text, "bound-per-call", "Removing")
        text = f"{name} is removed, yet it will fire once more: its list is already firing."
        return Explanation(text, "snapshot-per-list")
    return Explanation(
        f"{name} is removed through its handle, and will not fire again.",
        "handles",
        "takes the hook off",
    )


def skipped(moment: Moment, event: events.Skipped) -> Explanation:
    node = moment.visited_node
    module = code(moment.names.module(node.wrapper.module if node and node.wrapper else 0))
    text = f"{code(moment.names.hook(event.hook))} is skipped. "
    if node and enclosing(node.span, events.Call) and "output" not in wrappers_beside(node):
        text += f"{module} returned no tracked tensor or tuple of them, so its output has no node "
        return Explanation(text + "to collect `grad_output`.", "grad-output-slots", "a dict")
    text += f"This pass reached the input of {module} without crossing its output, so there is no "
    text += "`grad_output` to hand to it."
    text = f"{text} {chain_rule.why_skipped(moment)}".strip()
    is_again = node is not None and any(visit.last < moment.step for visit in node.visits)
    return Explanation(
        text, "full-hook-in-second-pass" if is_again else "full-hook-needs-both-wrappers"
    )
