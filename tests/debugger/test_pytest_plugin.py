"""The pytest plugin, in a pytest of its own."""

import os
import shlex
import subprocess
import sys

import pytest

import teachgrad
from tests.debugger.capture.pytorch.runs import need_pytorch
from tests.scripts import ROOT

TESTS = """
import pytest, teachgrad
import {engine} as torch

def test_passes(capsys):
    print("hello")
    assert capsys.readouterr().out == "hello\\n"

@pytest.mark.parametrize("name", ["a/b", "a b"])
def test_fails(name):
    w = torch.zeros(1, requires_grad=True)
    w.sqrt().sum().backward()
    assert w.grad.isfinite().all()

def test_records_by_itself():
    with teachgrad.record(engine="{engine}") as trace:
        torch.zeros(1, requires_grad=True).sqrt().sum().backward()
    trace.assert_no_faults()

def test_runs_a_function():
    teachgrad.Run(lambda: torch.ones(1, requires_grad=True).exp().backward(), engine="{engine}")
"""


def run_pytest(folder, text, *options):
    (folder / "test_it.py").write_text(text)
    plugin = "teachgrad.debugger.pytest_plugin"
    command = [sys.executable, "-m", "pytest", "-q", "-p", plugin, *options]
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


@pytest.mark.parametrize("engine", ["teachgrad", pytest.param("torch", marks=pytest.mark.pytorch)])
def test_the_traces_of_failed_tests_are_kept(tmp_path, engine):
    if engine == "torch":
        need_pytorch()
    output = run_pytest(tmp_path, TESTS.format(engine=engine), "--teachgrad")
    assert "3 failed, 2 passed" in output, output
    commands = [line for line in output.splitlines() if line.startswith("    teachgrad tui ")]
    paths = {shlex.split(each)[2] for each in commands}
    assert len(paths) == 3 and paths == set(map(str, (tmp_path / "teachgrad-traces").iterdir()))
    for path in paths:
        trace = teachgrad.Trace.load(path)
        assert trace.replay.header.engine == engine
        assert "not-finite" in [each.code for each in trace.why()]


def test_when_off_it_loads_and_writes_nothing(tmp_path):
    text = (
        "import sys\n"
        "def test_light():\n"
        "    assert not {'numpy', 'msgspec', 'teachgrad.debugger.tracing'} & set(sys.modules)\n"
        "def test_fails():\n"
        "    assert False\n"
    )
    assert "1 failed, 1 passed" in run_pytest(tmp_path, text)
    assert not (tmp_path / "teachgrad-traces").exists()
