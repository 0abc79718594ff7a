"""What the program does around its graphs: it steps an optimizer, reads, prints, fails and ends."""

from __future__ import annotations

from teachgrad.debugger.explain.explanation import Explanation, code
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.trace import events

# The words of a message that PyTorch and teachgrad share, and the rule that they point to.
RULES_BY_WORDS = {
    "a second time": "freed-per-node",
    "modified by an inplace": "version-checked-on-use",
    "BackwardHookFunction": "wrapped-is-a-view",
    "in-place operation": "inplace-guards",
    "modified inplace": "inplace-guards",
    "only for scalar outputs": "root-checks",
    "does not have a grad_fn": "root-checks",
    "not have been used": "unused-inputs",
    "returned nan": "anomaly-mode",
    "Error detected in": "anomaly-mode",
    "once_differentiable": "once-differentiable",
    "incorrect number of gradients": "backward-result",
    "use_reentrant": "reentrant-checkpoint",
    "nference": "grad-modes",  # "inference", with a capital or without
    "reference cycle": "accumulate-in-place",
    "not a leaf Tensor": "retain-grad-basics",
    "no inputs require gradients": "no-tracked-input",
    "non-full backward hook": "legacy-hook",
    "module output should be": "grad-output-slots",
    "always_call": "always-call",
    "has changed the": "results-are-checked",
    "replace a None gradient": "results-are-checked",
    "must return None or a tuple": "results-are-checked",
}


def _rule_for(message: str) -> str:
    return next((rule for words, rule in RULES_BY_WORDS.items() if words in message), "")


def _flowing(message: str) -> str:
    """In one paragraph, and without the line of source, which has a pane of its own."""
    lines = [line.strip() for line in message.splitlines() if not line.startswith("  at ")]
    return " ".join(lines).replace(" fix: ", " Fix: ")


def optimizer_step(moment: Moment, event: events.OptimizerStep) -> Explanation:
    text = f"{code(event.type)} updates each parameter that has a `.grad`, in place and unrecorded."
    return Explanation(text, "step-hooks")


def grad_missing(moment: Moment, event: events.GradMissing) -> Explanation:
    tensor, name = event.tensor, code(moment.names.tensor(event.tensor))
    if not tensor.tracked:
        return Explanation(f"{name} is not tracked, so its `.grad` stays None.", "frozen-late")
    if tensor.node:
        text = f"{name} is no leaf, so its `.grad` is None until a pass finds `retain_grad` on it."
        return Explanation(text, "retain-grad-basics")
    node = moment.segment.nodes.get(moment.segment.leaf_nodes.get(tensor.id, 0))
    visits = [visit for visit in node.visits if visit.last < moment.step] if node else []
    if visits and visits[-1].child(events.Captured):
        text = f"the `.grad` of {name} is None: `grad()` returned its gradient, and stored nothing."
        return Explanation(text, "grad-captures-at-the-door")
    text = f"the `.grad` of {name} is None: no `backward()` has brought it a gradient since it was "
    return Explanation(text + "made or cleared.", "accumulate-in-place")


def printed(moment: Moment, event: events.Printed) -> Explanation:
    firings = enclosing(moment.span, events.Firing)
    who = code(moment.names.hook(firings[0].opening.hook)) if firings else "the program"
    return Explanation(f"{who} prints to {event.stream}: {_flowing(event.text)}")


def warned(moment: Moment, event: events.Warned) -> Explanation:
    return Explanation(f"{event.category}: {_flowing(event.message)}", _rule_for(event.message))


def raised(moment: Moment, event: events.Raised) -> Explanation:
    rule = _rule_for(event.message) or ("exceptions-abort-the-pass" if moment.running_pass else "")
    return Explanation(f"{event.error}: {_flowing(event.message)}", rule)


def run_ends(moment: Moment, event: events.Exit) -> Explanation:
    if event.error:
        text = f"the run ends in {event.error}, at {moment.segment.syntax.where(event.at)}. "
        return Explanation(text + _flowing(event.message), _rule_for(event.message))
    if event.cut_short:
        return Explanation(f"the program went on, but the recording ends here: {event.cut_short}.")
    return Explanation(f"the run ends with status {event.status}.")
