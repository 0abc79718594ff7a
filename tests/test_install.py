"""The wheel works far from the checkout, with nothing but what it asks for."""

import subprocess
import sys
import venv
import zipfile

import pytest

from tests.scripts import ROOT

FIRST_FRAME = """
import asyncio, teachgrad
from teachgrad.debugger.gallery import examples
from teachgrad_tui.app import Debugger

async def look():
    app = Debugger(print, teachgrad.Trace.load("trace").replay)
    async with app.run_test() as pilot:
        await pilot.press("n")
        print(app.screen.header_line.content, len(examples()), teachgrad.__file__)

asyncio.run(look())
"""


@pytest.mark.slow
def test_the_wheel_holds_the_debugger_the_examples_and_the_lessons(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    assert {"teachgrad/py.typed", "teachgrad_tui/py.typed"} < set(zipfile.ZipFile(wheel).namelist())
    venv.create(tmp_path / "env")
    tools = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    run(sys.executable, "-m", "pip", "--python", tools / "python", "install", "--no-compile", wheel)

    run(tools / "teachgrad", "record", "retains_grad_last", "-o", "trace")
    assert "hidden.grad = 2" in run(tools / "teachgrad", "show", "trace")
    assert "No faults" in run(tools / "teachgrad", "why", "train_mlp")
    run(tools / "teachgrad", "export", "trace", "-o", "replay.html")
    run(tools / "python", "-m", "teachgrad", "lessons", "course")
    assert len(list((tmp_path / "course").glob("*.ipynb"))) > 13
    shown = run(tools / "python", "-c", FIRST_FRAME)
    assert "pass 1 of 1" in shown and str(tmp_path) in shown
