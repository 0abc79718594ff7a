"""The miniature, and a student's engine made of it."""

import runpy
import subprocess
import sys

import pytest

from teachgrad.debugger import course
from teachgrad.debugger.cli import main
from teachgrad.debugger.course import miniature
from teachgrad.debugger.course.building import parts
from tests.debugger.course.notebooks import ATTEMPTS, LESSONS, attempted, run_cell, set_up
from tests.scripts import case

# The cases that use only what the miniature has. docs/miniature.md names the three that differ.
WITHIN_REACH = [
    "basics/chain_rule",
    "basics/no_gradient",
    "double_backward/full_hook_fires_again",
    "double_backward/full_hook_skipped",
    "double_backward/higher_orders",
    "engine/retain_graph",
    "full_backward_hook/called_twice",
    "full_backward_hook/pruned",
    "full_backward_pre_hook/fires_before_module",
    "full_backward_pre_hook/replaces_grad_output",
    "hook_order/grad_inputs_non_leaf",
    "hook_order/non_leaf_order",
    "hook_order/replacements_chain",
    "inputs/capture_and_continue",
    "inputs/grad_fills_retained",
    "lifecycle/change_ahead_of_the_pass",
    "lifecycle/change_while_firing",
    "reports/gradient_penalty_has_no_effect",
    "scheduling/diamond_sums_before_hook",
    "scheduling/interleaved_branches",
]
EXERCISES = {each.name: each for lesson in LESSONS for each in lesson.exercises}
STAGES = [each for each in EXERCISES.values() if each.checker == "engine.check"]


def solve(exercise):
    names = set_up(exercise.lesson)
    return run_cell(attempted(exercise, ATTEMPTS[exercise.name]["right"]), names), names


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The file of a student who has done every stage, and the stages' programs."""
    folder = tmp_path_factory.mktemp("student")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        programs = [solve(each)[1][each.program_name] for each in STAGES]
    return folder / "my_engine.py", programs


@pytest.mark.parametrize("whose", ["ours", "a student's"])
@pytest.mark.parametrize("name", WITHIN_REACH)
def test_it_prints_what_pytorch_prints(name, whose, finished, monkeypatch, capsys):
    engine = miniature if whose == "ours" else course.Engine(finished[0]).load()
    monkeypatch.setitem(sys.modules, "torch", engine)
    runpy.run_path(str(case(name)))
    assert capsys.readouterr().out == case(name).with_suffix(".out").read_text("utf-8")


def test_the_finished_engine_is_the_students_and_stands_alone(finished):
    path, programs = finished
    engine = course.Engine(path)
    assert repr(engine).startswith("15 of the 15 parts")
    assert all(engine.compare(each, only_results=True) for each in programs)
    script = (
        "import sys, my_engine as torch; x = torch.tensor(3.0, requires_grad=True); "
        "(x * x).backward(); print(x.grad.item(), 'teachgrad' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=path.parent, capture_output=True)
    assert done.stdout.split() == [b"6.0", b"False"]


def test_a_departure_is_the_first_step_that_differs():
    exercise = EXERCISES["build_2.loop"]
    oldest_first = ATTEMPTS[exercise.name]["right"].replace(
        "heapq.heappop(task.ready)", "task.ready.pop()"
    )
    verdict = run_cell(attempted(exercise, oldest_first), set_up(exercise.lesson))
    (reason,) = verdict.reasons
    moment = verdict.trace.replay.at(reason.step)
    assert moment.names.variable(moment.event.node) == "short" and "(long_end)" in reason.text
    assert verdict.rule == "latest-first"


@pytest.mark.parametrize("words", [["show", "--explain"], ["show", "--math"], ["why"]])
def test_its_run_opens_in_the_debugger(words, capsys):
    _, names = solve(EXERCISES["build_5.module"])
    names["engine"].run(names["hooked_module"]).save("mine.jsonl")
    assert main([words[0], "mine.jsonl", *words[1:]]) in (0, 1)
    assert words == ["why"] or "MulBackward0" in capsys.readouterr().out


def test_only_a_part_that_passes_is_kept_and_the_rest_of_the_file_stays(tmp_path):
    path, exercise = tmp_path / "my_engine.py", EXERCISES["build_1.accumulate"]
    assert not run_cell(attempted(exercise, "... => grad"), set_up(exercise.lesson))
    assert not path.exists()
    assert solve(exercise)[0] and "heapq.heappop" not in path.read_text()
    path.write_text(path.read_text() + "\n# my note\n")
    assert solve(EXERCISES["build_1.edges"])[0]
    assert "# my note" in path.read_text() and len(parts.missing_from(path.read_text())) == 13
    path.write_text("def (")
    assert "could not be saved" in solve(exercise)[0].summary and path.read_text() == "def ("


def test_our_own_part_is_no_answer():
    _, names = solve(EXERCISES["build_4.fire"])
    assert not names["engine"].check(names["three_hooks"], miniature.fire)
    with pytest.raises(ValueError, match="under its own name"):
        names["engine"].check(names["three_hooks"], len)


def test_a_deep_graph_needs_no_recursion():
    x = y = miniature.tensor(1.0, requires_grad=True)
    for _ in range(5000):
        y = y + 1
    y.backward()
    assert x.grad.item() == 1
