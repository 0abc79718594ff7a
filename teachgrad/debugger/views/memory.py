"""Saved tensors and their bytes, which rise in forward and fall in backward."""

from __future__ import annotations

import bisect
import weakref
from collections import Counter

from teachgrad.debugger.chapter import Chapter
from teachgrad.debugger.numbers import shape_of
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rows import Row, note, row
from teachgrad.debugger.stories import NEVER, NodeStory
from teachgrad.debugger.text import count, shorten_path, size_in_bytes

BARS = " ▁▂▃▄▅▆▇█"
CHART_HEIGHT = 3
MAX_LISTED = 50

_curves: weakref.WeakKeyDictionary[Chapter, list[tuple[int, int]]] = weakref.WeakKeyDictionary()


def _held_until(node: NodeStory) -> int:
    return min(node.freed[0], node.gone)


def curve(chapter: Chapter) -> list[tuple[int, int]]:
    """(step, bytes from then on). Memory that several nodes save counts once."""
    if chapter not in _curves:
        changes, sizes = [], Counter[int]()
        for node in chapter.nodes.values():
            for saved in node.event.saved:
                if saved.value and node.born < _held_until(node):
                    storage = saved.value.storage
                    sizes[storage] = max(sizes[storage], saved.bytes)
                    changes += [(node.born, 1, storage), (_held_until(node), -1, storage)]
        holders, total, totals = Counter[int](), 0, {0: 0}
        for step, change, storage in sorted(changes):
            holders[storage] += change
            if holders[storage] == max(change, 0):  # the first has come, or the last has gone
                total += change * sizes[storage]
            totals[step] = total
        totals.pop(NEVER, None)
        _curves[chapter] = list(totals.items())
    return _curves[chapter]


def bytes_at(chapter: Chapter, step: int) -> int:
    points = curve(chapter)
    return points[bisect.bisect_right(points, (step, NEVER)) - 1][1]


def memory(moment: Moment, width: int) -> list[Row]:
    chapter, step = moment.chapter, moment.step
    peak = max(total for _, total in curve(chapter))
    if peak <= 0:
        return note("No node keeps a tensor.")
    held = [
        (node, saved.name, saved.value, saved.bytes)
        for node in chapter.nodes.values()
        if node.event.saved and node.born <= step < _held_until(node)
        for saved in node.event.saved
        if saved.value
    ]
    now = size_in_bytes(bytes_at(chapter, step))
    summary = f" saved, peak {size_in_bytes(peak)}, {count(len(held), 'tensor')}"
    rows = [row((now, "value"), summary), *_chart(moment, width, peak)]
    for node, name, value, size in sorted(held, key=lambda each: -each[3])[:MAX_LISTED]:
        rows.append(
            row(
                (f"{size_in_bytes(size):>7} ", "value"),
                (shorten_path(moment.names.memory(value) or name, max(16, width // 3)), "name"),
                (f" {shape_of(value)}, by ", "faint"),
                (moment.names.node(node.event.id), "node"),
                target=node.event.step,
            )
        )
    return rows


def _chart(moment: Moment, width: int, peak: int) -> list[Row]:
    chapter, steps = moment.chapter, len(moment.chapter.steps)
    columns = max(1, min(width, steps))
    heights = [bytes_at(chapter, chapter.first + at * steps // columns) for at in range(columns)]
    for step, total in curve(chapter):  # a column shows the most that is held within it
        if chapter.first <= step <= chapter.last:
            column = (step - chapter.first) * columns // steps
            heights[column] = max(heights[column], total)
    eighths = [-(-height * 8 * CHART_HEIGHT // peak) for height in heights]
    here = (moment.step - chapter.first) * columns // steps
    rows = []
    for level in reversed(range(CHART_HEIGHT)):
        line = "".join(BARS[max(0, min(8, each - 8 * level))] for each in eighths)
        rows.append(row((line[: here + 1], "value"), (line[here + 1 :], "faint")))
    return [*rows, row(" " * here + "▲")]
