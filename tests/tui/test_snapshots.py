"""The main screens, character by character. `UPDATE_SNAPSHOTS=1 pytest tests/tui` rewrites them."""

import itertools
import os
from pathlib import Path

import pytest

from tests.scripts import ROOT
from tests.tui.driving import drive

SCREENS = {
    "gallery": (None, (80, 24), []),
    "neuron": ("one_neuron", (120, 35), ["p", "right"]),
    "run": ("train_mlp", (80, 24), ["s"]),
    "small": ("retains_grad_last", (80, 24), ["n", "right"]),
    "medium": ("module_backward_hooks", (130, 40), ["n"]),
    "large": ("double_backward", (200, 60), ["p", "p", "right", "right"]),
    "maximised": ("who_runs_next", (80, 24), ["p", "right", "right", "2"]),
    "help": ("hook_order", (130, 40), ["question_mark"]),
}


@pytest.mark.parametrize("name", SCREENS)
def test_the_screen_is_as_it_was(name, monkeypatch):
    example, size, keys = SCREENS[name]
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    monkeypatch.setattr("teachgrad.core.engine.node.sequence_numbers", itertools.count())

    async def history(tui):
        await tui.press(*keys)
        await tui.pilot.pause()
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(tui.screen, "utf-8")
        assert tui.screen == path.read_text("utf-8")

    drive(history, example and ROOT / f"lessons/examples/{example}.py", size)
