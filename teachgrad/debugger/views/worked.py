"""The chain rule at one step, as rows: sums, each edge's formula and numbers, a leaf's paths."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from teachgrad.debugger.chain_rule import (
    Paths,
    WorkedEdge,
    Working,
    paths_to,
    why_skipped,
    work,
    work_tangent,
)
from teachgrad.debugger.chain_rule.edges import value_text
from teachgrad.debugger.chain_rule.notation import is_small, number_text
from teachgrad.debugger.chain_rule.paths import count_text
from teachgrad.debugger.replay import Moment
from teachgrad.debugger.replay.numbers import elements_of
from teachgrad.debugger.text import count, printable
from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import TensorValue
from teachgrad.debugger.views.rows import Role, Row, paragraph, row

MAX_GRID = 64  # elements of an operand that is printed in full


def worked_rows(moment: Moment, width: int, *, grids: bool = True) -> list[Row]:
    """For a visit or a step of forward mode. With `grids`, the operands come last, in full."""
    if reason := why_skipped(moment):
        return paragraph(reason, width)
    if tangent := work_tangent(moment):
        rows = _wrapped(tangent.heading, width, "heading")
        rows += _edge_rows(tangent.rule, width, f"{tangent.rule.to} = ")
        rows += [each for note in tangent.notes for each in paragraph(note, width, "faint")]
        return rows + (_operand_rows([tangent.rule], width) if grids else [])
    working = work(moment)
    return rows_of(working, paths_to(moment), width, grids=grids) if working else []


def rows_of(working: Working, paths: Paths | None, width: int, *, grids: bool) -> list[Row]:
    rows = _wrapped(working.heading, width, "heading")
    if not (paths and paths.is_folded):  # folded paths are this very sum
        for arrival in working.arrivals:
            rows += _wrapped(arrival, width)
    if paths:
        rows += _path_rows(paths, width)
    rows += paragraph(working.change, width, "changed")
    for edge in working.edges:
        rows += _edge_rows(edge, width, f"to {edge.to}: ")
    if working.more:
        rows += _wrapped(f"… and {count(working.more, 'more edge')}", width, "faint")
    for line in working.source:
        rows += _wrapped(line.lstrip(), width, "name", indent=2 + len(line) - len(line.lstrip()))
    for note in working.notes:
        rows += paragraph(note, width, "faint")
    if grids:
        rows += _operand_rows(working.edges, width)
        if paths and isinstance(paths.arrived, TensorValue) and not is_small(paths.arrived):
            rows += _grid(f"what reaches {paths.leaf}", paths.arrived, width)
    return rows


def _operand_rows(edges: list[WorkedEdge], width: int) -> list[Row]:
    """Those whose numbers are in no worked line."""
    rows: list[Row] = []
    for name, value in {name: value for edge in edges for name, value in edge.operands}.items():
        if not is_small(value):
            rows += _grid(name, value, width)
        elif not any(value_text(value) in edge.worked for edge in edges):
            rows += _wrapped(f"{name} = {value_text(value)}", width)
    return rows


def _wrapped(text: str, width: int, role: Role = "plain", indent: int = 0) -> list[Row]:
    """Lines break at spaces, and not inside a tensor that fits on one."""
    indent = min(indent, width // 3)

    def joined(tensor: re.Match[str]) -> str:
        return tensor[0].replace(" ", "\0") if len(tensor[0]) + indent + 8 < width else tensor[0]

    lines = textwrap.wrap(
        re.sub(r"\[[^][]*\]", joined, printable(text)),
        max(8, width),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + 4),
        break_on_hyphens=False,
    )
    return [row((line.replace("\0", " "), role)) for line in lines]


def _edge_rows(edge: WorkedEdge, width: int, start: str) -> list[Row]:
    worked = edge.worked and f"= {edge.worked}"
    if edge.term is None and edge.formula != "grad":
        worked = edge.worked and f"→ {edge.worked}"
    elif edge.worked.startswith(f"{edge.formula} →"):  # there were no numbers to put in
        worked = edge.worked.removeprefix(f"{edge.formula} ")
    if len(f"{start}{edge.formula} {worked}") <= width and "; where" not in edge.formula:
        rows = [row((start, "name"), edge.formula, " " * bool(worked), (worked, "value"))]
    else:
        formula, _, definitions = edge.formula.partition("; where ")
        is_short = len(start + formula) <= width
        rows = [row((start, "name"), formula)] if is_short else _wrapped(start + formula, width)
        rows += _wrapped(definitions and f"where {definitions}", width, indent=4)
        rows += _wrapped(worked, width, "value", indent=2)
    rows += _wrapped(edge.example, width, "value", indent=2)
    for note in edge.notes:
        rows += [row("  ", *each.pieces) for each in paragraph(note, width - 2, "faint")]
    return rows


def _path_rows(paths: Paths, width: int) -> list[Row]:
    many = "all its paths" if paths.count is None else count_text(paths.count)
    how = "the product along" if paths.count == 1 else "the sum of the products along"
    rows = _wrapped(f"{paths.leaf} gets {how} {many}:", width, "heading")
    for path in paths.paths:
        if len(f"  {path.route}: {path.product}") <= width:
            rows.append(row("  ", path.route, ": " * bool(path.product), (path.product, "value")))
        else:
            rows += _wrapped(path.route, width, indent=2)
            rows += _wrapped(path.product, width, "value", indent=4)
    if len(paths.paths) > 1:
        rows += _wrapped(f"sum: {paths.total}", width, "value", indent=2)
    return rows


def _grid(name: str, tensor: TensorValue, width: int) -> Iterator[Row]:
    texts = [number_text(each) for each in elements_of(tensor) or ()]
    if not 0 < len(texts) <= MAX_GRID:
        return
    columns, cell = tensor.shape[-1], max(map(len, texts))
    yield from _wrapped(f"{name} =", width, "name")
    for start in range(0, len(texts), columns):
        cells = texts[start : start + columns]
        line = " ".join(each.rjust(cell) for each in cells)
        if len(line) + 2 <= width:
            yield row("  ", (line, "value"))
        else:
            yield from _wrapped(" ".join(cells), width, "value", indent=2)


def is_worked_at(moment: Moment) -> bool:
    """Whether a listing works the rule at this step. It does so once for each visit."""
    visit, event = moment.visit, moment.event
    if isinstance(event, events.Skipped | events.Tangent):
        return True
    if visit is None or not isinstance(event, events.Visit | events.Ran):
        return False
    ran = visit.child(events.Ran)
    return event is (ran if ran and ran.step else visit.opening)
