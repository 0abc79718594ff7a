"""`teachgrad eval`, and `record` with a statement or a trace to repeat."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from teachgrad.debugger.cli import main
from tests.scripts import traced

HOOKED = """
import torch
def double(g): return g * 2
x = torch.ones(2, requires_grad=True)
x.register_hook(double)
(x * 3).sum().backward()
print(x.grad.tolist())
"""
IN_HOOK = "9"
ASKING = """
import getpass, sys, torch
size = int(input("size? "))
password = getpass.fallback_getpass() if sys.argv[1:] else ""
rest = [line for line in sys.stdin]
torch.randn(size, requires_grad=True).sum().backward()
"""


@pytest.fixture
def run(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hooked.py").write_text(HOOKED)

    def run(*words):
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def typing(text, *words):
    command = [sys.executable, "-m", "teachgrad", *words]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def events_in(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_eval_prints_the_value_at_the_step_that_show_numbers(run):
    step = json.loads(run("show", "hooked.py", "--hooks", "--json")[1])["step"]
    assert step == int(IN_HOOK)
    printed = run("eval", "hooked.py", "--step", IN_HOOK, "print(x.grad); g.tolist()")
    assert printed == (0, "None\n[3.0, 3.0]\n", "")
    status, out, error = run("eval", "hooked.py", "--step", IN_HOOK, "nothing")
    assert (status, out, error.partition(":")[0]) == (1, "", "NameError")


def test_record_makes_a_branch(run):
    words = "record", "hooked.py", "--step", IN_HOOK, "-o", "branch.jsonl"
    assert run(*words, "--do", "g[0] = 0") == (0, "[0.0, 6.0]\n", "")
    assert events_in("branch.jsonl")[0]["branch"] == {"step": int(IN_HOOK), "code": "g[0] = 0"}
    kept = Path("branch.jsonl").read_bytes()
    status, _, error = run(*words, "--do", "1 / 0")
    assert (status, "ZeroDivisionError" in error) == (2, True)
    assert Path("branch.jsonl").read_bytes() == kept


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["eval", "run.jsonl", "--step", "1", "1"], "needs the script"),
        (["record", "run.jsonl", "--step", "1", "--do", "1", "-o", "b"], "needs the script"),
        (["eval", "hooked.py", "--step", "99", "1"], "no step 99"),
        (["record", "hooked.py", "--step", "99", "--do", "1", "-o", "b"], "no step 99"),
        (["eval", "hooked.py", "--step", "0", "1"], "counted from 1"),
        (["eval", "hooked.py", "--step", "1", "1 +"], "not Python"),
        (["eval", "hooked.py", "--step", "1", "1", "--same-as", "hooked.py"], "not a teachgrad"),
        (["record", "hooked.py", "--step", "1", "-o", "b"], "go together"),
    ],
)
def test_a_wrong_call_gets_status_2(run, words, message):
    Path("run.jsonl").write_text('{"format": "teachgrad-trace", "version": 1}\n')
    status, _, error = run(*words)
    assert (status, message in error, Path("b").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n\r\n"), 0),
        (lambda text: text.replace(b'{"event":"hook"', b'{"event:"hook"'), 2),
        (lambda text: text[: text.index(b'{"event":"hook"') + 9], 2),
    ],
)
def test_the_trace_to_repeat_may_be_rewritten_or_damaged(run, edit, status):
    run("record", "hooked.py", "-o", "run.jsonl")
    Path("run.jsonl").write_bytes(edit(Path("run.jsonl").read_bytes()))
    result = run("eval", "hooked.py", "--same-as", "run.jsonl", "--step", IN_HOOK, "1")
    assert (result[0], "Traceback" in result[2]) == (status, False)


def test_a_departure_from_a_trace_without_seeds_says_so(run):
    text = "import teachgrad as torch\ntorch.rand(2, requires_grad=True).sum().backward()"
    Path("draws.py").write_text(text)
    traced("draws.py")[0].save("run.jsonl")
    status, _, error = run("eval", "draws.py", "--same-as", "run.jsonl", "--step", "3", "1")
    assert (status, "has no seeds" in error) == (2, True)


def test_typed_input_repeats(run):
    Path("asking.py").write_text(ASKING)
    typing("3\na\nb", "record", "asking.py", "-o", "run.jsonl")
    words = "eval", "asking.py", "--same-as", "run.jsonl", "--step", "3", "size, rest"
    assert run(*words)[:2] == (0, "(3, ['a\\n', 'b'])\n")


@pytest.mark.parametrize(
    ("options", "typed"),
    [([], ["3\n", "more\n"]), (["--no-sources"], []), (["--values", "shapes"], [])],
)
def test_a_password_is_never_noted_and_a_trace_to_share_has_no_input(run, options, typed):
    Path("asking.py").write_text(ASKING)
    typing("3\nhunter2\nmore\n", "record", "asking.py", "-o", "run.jsonl", *options, "--", "ask")
    assert [e["text"] for e in events_in("run.jsonl") if e.get("event") == "typed"] == typed
    assert "hunter2" not in Path("run.jsonl").read_text()


def test_noting_seeds_leaves_a_script_as_random_as_it_was(run):
    draws = "print(torch.rand(1).item(), np.random.rand(), random.random())\n"
    seeds = "torch.manual_seed(1); np.random.seed(1); random.seed(1)\n"
    text = f"import os, random, numpy as np, teachgrad as torch\n{draws}{seeds}{draws}"
    Path("draws.py").write_text(text + "print(os.environ.get('PYTHONHASHSEED'))")
    plain = subprocess.check_output([sys.executable, "draws.py"], text=True).splitlines()
    one, two = (run("record", "draws.py", "-o", name)[1].splitlines() for name in "ab")
    assert one[1:] == two[1:] == plain[1:]
    assert set(one[0].split()).isdisjoint(two[0].split())
    assert run("record", "draws.py", "-o", "c", "--same-as", "a")[1].splitlines() == one


def test_breakpoint_is_a_step_that_other_commands_pass(run):
    Path("stops.py").write_text(HOOKED.replace("return g * 2", "breakpoint()"))
    status, out, error = run("record", "stops.py", "-o", "run.jsonl")
    assert (status, out, "breakpoint() is step 10" in error) == (0, "[3.0, 3.0]\n", True)
    assert run("eval", "stops.py", "--step", "10", "g.tolist()")[1] == "[3.0, 3.0]\n"


def test_no_sources_leaves_out_the_statement_of_a_branch(run):
    words = "--step", IN_HOOK, "--do", "planted = 1", "--no-sources", "-o", "branch.jsonl"
    assert run("record", "hooked.py", *words)[0] == 0
    assert events_in("branch.jsonl")[0]["branch"] == {"step": 9, "code": "[code left out]"}


@pytest.mark.parametrize(("code", "status"), [("eval a.py 1", 0), ("record a.py --do 1/0 -o t", 2)])
def test_a_script_that_is_ended_early_leaves_no_workers(run, code, status):
    worker = "import os, time\nif not os.fork(): time.sleep(100); os._exit(0)\n"
    Path("a.py").write_text(worker + HOOKED)
    command = [sys.executable, "-m", "teachgrad", *code.split(), "--step", IN_HOOK]
    # A worker that lived on would hold the pipes open.
    assert subprocess.run(command, capture_output=True, timeout=60).returncode == status
