"""The way through the engine is short, and it is the way that the guide and lesson 1 show."""

import json
import re
import subprocess
import sys

import pytest

from tests.scripts import ROOT

PROFILED = """
import json, sys, teachgrad as torch

def calls_of_one_step():
    x, y = (torch.tensor(value, requires_grad=True) for value in (2.0, 3.0))
    calls = []
    note = lambda code: calls.append((code.co_filename, code.co_qualname))
    sys.setprofile(lambda frame, event, _: event == "call" and note(frame.f_code))
    (x * y).backward()
    sys.setprofile(None)
    return calls

calls_of_one_step()
print(json.dumps(calls_of_one_step()))
"""


@pytest.fixture(scope="module")
def calls():
    return json.loads(subprocess.check_output([sys.executable, "-c", PROFILED]))


def runs(name, calls):
    """Whether a function of that name ran, or a method of a class of that name."""
    return any(re.search(rf"(^|\.){re.escape(name)}($|\.)", each) for _, each in calls)


def test_a_product_and_its_backward_pass_take_few_calls_in_few_files(calls):
    assert len(calls) <= 65
    assert len({file for file, _ in calls}) <= 11


def test_the_guide_follows_the_functions_that_run(calls):
    guide = (ROOT / "docs/engine.md").read_text("utf-8")
    table = guide.partition("## One product, call by call")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| \[`([\w.<>]+)`\]\(\.\./([\w/.]+)\)", table)
    assert len(rows) > 12
    order = [[str(ROOT / path), name] for name, path in rows]
    assert [row for row in order if row not in calls] == []
    assert order == sorted(order, key=calls.index)


def test_lesson_one_shows_functions_that_run(calls):
    (lesson,) = (ROOT / "lessons").glob("01_from_micrograd*.ipynb")
    shown = re.findall(r"core\.[\w.]+:([\w.]+)", lesson.read_text("utf-8"))
    assert shown and [name for name in shown if not runs(name, calls)] == []
