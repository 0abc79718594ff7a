"""The graph in Graphviz's language: values, gradients and hooks in boxes, modules as clusters."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator

import graphviz

from teachgrad.debugger.export import markup
from teachgrad.debugger.export.selection import overview, select
from teachgrad.debugger.export.turns import Turn, Turns
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.histories import NodeHistory, NodeState, PassHistory, sent_by
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.text import count, shorten, shorten_path
from teachgrad.debugger.views.boxes import Captions
from teachgrad.debugger.views.describe import order_mark
from teachgrad.debugger.views.graph import Fold, Unit
from teachgrad.debugger.views.picture import MARKS, state_of
from teachgrad.debugger.views.rows import Piece
from teachgrad.debugger.views.worked import worked_rows

FONT = "Helvetica"
INK, FAINT, NAME, HOOK = "#1c2330", "#5f6b7c", "#116b3a", "#9c2bb0"
FILLS = ("#eef2f8", "#fff0cc", "#ffdede", "#e9defc")  # by order of derivative
VALUE, GRADIENT = "#0a6576", "#944800"
COLOURS = {"faint": FAINT, "name": NAME, "value": VALUE, "changed": GRADIENT}  # by role
ARROWS = {
    "△": {"dir": "back", "arrowtail": "empty"},
    "▲": {"dir": "back", "color": GRADIENT, "penwidth": "1.5"},
}
LEAF_FILL = "#e2f5e8"
BORDERS: dict[NodeState, dict[str, str]] = {
    "running": {"color": "#1c56b8", "penwidth": "3"},
    "ready": {"color": "#c26a00", "penwidth": "2"},
    "failed": {"color": "#c22525", "penwidth": "3"},
    "ran": {"color": "#b5bdc9"},
    "pruned": {"style": "rounded,dashed"},
}
GRAPH_LOOKS = {
    "fontname": FONT,
    "fontsize": "11",
    "fontcolor": FAINT,
    "pad": "0.15",
    "ranksep": "0.3",
    "nodesep": "0.3",
    "newrank": "true",
    "nslimit": "4",  # these two keep a large graph from taking minutes
    "nslimit1": "4",
}
NODE_LOOKS = {
    "shape": "box",
    "style": "rounded,filled",
    "color": FAINT,
    "margin": "0.08,0.04",
    "height": "0.3",
    "fontname": FONT,
    "fontsize": "11",
    "fontcolor": INK,
}
EDGE_LOOKS = {"color": FAINT, "arrowsize": "0.7", "fontname": FONT, "fontsize": "10"}
MAX_TEXT = NOTE_WIDTH = 60
MAX_PASSES = 3  # whose gradients a picture of the whole run shows
MAX_CLUSTER_DEPTH = 30


def source(replay: Replay, step: int | None, *, whole: bool) -> tuple[str, str]:
    """The DOT text, and a remark if it leaves something out. With `whole`, nothing is folded."""
    moment = overview(replay) if step is None else replay.at(step)
    units, folds, remark = select(moment, at_step=step is not None, whole=whole)
    if step is None and len(replay.file.extents) > 1:
        steps = f"steps {moment.segment.first:,} to {moment.step:,} of {replay.totals()[0]:,}"
        remark = f"Drawn from {steps}. {remark}".strip()
    caption = [replay.header.title, step and f"step {step}", remark or ("" if units else "no node")]
    label = _text(" · ".join(str(each) for each in caption if each), 300) or " "
    graph = graphviz.Digraph(
        "teachgrad",
        graph_attr=GRAPH_LOOKS | {"label": f"<{label}>"},
        node_attr=NODE_LOOKS,
        edge_attr=EDGE_LOOKS,
    )
    drawing = _Drawing(moment, units, at_step=step is not None)
    drawing.add_boxes(graph, {unit: folds[unit][:MAX_CLUSTER_DEPTH] for unit in units})
    drawing.add_edges(graph)
    if step is not None:
        drawing.add_working(graph)
    return graph.source, remark


def _text(words: str, limit: int = MAX_TEXT) -> str:
    """Graphviz gives a backslash a meaning even in an HTML label."""
    return markup.text(shorten(words, limit)).replace("\\", "\\\\")


def _coloured(words: str, colour: str) -> str:
    return f'<font color="{colour}">{_text(words)}</font>' if words else ""


def _label(pieces: Iterable[Piece]) -> str:
    return "".join(_coloured(words, COLOURS.get(role, INK)) for words, role in pieces)


def _table(rows: list[str]) -> str:
    return f'<<table border="0" cellspacing="0" cellpadding="1">{"".join(rows)}</table>>'


def _row(cell: str, align: str = "center") -> str:
    return f'<tr><td align="{align}">{cell}</td></tr>'


def _hook_rows(turns: list[Turn]) -> list[str]:
    rows = []
    for turn in turns:
        name = _coloured(f"{turn.numbers}  {turn.name}", HOOK if turn.fired else FAINT)
        rows.append(_row(f"{name}{_coloured(f'  {turn.about}', FAINT)}", "left"))
    return rows


class _Drawing:
    def __init__(self, moment: Moment, units: dict[Unit, list[NodeHistory]], at_step: bool) -> None:
        self.moment, self.names, self.units, self.at_step = moment, moment.names, units, at_step
        self.ids = {unit: f"n{at}" for at, unit in enumerate(units)}  # a name could mean a port
        self.unit_of = {node.event.id: unit for unit, members in units.items() for node in members}
        self.turns = Turns(moment, self.unit_of.keys(), at_step)
        self.clusters = 0
        self.captions = Captions(moment, units.values())
        self.captions_by_pass = [(self.captions, "")]
        if not at_step:
            self.captions.passes = [
                history
                for history in moment.segment.passes.values()
                if any(root in self.unit_of for root, _ in history.opening.roots)
            ]
            self.captions_by_pass = [
                self._of_pass(each) for each in self.captions.passes[:MAX_PASSES]
            ]

    def _of_pass(self, history: PassHistory) -> tuple[Captions, str]:
        """The captions with that pass's gradients, and the words that tell it from the others."""
        captions = copy.copy(self.captions)
        captions.passes = [history]
        is_alone = self.moment.segment.index == 0 and len(self.moment.segment.passes) == 1
        return captions, "" if is_alone else f"  pass {history.opening.number}"

    def add_boxes(self, graph: graphviz.Digraph, folds: dict[Unit, tuple[Fold, ...]]) -> None:
        inner: dict[Fold, dict[Unit, tuple[Fold, ...]]] = defaultdict(dict)
        for unit, around in folds.items():
            if around:
                inner[around[0]][unit] = around[1:]
            else:
                self._add_box(graph, unit)
        for fold, members in inner.items():
            self.clusters += 1
            looks = {"style": "rounded", "color": "#b5bdc9", "labeljust": "l"}
            cluster = graphviz.Digraph(f"cluster{self.clusters}", graph_attr=looks)
            hooks = _hook_rows(self.turns.in_call(fold))
            cluster.attr(label=_table([_row(self._title_of(fold), "left"), *hooks]))
            self.add_boxes(cluster, members)
            graph.subgraph(cluster)

    def _title_of(self, fold: Fold) -> str:
        module = self.moment.segment.modules.get(fold.module)
        name = shorten_path(self.names.module(fold.module), MAX_TEXT)
        kind = f"  {module.type}" if module and module.type != name else ""
        made_in = f"  backward, in pass {fold.in_pass}" * bool(fold.in_pass)
        return _coloured(name, INK) + _coloured(kind + made_in, FAINT)

    def _add_box(self, graph: graphviz.Digraph, unit: Unit) -> None:
        members = self.units[unit]
        order = max(node.order for node in members)
        state = state_of(self.moment, members) if self.at_step else "idle"
        text, turns = self.captions.box(unit, members), self.turns.at_nodes(members)
        if isinstance(unit, Fold):
            kind = _coloured(f"{text.kind[0][0]}  {count(len(members), 'node')}", FAINT)
            turns = self.turns.in_call(unit) + turns
        else:
            kind = _coloured(members[0].event.name or "?", INK)
        kind = " ".join(filter(None, [MARKS[state][0].strip(), kind, order_mark(order)]))
        lines = [_label(text.title), *self._gradients(unit), kind]
        is_leaf = members[0].event.leaf is not None and not isinstance(unit, Fold)
        graph.node(
            self.ids[unit],
            _table([*map(_row, lines), *_hook_rows(turns)]),
            fillcolor=LEAF_FILL if is_leaf else FILLS[min(order, len(FILLS) - 1)],
            **BORDERS.get(state, {}),
        )

    def _gradients(self, unit: Unit) -> Iterator[str]:
        """At a step, that of the pass; in a picture of the whole run, one for each pass."""
        for captions, which in self.captions_by_pass:
            if gradient := captions.box(unit, self.units[unit]).gradient:
                yield _label(gradient) + _coloured(which, FAINT)

    def add_edges(self, graph: graphviz.Digraph) -> None:
        """Each has its local derivative. In a pass it points back, and shows what it carried."""
        for unit, members in self.units.items():
            sources = [self.unit_of.get(each) for node in members for each, _ in node.event.edges]
            if isinstance(unit, Fold):
                sources = [each for each in dict.fromkeys(sources) if each != unit]
            for at, source in enumerate(sources):
                if source is None:
                    continue
                (arrow, _), factor, _ = self.captions.edge(members, self.units[source], at)
                lines = [_coloured(factor and f" {factor}", VALUE)]
                if arrow == "▲" and self.at_step and not isinstance(unit, Fold):
                    lines.append(_coloured(self._sent(members[0], at), GRADIENT))
                rows = [_row(line, "left") for line in lines if line]
                looks = ARROWS.get(arrow, {}) if self.at_step else {}
                graph.edge(
                    self.ids[source], self.ids[unit], _table(rows) if rows else None, **looks
                )

    def _sent(self, node: NodeHistory, at: int) -> str:
        visits = (history.visits.get(node.event.id) for history in self.captions.passes)
        visit = next(filter(None, visits), None)
        sent = sent_by(visit) if visit else []
        return f" sends {brief(sent[at])}" if at < len(sent) else ""

    def add_working(self, graph: graphviz.Digraph) -> None:
        """The chain rule at the node that is running, as a note beside its box."""
        node = self.moment.visited_node
        rows = worked_rows(self.moment, NOTE_WIDTH, grids=False)
        if node is None or node.event.id not in self.unit_of or not rows:
            return
        lines = [_label(each.pieces) for each in rows if each.text.strip()]
        label = _table([_row(line, "left") for line in lines])
        graph.node("working", label, shape="note", style="filled", fillcolor="#fffdf2")
        box = self.ids[self.unit_of[node.event.id]]
        graph.edge(box, "working", style="dotted", arrowhead="none")
