"""What the source files in a trace say at a place. They are parsed, and never run."""

from __future__ import annotations

import ast
import warnings
from collections import defaultdict
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import NamedTuple

from teachgrad._frames import cell_name, place_name
from teachgrad.debugger.text import shorten
from teachgrad.debugger.trace.events import Place, Source

MAX_NAME = 40


class Reading(NamedTuple):
    """For `a, b = x.split(2)`: targets ("a", "b"), receiver "x", callee "x.split"."""

    text: str = ""
    targets: tuple[str, ...] = ()
    unpacks: bool = False  # whether each target takes one item of the result
    receiver: str = ""
    callee: str = ""
    written_part: str = ""  # the "h[0]" of `h[0] = x` or `h[0] += x`


class _File:
    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self.by_end: dict[tuple[int, int], list[ast.expr | ast.stmt]] = defaultdict(list)
        self.targets: dict[ast.AST, ast.expr] = {}
        self.lambdas: list[ast.Lambda] = []
        self.classes: list[ast.ClassDef] = []
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return
        for node in ast.walk(tree):
            if isinstance(node, ast.expr | ast.AugAssign):
                self.by_end[node.end_lineno or 0, node.end_col_offset or 0].append(node)
            if isinstance(node, ast.Assign):
                self._bind(node.targets[0], node.value)
            elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value is not None:
                self._bind(node.target, node.value)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.targets[node] = node  # in real PyTorch, a leaf is first seen when it is stored
            elif isinstance(node, ast.Lambda):
                self.lambdas.append(node)
            elif isinstance(node, ast.ClassDef):
                self.classes.append(node)

    def _bind(self, target: ast.expr, value: ast.expr) -> None:
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for pair in zip(target.elts, value.elts, strict=False):
                self._bind(*pair)
        elif isinstance(value, ast.IfExp):
            self._bind(target, value.body)
            self._bind(target, value.orelse)
        else:
            self.targets[value] = target

    def node_at(self, place: Place) -> ast.expr | ast.stmt | None:
        _, line, column, last, end = place
        ending_here = self.by_end.get((last, end), [])
        exact = [node for node in ending_here if (node.lineno, node.col_offset) == (line, column)]
        # In a chain of calls over several lines, Python reports only the last call's own line.
        return next(iter(exact or [n for n in ending_here if isinstance(n, ast.Call)]), None)


class Syntax:
    def __init__(self, sources: Mapping[int, Source]) -> None:
        self._sources = sources
        self._files: dict[int, _File] = {}
        self._readings: dict[Place, Reading] = {}

    def _file(self, source: int) -> _File:
        if source not in self._files:
            known = self._sources.get(source)
            self._files[source] = _File(known.text if known else "")
        return self._files[source]

    def lines(self, source: int) -> list[str]:
        return self._file(source).lines

    def line(self, place: Place) -> str:
        lines = self.lines(place[0])
        return lines[place[1] - 1] if 0 < place[1] <= len(lines) else ""

    def path(self, source: int) -> str:
        return self._sources[source].path if source in self._sources else "?"

    def file_name(self, source: int) -> str:
        path = PureWindowsPath(self.path(source))  # this class knows both separators
        if path.parent.name.startswith("ipykernel_"):  # an older trace, without the cell's number
            return "cell"
        return cell_name(path.name) or path.name

    def file_and_line(self, place: Place) -> str:
        return place_name(self.file_name(place[0]), place[1])

    def where(self, place: Place | None) -> str:
        """As in "line 7", "cell 3, line 2", or "model.py:7" if the run has several files."""
        if place is None:
            return "an unknown line"
        if len(self._sources) > 1 or cell_name(self.path(place[0])):
            return self.file_and_line(place)
        return f"line {place[1]}"

    def node_at(self, place: Place | None) -> ast.expr | ast.stmt | None:
        return self._file(place[0]).node_at(place) if place else None

    def classes_named(self, name: str) -> list[tuple[int, ast.ClassDef]]:
        """Each definition of such a class, with the id of its source."""
        return [
            (source, node)
            for source in list(self._sources)
            for node in self._file(source).classes
            if node.name == name
        ]

    def read(self, place: Place | None) -> Reading:
        if place is None:
            return Reading()
        if place not in self._readings:
            file = self._file(place[0])
            node = file.node_at(place)
            self._readings[place] = Reading() if node is None else _read(node, file)
        return self._readings[place]

    def lambda_at(self, place: Place) -> str:
        """The text of the innermost lambda whose body holds `place`."""
        point = place[1], place[2]
        holding = [
            node
            for node in self._file(place[0]).lambdas
            if (node.body.lineno, node.body.col_offset) <= point
            and point <= (node.end_lineno or 0, node.end_col_offset or 0)
        ]
        return _text(holding[-1]) if holding else ""


def _read(node: ast.expr | ast.stmt, file: _File) -> Reading:
    if isinstance(node, ast.AugAssign):
        changed = node.target.value if isinstance(node.target, ast.Subscript) else node.target
        name = _name(node.target)
        part = "" if changed is node.target else name
        return Reading(_text(node), (name,), receiver=_name(changed), written_part=part)
    target = file.targets.get(node)
    unpacks = isinstance(target, ast.Tuple | ast.List)
    targets = getattr(target, "elts", [target]) if target else []
    called = node.func if isinstance(node, ast.Call) else None
    subject = called or node
    receiver = subject.value if isinstance(subject, ast.Attribute | ast.Subscript) else None
    names = tuple(_name(each) for each in targets)
    part = ""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        part = _name(node)
    return Reading(_text(node), names, unpacks, _name(receiver), _name(called), part)


def _name(node: ast.expr | None) -> str:
    """The text of `a`, `a.b` or `a[0]`. Anything else makes a poor name."""
    root = node
    while isinstance(root, ast.Attribute | ast.Subscript):
        root = root.value
    is_name = node is not None and isinstance(root, ast.Name) and root.id != "_"
    return _text(node).removeprefix("self.") if node is not None and is_name else ""


def _text(node: ast.AST) -> str:
    try:
        return shorten(ast.unparse(node), MAX_NAME)
    except (RecursionError, ValueError):
        return ""
