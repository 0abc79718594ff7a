"""`why` names the cause and the lines, and tells wrong scripts from those that only look so."""

import ast
import re
import subprocess
import sys

import pytest

import teachgrad
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.why import all_findings, findings
from tests.debugger.capture.pytorch.runs import HERE, need_pytorch
from tests.debugger.why.corpus import SCRIPTS
from tests.scripts import ROOT, case, recorded

# For each question: its findings' codes, the lines that each must name, and a phrase of its cause.
QUESTIONS = {
    "forward_called_directly": [("hook-never-fired", [24, 19, 20], "`__call__`")],
    "backward_hook_on_dict_output": [("hook-never-fired", [15, 25], "`dict`")],
    "inplace_on_view_drops_hook": [("hook-never-fired", [18, 11], "ViewBackward0")],
    "module_hook_in_double_backward": [("hook-skipped", [26, 24, 33], "`grad_output`")],
    "checkpoint_hook_fires_twice": [("hook-saw-partial-gradient", [23, 17], "6 and 6")],
    "weight_grad_missing_in_backward_hook": [("hook-too-early", [32, 25], "No input")],
    "retained_grad_disagrees_with_hook": [
        ("hook-saw-earlier-value", [18], "[30 30]"),
        ("hook-saw-old-version", [26], "[12 12]"),
    ],
    "captured_activation_overwritten": [("capture-overwritten", [24, 13, 8], "[3 0 0]")],
    "grad_is_none_after_cast": [("grad-is-none", [19], "ToCopyBackward0")],
    "gradient_penalty_has_no_effect": [("term-has-no-effect", [19, 11], "create_graph=True")],
    "inplace_relu_after_backward_hook": [("view-overwritten", [31, 16, 12], "a view")],
    "optimizer_step_between_backwards": [("saved-tensor-overwritten", [17, 10, 19], "`encoder`")],
}
PROGRAMS = sorted((ROOT / "tests/programs/scripts").glob("*.py"))


def check_answer(name, found):
    for code, lines, phrase in QUESTIONS[name]:
        (finding,) = [each for each in found if each.code == code]
        named = [place.line for place in finding.places]
        assert named[0] == lines[0] and set(lines) <= set(named)
        assert phrase in finding.cause
    faults = {each.code for each in found if each.is_fault}
    assert faults <= {code for code, _, _ in QUESTIONS[name]}


def check_script(script, found):
    assert script.complaint(found) == "", found
    assert len(found) <= 5
    for each in found:
        assert each.cause and each.fix and each.step > 0 and 1 <= len(each.places) <= 6
        assert each.rule == "" or each.rule in RULES


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_question_gets_its_answer(name):
    check_answer(name, findings(recorded(case(f"reports/{name}"))))


@pytest.mark.parametrize("name", QUESTIONS)
def test_no_fix_gets_a_fault(name, tmp_path):
    text = case(f"reports/{name}").read_text()
    path = tmp_path / "fix.py"
    path.write_text(text[: text.index('print("-- symptom')] + text[text.index('print("-- fix') :])
    assert [each for each in findings(recorded(path)) if each.is_fault] == []


def disguised(text):
    """With other names for its variables and for `torch`, on the same lines."""
    tree = ast.parse(text)
    names = {
        n.id
        for n in ast.walk(tree)
        if isinstance(getattr(n, "ctx", 0), ast.Store) and hasattr(n, "id")
    }
    names |= {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)} - {"self"}
    for number, name in enumerate(sorted(names)):
        text = re.sub(rf"(?<![\w.\"]){name}\b(?!=)", f"v{number}", text)
    return re.sub(r"(?<!from )\btorch\.", "th.", text).replace(
        "import torch\n", "import torch as th\n"
    )


@pytest.mark.parametrize("name", QUESTIONS)
def test_answers_survive_renaming_and_reordering(name, tmp_path):
    text, path = disguised(case(f"reports/{name}").read_text()), tmp_path / "other.py"
    start, fix = text.index('print("-- symptom'), text.index('print("-- fix')
    fix_first = text[:start] + text[fix:]  # on objects of its own
    path.write_text(fix_first + text[:fix])
    found, shift = findings(recorded(path)), fix_first.count("\n")
    for code, lines, _ in QUESTIONS[name]:
        named = [{p.line - shift for p in each.places} for each in found if each.code == code]
        assert any(set(lines) <= each for each in named), found


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_wrong_scripts_are_told_from_sound_ones(script, tmp_path):
    check_script(script, all_findings(recorded(script.write(tmp_path))))


@pytest.mark.slow
@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_training_programs_have_no_faults(path):
    assert [each for each in findings(recorded(path)) if each.is_fault] == []


def test_the_docs_list_every_code():
    sources = "".join(p.read_text() for p in (ROOT / "teachgrad/debugger/why").glob("*.py"))
    codes = set(re.findall(r'(?:finding\(\s*|^CODE(?:, RULE)? = )"([\w-]+)"', sources, re.M))
    page = (ROOT / "docs/findings.md").read_text("utf-8")
    assert set(re.findall(r"(?m)^\| `([\w-]+)`", page)) == codes


@pytest.mark.pytorch
@pytest.mark.slow
def test_the_same_is_found_on_real_pytorch(tmp_path):
    need_pytorch()
    paths = [case(f"reports/{name}") for name in QUESTIONS]
    paths += [script.write(tmp_path) for script in SCRIPTS]
    command = [sys.executable, "-P", HERE / "batch.py", tmp_path, "watched", *paths]
    subprocess.run(command, check=True)
    traces = (teachgrad.Trace.load(tmp_path / f"{n}.watched.jsonl") for n in range(len(paths)))
    for name in QUESTIONS:
        check_answer(name, findings(next(traces).replay))
    for script in SCRIPTS:
        check_script(script, all_findings(next(traces).replay))
