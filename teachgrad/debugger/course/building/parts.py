"""An engine as the text of one file, in which a function or a class can be swapped for another."""

from __future__ import annotations

import ast
import linecache
from pathlib import Path
from types import ModuleType

from teachgrad.debugger.course.catalogue import definitions_in, lessons

MINIATURE = Path(__file__).parents[1] / "miniature.py"
# Inside the package, so that a trace points at the program's lines and not at the engine's.
FILENAME = str(MINIATURE.with_name("<your engine>"))
PLACEHOLDER = 'def {}(*args):\n    raise NotImplementedError("you have not written this part yet")'
TITLE = '"""My engine. The lessons put each part here, once it has passed its check."""'


def our_text() -> str:
    return MINIATURE.read_text("utf-8")


def part_names() -> list[str]:
    """What the lessons ask for. The rest of the miniature is given."""
    exercises = (each for lesson in lessons() for each in lesson.exercises)
    return [ast.unparse(each.call.args[1]) for each in exercises if each.checker == "engine.check"]


def lines_of(text: str) -> dict[str, slice]:
    """Where each function and class is."""
    found = definitions_in(ast.parse(text).body)
    return {each.name: slice(each.lineno - 1, each.end_lineno) for each in found}


def parts_of(text: str) -> dict[str, str]:
    lines = text.split("\n")
    return {name: "\n".join(lines[span]) for name, span in lines_of(text).items()}


def with_parts(text: str, parts: dict[str, str]) -> str:
    """A part that `text` lacks goes at its end."""
    lines, spans = text.split("\n"), lines_of(text)
    lines += [f"\n{source}\n" for name, source in parts.items() if name not in spans]
    for name, span in reversed(spans.items()):
        if name in parts:
            lines[span] = [parts[name]]
    return "\n".join(lines)


def blank_text() -> str:
    """The miniature without the parts that are to be written."""
    text = with_parts(our_text(), {name: PLACEHOLDER.format(name) for name in part_names()})
    return f"{TITLE}\n\n{text[text.index('import ') :]}"


def missing_from(text: str) -> list[str]:
    parts = parts_of(text)
    return [name for name in part_names() if parts.get(name) in (None, PLACEHOLDER.format(name))]


def load(text: str) -> ModuleType:
    """A new module each time, so that one run leaves nothing behind for the next."""
    module = ModuleType("your_engine")
    linecache.cache[FILENAME] = (len(text), None, text.splitlines(keepends=True), FILENAME)
    exec(compile(text, FILENAME, "exec"), vars(module))
    return module
