"""Any run as an exercise: questions about the steps to come, with the run itself as the answer."""

from __future__ import annotations

import re
from itertools import islice

from teachgrad.debugger.quiz.derivatives import what_derivative
from teachgrad.debugger.quiz.order import what_comes_next
from teachgrad.debugger.quiz.question import Choice, Question
from teachgrad.debugger.quiz.values import what_value
from teachgrad.debugger.replay import Moment, Replay
from teachgrad.debugger.trace import events

__all__ = ["Choice", "Question", "questions"]

MAX_STEPS = 20_000  # how far into a long run questions are looked for
ENOUGH = 4  # with fewer questions that take thought, the obvious ones are asked too


def questions(replay: Replay, limit: int) -> list[Question]:
    """In the order of the run. What each round of training repeats is asked once."""
    telling: dict[object, Question] = {}
    obvious: dict[object, Question] = {}
    for moment in islice(replay.moments(), 1, MAX_STEPS):
        question = what_comes_next(moment)
        if question is None or question.is_obvious:
            slope, value = _new_derivative(moment, telling), what_value(moment)
            # Where hooks are at work, the value is the better question.
            is_hooked = isinstance(moment.event, events.Ran)
            question = (value if is_hooked else None) or slope or value or question
        if question is not None:
            found = obvious if question.is_obvious else telling
            found.setdefault(_gist(question), question)
        if len(telling) == limit:
            break
    spare = islice(obvious.values(), max(0, min(limit, ENOUGH) - len(telling)))
    return sorted([*telling.values(), *spare], key=lambda question: question.step)


def _new_derivative(moment: Moment, asked: dict[object, Question]) -> Question | None:
    """Each kind of node is asked about once."""
    node = moment.visited_node
    return None if node is None or node.event.name in asked else what_derivative(moment)


def _gist(question: Question) -> object:
    """Without the numbers that count nodes and passes."""
    if question.topic:
        return question.topic
    texts = [question.prompt, question.right.text, *sorted(each.text for each in question.choices)]
    return tuple(re.sub(r"(#|[Pp]ass )\d+", "", text) for text in texts)
