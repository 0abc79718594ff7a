"""Which panes a run gets on a screen of some size, and where each goes."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from textual.geometry import Region

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.hook_kinds import MODULE_BACKWARD, ON_GRAPH
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.memory import holdings

GUTTER = 2
MEDIUM, LARGE = (100, 30), (170, 46)  # the least columns and rows of each size of screen


class Needs(NamedTuple):
    """What there is to show. It holds for many steps, so that the panes stay where they are."""

    graph: bool
    passes: bool
    iterations: bool  # there are several passes, or may be
    hooks: bool
    node_hooks: bool
    call_hooks: bool  # around module calls or optimizer steps, so they need no graph
    matrices: bool  # small ones, whose elements are shown
    saved: bool
    output: bool
    source_lines: int

    @property
    def order(self) -> bool:
        return self.call_hooks or (self.node_hooks and self.graph)


class Claim(NamedTuple):
    """A pane's claim on the rows of a column, title included."""

    pane: str
    least: int
    wanted: int
    is_needed: bool = True


def needs_at(moment: Moment) -> Needs:
    needs = _needs_of(moment.segment)
    is_before_any_node = moment.node is None and moment.segment.first == 1
    return needs._replace(graph=False) if is_before_any_node else needs


@functools.lru_cache(1)
def _needs_of(segment: Segment) -> Needs:
    nodes = [node.event for node in segment.nodes.values()]
    is_one_of_many = segment.first > 1 or not isinstance(segment.steps[-1], events.Exit)
    outputs = (getattr(value, "shape", ()) for node in nodes for value in node.outputs)
    sources = {node.at[0] for node in nodes if node.at}
    kinds = {hook.event.kind for hook in segment.hooks.values() if hook.origin != "engine"}
    return Needs(
        graph=bool(nodes),
        passes=is_one_of_many or bool(segment.passes),
        iterations=is_one_of_many
        or sum(not each.opening.span for each in segment.passes.values()) > 2,
        hooks=bool(kinds),
        node_hooks=not kinds.isdisjoint((*ON_GRAPH, *MODULE_BACKWARD)),
        call_hooks=not kinds.isdisjoint(("forward_pre", "forward", "step_pre", "step_post")),
        matrices=any(len(shape) > 1 and 6 < math.prod(shape) <= 100 for shape in outputs),
        saved=is_one_of_many or bool(holdings(segment)),
        output=is_one_of_many or any(isinstance(each, events.Printed) for each in segment.steps),
        source_lines=max((len(segment.syntax.lines(each)) for each in sources), default=30),
    )


def arrange(needs: Needs, width: int, height: int) -> dict[str, Region]:
    """By the id of each pane that is shown. `height` is that of the room between the two bars."""
    whole = Region(0, 0, width, height)
    if width >= LARGE[0] and height + 2 >= LARGE[1]:
        return _large(needs, whole)
    if width >= MEDIUM[0] and height + 2 >= MEDIUM[1]:
        return _medium(needs, whole)
    return _small(needs, whole)


def _small(needs: Needs, whole: Region) -> dict[str, Region]:
    """The explanation runs along the bottom, under two columns."""
    rows = 5 if needs.graph and not needs.hooks and not needs.matrices else 7
    above, below = whole.split_horizontal(-min(max(rows, whole.height - 20), whole.height))
    left = [
        Claim("source", 4, min(needs.source_lines + 1, 12)),
        Claim("timeline", 4, 99),
        Claim("order", 6, 6, needs.order),
        Claim("values", 4, 5, not needs.order),
    ]
    return _columns(above, (48, left), (52, [Claim("graph", 4, 99, needs.graph)])) | {"why": below}


def _medium(needs: Needs, whole: Region) -> dict[str, Region]:
    left = [
        Claim("source", 6, min(needs.source_lines + 1, 16)),
        Claim("timeline", 6, 99),
        Claim("why", 10, 14),
        Claim("values", 11, 16) if needs.matrices else Claim("values", 5, 7),
    ]
    right = [Claim("graph", 12, 99, needs.graph), Claim("order", 8, 9, needs.order)]
    if needs.order and not needs.graph:
        right.append(left.pop())  # the values
    return _columns(whole, (62, left), (38, right))


def _large(needs: Needs, whole: Region) -> dict[str, Region]:
    left = [
        Claim("source", 8, needs.source_lines + 1),
        Claim("why", 14, 18),
        Claim("values", 16, 20) if needs.matrices else Claim("values", 7, 9),
    ]
    middle = [
        Claim("graph", 20, 99, needs.graph),
        Claim("run", 12, 16, needs.iterations and needs.graph),
    ]
    right = [
        Claim("timeline", 14, 99),
        Claim("order", 7, 8, needs.order),
        Claim("hooks", 4, 6, needs.hooks),
        Claim("scheduler", 4, 6, needs.passes),
        Claim("gradients", 5, 9, needs.passes and not needs.iterations),
        Claim("memory", 7, 8, needs.saved),
        Claim("output", 4, 6, needs.output),
    ]
    return _columns(whole, (38, left), (32, middle), (30, right))


def _columns(room: Region, *columns: tuple[int, list[Claim]]) -> dict[str, Region]:
    """Side by side, in proportion to their numbers. One with no pane gives up its room."""
    needed = [(share, [each for each in claims if each.is_needed]) for share, claims in columns]
    needed = [(share, claims) for share, claims in needed if claims]
    regions, x, shares_left = {}, room.x, sum(share for share, _ in needed)
    for share, claims in needed:
        width = (room.right + GUTTER - x) * share // shares_left
        y = room.y
        for claim, height in zip(claims, _heights(claims, room.height), strict=True):
            if height > 1:
                regions[claim.pane] = Region(x, y, max(1, width - GUTTER), height)
            y += height
        x, shares_left = x + width, shares_left - share
    return regions


def _heights(claims: list[Claim], rows: int) -> list[int]:
    """Rows are dealt out in turn: until each has its least, then what it wants, then to all."""
    heights = [0] * len(claims)
    for limits in [c.least for c in claims], [c.wanted for c in claims], [rows] * len(claims):
        while sum(heights) < rows and (short := _below(heights, limits)):
            for at in short[: rows - sum(heights)]:
                heights[at] += 1
    return heights


def _below(heights: list[int], limits: list[int]) -> list[int]:
    return [at for at, height in enumerate(heights) if height < limits[at]]
