"""Walks over the nodes of a chapter."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.numbers import tensors_in
from teachgrad.debugger.stories import NodeStory, PassStory, Span, enclosing
from teachgrad.recording import events
from teachgrad.recording.values import TensorValue

VIEWS = (
    "View", "UnsafeView", "ReshapeAlias", "T", "Transpose", "Permute", "Select", "Slice", "Squeeze",
    "Unsqueeze", "Expand", "AsStrided", "Alias", "Diagonal", "Unfold", "Narrow",
)  # fmt: skip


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


def with_nested(chapter: Chapter, story: PassStory) -> list[PassStory]:
    """A pass, and those that ran inside it, as a reentrant checkpoint's do."""
    first, last = story.span.first, story.span.last
    return [each for each in chapter.passes.values() if first <= each.span.first <= last]


def calls_around(chapter: Chapter, event: events.Event) -> list[Span[events.Call]]:
    """Innermost first."""
    return enclosing(chapter.spans.get(event.span), events.Call)


def is_scalar(tensor: TensorValue | None) -> bool:
    return tensor is not None and all(size == 1 for size in tensor.shape)


def output_of(node: NodeStory) -> TensorValue | None:
    return node.event.leaf or next(tensors_in(node.event.outputs), None)
