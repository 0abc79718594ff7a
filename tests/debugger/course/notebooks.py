"""The lessons, with each exercise followed by its solution and by a likely mistake."""

import tomllib
from pathlib import Path

import nbformat

from teachgrad.debugger.gallery import lessons_folder

LESSONS = sorted(lessons_folder().glob("*.ipynb"))


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def is_exercise(cell):
    return "exercise" in cell.metadata.get("tags", ())


def solutions_of(lesson):
    path = Path(__file__).parent / "solutions" / f"{lesson.stem}.toml"
    return tomllib.loads(path.read_text("utf-8"))


def edited(source, edits):
    for edit in edits:
        assert source.count(edit["old"]) == 1, f"the cell no longer has {edit['old']!r} once"
        source = source.replace(edit["old"], edit["new"])
    return source


def with_attempts(lesson):
    """An attempt is a cell whose id ends in "-wrong" or "-right"."""
    notebook, solutions, cells = read(lesson), solutions_of(lesson), []
    for cell in notebook.cells:
        cells.append(cell)
        for attempt in ("wrong", "right") if is_exercise(cell) else ():
            source = edited(cell.source, solutions[cell.id][attempt])
            cells.append(nbformat.v4.new_code_cell(source, id=f"{cell.id}-{attempt}"))
    notebook.cells = cells
    return notebook
