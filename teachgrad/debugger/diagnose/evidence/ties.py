"""What ties a pass's graph to one that an earlier pass has already been through."""

from __future__ import annotations

from typing import NamedTuple

from teachgrad.debugger.diagnose.evidence import graph
from teachgrad.debugger.diagnose.evidence.run import Clue, Run
from teachgrad.debugger.stories import NodeStory, PassStory
from teachgrad.recording import events


class Tie(NamedTuple):
    old: NodeStory  # the first node on the way that the earlier pass had reached
    new: NodeStory | None  # the node that uses it; None if the pass starts at `old`
    name: str
    is_carried_over: bool  # `new` was made after the earlier pass

    @property
    def clues(self) -> list[Clue]:
        use = f"`{self.name}` ties the new graph to the old here"
        return [
            (self.new and self.new.event.at, use),
            (self.old.event.at, f"`{self.name}` is computed here"),
        ]


def tie_between(run: Run, story: PassStory, earlier: events.Pass, node: int) -> Tie | None:
    """On the way from the roots of `story` to `node`."""
    chapter = run.chapter
    reached_from = graph.behind(chapter, graph.roots_of(story))
    old_graph = graph.behind(chapter, [root for root, _ in earlier.roots])
    way = []
    while node in reached_from:
        way.append(chapter.nodes[node])
        node = reached_from[node]
    way.reverse()
    # The earlier pass's roots may be gone by now, but a node's age is known from its number.
    olds = [at for at, each in enumerate(way) if each.event.id in old_graph]
    olds = olds or [at for at, each in enumerate(way) if each.event.id < earlier.id]
    if not olds:
        return None
    at = olds[0]
    while at and way[at - 1].event.at != way[at].event.at and _is_handed_on(way[at - 1], earlier):
        at -= 1
    old, new = way[at], way[at - 1] if at else None
    is_carried_over = new is not None and new.event.sequence > _newest(run, earlier)
    return Tie(old, new, chapter.names.edge(old.event.id), is_carried_over)


def _is_handed_on(node: NodeStory, earlier: events.Pass) -> bool:
    """A view from the earlier step, such as a recurrent layer's state, is what the user holds."""
    return node.event.id < earlier.id and graph.operation(node) in (*graph.VIEWS, "Stack")


def _newest(run: Run, earlier: events.Pass) -> int:
    made = (each.event for each in run.chapter.nodes.values())
    return max((each.sequence for each in made if each.id < earlier.id), default=-1)
