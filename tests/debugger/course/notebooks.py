"""The lessons, and attempts at their exercises.

attempts/ has a table for each exercise. `right` is a solution. Every other key is a likely mistake,
and its value is a few words, or a rule's id, that the feedback must contain.

An attempt fills in the blanks of a prediction, as in "6; None", or edits the cell, as in
"old => new && old => new". An empty one leaves the cell as it is.
"""

import ast
import itertools
import linecache
import re
import tomllib
from pathlib import Path

import nbformat

from teachgrad.debugger.course.catalogue import lessons

LESSONS = lessons()
ATTEMPTS = {
    f"{lesson}.{name}": table
    for path in (Path(__file__).parent / "attempts").glob("*.toml")
    for lesson, tables in tomllib.loads(path.read_text("utf-8")).items()
    for name, table in tables.items()
}
_numbers = itertools.count(1)


def read(lesson):
    return nbformat.read(lesson.path, as_version=4)


def attempted(exercise, attempt):
    """The exercise's cell after the attempt."""
    source = exercise.cell.source
    if exercise.is_prediction:
        at, answers = source.rindex(f"{exercise.checker}("), iter(attempt.split("; "))
        return source[:at] + re.sub(r"\.\.\.", lambda _: next(answers), source[at:])
    for edit in attempt.split(" && ") if attempt else ():
        old, new = edit.split(" => ")
        assert source.count(old) == 1, f"{exercise.name} no longer has {old!r} once"
        source = source.replace(old, new)
    return source


def solved(lesson):
    notebook = read(lesson)
    for exercise in lesson.exercises:
        (cell,) = [each for each in notebook.cells if each.id == exercise.cell.id]
        cell.source = attempted(exercise, ATTEMPTS[exercise.name]["right"])
    return notebook


def run_cell(source, names):
    """As a notebook does, but in this process. Returns the value of its last line."""
    filename = f"<cell {next(_numbers)}>"
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    tree = ast.parse(source)
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, filename, "exec"), names)
    return last and eval(compile(ast.Expression(last.value), filename, "eval"), names)


def set_up(lesson, translate=str):
    names = {"__name__": "lesson"}
    for cell in lesson.setup:
        run_cell(translate(cell.source), names)
    return names
