"""Walks over the nodes of a chapter."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.numbers import tensors_in
from teachgrad.debugger.stories import AnySpan, NodeStory, PassStory, Span, enclosing
from teachgrad.recording import events
from teachgrad.recording.values import TensorValue

VIEWS = (
    "View", "UnsafeView", "ReshapeAlias", "T", "Transpose", "Permute", "Select", "Slice", "Squeeze",
    "Unsqueeze", "Expand", "AsStrided", "Alias", "Diagonal", "Unfold", "Narrow",
)  # fmt: skip

SUMS = ("Add", "Sub", "Rsub", "Stack")
SCALING = ("Mul", "Div")
LINEAR = (*SUMS, "Sum", "Mean", "Neg", "Clone", "View", "Squeeze")


def operation(node: NodeStory) -> str:
    """ "Mul" for a MulBackward0."""
    return node.event.name.rpartition("Backward")[0] or node.event.name


def behind(chapter: Chapter, starts: Iterable[int]) -> dict[int, int]:
    """The nodes that `starts` lead to, nearest first, each with the one that it is reached from."""
    found = {node: 0 for node in starts if node in chapter.nodes}
    waiting = deque(found)
    while waiting:
        node = waiting.popleft()
        for target in chapter.nodes[node].inputs:
            if target not in found and target in chapter.nodes:
                found[target] = node
                waiting.append(target)
    return found


def ahead(chapter: Chapter, starts: Iterable[int], until: int) -> set[int]:
    """`starts`, and all that was computed from them up to a step."""
    found = set(starts)
    for node in chapter.nodes.values():  # a node is declared after its inputs
        if node.born <= until and not found.isdisjoint(node.inputs):
            found.add(node.event.id)
    return found


def nodes_of_leaf(chapter: Chapter, tensor: int) -> list[int]:
    leaves = ((node, story.event.leaf) for node, story in chapter.nodes.items())
    return [node for node, leaf in leaves if leaf and leaf.id == tensor]


def roots_of(story: PassStory) -> list[int]:
    return [node for node, _ in story.opening.roots]


def outer_sums(chapter: Chapter, story: PassStory) -> Iterator[NodeStory]:
    """The sums of scalars that the loss depends on linearly. A constant there does nothing."""
    waiting, seen = roots_of(story), set()
    while waiting:
        node = chapter.nodes.get(waiting.pop())
        if node is None or node in seen:
            continue
        seen.add(node)
        name = operation(node)
        total = output_of(node)
        if (
            name in SUMS
            and total
            and (is_scalar(total) or (name, len(total.shape)) == ("Stack", 1))
        ):
            yield node
        if name in LINEAR:
            waiting += node.inputs
        elif name in SCALING and len(node.inputs) == 1:
            is_divisor = name == "Div" and not node.event.edges[0][0]
            waiting += [] if is_divisor else node.inputs


def built_in(chapter: Chapter, story: PassStory) -> int:
    """The number of the pass whose own work this one differentiates, or 0."""
    made = (chapter.nodes[each].event.made_in for each in story.visits if each in chapter.nodes)
    return next(filter(None, made), 0)


def outermost_call(chapter: Chapter, call: events.Call) -> events.Call:
    around = calls_around(chapter, call)
    return around[-1].opening if around else call


def with_nested(chapter: Chapter, story: PassStory) -> list[PassStory]:
    """A pass, and those that ran inside it, as a reentrant checkpoint's do."""
    first, last = story.span.first, story.span.last
    return [each for each in chapter.passes.values() if first <= each.span.first <= last]


def calls_around(chapter: Chapter, event: events.Event) -> list[Span[events.Call]]:
    """Innermost first."""
    return enclosing(chapter.spans.get(event.span), events.Call)


def firings_in(chapter: Chapter, span: AnySpan) -> Iterator[Span[events.Firing]]:
    """With those inside them: a module's backward hooks fire inside one of the engine's."""
    for child in span.children:
        if isinstance(child, events.Firing):
            yield chapter.spans[child.id]
            yield from firings_in(chapter, chapter.spans[child.id])


def is_scalar(tensor: TensorValue | None) -> bool:
    return tensor is not None and all(size == 1 for size in tensor.shape)


def output_of(node: NodeStory) -> TensorValue | None:
    return node.event.leaf or next(tensors_in(node.event.outputs), None)
