"""`record`, `show` and `tui`, as a user calls them."""

import json
import os
import signal
import subprocess
import sys

import pytest

from teachgrad.debugger.cli import COMMANDS, main

COMMAND = [sys.executable, "-m", "teachgrad"]
HOOKED = """
import torch
def double(grad): return grad * 2
x = torch.ones(1, requires_grad=True)
x.register_hook(double)
x.sum().backward()
"""
ENDLESS = HOOKED + "print('ready', flush=True)\nwhile True: (x * 2).sum()\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capfd):
    def run(*words):
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        return status, *capfd.readouterr()

    return run


def write(name, text):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def test_show_lists_firings_as_json_and_keeps_the_scripts_output_to_itself(run):
    status, out, err = run("show", write("a.py", HOOKED + "print('hello')"), "--hooks", "--json")
    expected = {"step": 7, "kind": "tensor", "hook": "double", "origin": "user", "pass": 1}
    assert (status, err) == (0, "") and json.loads(out).items() >= expected.items()


def test_a_script_runs_as_under_python(run, tmp_path):
    (tmp_path / "my work").mkdir()
    write("my work/neighbour.py", "word = 'next door'")
    (tmp_path / "my work/a.py").write_bytes(
        b"# coding: latin-1\nimport sys, threading, time, neighbour, torch\n"
        b"print(__name__, sys.argv[1:], neighbour.word, ord('\xe9'), torch.Tensor.__module__[:5])\n"
        b"threading.Thread(target=lambda: time.sleep(0.1) or print('late')).start()\n"
        b"sys.exit(3)\n"
    )
    result = run("record", "my work/a.py", "-o", "t.jsonl.gz", "--", "-o", "--")
    assert result[:2] == (3, "__main__ ['-o', '--'] next door 233 teach\nlate\n")
    status, out, _ = run("show", "t.jsonl.gz")
    assert status == 0 and "» late" in out and out.endswith("the run ends with status 3\n")


def test_a_script_that_raises_gives_a_trace_that_ends_in_the_error(run):
    status, _, err = run("record", write("a.py", HOOKED + "1 / 0"), "-o", "t")
    assert status == 1 and "ZeroDivisionError" in err and "child.py" not in err
    assert run("show", "t")[1].endswith("ends in ZeroDivisionError: division by zero\n")


def test_input_is_inherited_and_its_prompt_goes_to_stderr():
    command = [*COMMAND, "show", write("a.py", "print(input('name? ') * 2)")]
    result = subprocess.run(command, input=b"ab\n", capture_output=True, check=True)
    assert result.stderr == b"name? " and b"abab" in result.stdout


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(
    ("stop", "said"), [("SIGINT", "KeyboardInterrupt"), ("SIGKILL", "killed|cut off")]
)
def test_a_stopped_run_keeps_the_passes_that_ended(run, stop, said):
    command = [*COMMAND, "record", write("a.py", ENDLESS), "-o", "t"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, getattr(signal, stop))
    status, out, err = run("show", "t", "--hooks")
    assert status == 0 and "double" in out and any(each in out + err for each in said.split("|"))


def test_a_closed_pipe_ends_show_quietly():
    script = write("a.py", HOOKED + "for _ in range(2000): x * 2")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "show", script], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("show retains_grad_lst", "Did you mean the example retains_grad_last?"),
        ("show .", "is a folder"),
        ("show a.ipynb", "not a Jupyter notebook"),
        ("show a.pt", "saved weights"),
        ("show kept.txt", "not a teachgrad trace"),
        ("show kept.txt --values stats", "not a script"),
        ("show broken.py", "does not compile in line 1"),
        ("show a.py --passes 3:2", "holds none"),
        ("record broken.py -o kept.txt", "does not compile"),
        ("record a.py -o a.py", "would overwrite"),
        ("record a.py -o nowhere/t", "cannot write"),
        ("tui a.py", "teachgrad show a.py"),
    ],
)
def test_a_wrong_call_gets_one_message_and_destroys_nothing(run, tmp_path, words, message):
    files = {"a.py": HOOKED, "broken.py": "def (", "kept.txt": "mine", "a.ipynb": "{}", "a.pt": "P"}
    for name, text in files.items():
        write(name, text)
    status, out, err = run(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("command", COMMANDS)
def test_help_gives_an_example(run, command):
    status, out, _ = run(command, "--help")
    assert status == 0 and f"example: teachgrad {command}" in out


def test_importing_teachgrad_loads_no_debugger():
    code = "import sys, teachgrad; teachgrad.ones(1); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    heavy = {"teachgrad.debugger", "textual", "graphviz", "cupy", "torch", "msgspec"}
    assert "teachgrad.core.engine" in loaded and not heavy & set(loaded.split())
