"""Judging one exercise. This runs in the submission's own process.

The course's cells run in a namespace of their own. Only a prediction, or the definitions that the
student was asked to write, are carried into it, so a changed puzzle, goal or `check` is not used.
"""

from __future__ import annotations

import ast
import copy
import linecache
import math
from typing import Any, NamedTuple

from teachgrad.debugger import course
from teachgrad.debugger.course.catalogue import Exercise, definitions_in, lessons
from teachgrad.debugger.course.grading.submission import prediction_in
from teachgrad.debugger.course.hints import Hints

MEDIA_TYPE = "application/vnd.teachgrad.mark+json"
_CHECKERS = {name: getattr(course, name) for name in course.__all__}  # before any student's code


class Mark(NamedTuple):
    exercise: str
    is_right: bool
    note: str = ""  # why it could not be judged

    def _repr_mimebundle_(self, **_: object) -> dict[str, Any]:
        return {MEDIA_TYPE: self._asdict()}


def mark(name: str, source: str, students_names: dict[str, Any]) -> Mark:
    """`source` is the student's cell, and `students_names` what their earlier cells defined."""
    exercise = next(each for lesson in lessons() for each in lesson.exercises if each.name == name)
    vars(course).update(_CHECKERS)
    names: dict[str, Any] = {"__name__": "lesson", "math": math}
    setup = [each.source for each in exercise.lesson.setup]
    for at, text in enumerate(setup):
        _run(ast.parse(text).body, f"<setup {at} of {name}>", names)
    _run(exercise.statements[:-1], f"<{name}>", names)
    call = copy.deepcopy(exercise.call)
    try:
        statements = ast.parse(_without_magics(source)).body
        if exercise.is_prediction:
            call.args[1] = prediction_in(statements, exercise)
        else:
            names |= _written_in(statements, exercise, names, students_names)
        verdict = eval(compile(ast.Expression(call), name, "eval"), names)
        return Mark(name, verdict.grade == "right")
    except (Exception, SystemExit) as error:
        words = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        return Mark(name, False, words)


def _written_in(
    statements: list[ast.stmt], exercise: Exercise, ours: dict[str, Any], theirs: dict[str, Any]
) -> dict[str, Any]:
    """Run the student's cell, and return the definitions that are theirs to change."""
    editable = Hints(exercise).writes or [exercise.program_name]
    for each in definitions_in(statements):
        if each.name == exercise.program_name:  # what it reports is not theirs to change
            if isinstance(each.body[-1], ast.Return):
                each.body.pop()
            each.body.append(exercise.program.body[-1])
    for name, value in ours.items():
        theirs.setdefault(name, value)
    for name in editable:
        theirs.pop(name, None)
    is_call = f"{exercise.checker}("
    kept = [each for each in statements if is_call not in ast.unparse(each)]
    _run(kept, f"<your {exercise.name}>", theirs)
    if missing := [name for name in editable if name not in theirs]:
        raise ValueError(f"the cell no longer defines {missing[0]}")
    return {name: theirs[name] for name in editable}


def _run(statements: list[ast.stmt], filename: str, names: dict[str, Any]) -> None:
    """With its text where the recorder looks for it, since it reads variables' names there."""
    text = "\n".join(map(ast.unparse, statements)) + "\n"
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    exec(compile(text, filename, "exec"), names)


def _without_magics(source: str) -> str:
    return "\n".join(line for line in source.split("\n") if not line.startswith(("%", "!")))
