"""The marks as a table: one row for each student, and one column for each exercise."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from teachgrad.debugger.course.catalogue import Lesson
from teachgrad.debugger.files import replacing
from teachgrad.debugger.text import printable

if TYPE_CHECKING:
    from teachgrad.debugger.course.grading.running import Outcome

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
LIKE_A_VALUE = re.compile(rf"true|false|({MONTHS})[a-z]*[-/ ]?\d.*", re.IGNORECASE)


def write_marks(path: Path, lessons: Sequence[Lesson], marks: Mapping[str, Outcome]) -> None:
    names = [exercise.name for lesson in lessons for exercise in lesson.exercises]
    # The byte order mark tells a spreadsheet that names are in UTF-8.
    with (
        replacing(path) as unfinished,
        open(unfinished, "w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["student", "total", "possible", *names, "notes"])
        for student, outcome in marks.items():
            points = [int(name in outcome.right) for name in names]
            notes = printable("; ".join(outcome.notes))
            writer.writerow([as_text(student), sum(points), len(points), *points, notes])


def as_text(name: str) -> str:
    """An apostrophe goes before what a spreadsheet might take for a formula, a number or a date."""
    name = printable(name)
    return name if name[:1].isalpha() and not LIKE_A_VALUE.fullmatch(name) else f"'{name}"


def progress_of(lessons: Sequence[Lesson], outcome: Outcome) -> Iterator[str]:
    """For one student: a line for each lesson, with the exercises that are left."""
    width = max(len(lesson.path.stem) for lesson in lessons)
    for lesson in lessons:
        left = [each.cell.id for each in lesson.exercises if each.name not in outcome.right]
        total = len(lesson.exercises)
        rest = "✓" if not left else f"left: {', '.join(left)}" if len(left) < total else ""
        yield f"{lesson.path.stem:{width}}  {total - len(left)} of {total}  {rest}".rstrip()
    yield f"In all, {len(outcome.right)} of {sum(len(each.exercises) for each in lessons)}."
    yield from map(printable, outcome.notes)
