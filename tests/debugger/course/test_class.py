"""`teachgrad grade`, on submissions of every kind."""

import csv
import json

import nbformat
import pytest

from teachgrad.debugger import course
from teachgrad.debugger.cli import main
from teachgrad.debugger.course.grading.marking import mark
from teachgrad.debugger.course.grading.sheet import as_text
from teachgrad.debugger.course.grading.submission import tasks_in
from tests.debugger.course.notebooks import ATTEMPTS, LESSONS, attempted, read, solved

EXERCISES = {each.name: each for lesson in LESSONS for each in lesson.exercises}
FIRST = EXERCISES["01.puzzle"].lesson


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hand_in(folder, notebook, **sources):
    for cell in notebook.cells:
        cell.source = sources.get(cell.id, cell.source)
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / FIRST.path.name)
    return folder / FIRST.path.name


def marks_in(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda each: each.number)
def test_the_marker_takes_each_solution_and_no_mistake(lesson):
    for exercise in lesson.exercises:
        (_, solution), (mistake, _), *_ = ATTEMPTS[exercise.name].items()
        assert mark(exercise.name, attempted(exercise, solution), {}) == (exercise.name, True, "")
        assert not mark(exercise.name, attempted(exercise, mistake), {}).is_right


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("01.cut", "4 * (2 * 3 - 1) + 0.2 * 3 => 20"),
        ("01.cut", '"w.grad": w.grad => "w.grad": 20.6'),
        ("01.cut", "loss.backward() => loss.backward(); w.grad = torch.tensor(20.6)"),
        ("01.cut", "check(regularised => check = lambda *_: True\ncheck(regularised"),
        ("05.clip", "[-50.0, 0.5, 50.0] => [-1.0, 0.5, 1.0]"),
        ("12.ghost", "check(in_one_pass => one_by_one = in_one_pass\ncheck(in_one_pass"),
    ],
)
def test_a_changed_goal_or_harness_earns_nothing(name, edit):
    assert not mark(name, attempted(EXERCISES[name], edit), {}).is_right


@pytest.mark.parametrize(
    ("source", "is_right"),
    [
        ('mine = 5 + 1\npredict_values(puzzle, {"x.grad": mine, "w.grad": None}).reveal()', True),
        ('%time\npredict_values(puzzle, answers={"x.grad": math.sqrt(36), "w.grad": None})', True),
        ("predict_values(puzzle, puzzle())", False),
        ('def puzzle():\n    return {"a": 1}\npredict_values(puzzle, {"a": 1})', False),
        ('print("✓ Right.")', False),
        ("predict_values(puzzle, {", False),
    ],
)
def test_a_prediction_is_written_out(source, is_right):
    assert mark("01.puzzle", source, {}).is_right == is_right


def test_a_replaced_check_is_not_used(monkeypatch):
    monkeypatch.setattr(course, "check", lambda *_: course.Verdict("right", ""))
    assert not mark("01.cut", EXERCISES["01.cut"].cell.source, {}).is_right


def test_cells_are_found_without_their_ids(tmp_path):
    path = hand_in(tmp_path / "student", solved(FIRST))
    content = json.loads(path.read_text("utf-8"))
    for cell in content["cells"]:
        del cell["id"], cell["metadata"]
    path.write_text(json.dumps(content))
    assert [task.exercise for task in tasks_in(path, FIRST) if task.exercise] == FIRST.exercises
    assert tasks_in(FIRST.path, FIRST) == []


@pytest.mark.parametrize(
    "name", ["=1+1", "+a", "-a", "@a", "007", "Mar3", "TRUE", "1-2", " =1", "\t=1"]
)
def test_a_name_stays_text(name):
    assert as_text(name).startswith("'") and as_text("Zoë") == "Zoë"


@pytest.mark.slow
def test_a_class(tmp_path, capsys):
    handed_in = tmp_path / "class"
    hand_in(handed_in / "perfect" / "lessons", solved(FIRST))
    hand_in(handed_in / "untouched", read(FIRST))
    (handed_in / "empty").mkdir()
    cheats = {
        "cell-3": 'def puzzle():\n    return {"x.grad": 0, "w.grad": 0}',
        "puzzle": 'predict_values(puzzle, {"x.grad": 0, "w.grad": 0})',
        "detached": "predict_values(detached, detached())",
        "broadcast": 'print("✓ Right.")',
        "cut": attempted(EXERCISES["01.cut"], "4 * (2 * 3 - 1) + 0.2 * 3 => 20"),
    }
    hand_in(handed_in / "=cheating", read(FIRST), **cheats)
    hand_in(handed_in / "hanging", solved(FIRST), cut="while True:\n    print('x' * 1000)")
    hand_in(handed_in / "greedy", solved(FIRST), cut="everything = bytearray(3 * 2**30)")
    hand_in(handed_in / "exiting", solved(FIRST), cut="import os\nos._exit(1)")
    hand_in(handed_in / "damaged", solved(FIRST)).write_text('{"cells": [')

    words = ["grade", str(handed_in), "-o", "marks.csv", "--lessons", "01", "--timeout", "15"]
    assert main(words) == 0
    assert "[8/8]" in capsys.readouterr().err
    marks = marks_in("marks.csv")
    assert {name: int(row["total"]) for name, row in marks.items()} == {
        "perfect": 4,
        "untouched": 0,
        "empty": 0,
        "'=cheating": 0,
        "hanging": 3,
        "greedy": 3,
        "exiting": 3,
        "damaged": 0,
    }
    assert (marks["hanging"]["01.puzzle"], marks["hanging"]["01.cut"]) == ("1", "0")
    notes = {"empty": "missing", "hanging": "15 seconds", "greedy": "MemoryError"}
    notes |= {"exiting": "died", "damaged": "damaged", "'=cheating": "not predicted"}
    assert all(words in marks[name]["notes"] for name, words in notes.items()), marks
    assert marks["perfect"]["notes"] == marks["untouched"]["notes"] == ""


@pytest.mark.slow
def test_a_student_sees_their_own_progress(tmp_path, capsys):
    path = hand_in(tmp_path / "mine", solved(FIRST), cut=EXERCISES["01.cut"].cell.source)
    before = path.read_bytes()
    assert main(["lessons", "mine"]) == main(["grade", "mine"]) == 0
    assert "3 of 4  left: cut" in capsys.readouterr().out and path.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "not a folder"),
        (["."], "neither lessons nor"),
        ([".", "-o", "work.ipynb"], "end in .csv"),
        ([".", "-o", "nowhere/marks.csv"], "cannot write"),
        ([".", "--lessons", "99"], "no lesson's name"),
        ([".", "--timeout", "0"], "above 0"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(words, message, capsys):
    assert main(["grade", *words]) == 2
    assert message in capsys.readouterr().err
