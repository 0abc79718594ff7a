"""Keys and clicks, and what they put on the screen."""

import sys

import pytest
from textual import events

from teachgrad.debugger.capture import recorder
from teachgrad_tui.keys import KEYS
from tests.scripts import ROOT, case, recorded
from tests.tui.driving import drive

RETAINS = case("hook_order/retains_grad_last")
DOUBLE = case("reports/module_hook_in_double_backward")
TRAINING = """
import torch
def spy(grad): return grad * 2
layer = torch.nn.Linear(2, 2)
layer.weight.register_hook(spy)
layer.register_state_dict_pre_hook(print)
for round in range(40):
    hidden = layer(torch.ones(2))
    hidden.mul_(float("inf") if round == 30 else 1.0)
    hidden.sum().backward()
    print("[/bold] \\x1b[2J round", round)
try: hidden.sum().backward()
except RuntimeError: pass
"""


@pytest.fixture
def training(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 200)
    (tmp_path / "training.py").write_text(TRAINING)
    return tmp_path / "training.py"


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
def test_retain_grad_comes_after_both_hooks_and_before_the_pre_hook(size):
    async def history(tui):
        assert "step 1 of 20" in tui.screen
        await tui.press("n")
        assert "gets 1 and returns 2" in tui.pane("why")
        await tui.press("right")
        assert "gets 2 and returns 6" in tui.pane("why")
        screen = await tui.press("right")
        assert "y.grad = 6" in screen and "retains-grad-last" in screen
        assert "▶ 2 retain_grad" in screen
        await tui.press("l")
        assert "grad_outputs (6,) and returns the tuple (30,)" in tui.pane("why")
        assert "grad 1 → 30" in tui.pane("graph")
        assert size == (80, 24) or "30*" in tui.pane("values")
        assert await tui.press("left") == screen
        assert "step 20 of 20" in await tui.press("end", "right")
        assert "step 1 of 20" in await tui.press("home", "left")
        await tui.pilot.press("q")
        assert tui.app.return_code == 0

    drive(history, RETAINS, size)


def test_a_skipped_hook_is_a_step_with_its_reason():
    async def history(tui):
        screen = await tui.press("a")
        assert "report is skipped" in tui.pane("why") and "full-hook-in-second-pass" in screen
        assert "pass 2 of" in screen and "report skipped" in tui.pane("order")
        assert "skipped in pass 2" in await tui.press("7")

    drive(history, DOUBLE)


@pytest.mark.parametrize("size", [(80, 24), (130, 40), (200, 60)])
def test_any_pane_can_be_maximised(size):
    async def history(tui):
        for pane in tui.app.screen.panes:
            await tui.press(pane.KEY)
            await tui.pilot.pause()
            assert [each for each in tui.app.screen.panes if each.display] == [pane]
            assert pane.outer_size == (size[0], size[1] - 2)

    drive(history, RETAINS, size)


def test_keys_that_are_typed_ahead_keep_their_order():
    async def history(tui):
        for key in "colon", "1", "0", "enter", "l", "f", "down", "enter", "l":
            tui.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await tui.pilot.pause(0.3)
        assert tui.step == 12 and "only hooks" in tui.screen

    drive(history, RETAINS)


def test_over_and_out_go_both_ways():
    async def history(tui):
        seen = []
        for key in "p", "down", "left", "up", "l", "j", "j", "k", "l", "O", "o", "o", "backspace":
            await tui.press(key)
            seen.append(tui.step)
        assert seen == [8, 19, 18, 8, 9, 10, 16, 10, 11, 10, 18, 18, 10]

    drive(history, RETAINS)


def test_jumps_cross_segments(training):
    async def history(tui):
        assert len(tui.app.screen.replay.file.extents) > 3
        await tui.press("i")
        assert "overwrites hidden" in tui.pane("why") and "after pass 30 of 41" in tui.screen
        await tui.press("x")
        assert "a second time" in tui.pane("why")
        assert "pass 41 of" in await tui.press("P")
        await tui.press("home", "slash")
        await tui.type("round 35")
        assert "round 34" in await tui.press("t")
        assert "\x1b" not in tui.screen and "[/bold]" in tui.screen
        assert "NEVER FIRED" in await tui.press("7")
        assert "There is no earlier error" in await tui.press("X")

    drive(history, training)


def test_breakpoints_and_filters(training):
    async def history(tui):
        assert "no breakpoints" in await tui.press("c")
        await tui.press("n", "b", "down", "enter")
        assert "Breakpoint on hook spy" in tui.screen
        assert "pass 3 of" in await tui.press("c", "c")
        assert "pass 2 of" in await tui.press("C")
        await tui.press("b", "end", "enter")
        await tui.type("11")
        await tui.press("c")
        assert "round 1" in tui.pane("why") and "●▶11" in tui.screen
        await tui.press("f", "down", "enter", "right", "right")
        assert "only hooks" in tui.screen and "pass 4 of" in tui.screen
        assert "MulBackward" not in tui.pane("timeline")

    drive(history, training)


def test_origins_lead_to_registration_production_and_the_last_write(training):
    async def history(tui):
        await tui.press("n", "u")
        await tui.click("spy is registered")
        assert "becomes a tensor hook" in tui.pane("why")
        await tui.press("backspace", "u")
        await tui.click("(grad) was produced")
        assert "TBackward0" in tui.pane("why")
        await tui.press("slash")
        await tui.type("+ AsStrided")
        await tui.press("u")
        await tui.click("the last write to hidden")
        assert "overwrites hidden" in tui.pane("why")

    drive(history, training)


def test_choosing_in_one_pane_moves_the_others():
    async def history(tui):
        await tui.click("y.retain_grad()")
        assert tui.step == 4
        await tui.click("pass 1: ")
        await tui.click("┌ x = ")
        assert tui.step == 16
        await tui.press("up", "enter")  # the click has focused the graph
        await tui.press("down", "enter")
        assert tui.step == 10
        await tui.click("y.grad_fn.register")
        assert tui.step == 14

    drive(history, RETAINS, (160, 60))


def test_a_module_folds_and_opens():
    async def history(tui):
        await tui.press("slash")
        await tui.type("+ MulBackward0 #")
        assert "⊞ cube" in await tui.press("2", "minus")
        assert "⊞" not in await tui.press("enter")

    drive(history, DOUBLE)


def test_play_steps_on_by_itself(monkeypatch):
    monkeypatch.setattr("teachgrad_tui.cursor.SECONDS_PER_STEP", 0.01)

    async def history(tui):
        await tui.press("space")
        while tui.app.screen.is_playing:
            await tui.pilot.pause(0.02)
        await tui.settle()
        assert tui.step == 20

    drive(history, RETAINS)


def test_editing_and_running_again_keeps_the_place(tmp_path, monkeypatch):
    script, editor = tmp_path / "script.py", tmp_path / "editor.py"
    script.write_text(RETAINS.read_text())
    editor.write_text(
        "import sys, pathlib\nline, path = sys.argv[1], pathlib.Path(sys.argv[2])\n"
        "path.write_text(f'print({line})\\n' + path.read_text().replace('[1.0]', '[4.0]'))\n"
    )
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{editor}"')

    async def history(tui):
        await tui.press("n", "n", "e", "r")
        await tui.pilot.pause()
        assert tui.step == 13 and "» 9" in tui.pane("timeline") and "returns 6" in tui.pane("why")

    drive(history, script)


@pytest.mark.parametrize("rounds", [1, 60])
def test_a_run_that_crashed_opens_on_its_explanation(tmp_path, monkeypatch, rounds):
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 100)
    (tmp_path / "crash.py").write_text(
        "import torch\nx = torch.ones(1, requires_grad=True)\n"
        f"for _ in range({rounds}): (x * 2).backward()\n"
        "y = x.exp()\ny += 1\ny.backward()\n"
    )

    async def history(tui):
        await tui.pilot.pause(0.2)
        await tui.settle()
        assert "ends in RuntimeError" in tui.screen and "Why · fault" in tui.screen
        assert "y += 1" in tui.pane("why") and "Fix:" in tui.pane("why")

    drive(history, tmp_path / "crash.py")


def test_findings_are_listed_and_lead_to_their_step(training):
    async def history(tui):
        assert "Findings" in await tui.press("w")
        await tui.press("enter")
        assert tui.step > 1 and "Fix:" in tui.pane("why")

    drive(history, training)


def test_a_saved_trace_cannot_be_run_again():
    async def history(tui):
        assert "no script to run again" in await tui.press("r")

    drive(history, replay=recorded(RETAINS))


def test_the_gallery_opens_an_example_and_comes_back():
    async def history(tui):
        assert "choose an example" in tui.screen
        assert "Last step" in await tui.press("question_mark")
        await tui.press("escape", "enter")
        await tui.pilot.pause()
        assert "one_neuron.py · teachgrad · step 1 of" in tui.screen
        assert "choose an example" in await tui.press("escape")

    drive(history)


def test_help_and_the_palette_offer_the_same_commands():
    async def history(tui):
        assert "Last step" in await tui.press("question_mark")
        await tui.press("escape")
        commands = {each.title: each for each in tui.app.get_system_commands(tui.app.screen)}
        await commands["Last step"].callback()
        await tui.settle()
        assert tui.step == 20

    drive(history, RETAINS)


def test_the_tour_lists_every_key():
    tour = (ROOT / "docs/debugger.md").read_text("utf-8")
    keys = [key for section in KEYS.values() for key in section]
    assert [key.meaning for key in keys if key.meaning not in tour] == []
