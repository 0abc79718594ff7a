"""What the program does around its graphs: it steps an optimizer, reads, prints, fails and ends."""

from __future__ import annotations

from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.trace import events

# The words of a message that PyTorch and teachgrad share: their rule, and words of its sentence.
RULES_BY_WORDS = {
    "setup_context": ("transforms-need-setup-context", ""),
    "inside a functorch transform": ("transforms-use-passes", "is refused"),
    "calling .item() on a Tensor": ("vmap-runs-once", "item()"),
    "a second time": ("freed-per-node", ""),
    "modified by an inplace": ("version-checked-on-use", ""),
    "BackwardHookFunction": ("wrapped-is-a-view", ""),
    "in-place operation": ("inplace-guards", ""),
    "modified inplace": ("inplace-guards", "also refuse"),
    "only for scalar outputs": ("root-checks", "you must supply"),
    "does not have a grad_fn": ("root-checks", ""),
    "not have been used": ("unused-inputs", ""),
    "returned nan": ("anomaly-mode", ""),
    "Error detected in": ("anomaly-mode", ""),
    "once_differentiable": ("once-differentiable", "raises only"),
    "incorrect number of gradients": ("backward-result", ""),
    "use_reentrant": ("reentrant-checkpoint", "is refused"),
    "nference": ("grad-modes", "inference_mode"),  # with a capital or without
    "reference cycle": ("accumulate-in-place", "reference cycle"),
    "not a leaf Tensor": ("retain-grad-basics", ""),
    "no inputs require gradients": ("no-tracked-input", ""),
    "non-full backward hook": ("legacy-hook", ""),
    "module output should be": ("grad-output-slots", "a dict"),
    "always_call": ("always-call", "becomes a warning"),
    "has changed the": ("results-are-checked", ""),
    "replace a None gradient": ("results-are-checked", "A node hook"),
    "must return None or a tuple": ("results-are-checked", "A node hook"),
}


def _quoting(start: str, message: str) -> Explanation:
    """A warning's or an error's message, with the rule that its words point to."""
    rules = (rule for words, rule in RULES_BY_WORDS.items() if words in message)
    return Explanation(start + _flowing(message), *next(rules, ("", "")))


def _flowing(message: str) -> str:
    """In one paragraph, and without the line of source, which has a pane of its own."""
    lines = [line.strip() for line in message.splitlines() if not line.startswith("  at ")]
    return " ".join(lines).replace(" fix: ", " Fix: ")


def optimizer_step(moment: Moment, event: events.OptimizerStep) -> Explanation:
    text = f"{code(event.type)} updates each parameter that has a `.grad`, in place and unrecorded."
    has_hooks = moment.span is not None and moment.span.child(events.Firing) is not None
    return Explanation(text, "step-hooks" if has_hooks else "")


def grad_missing(moment: Moment, event: events.GradMissing) -> Explanation:
    tensor, name = event.tensor, code(moment.names.tensor(event.tensor))
    if not tensor.tracked:
        text = f"{name} is not tracked, so its `.grad` stays None."
        return Explanation(text, "untracked-gets-no-grad")
    if tensor.node:
        text = f"{name} is no leaf, so its `.grad` is None until a pass finds `retain_grad` on it."
        return Explanation(text, "retain-grad-basics")
    node = moment.segment.nodes.get(moment.segment.leaf_nodes.get(tensor.id, 0))
    visits = [visit for visit in node.visits if visit.last < moment.step] if node else []
    if visits and visits[-1].child(events.Captured):
        text = f"the `.grad` of {name} is None: `grad()` returned its gradient, and stored nothing."
        return Explanation(text, "grad-captures-at-the-door", "left alone")
    text = f"the `.grad` of {name} is None: no `backward()` has brought it a gradient since it was "
    text += "made or cleared."
    ended = [each for each in moment.segment.passes.values() if each.span.last < moment.step]
    if ended and not visits and ended[-1].opening.inputs is None:
        return Explanation(text, "only-what-the-root-used")
    return Explanation(text, "leaves-keep-gradients")


def printed(moment: Moment, event: events.Printed) -> Explanation:
    firings = enclosing(moment.span, events.Firing)
    who = code(moment.names.hook(firings[0].opening.hook)) if firings else "the program"
    return Explanation(f"{who} prints to {event.stream}: {_flowing(event.text)}")


def typed(moment: Moment, event: events.Typed) -> Explanation:
    return Explanation(f"the program reads a line from the keyboard: {_flowing(event.text)}")


def breakpoint_reached(moment: Moment, event: events.Breakpoint) -> Explanation:
    return Explanation(
        "the program calls `breakpoint()` here. In the debugger, `!` opens a prompt."
    )


def warned(moment: Moment, event: events.Warned) -> Explanation:
    return _quoting(f"{event.category}: ", event.message)


def raised(moment: Moment, event: events.Raised) -> Explanation:
    found = _quoting(f"{event.error}: ", event.message)
    if not found.rule and moment.running_pass and enclosing(moment.span, events.Firing):
        return Explanation(found.text, "exceptions-abort-the-pass")
    return found


def run_ends(moment: Moment, event: events.Exit) -> Explanation:
    if event.error:
        text = f"the run ends in {event.error}, at {moment.segment.syntax.where(event.at)}. "
        return _quoting(text, event.message)
    if event.cut_short:
        return Explanation(f"the program went on, but the recording ends here: {event.cut_short}.")
    return Explanation(f"the run ends with status {event.status}.")
