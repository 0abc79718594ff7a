"""The graph in Graphviz's language: hooks in their order on the nodes, and modules as clusters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import graphviz

from teachgrad.debugger.export import markup
from teachgrad.debugger.export.selection import overview, select
from teachgrad.debugger.export.turns import Turn, Turns
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.replay.histories import NodeHistory, NodeState, sent_by
from teachgrad.debugger.replay.numbers import brief
from teachgrad.debugger.text import count, shorten, shorten_path
from teachgrad.debugger.views.describe import order_mark
from teachgrad.debugger.views.graph import Fold, Unit
from teachgrad.debugger.views.picture import MARKS, state_of

FONT = "Helvetica"
INK, FAINT, NAME, HOOK = "#1c2330", "#5f6b7c", "#116b3a", "#9c2bb0"
FILLS = ("#eef2f8", "#fff0cc", "#ffdede", "#e9defc")  # by order of derivative
LEAF_FILL = "#e2f5e8"
BORDERS: dict[NodeState, dict[str, str]] = {
    "running": {"color": "#1c56b8", "penwidth": "3"},
    "ready": {"color": "#c26a00", "penwidth": "2"},
    "failed": {"color": "#c22525", "penwidth": "3"},
    "ran": {"color": "#b5bdc9"},
    "pruned": {"style": "rounded,dashed"},
}
MAX_TEXT = 60
MAX_CLUSTER_DEPTH = 30


def source(replay: Replay, step: int | None, *, whole: bool) -> tuple[str, str]:
    """The DOT text, and a remark if it leaves something out. With `whole`, nothing is folded."""
    moment = overview(replay) if step is None else replay.at(step)
    units, folds, remark = select(moment, at_step=step is not None, whole=whole)
    if step is None and len(replay.file.extents) > 1:
        steps = f"steps {moment.segment.first:,} to {moment.step:,} of {replay.totals()[0]:,}"
        remark = f"Drawn from {steps}. {remark}".strip()
    caption = [replay.header.title, step and f"step {step}", remark or ("" if units else "no node")]
    graph = graphviz.Digraph(
        "teachgrad",
        graph_attr={
            "label": f"<{_text(' · '.join(str(each) for each in caption if each), 300) or ' '}>",
            "fontname": FONT, "fontsize": "11", "fontcolor": FAINT, "pad": "0.15",
            "ranksep": "0.3", "nodesep": "0.3", "newrank": "true",
            "nslimit": "4", "nslimit1": "4",  # keeps a large graph from taking minutes
        },
        node_attr={
            "shape": "box", "style": "rounded,filled", "color": FAINT, "margin": "0.08,0.04",
            "height": "0.3", "fontname": FONT, "fontsize": "11", "fontcolor": INK,
        },
        edge_attr={"color": FAINT, "arrowsize": "0.7", "fontname": FONT, "fontsize": "9"},
    )  # fmt: skip
    drawing = _Drawing(moment, units, at_step=step is not None)
    drawing.add_boxes(graph, {unit: folds[unit][:MAX_CLUSTER_DEPTH] for unit in units})
    drawing.add_edges(graph)
    return graph.source, remark


def _text(words: str, limit: int = MAX_TEXT) -> str:
    """Graphviz gives a backslash a meaning even in an HTML label."""
    return markup.text(shorten(words, limit)).replace("\\", "\\\\")


def _coloured(words: str, colour: str) -> str:
    return f'<font color="{colour}">{_text(words)}</font>' if words else ""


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
        node, order = members[0], max(node.order for node in members)
        state = state_of(self.moment, members) if self.at_step else "idle"
        turns = self.turns.at_nodes(members)
        if isinstance(unit, Fold):
            title = self._title_of(unit) + _coloured(f"  {count(len(members), 'node')}", FAINT)
            turns = self.turns.in_call(unit) + turns
        else:
            tag = self.names.tag(unit)
            title = _coloured(tag and f"{tag}  ", FAINT if tag.startswith("#") else NAME)
            title += _coloured(node.event.name or "?", INK)
        mark = MARKS[state][0].strip()
        title = " ".join(filter(None, [mark, title, order_mark(order)]))
        is_leaf = node.event.leaf is not None and not isinstance(unit, Fold)
        graph.node(
            self.ids[unit],
            _table([_row(title), *_hook_rows(turns)]),
            fillcolor=LEAF_FILL if is_leaf else FILLS[min(order, len(FILLS) - 1)],
            **BORDERS.get(state, {}),
        )

    def add_edges(self, graph: graphviz.Digraph) -> None:
        """They point the way forward went. At a step, each shows the gradient it has carried."""
        for unit, members in self.units.items():
            edges = [edge for node in members for edge in self._edges_into(node)]
            if isinstance(unit, Fold):
                edges = list(dict.fromkeys((each, "") for each, _ in edges if each != unit))
            for producer, gradient in edges:
                label = f"<{_coloured(f' {gradient}', '#0a6b7d')}>" if gradient else None
                graph.edge(self.ids[producer], self.ids[unit], label)

    def _edges_into(self, node: NodeHistory) -> Iterator[tuple[Unit, str]]:
        history = self.moment.running_pass if self.at_step else None
        visit = history.visits.get(node.event.id) if history else None
        done = visit is not None and visit.last <= self.moment.step and not visit.error
        sent = sent_by(visit) if visit and done else []
        for at, (producer, _) in enumerate(node.event.edges):
            if producer in self.unit_of:
                yield self.unit_of[producer], brief(sent[at]) if at < len(sent) else ""
