"""The course's own lessons and exercises, read from the notebooks that ship with teachgrad."""

from __future__ import annotations

import ast
import json
import linecache
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from teachgrad.debugger.gallery import lessons_folder

INDEX = "00_index.ipynb"  # its links give the order of the lessons

Definition: TypeAlias = ast.FunctionDef | ast.ClassDef


class Cell(NamedTuple):
    id: str
    source: str
    tags: tuple[str, ...] = ()


def code_cells(path: Path) -> list[Cell]:
    """Raises `ValueError` if the file is no notebook."""
    try:
        return [
            Cell(str(cell.get("id", "")), "".join(cell["source"]), tuple(_tags_of(cell)))
            for cell in json.loads(path.read_bytes())["cells"]
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise ValueError("it is damaged, or no notebook") from None


def _tags_of(cell: dict[str, Any]) -> Any:
    return cell.get("metadata", {}).get("tags", ())


@dataclass(frozen=True)
class Lesson:
    path: Path

    @property
    def number(self) -> str:
        """The start of its file name, such as "07" or "math_2"."""
        return re.split(r"(?<=\d)_", self.path.stem)[0]

    @cached_property
    def cells(self) -> list[Cell]:
        return code_cells(self.path)

    @cached_property
    def setup(self) -> list[Cell]:
        """The cells that its exercises need. The others only demonstrate."""
        return [cell for cell in self.cells if "setup" in cell.tags]

    @cached_property
    def exercises(self) -> list[Exercise]:
        return [Exercise(self, cell) for cell in self.cells if "exercise" in cell.tags]


@dataclass(frozen=True)
class Exercise:
    """A cell that ends in a call such as `check(program, goal)`."""

    lesson: Lesson
    cell: Cell

    @property
    def name(self) -> str:
        return f"{self.lesson.number}.{self.cell.id}"

    @cached_property
    def statements(self) -> list[ast.stmt]:
        return ast.parse(self.cell.source).body

    @property
    def call(self) -> ast.Call:
        last = self.statements[-1]
        assert isinstance(last, ast.Expr) and isinstance(last.value, ast.Call)
        return last.value

    @property
    def checker(self) -> str:
        return ast.unparse(self.call.func)

    @property
    def is_prediction(self) -> bool:
        return self.checker.startswith("predict_")

    @property
    def program_name(self) -> str:
        return ast.unparse(self.call.args[0])

    @cached_property
    def program(self) -> Definition:
        cells = [self.cell, *self.lesson.setup]
        found = (each for cell in cells for each in definitions_in(ast.parse(cell.source).body))
        return next(each for each in found if each.name == self.program_name)


def definitions_in(statements: list[ast.stmt]) -> Iterator[Definition]:
    return (each for each in statements if isinstance(each, ast.FunctionDef | ast.ClassDef))


@cache
def lessons() -> list[Lesson]:
    """In the order in which to take them."""
    folder = lessons_folder()
    links = re.findall(r"\]\((\w+\.ipynb)\)", (folder / INDEX).read_text("utf-8"))
    return [Lesson(folder / name) for name in dict.fromkeys(links)]


def definition_of(thing: Any) -> tuple[Definition, str] | None:
    """The statement that made a function or a class, and its text, even in a notebook's cell."""
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    functions = (getattr(each, "__func__", each) for each in members)
    code = next((each.__code__ for each in functions if hasattr(each, "__code__")), None)
    if code is None:
        return None
    lines = linecache.getlines(code.co_filename)
    try:
        statements = ast.parse("".join(lines)).body
    except SyntaxError:
        return None
    for each in definitions_in(statements):
        if each.name == thing.__name__ and code.co_firstlineno <= (each.end_lineno or 0):
            return each, "".join(lines[each.lineno - 1 : each.end_lineno]).rstrip()
    return None


def exercise_of(program: object, checker: str) -> Exercise | None:
    """The exercise of the course that this call belongs to, if it is one.

    A prediction's program must be unchanged. One that is to be repaired is known by its name and
    the names of its results.
    """
    if not (lessons_folder() / INDEX).exists() or (found := definition_of(program)) is None:
        return None
    given = found[0]
    for lesson in lessons():
        for exercise in lesson.exercises:
            if (exercise.checker, exercise.program_name) == (checker, given.name):
                summary = ast.dump if exercise.is_prediction else _result_names
                if summary(exercise.program) == summary(given):
                    return exercise
    return None


def _result_names(program: Definition) -> list[str]:
    last = program.body[-1]
    if isinstance(last, ast.Return) and isinstance(last.value, ast.Dict):
        return [ast.unparse(key) for key in last.value.keys if key]
    return []
