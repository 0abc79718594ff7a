"""The program reads a `.grad` after a backward pass, and it is None."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from teachgrad.debugger.diagnose.detector import Detector
from teachgrad.debugger.diagnose.evidence import graph, leaves
from teachgrad.debugger.diagnose.evidence.code import last_name, quote, receiver
from teachgrad.debugger.diagnose.evidence.leaves import Reason
from teachgrad.debugger.diagnose.evidence.run import Recent, Run
from teachgrad.debugger.diagnose.finding import Finding
from teachgrad.debugger.stories import NodeStory, PassStory
from teachgrad.recording import events
from teachgrad.recording.values import TensorValue


class MissingGrads(Detector):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._story: PassStory | None = None
        self._changes: Recent[int, events.GradChanged] = Recent()  # the last, by tensor
        self._trains = False

    def after_pass(self, story: PassStory) -> None:
        self._story = None if story.span.error else story

    def on_optimizer_step(self, event: events.OptimizerStep) -> None:
        self._trains = True

    def on_grad(self, event: events.GradChanged) -> None:
        self._changes[event.tensor.id] = event

    def on_grad_missing(self, event: events.GradMissing) -> Iterator[Finding]:
        story, tensor, code = self._story, event.tensor, self.run.code
        if story is None or event.span or self.chapter.passes.get(story.opening.id) is not story:
            return
        if not self.is_fresh(event.at, story.opening.at, bool(tensor.node)):
            return
        read = next((n for n in ast.walk(code.at(event.at) or ast.Pass()) if _is_read(n)), None)
        is_a_test = read is not None and self._is_a_test(read)
        if read is None and self.run.syntax.line(event.at or (0, 0, 0, 0, 0)):
            return  # a library looked, on the user's behalf
        reason = why_none(self.run, story, tensor, self._changes.get(tensor.id), receiver(read))
        if reason is None or (is_a_test and reason.sort not in ("cut", "cast", "late")):
            return
        name = self.names.known(tensor.id) or quote(receiver(read)) or self.names.tensor(tensor)
        # A training loop that lists its gradients expects some to be missing.
        is_surveyed = read is not None and self._is_in_a_survey(read)
        is_expected = reason.sort in ("frozen", "pruned", "cleared", "detached")
        is_expected |= reason.deliberate and (is_surveyed or self._trains)
        yield self.run.finding(
            "grad-is-none", "note" if is_a_test or is_expected else "fault", reason.rule,
            f"`{name}.grad` is None: {reason.cause}.", reason.fix,
            *reason.clues, (event.at, "read here"),
        )  # fmt: skip

    def _is_a_test(self, read: ast.AST) -> bool:
        """`if w.grad is None`, here or on the name that it is given: the program expects it."""
        parent = self.run.code.parents.get(read)
        return isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is | ast.IsNot)

    def _is_in_a_survey(self, read: ast.AST) -> bool:
        source = self.run.flow.definition(receiver(read))
        return last_name(source) in ("parameters", "named_parameters")


def _is_read(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "grad"


def why_none(
    run: Run,
    story: PassStory,
    tensor: TensorValue,
    change: events.GradChanged | None,
    source: ast.AST | None = None,
) -> Reason | None:
    """After a pass. None if the tensor is newer than the pass, or nothing is known of it."""
    chapter, opening = run.chapter, story.opening
    if node := chapter.nodes.get(tensor.node):
        return _not_a_leaf(run, story, node, source)
    if tensor.node:
        return _unseen_result(run, source)
    if change and change.how == "cleared":
        return Reason(
            "cleared", "it had a gradient, which was cleared",
            "read it between `backward()` and `zero_grad()`.", "accumulate-in-place",
            [(change.at, "cleared here")],
        )  # fmt: skip
    visits = (story.visits.get(each) for each in graph.nodes_of_leaf(chapter, tensor.id))
    if (visit := next(filter(None, visits), None)) and tensor.tracked:
        if opening.function == "grad":
            return Reason(
                "captured", "`autograd.grad` returns gradients, and leaves `.grad` alone",
                "use what `grad()` returns, or call `backward()`.", "grad-captures-at-the-door",
                [(opening.at, "this pass writes no `.grad`")], deliberate=True,
            )  # fmt: skip
        return _none_arrived(run, story, visit.opening.node)
    switched = run.tracking.get(tensor.id)
    if switched and switched.step > story.span.last:
        return None
    if tensor.tracked or switched:
        return leaves.why_leaf_unreached(run, story, tensor)
    made = run.flow.definition(source)
    if last_name(made) in ("detach", "data"):
        fix = "read the `.grad` of the tensor that it was detached from."
        return Reason("detached", "it is detached", fix, "grad-modes", [(made, "detached here")])
    return Reason(
        "untracked", "it does not require grad, so no pass computes its gradient",
        "call `requires_grad_()` on it before the forward pass.", "root-checks",
        [(made, "made without `requires_grad`")], deliberate=True,
    )  # fmt: skip


def _none_arrived(run: Run, story: PassStory, node: int) -> Reason:
    """Follow the None back to the node that was given a gradient and passed on none."""
    while senders := [each.sender for each in story.deliveries.get(node, ()) if each.sender]:
        node = senders[0]
        if any(story.visits[node].opening.grads):
            break
    sender = run.chapter.nodes.get(node)
    method = sender and run.code.method(graph.operation(sender), "backward")
    return Reason(
        "none", f"{run.chapter.names.node_type(node)} passed on None in place of a gradient",
        "return a gradient for that input from `backward`, or from the hook on that node.",
        "none-still-flows",
        [(method and method.body[-1], "returns None here"), (sender and sender.event.at, "made here")],
    )  # fmt: skip


def _unseen_result(run: Run, source: ast.AST | None) -> Reason:
    return Reason(
        "result", "it is the result of an operation, and backward fills in `.grad` only for leaves",
        "call `retain_grad()` on it before backward.", "retain-grad-basics",
        [(run.flow.definition(source), "computed here")],
    )  # fmt: skip


def _not_a_leaf(run: Run, story: PassStory, node: NodeStory, source: ast.AST | None) -> Reason:
    chapter = run.chapter
    retentions = [each for each in chapter.hooks_on(node) if each.event.kind == "retain_grad"]
    if retentions and retentions[0].born > story.span.first:
        return Reason(
            "late", "`retain_grad()` was called only after the pass",
            "call it before `backward()`.", "retain-grad-basics",
            [(retentions[0].event.at, "too late here"), (story.opening.at, "the pass")],
        )  # fmt: skip
    if retentions:
        return leaves.why_unreached(run, story, node)
    origin = node
    while not origin.event.leaf and origin.inputs and origin.inputs[0] in chapter.nodes:
        if origin.event.at and node.event.at and origin.event.at[:2] != node.event.at[:2]:
            break
        origin = chapter.nodes[origin.inputs[0]]
    leaf = origin.event.leaf
    made = run.tracking.get(leaf.id) if leaf else None
    same_line = bool(made and made.at and node.event.at and made.at[:2] == node.event.at[:2])
    name = chapter.names.variable(node.event.id)
    is_rebound = leaf is not None and bool(name) and chapter.names.known(leaf.id) == name
    if is_rebound and graph.operation(node) in ("Sub", "Add"):
        return Reason(
            "cast", f"the update made `{name}` the result of {node.event.name}, and no longer a leaf",
            f"update in place: `with torch.no_grad(): {name} -= …`.", "retain-grad-basics",
            [(node.event.at, "this makes it a result")],
        )  # fmt: skip
    if same_line or is_rebound:
        return Reason(
            "cast",
            f"it is the result of a recorded operation ({node.event.name}), and so no leaf. The "
            "gradient passed through it into the tensor that it was made from",
            leaves.MAKE_IT_A_LEAF, "retain-grad-basics", [(node.event.at, "this makes it a result")],
        )  # fmt: skip
    cause = f"it is the result of {node.event.name}, and backward fills in `.grad` only for leaves"
    return _unseen_result(run, source)._replace(
        cause=cause, clues=[(node.event.at, "computed here")]
    )
