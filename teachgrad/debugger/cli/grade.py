"""Mark a class's notebooks, or show your own progress. It runs their code, and is no sandbox.

example: teachgrad grade submissions -o marks.csv
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from teachgrad.debugger.cli.problem import Problem
from teachgrad.debugger.text import count, printable

if TYPE_CHECKING:
    from teachgrad.debugger.course.catalogue import Lesson
    from teachgrad.debugger.course.grading.running import Outcome

MIN_MEGABYTES = 500  # a kernel with NumPy and teachgrad needs about half of this


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", metavar="DIR", type=Path, help="a folder for each student, or your own lessons")
    add("-o", "--output", metavar="FILE", type=Path, help="write a mark for each exercise, as CSV")
    add("--lessons", metavar="NAME", nargs="+", help="only those whose file names start so")
    add("--timeout", metavar="SECONDS", type=float, default=120, help="per notebook (default: 120)")
    add("--memory", metavar="MB", type=int, default=2048, help="per notebook (default: 2048)")
    jobs = min(os.cpu_count() or 1, 4)
    add("--jobs", metavar="N", type=int, default=jobs, help=f"notebooks at once (default: {jobs})")


def run(options: argparse.Namespace) -> int:
    import asyncio

    from teachgrad.debugger.course.grading import sheet

    _check(options)
    lessons = _chosen(options.lessons)
    students = _students_in(options.folder)
    marks = asyncio.run(_grade(students, lessons, options))
    if students == [options.folder]:
        print(*sheet.progress_of(lessons, *marks.values()), sep="\n")
    else:
        possible = sum(len(lesson.exercises) for lesson in lessons)
        for name, outcome in marks.items():
            notes = f"  ({count(len(outcome.notes), 'note')})" if outcome.notes else ""
            print(printable(f"{len(outcome.right):3} of {possible}  {name}{notes}"))
    if options.output:
        try:
            sheet.write_marks(options.output, lessons, marks)
        except OSError as error:
            raise Problem(f"cannot write {options.output}: {error.strerror}") from None
        print(printable(f"Wrote {options.output}."))
    return 0


def _check(options: argparse.Namespace) -> None:
    """All that can be refused before the long work begins."""
    if options.arguments:
        raise Problem("`grade` runs no script, so it takes nothing after --.")
    if not (options.timeout > 0 and options.jobs > 0 and options.memory >= MIN_MEGABYTES):
        raise Problem(
            f"--timeout and --jobs must be above 0, and --memory {MIN_MEGABYTES} or more."
        )
    if not options.folder.is_dir():
        raise Problem(f"{options.folder} is not a folder.")
    if output := options.output:
        if output.suffix.lower() != ".csv":
            raise Problem(f"the marks are a CSV file, so {output} should end in .csv.")
        if output.is_dir() or not (output.parent.is_dir() and os.access(output.parent, os.W_OK)):
            raise Problem(f"cannot write {output}: name a file in a folder that you can write to.")
    if not all(map(importlib.util.find_spec, ["nbclient", "ipykernel"])):
        raise Problem("`grade` needs nbclient. In teachgrad's folder: pip install '.[lessons]'")


def _chosen(starts: list[str] | None) -> list[Lesson]:
    from teachgrad.debugger.course.catalogue import lessons

    for start in starts or ():
        if not any(each.path.name.startswith(start) for each in lessons()):
            raise Problem(f"no lesson's name starts with {start!r}. Try math, 05 or build_1.")
    return [each for each in lessons() if each.path.name.startswith(tuple(starts or [""]))]


def _students_in(folder: Path) -> list[Path]:
    """`folder` itself if the lessons are right in it and in no folder below."""
    from teachgrad.debugger.course.catalogue import lessons

    try:
        inner = sorted(each for each in folder.iterdir() if each.is_dir() and each.name[0] != ".")
    except OSError as error:
        raise Problem(f"cannot read {folder}: {error.strerror}") from None

    def has_lessons(place: Path) -> bool:
        return any(os.path.exists(place / lesson.path.name) for lesson in lessons())

    if has_lessons(folder) and not any(map(has_lessons, inner)):
        return [folder]
    if not inner:
        raise Problem(f"{folder} holds neither lessons nor students' folders.")
    return inner


async def _grade(
    students: list[Path], lessons: list[Lesson], options: argparse.Namespace
) -> dict[str, Outcome]:
    import asyncio

    from teachgrad.debugger.course.grading.running import Limits, Outcome, grade_notebook

    limits, turns = Limits(options.timeout, options.memory), asyncio.Semaphore(options.jobs)
    done, total = 0, len(students) * len(lessons)

    async def grade(folder: Path, lesson: Lesson) -> Outcome:
        nonlocal done
        async with turns:
            outcome = await grade_notebook(folder, lesson, limits)
        done += 1
        earned = f"{len(outcome.right)} of {len(lesson.exercises)}"
        _show_progress(f"[{done}/{total}] {folder.name}, {lesson.number}: {earned}", done == total)
        return outcome

    jobs = [asyncio.gather(*[grade(folder, each) for each in lessons]) for folder in students]
    marks = {}
    for folder, outcomes in zip(students, await asyncio.gather(*jobs), strict=True):
        right = {name for each in outcomes for name in each.right}
        notes = [note for each in outcomes for note in each.notes]
        marks[Path(os.path.abspath(folder)).name] = Outcome(right, notes)
    return marks


def _show_progress(line: str, is_last: bool) -> None:
    """One line that changes in a terminal, and a line for each notebook in a log."""
    if sys.stderr.isatty():
        print(
            "\r\x1b[K" + ("" if is_last else printable(line)), end="", file=sys.stderr, flush=True
        )
    else:
        print(printable(line), file=sys.stderr)
