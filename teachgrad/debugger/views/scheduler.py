"""Who runs next: the ready queue, and the nodes that still wait for gradients."""

from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rows import Row, note, row
from teachgrad.debugger.stories import enclosing
from teachgrad.recording import events

MAX_ROWS = 100


def scheduler(moment: Moment) -> list[Row]:
    story = moment.running_pass
    if story is None:
        return note("No pass is running.")
    ready, waiting = story.queue(moment.step)
    running = [moment.visit.opening.node] if moment.visit else []
    rows = []
    for title, nodes in ("running", running), ("ready", ready), ("waiting", waiting):
        if not nodes:
            rows.append(row((f"{title:<8}none", "faint")))
        for node in nodes[:MAX_ROWS]:
            known, visit = moment.chapter.nodes.get(node), story.visits.get(node)
            turn = f"#{known.event.sequence}" if known and not known.event.leaf else "leaf"
            arrived = f"  {story.arrived(node, moment.step)} of {story.expected[node]} gradients"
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
    for outer in enclosing(story.span, events.Visit):
        if paused := moment.chapter.pass_around(outer):
            where = f"pass {paused.opening.number}, in {moment.names.node(outer.opening.node)}"
            rows.append(row(f"{'paused':<8}", (where, "warning"), target=outer.first))
    return rows
