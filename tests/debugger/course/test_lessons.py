"""Every notebook runs, and every exercise takes its solution and refuses a mistake."""

import ast
import linecache
import re
from functools import partial

import nbformat
import pytest
from nbclient import NotebookClient

import teachgrad
from teachgrad.debugger import course
from teachgrad.debugger.cli import main
from teachgrad.debugger.course import verdict
from teachgrad.debugger.rules import RULES
from tests.debugger.course.notebooks import LESSONS, is_exercise, read, solutions_of, with_attempts
from tests.oracle import pytorch

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


@each_lesson
def test_a_lesson_is_clean_and_complete(lesson):
    notebook = read(lesson)
    nbformat.validate(notebook)
    text = "\n".join(cell.source for cell in notebook.cells)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    parts = "The puzzle", "The replay", "The rule", "In the engine", "Exercises"
    assert tuple(each for each in re.findall(r"(?m)^## (.*)", text) if each in parts) == parts
    assert [cell.id for cell in notebook.cells if is_exercise(cell)] == list(solutions_of(lesson))
    assert all((lesson.parent / link).exists() for link in re.findall(r"\]\((\S+?\.ipynb)\)", text))
    assert course.source(*re.findall(r'"([\w.]+:[\w.]+)"', text)).text


@pytest.mark.slow
@each_lesson
def test_a_lesson_runs_and_grades(lesson, tmp_path):
    notebook = with_attempts(lesson)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = {
        cell.id: output.data
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if output.output_type == "execute_result"
    }
    for name in solutions_of(lesson):
        as_given, wrong, right = (
            shown[name + end]["text/plain"] for end in ("", "-wrong", "-right")
        )
        assert not as_given.startswith("✓"), name
        assert right.startswith("✓"), right
        assert wrong.startswith("✗") and "\nStep " in wrong, wrong
        assert re.search(r"\nRule: ([\w-]+)", wrong)[1] in RULES
    replays = [each["text/html"] for each in shown.values() if "<Trace" in each["text/plain"]]
    assert replays and all(len(each.encode()) < 300_000 for each in replays)


def test_the_command_copies_the_course_and_overwrites_nothing(tmp_path, capsys):
    folder = tmp_path / "my" / "course"
    assert main(["lessons", str(folder)]) == 0
    assert [path.name for path in sorted(folder.glob("*.ipynb"))] == [each.name for each in LESSONS]
    assert len(LESSONS) == 13 and (folder / "examples/hook_order.py").exists()
    (folder / LESSONS[0].name).write_text("my work")
    (folder / LESSONS[1].name).unlink()
    assert main(["lessons", str(folder)]) == 0
    assert "Copied 1 file to" in capsys.readouterr().out
    assert (folder / LESSONS[0].name).read_text() == "my work"
    assert (folder / LESSONS[1].name).read_bytes() == LESSONS[1].read_bytes()


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_the_command_refuses_a_file(name, tmp_path, capsys):
    (tmp_path / "file").write_text("kept")
    assert main(["lessons", str(tmp_path / name)]) == 2
    assert "file" in capsys.readouterr().err and (tmp_path / "file").read_text() == "kept"


@pytest.mark.pytorch
@each_lesson
def test_the_solutions_hold_on_real_pytorch(lesson, monkeypatch):
    pytorch()
    monkeypatch.setattr(verdict, "record", partial(teachgrad.record, engine="torch"))
    names = {"__name__": "lesson"}
    for cell in with_attempts(lesson).cells:
        is_setting = "teachgrad.debugger.course" in cell.source or "def puzzle" in cell.source
        if cell.cell_type == "code" and (cell.id.endswith("-right") or is_setting):
            source = re.sub(r"(import|from) teachgrad(?!\.debugger)", r"\1 torch", cell.source)
            tree = ast.parse(source)
            if cell.id.endswith("-right"):
                tree.body[-1] = ast.parse(f"result = {ast.unparse(tree.body[-1])}").body[0]
            monkeypatch.setitem(
                linecache.cache, cell.id, (0, None, source.splitlines(True), cell.id)
            )
            exec(compile(tree, cell.id, "exec"), names)
            assert (result := names.pop("result", True)), (cell.id, result)
