"""The prompt, watches, the viewer and branches, with a real script behind them."""

import asyncio
from functools import partial
from pathlib import Path

import pytest

from teachgrad.debugger.launch.job import Job
from teachgrad.debugger.launch.program import Program
from teachgrad.debugger.live.session import Session
from teachgrad.debugger.live.starting import start
from teachgrad_tui.live.app import LiveDebugger
from tests.debugger.live.steps import step_of
from tests.scripts import EXAMPLES, recorded
from tests.tui.driving import Driver

GRAD_CAM = """\
import torch
from torch import nn
with open("runs", "a") as file: file.write(".")
conv, store = nn.Conv2d(3, 4, 3), {}
def save_gradient(module, grad_input, grad_output):
    store["grad"] = grad_output[0].detach()
conv.register_full_backward_hook(save_gradient)
features = conv(torch.randn(1, 3, 10, 10, requires_grad=True))
features.tanh().sum().backward()
cam = (store["grad"].mean((2, 3), keepdim=True) * features.detach()).sum(1).abs()
"""


class Typist(Driver):
    async def line(self, text):
        self.app.screen.query_one("Input").value = text
        return await self.press("enter")

    async def open_prompt(self):
        await self.pilot.press("!")
        await self.pilot.pause()
        assert "Whatever else it does happens again" in self.screen and runs() == 1
        return await self.press("enter")


def runs():
    return len(Path("runs").read_text())


@pytest.fixture
def drive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def drive(history, text, engine="teachgrad"):
        def record(script, earlier):
            job = Job(Program("script", script), engine=engine)
            return Session.record(partial(start, job), script, earlier)

        async def run(session):
            async with LiveDebugger(record, session, "cam.py").run_test(size=(120, 40)) as pilot:
                await pilot.pause()
                await history(Typist(pilot))

        Path("cam.py").write_text(text)
        with record("cam.py", None) as session:
            asyncio.run(run(session))

    return drive


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["teachgrad", pytest.param("torch", marks=pytest.mark.pytorch)])
def test_zeroing_a_channel_in_a_grad_cam_hook_changes_the_map(drive, engine):
    if engine == "torch":
        pytest.importorskip("torch")

    async def history(user):
        stepper = user.app.screen
        stepper.go(step_of(stepper.replay, "save_gradient", "firing"))
        assert "has module, grad_input, grad_output" in await user.open_prompt()
        await user.line("view grad_output[0]")
        assert "slice [0, 2, :, :] of  1×4×8×8 float32" in await user.press("]", "]")
        await user.press("escape")
        screen = await user.line("do grad_output[0][0, 2] = 0")
        assert "The first difference" in screen
        assert "Different at the end: store['grad'] and cam." in screen
        lines = (await user.press("down", "down", "enter")).splitlines()
        assert "A: the original" in lines[2] and "B: the branch" in lines[2]
        assert lines[3][:60].split() != lines[3][60:].split()
        assert "B − A" in await user.press("-") and "· is 0" not in user.screen
        assert "what if at step" in await user.press("escape", "home", "enter")
        assert "what if at step" not in await user.press("escape")
        assert runs() == 3

    drive(history, GRAD_CAM, engine)


def test_history_completion_blocks_and_watches(drive):
    async def history(user):
        user.app.screen.go(step_of(user.app.screen.replay, "save_gradient", "firing"))
        await user.open_prompt()
        await user.line("def twice(n):")
        await user.line("    return 2 * n")
        await user.line("")
        assert "│ 42" in await user.line("twice(21)")
        assert (await user.press("up")).count(">>> twice(21)") == 2
        assert ">>> conv.weight " in await user.press("down", *"conv.wei", "tab")
        assert "only the prompt's copy" in await user.line("grad.zero_();")
        assert "len(store) = 0" in await user.line("watch len(store)")
        assert "len(store) = 1" in await user.press("escape", "right")
        assert "│ 4" in await user.press("!") + await user.line("twice(2)")
        assert runs() == 2
        assert "len(store) = 0" in await user.press("shift+left")
        assert "len(store) =" not in await user.line("unwatch")

    drive(history, GRAD_CAM)


def test_nothing_runs_again_without_agreement(drive):
    async def history(user):
        await user.pilot.press("v")
        await user.pilot.pause()
        assert "has not been run again" in await user.press("escape")

    drive(history, GRAD_CAM)
    assert runs() == 1


def test_breakpoint_opens_the_prompt_in_the_first_run(drive):
    async def history(user):
        await user.settle()
        assert "│ 0" in await user.line("len(store)")
        assert "The script is stopped here" in await user.press("escape")
        stopped = user.step
        await user.press("right")
        assert user.step == stopped + 1
        assert "the run ends" in await user.press("c")
        assert runs() == 1

    drive(history, GRAD_CAM.replace('    store["grad"] =', '    breakpoint()\n    store["grad"] ='))


def test_r_compares_an_unseeded_script_with_itself_before_the_edit(drive):
    async def history(user):
        await user.press("r")
        assert "shows no difference" in await user.press("tab")
        Path("cam.py").write_text(GRAD_CAM.replace(".sum().backward", ".mean().backward"))
        await user.press("r")
        await user.pilot.pause()
        await user.settle()
        assert "conv.weight.grad" in user.screen and "The first difference" in user.screen

    drive(history, GRAD_CAM)


def test_a_saved_trace_runs_no_code():
    async def run():
        async with LiveDebugger(None, recorded(EXAMPLES[0])).run_test(size=(120, 40)) as pilot:
            for key in "!v":
                assert "needs the script" in await Driver(pilot).press("escape", key)

    asyncio.run(run())
