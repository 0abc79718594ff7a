"""A whole run at a glance: the loss of each pass, and its gradients by depth."""

from __future__ import annotations

import bisect
import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from teachgrad.debugger.replay import Replay
from teachgrad.debugger.replay.histories import PassHistory
from teachgrad.debugger.replay.numbers import as_float, elements_of, number, stats_of
from teachgrad.debugger.replay.segment import Segment
from teachgrad.debugger.text import shorten_path
from teachgrad.debugger.views.gradients import MIN_DECADES, Layer, layers_of
from teachgrad.debugger.views.rows import Piece, Role, Row, note, row

BARS = " ▁▂▃▄▅▆▇█"
HEAT: dict[str, Role] = {  # small gradients are cold, and large ones hot
    **dict.fromkeys("▁▂", "cold3"),
    **dict.fromkeys("▃▄", "cold1"),
    "▅": "heat1",
    "▆": "heat2",
    "▇": "heat3",
    "!": "error",
}
LOSS_HEIGHT = 4
MAX_LOSSES, MAX_LAYERS = 3, 60
NUMBER_WIDTH = 10


class Iteration(NamedTuple):
    """One pass that is not nested in another."""

    number: int
    step: int
    root: str  # the name of the tensor at which it starts
    loss: float | None  # that tensor's value, if it is one number
    layers: dict[str, Layer]


class Chart(NamedTuple):
    rows: list[Row]  # each leads to its step in the marked iteration
    left: int = 0  # the column of the screen at which the iterations begin
    columns: Sequence[int] = ()  # from there on, the position of each column's iteration


def iterations(replay: Replay, cancelled: Callable[[], bool] = lambda: False) -> list[Iteration]:
    """This reads the whole trace. Once `cancelled()` is true, it returns what it has."""
    replay.wait_until_indexed()
    found: dict[int, Iteration] = {}
    for segment in replay.segments():
        for history in segment.passes.values():
            if cancelled():
                return list(found.values())
            if segment.pass_around(history.span.parent) is None:
                new = _iteration(segment, history)
                # A pass may go on in the next segment.
                found.setdefault(new.number, new).layers.update(new.layers)
    return list(found.values())


def _iteration(segment: Segment, history: PassHistory) -> Iteration:
    roots, name, loss = history.opening.roots, "", None
    if len(roots) == 1 and (node := segment.nodes.get(roots[0][0])):
        name = segment.names.variable(*roots[0]) or segment.names.expression(roots[0][0])
        tensor = node.tensor(roots[0][1])
        if tensor and math.prod(tensor.shape) == 1 and (stats := stats_of(tensor)):
            loss = as_float((elements_of(tensor) or [stats.max])[0])
    layers = {}
    for layer in layers_of(segment, history):
        key = layer.name
        while key in layers:  # two leaves may have one name, or none
            key += "′"
        layers[key] = layer
    return Iteration(history.opening.number, history.span.first, name or "the root", loss, layers)


class Overview:
    """Draws the iterations of one run. What does not depend on the step is worked out once."""

    def __init__(self, run: Sequence[Iteration]) -> None:
        self.run = run
        roots = Counter(each.root for each in run if each.loss is not None)
        self.roots = [name for name, _ in roots.most_common(MAX_LOSSES)] if len(run) > 1 else []
        self._ranges = {root: self._range_of(root) for root in self.roots}
        names = list(dict.fromkeys(name for each in run for name in each.layers))
        self.layers, self._left_out = names[:MAX_LAYERS], len(names[MAX_LAYERS:])
        norms = [layer.norm for each in run for layer in each.layers.values()]
        decades = [math.log10(norm) for norm in norms if 0 < norm < math.inf] or [0]
        self._top = math.ceil(max(decades))  # the ends of the scale, as powers of ten
        self._bottom = min(math.floor(min(decades)), self._top - MIN_DECADES)
        self._plots = functools.lru_cache(2)(self._plot)

    def position_at(self, step: int) -> int:
        """Of the iteration that is running at `step`, or else of the last that began before it."""
        return max(0, bisect.bisect_right(self.run, step, key=lambda each: each.step) - 1)

    def _target(self, position: int, layer: str) -> int:
        """The step at which an iteration reaches a layer, or else at which it starts."""
        iteration = self.run[position]
        return iteration.layers[layer].first if layer in iteration.layers else iteration.step

    def chart(self, width: int, marked: int) -> Chart:
        """`marked` is the position of the iteration whose numbers stand beside the plots."""
        if not self.run:
            return Chart(note("The run has no backward pass."))
        names = [*self.roots, *self.layers]
        name_width = min(max(map(len, names), default=0), max(8, width // 4))
        left = name_width + NUMBER_WIDTH + 2
        room = max(4, width - left)
        columns, plots = self._plots(room)
        iteration = self.run[marked]
        here = max(0, bisect.bisect_right(columns, marked) - 1)

        def line(name: str, value: str, plot: str, target: int, is_heat: bool = False) -> Row:
            label: Piece = (f"{shorten_path(name, name_width):<{name_width}} ", "name")
            roles: list[Role] = [HEAT.get(each, "node") if is_heat else "node" for each in plot]
            if len(self.run) > 1:
                roles[here] = "changed"
            runs = groupby(zip(plot, roles, strict=True), key=lambda cell: cell[1])
            pieces: list[Piece] = [("".join(c for c, _ in run), role) for role, run in runs]
            return row(label, (f"{value:>{NUMBER_WIDTH}} ", "value"), *pieces, target=target)

        rows = [self._axis(left, columns, here, iteration)] if len(self.run) > 1 else []
        for root in self.roots:
            loss = iteration.loss if iteration.root == root else None
            low, high = self._ranges[root]
            top, *middle, bottom = plots[root, True]
            rows.append(line(root, "" if loss is None else number(loss), top, iteration.step))
            rows += [line("", "", each, iteration.step) for each in (*middle, bottom)]
            scale = f"{number(low)} to {number(high)}"
            rows.append(row(" " * left, (scale, "faint"), target=iteration.step))
        scale = f"gradient norms, log scale: 1e{self._bottom} to 1e{self._top}"
        rows += [row((scale, "faint"), target=iteration.step)] * bool(self.layers)
        for name in self.layers:
            layer = iteration.layers.get(name)
            norm = f"{layer.norm:.2e}" if layer else ""
            target = self._target(marked, name)
            rows.append(line(name, norm, plots[name, False][0], target, is_heat=len(self.run) > 1))
        if self._left_out:
            rows += note(f"… and {self._left_out:,} more")
        return Chart(rows or note("No gradient's size was recorded."), left, columns)

    def _axis(self, left: int, columns: Sequence[int], here: int, marked: Iteration) -> Row:
        ends = f"{self.run[0].number}–{self.run[-1].number}"
        title = f"pass {marked.number}".rjust(left - 1)
        before, after = "─" * here, "─" * (len(columns) - here - 1)
        if len(after) > len(ends) + 8:
            after = f" passes {ends}".rjust(len(after), "─")
        pieces: list[Piece] = [(before, "faint"), ("▼", "changed"), (after, "faint")]
        return row((title + " ", "heading"), *pieces, target=marked.step)

    def _range_of(self, root: str) -> tuple[float, float]:
        losses = (each.loss for each in self.run if each.root == root)
        finite = [each for each in losses if each is not None and math.isfinite(each)] or [0]
        return min(finite), max(finite)

    def _plot(self, room: int) -> tuple[list[int], dict[tuple[str, bool], list[str]]]:
        """The first iteration of each column, and the lines of each loss and each layer."""
        count = len(self.run)
        plots: dict[tuple[str, bool], list[str]] = {}
        if count == 1:  # there is only depth to show, so each layer gets a bar of the full width
            for name in self.layers:
                norm = self.run[0].layers[name].norm
                is_odd = not 0 < norm < math.inf
                bar = self._cell(norm) if is_odd else "▇" * _level(self._share(norm), room)
                plots[name, False] = [bar]
            return [0], plots
        width = room if count > room else count * min(room // count, 4)
        columns = [at * count // width for at in range(width)]
        ends = [*columns[1:], count]
        groups = [self.run[a : max(a + 1, b)] for a, b in zip(columns, ends, strict=True)]
        for root in self.roots:
            losses = [
                _largest(each.loss for each in group if each.root == root) for group in groups
            ]
            plots[root, True] = _bars(losses, *self._ranges[root])
        for name in self.layers:
            norms = (
                [it.layers[name].norm for it in group if name in it.layers] for group in groups
            )
            plots[name, False] = ["".join(self._cell(_largest(each)) for each in norms)]
        return columns, plots

    def _share(self, norm: float) -> float:
        return (math.log10(norm) - self._bottom) / (self._top - self._bottom)

    def _cell(self, norm: float | None) -> str:
        if norm is None:
            return " "
        if not math.isfinite(norm):
            return "!"
        return (
            BARS[_level(self._share(norm), 7)] if norm > 0 else "·"
        )  # 7 leaves a gap between rows


def _largest(values: Iterable[float | None]) -> float | None:
    """Of the iterations that share a column. NaN beats all, so that it cannot be missed."""
    known = [each for each in values if each is not None]
    return max(known, key=lambda each: (not math.isfinite(each), each), default=None)


def _level(share: float, levels: int) -> int:
    """From 1 for a share of 0, to `levels` for a share of 1."""
    return 1 + round(share * (levels - 1))


def _bars(values: list[float | None], low: float, high: float) -> list[str]:
    """A bar chart, from its top line down."""
    columns = []
    for value in values:
        if value is None or not math.isfinite(value):
            columns.append((" " if value is None else "!") * LOSS_HEIGHT)
            continue
        share = (value / 2 - low / 2) / (high / 2 - low / 2 or 1)  # halved, so as not to overflow
        eighths = _level(share, 8 * LOSS_HEIGHT)
        levels = reversed(range(LOSS_HEIGHT))
        columns.append("".join(BARS[max(0, min(8, eighths - 8 * each))] for each in levels))
    return ["".join(line) for line in zip(*columns, strict=True)]
