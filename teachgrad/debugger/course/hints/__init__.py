"""What to tell a student who makes a likely mistake in one of the course's exercises.

The TOML files here have a table for each exercise. They hold no right answer. A key says how to
recognise a mistake, and its value is "rule-id: hint", or only the hint.

    "x.grad = 5"    that result was predicted as 5, or came out as 5
    "x.grad"        that result is wrong in some other way
    "said clip"     in an order, `clip` is the first wrong name
    "raises WORDS"  the program raised an error with these words
    "silent clip"   that hook had to fire, and did not
    "departs WORDS" a student's engine first departs from ours at a step with these words
    otherwise       any other wrong answer

Two keys are lists. `writes` names the definitions that are the student's to change, if that is not
the program itself. `keeps` has pieces of the program that must stay.
"""

from __future__ import annotations

import ast
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from teachgrad.debugger.course.answers import agree, shown
from teachgrad.debugger.course.catalogue import Exercise
from teachgrad.debugger.rules import RULES


class Hint(NamedTuple):
    text: str = ""
    rule: str = ""


@cache
def tables() -> dict[str, dict[str, Any]]:
    """By the name of the exercise."""
    found: dict[str, dict[str, Any]] = {}
    for path in Path(__file__).parent.glob("*.toml"):
        for lesson, exercises in tomllib.loads(path.read_text("utf-8")).items():
            found |= {f"{lesson}.{name}": table for name, table in exercises.items()}
    return found


class Hints:
    """Those of one exercise. A program from outside the course has none."""

    def __init__(self, exercise: Exercise | None) -> None:
        self._table: Mapping[str, Any] = tables().get(exercise.name, {}) if exercise else {}
        self.writes: list[str] = self._table.get("writes", [])
        self.keeps: list[str] = self._table.get("keeps", [])

    def for_value(self, name: str, value: Any) -> Hint | None:
        for key in self._table:
            start, _, literal = key.partition(" = ")
            if start != name or not literal:
                continue
            if (
                literal == shown(value)
                if "nan" in literal
                else agree(ast.literal_eval(literal), value)
            ):
                return self.get(key)
        return None

    def for_words(self, verb: str, text: str) -> Hint | None:
        for key in self._table:
            first, _, words = key.partition(" ")
            if first == verb and words in text:
                return self.get(key)
        return None

    def get(self, *keys: str) -> Hint:
        """That of the first key that has one, or else the exercise's general hint."""
        text = next((self._table[key] for key in (*keys, "otherwise") if key in self._table), "")
        rule, _, rest = text.partition(": ")
        return Hint(rest, rule) if rule in RULES else Hint(text)
