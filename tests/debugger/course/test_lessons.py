"""Every notebook runs, and every exercise takes its solution and explains its likely mistakes."""

import inspect
import pkgutil
import re
import sys
import warnings
from functools import partial

import nbformat
import pytest
from nbclient import NotebookClient

import teachgrad
from teachgrad.debugger import course
from teachgrad.debugger.cli import main
from teachgrad.debugger.course import attempt, hints
from teachgrad.debugger.course.catalogue import INDEX
from teachgrad.debugger.rules import RULES
from tests.debugger.course.notebooks import (
    ATTEMPTS,
    LESSONS,
    attempted,
    read,
    run_cell,
    set_up,
    solved,
)
from tests.oracle import pytorch

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda each: each.number)
SECTIONS = {
    "math": ("The puzzle", "The replay", "The rule", "What if", "Exercises"),
    "build": ("Your engine at work",),
    "hooks": ("The puzzle", "The replay", "The rule", "In the engine", "Exercises"),
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def part_of(lesson):
    return "hooks" if lesson.number.isdigit() else lesson.number.partition("_")[0]


def excerpts_in(lesson):
    return re.findall(r'"([\w.]+:[\w.]+)"', "\n".join(cell.source for cell in lesson.cells))


@each_lesson
def test_a_lesson_is_clean_and_complete(lesson):
    notebook = read(lesson)
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    sections = SECTIONS[part_of(lesson)]
    assert tuple(each for each in re.findall(r"(?m)^## (.*)", text) if each in sections) == sections
    links = re.findall(r"\]\((\S+?\.ipynb)\)", text)
    assert links and all((lesson.path.parent / link).exists() for link in links)
    assert all(course.source(name).text for name in excerpts_in(lesson))


def test_every_exercise_has_hints_and_attempts():
    names = {each.name for lesson in LESSONS for each in lesson.exercises}
    assert names == set(ATTEMPTS) == set(hints.tables())
    texts = [text for table in hints.tables().values() for text in table.values()]
    cited = {found[1] for text in texts if (found := re.match(r"([a-z-]+): ", str(text)))}
    assert cited <= RULES.keys()


@each_lesson
def test_a_solution_is_accepted_and_each_mistake_gets_its_reason(lesson):
    names = set_up(lesson)
    for exercise in lesson.exercises:
        mistakes = dict(ATTEMPTS[exercise.name])
        solution = mistakes.pop("right")
        assert not run_cell(exercise.cell.source, names), exercise.name
        assert len(mistakes) >= (1 if exercise.checker == "predict_outcome" else 2)
        for mistake, reason in mistakes.items():
            verdict = run_cell(attempted(exercise, mistake), names)
            assert verdict.grade == "wrong" and reason in repr(verdict), (exercise.name, mistake)
            assert verdict.reasons or not exercise.is_prediction, (exercise.name, mistake)
        assert run_cell(attempted(exercise, solution), names), exercise.name


@pytest.mark.parametrize(
    "lesson", [each for each in LESSONS if part_of(each) == "hooks"], ids=lambda each: each.number
)
def test_the_source_that_is_shown_is_what_the_puzzle_runs(lesson):
    puzzle, ran = set_up(lesson)["puzzle"], set()
    with warnings.catch_warnings(action="ignore"):
        sys.setprofile(lambda frame, *_: ran.add(frame.f_code))
        try:
            puzzle()
            teachgrad.ones(1, requires_grad=True).exp().backward()  # lesson 4's example
        finally:
            sys.setprofile(None)
    for name in excerpts_in(lesson):
        thing = inspect.unwrap(pkgutil.resolve_name(f"teachgrad.{name}"))
        assert getattr(thing, "forward", thing).__code__ in ran, name


@pytest.mark.slow
@each_lesson
def test_a_solved_lesson_runs_in_a_kernel(lesson, tmp_path):
    notebook = solved(lesson)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        cell.id: output.data
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }
    for exercise in lesson.exercises:
        assert shown[exercise.cell.id]["text/plain"].startswith("✓"), exercise.name
    replays = [each["text/html"] for each in shown.values() if "<Trace" in each["text/plain"]]
    assert replays and all(len(each.encode()) < 300_000 for each in replays)


def test_the_command_copies_the_course_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "my" / "course"
    assert main(["lessons", str(folder)]) == 0
    names = {path.name for path in folder.glob("*.ipynb")}
    assert names == {INDEX} | {each.path.name for each in LESSONS}
    assert INDEX in capsys.readouterr().out and (folder / "examples/hook_order.py").exists()
    (folder / LESSONS[0].path.name).write_text("my work")
    (folder / LESSONS[1].path.name).unlink()
    assert main(["lessons", str(folder)]) == 0
    assert "Copied 1 file to" in capsys.readouterr().out
    assert (folder / LESSONS[0].path.name).read_text() == "my work"
    assert (folder / LESSONS[1].path.name).read_bytes() == LESSONS[1].path.read_bytes()


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_the_command_refuses_a_file(name, tmp_path, capsys):
    (tmp_path / "file").write_text("kept")
    assert main(["lessons", str(tmp_path / name)]) == 2
    assert "file" in capsys.readouterr().err and (tmp_path / "file").read_text() == "kept"


@pytest.mark.pytorch
@pytest.mark.parametrize(
    "lesson", [each for each in LESSONS if part_of(each) != "build"], ids=lambda each: each.number
)
def test_the_solutions_hold_on_real_pytorch(lesson, monkeypatch):
    pytorch()
    monkeypatch.setattr(attempt, "record", partial(teachgrad.record, engine="torch"))
    on_pytorch = partial(re.sub, r"(import|from) teachgrad(?!\.debugger)", r"\1 torch")
    names = set_up(lesson, on_pytorch)
    for exercise in lesson.exercises:
        verdict = run_cell(attempted(exercise, ATTEMPTS[exercise.name]["right"]), names)
        assert verdict, (exercise.name, verdict)
