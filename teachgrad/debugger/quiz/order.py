"""The question "What happens next?". The wrong choices come later, or never."""

from __future__ import annotations

from collections.abc import Iterator

from teachgrad.debugger.explain.explanation import code
from teachgrad.debugger.quiz.question import Choice, Question, question
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.replay.hook_kinds import kind_of
from teachgrad.debugger.text import count
from teachgrad.debugger.trace import events

LOOK_AHEAD = 60  # steps
IF_THE_NODE_RUNS = ("node_pre", "node_post", "post_accumulate")
AT_A_NODE = ("tensor", *IF_THE_NODE_RUNS)
MAX_RIVALS = 2


def what_comes_next(moment: Moment) -> Question | None:
    if not (right := action_of(moment)):
        return None
    tempting = list(_tempting(moment))
    is_routine = isinstance(moment.event, events.Visit | events.Ran | events.End | events.Forward)
    is_routine |= isinstance(moment.event, events.GradChanged) and moment.event.how != "retained"
    later = list(_later(moment))
    # At a node or in a call, the work itself is no routine if a hook has yet to come.
    if not isinstance(moment.event, events.Visit) and any(is_hook for _, is_hook in later[:1]):
        is_routine = False
    wrong = [*tempting, *(choice for choice, _ in later)]
    is_obvious = is_routine and not tempting
    return question(moment.step, "What happens next?", right, wrong, is_obvious=is_obvious)


def action_of(moment: Moment) -> str:
    """A step in words that give no value away. Empty for one that is not worth asking about."""
    names, hooks = moment.names, moment.segment.hooks
    match event := moment.event:
        case events.Visit():
            return _reaches(moment, event.node)
        case events.Firing() if event.hook in hooks and hooks[event.hook].event.origin != "engine":
            return _fires(moment, event.hook)
        case events.Skipped():
            return _is_skipped(moment, event.hook)
        case events.Ran() if _is_one_step(moment):
            return _runs(moment, event.node)
        case events.Captured():
            return _stops(moment, event.node)
        case events.GradChanged() if event.how == "retained":
            return f"`retain_grad` stores `{names.tensor(event.tensor)}.grad`"
        case events.GradChanged() if event.how == "accumulated":
            return f"The gradient goes into `{names.tensor(event.tensor)}.grad`"
        case events.Forward() if moment.span and isinstance(moment.span.opening, events.Call):
            return f"The `forward` of {code(names.module(moment.span.opening.module))} starts"
        case events.End() if event.id in moment.segment.passes:
            return f"Pass {moment.segment.passes[event.id].opening.number} ends"
        case events.Raised() if moment.running_pass:
            return "An error is raised"
    return ""


def _reaches(moment: Moment, node: int) -> str:
    return f"The pass reaches {code(moment.names.node(node))}"


def _runs(moment: Moment, node: int) -> str:
    return f"{code(moment.names.node(node))} computes its gradients"


def _stops(moment: Moment, node: int) -> str:
    return f"`grad()` stops at {code(moment.names.node(node))}, which does not run"


def _fires(moment: Moment, hook: int) -> str:
    event = moment.segment.hooks[hook].event
    name, target = code(moment.names.hook(hook)), code(moment.names.target(event))
    return f"{name} fires, the {kind_of(event.kind).title} on {target}"


def _is_skipped(moment: Moment, hook: int) -> str:
    return f"{code(moment.names.hook(hook))} is skipped"


def _is_one_step(moment: Moment) -> bool:
    """A node's step marks the end of its work. If other steps lie within, "next" is unclear."""
    node, hooks = moment.node, moment.segment.hooks
    if moment.visit is None or node is None or node.event.leaf or node.wrapper:
        return False
    return all(
        isinstance(each, events.Ran | events.GradChanged)
        or (
            (isinstance(each, events.Firing) and each.hook in hooks)
            and hooks[each.hook].event.kind in AT_A_NODE
        )
        for each in moment.visit.children
        if each.step
    )


def _tempting(moment: Moment) -> Iterator[Choice]:
    """What a natural guess would expect here."""
    event, history, hooks = moment.event, moment.running_pass, moment.segment.hooks
    if isinstance(event, events.Skipped) and event.hook in hooks:
        yield Choice(_fires(moment, event.hook), "It has no `grad_output` to be called with.")
    if isinstance(event, events.Firing) and hooks[event.hook].event.kind == "backward":
        yield Choice(_is_skipped(moment, event.hook), "A `grad_output` is waiting for it.")
    if history is None:
        return
    if isinstance(event, events.Visit):
        yield from _rivals(moment, history)
    if isinstance(event, events.Captured) and moment.node:
        for hook in moment.segment.hooks_on(moment.node):
            if hook.event.kind in IF_THE_NODE_RUNS and hook.event.origin != "engine":
                yield Choice(_fires(moment, hook.event.id), "It fires only if its node runs.")
        yield Choice(_runs(moment, event.node), "Nothing behind it was asked for.")
    if isinstance(event, events.Raised):
        yield Choice(f"Pass {history.opening.number} goes on", "An error comes first.")
    if isinstance(event, events.End):
        for node in history.opening.pruned[:MAX_RIVALS]:
            yield Choice(_reaches(moment, node), "It leads to none of the inputs asked for.")


def _rivals(moment: Moment, history: PassHistory) -> Iterator[Choice]:
    ready, waiting = history.queue(moment.step)
    nodes = moment.segment.nodes
    is_leaf = moment.node is not None and moment.node.event.leaf is not None
    for node in [each for each in ready if not nodes[each].event.leaf][:MAX_RIVALS]:
        why = "a leaf goes first" if is_leaf else "it was made earlier"
        yield Choice(_reaches(moment, node), f"It is ready too, but {why}.")
    for node in waiting[:MAX_RIVALS]:
        so_far = f"{history.arrived(node, moment.step)} of its {history.expected[node]} gradients"
        yield Choice(_reaches(moment, node), f"It has only {so_far}.")


def _later(moment: Moment) -> Iterator[tuple[Choice, bool]]:
    """Within the same outermost call or pass; and whether each is a hook's firing."""
    segment = moment.segment
    if isinstance(moment.event, events.End | events.Raised):
        return
    around = segment.spans.get(moment.event.span)
    ends = [span.last for span in around.outwards()] if around else [segment.last]
    last = min(segment.last, moment.step + LOOK_AHEAD, ends[-1])
    # PyTorch promises no order among ready leaves, so none of them is offered as wrong.
    history, nodes = moment.running_pass, segment.nodes
    ready = (
        history.queue(moment.step)[0] if history and isinstance(moment.event, events.Visit) else []
    )
    tied = {node for node in ready if nodes[node].event.leaf}
    for step in range(moment.step + 1, last + 1):
        then = Moment(segment, step)
        if (text := action_of(then)) and not (then.visit and then.visit.opening.node in tied):
            why = f"That comes {count(step - moment.step, 'step')} later."
            yield Choice(text, why), isinstance(then.event, events.Firing)
