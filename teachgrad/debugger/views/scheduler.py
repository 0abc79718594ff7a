"""Who runs next: the ready queue, and the nodes that still wait for gradients."""

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.histories import enclosing
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.rows import Row, note, row

MAX_ROWS = 100


def scheduler(moment: Moment) -> list[Row]:
    history = moment.running_pass
    if history is None:
        return note("No pass is running.")
    ready, waiting = history.queue(moment.step)
    running = [moment.visit.opening.node] if moment.visit else []
    rows = []
    for title, nodes in ("running", running), ("ready", ready), ("waiting", waiting):
        if not nodes:
            rows.append(row((f"{title:<8}none", "faint")))
        for node in nodes[:MAX_ROWS]:
            known, visit = moment.segment.nodes.get(node), history.visits.get(node)
            turn = f"#{known.event.sequence}" if known and not known.event.leaf else "leaf"
            arrived = (
                f"  {history.arrived(node, moment.step)} of {history.expected[node]} gradients"
            )
            rows.append(
                row(
                    f"{title if node == nodes[0] else '':<8}",
                    (f"{turn:<5} ", "value"),
                    (moment.names.node_type(node), "node"),
                    (f" {moment.names.variable(node)}".rstrip(), "name"),
                    (arrived if title == "waiting" else "", "value"),
                    target=visit.first if visit else 0,
                    current=title == "running",
                )
            )
    for outer in enclosing(history.span, events.Visit):
        if paused := moment.segment.pass_around(outer):
            where = f"pass {paused.opening.number}, in {moment.names.node(outer.opening.node)}"
            rows.append(row(f"{'paused':<8}", (where, "warning"), target=outer.first))
    return rows
