"""One question of a quiz."""

from __future__ import annotations

import random
from collections.abc import Iterable
from typing import NamedTuple

MAX_CHOICES = 4


class Choice(NamedTuple):
    text: str  # with code in backticks
    why_not: str = ""


class Question(NamedTuple):
    step: int  # that it asks about; the steps before it may be shown
    prompt: str
    choices: tuple[Choice, ...]
    right: Choice
    is_obvious: bool = False
    rule: str = ""  # the id of the rule that it tests, if not the one that explains the step
    topic: str = ""  # of the questions on one topic, only the first is asked


def question(
    step: int, prompt: str, right: str, wrong: Iterable[Choice], *, is_obvious: bool = False
) -> Question | None:
    """`wrong` has the most tempting first. None if there is nothing to choose between."""
    by_text = {right: Choice(right)}
    for choice in wrong:
        by_text.setdefault(choice.text, choice)
        if len(by_text) == MAX_CHOICES:
            break
    choices = list(by_text.values())
    if len(choices) < 2:
        return None
    random.Random(f"{step} {right}").shuffle(choices)  # the same run gives the same quiz
    return Question(step, prompt, tuple(choices), by_text[right], is_obvious)
