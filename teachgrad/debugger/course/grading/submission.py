"""Finding a student's answers in their notebook. Nothing here runs their code."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from typing import NamedTuple

from teachgrad.debugger.course.catalogue import Cell, Exercise, Lesson, code_cells

MAX_MEGABYTES = 100


class Task(NamedTuple):
    """A cell to run: the student's attempt at an exercise, or code that an attempt may need."""

    source: str
    exercise: Exercise | None = None


def notebook_in(folder: Path, lesson: Lesson) -> Path | None:
    """The one nearest the top. Hidden folders, such as Jupyter's checkpoints, do not count."""
    found = [
        path
        for path in folder.rglob(lesson.path.name)
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return min(found, key=lambda path: (len(path.parts), path), default=None)


def tasks_in(path: Path, lesson: Lesson) -> list[Task]:
    """Predictions come first, as they need none of the student's code. Empty if none is tried."""
    if not path.is_file():
        raise ValueError("it is not a file")
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise ValueError(f"it is larger than {MAX_MEGABYTES} MB")
    cells = code_cells(path)
    places = {exercise.name: _place_of(exercise, cells) for exercise in lesson.exercises}
    tried = [
        (at, exercise)
        for exercise in lesson.exercises
        if (at := places[exercise.name]) is not None
        and cells[at].source.strip() != exercise.cell.source.strip()
    ]
    tasks = [Task(cells[at].source, each) for at, each in tried if each.is_prediction]
    written = {at: each for at, each in tried if not each.is_prediction}
    demonstrations = {cell.source for cell in lesson.cells if not cell.tags}
    for at, cell in enumerate(cells[: max(written, default=-1) + 1]):
        if at in written:
            tasks.append(Task(cell.source, written[at]))
        elif at not in places.values() and cell.source not in demonstrations:
            tasks.append(Task(cell.source))
    return tasks


def _place_of(exercise: Exercise, cells: list[Cell]) -> int | None:
    """The cell with its id, or else the last with its call, as some editors change the ids."""
    call = re.compile(rf"{re.escape(exercise.checker)}\(\s*{exercise.program_name}\b")
    by_id = [at for at, cell in enumerate(cells) if cell.id == exercise.cell.id]
    by_call = [at for at, cell in enumerate(cells) if call.search(cell.source)]
    by_both = [at for at in by_id if at in by_call]
    if by_both and cells[by_both[0]].source == exercise.cell.source:
        return by_call[-1]  # they may have worked in a copy of the cell
    return next(iter(by_both or by_call[-1:] or by_id), None)


def prediction_in(statements: list[ast.stmt], exercise: Exercise) -> ast.expr:
    """The answer in the last call. It may use arithmetic, `math` and the cell's own variables."""
    variables: dict[str, ast.expr] = {}
    answer = None
    for statement in statements:
        for node in ast.walk(statement):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == exercise.checker:
                given = node.args[1:] + [
                    each.value for each in node.keywords if each.arg != "about"
                ]
                answer = _Substitution(variables).visit(given[0]) if given else None
        match statement:
            case ast.Assign([ast.Name(name)], value):
                variables[name] = _Substitution(variables).visit(value)
    if answer is None:
        raise ValueError(f"the call of {exercise.checker} is gone")
    if not _is_arithmetic(answer):
        raise ValueError("the answer is computed by code, not predicted")
    return ast.fix_missing_locations(answer)  # type: ignore[no-any-return]


class _Substitution(ast.NodeTransformer):
    def __init__(self, variables: dict[str, ast.expr]) -> None:
        self.variables = variables

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self.variables.get(node.id, node)


def _is_arithmetic(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("math"), name):
            return not name.startswith("_")
        case ast.Attribute(ast.Name("torch"), "tensor"):
            return True
        case ast.Constant() | ast.List() | ast.Tuple() | ast.Dict() | ast.Call():
            return all(map(_is_arithmetic, ast.iter_child_nodes(node)))
        case ast.BinOp() | ast.UnaryOp():
            return all(map(_is_arithmetic, ast.iter_child_nodes(node)))
    return isinstance(node, ast.operator | ast.unaryop | ast.expr_context)
