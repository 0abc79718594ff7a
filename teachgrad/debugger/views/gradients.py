"""The size of each leaf's gradient in one pass, in the order of forward, on a logarithmic scale."""

from __future__ import annotations

import math

from teachgrad.debugger.numbers import as_float, non_finite, stats_of, tensors_in
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.rows import Piece, Row, note, row
from teachgrad.debugger.stories import PassStory
from teachgrad.debugger.text import shorten_path

MIN_DECADES = 3  # so that gradients of like size get bars of like length


def latest_pass(moment: Moment) -> PassStory | None:
    begun = [each for each in moment.chapter.passes.values() if each.span.first <= moment.step]
    return moment.running_pass or max(begun, key=lambda each: each.span.last, default=None)


def gradients(moment: Moment, width: int) -> list[Row]:
    latest, chapter = latest_pass(moment), moment.chapter
    if latest is None:
        return note("No pass has run yet.")
    *_, outermost = (span for span in latest.span.outwards() if span.opening.id in chapter.passes)
    leaves = {
        visit: next(tensors_in(visit.opening.grads), None)
        for story in chapter.passes.values()
        if outermost.first <= story.span.first <= outermost.last
        for node, visit in story.visits.items()
        if node in chapter.nodes and chapter.nodes[node].event.leaf
    }
    stats = {visit: grad and stats_of(grad) for visit, grad in leaves.items()}
    norms = {visit: as_float(each.norm) for visit, each in stats.items() if each}
    if not norms:
        return note("This pass records no gradient of a leaf.")
    decades = [math.log10(norm) for norm in norms.values() if 0 < norm < math.inf] or [0]
    top, span = max(decades), max(MIN_DECADES, max(decades) - min(decades))
    names = {visit: moment.names.edge(visit.opening.node) for visit in norms}
    name_width = min(max(map(len, names.values())), max(8, width // 2 - 4))
    room = max(1, width - name_width - 11)
    rows = []
    for visit in sorted(norms, key=lambda each: -each.first):
        norm, grad = norms[visit], leaves[visit]
        size: Piece = ("  to come", "faint")
        if visit.first <= moment.step and grad and (odd := non_finite(grad)):
            size = (f"{odd:>9} !", "error")
        elif visit.first <= moment.step:
            share = 1 - (top - math.log10(norm)) / span if 0 < norm < math.inf else -1
            size = (
                f"{norm:9.2e} " + "▇" * (1 + round(share * (room - 1)) if share >= 0 else 0),
                "value",
            )
        name: Piece = (f"{shorten_path(names[visit], name_width):<{name_width}} ", "name")
        rows.append(row(name, size, target=visit.first, current=visit is moment.visit))
    return rows
