"""Taking a quiz."""

import asyncio

import pytest

from teachgrad.debugger.cli import main
from teachgrad_tui.quiz import QuizApp
from tests.scripts import ROOT, recorded
from tests.tui.driving import Driver

SCRIPT = ROOT / "lessons/examples/retains_grad_last.py"


def take(history, script=SCRIPT, size=(130, 30), limit=3):
    async def run():
        app = QuizApp(recorded, script and recorded(script), limit)
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            await history(Driver(pilot))

    asyncio.run(run())


def key_for(tui, words):
    choices = tui.app.screen.question.choices
    return next(str(at) for at, each in enumerate(choices, 1) if each.text.startswith(words))


def test_it_hides_the_future_explains_and_keeps_the_score():
    async def history(tui):
        assert "✓ Right." in await tui.press(key_for(tui, "1"))
        await tui.press("enter", "right", "right")
        assert "What happens next?" in tui.screen and "◆ double" not in tui.pane("timeline")
        screen = await tui.press(key_for(tui, "`retain_grad`"))
        assert "✗ You said: retain_grad" in screen and "Rule: retains-grad-last" in screen
        assert "◆ double" in tui.pane("timeline") and "hidden.grad" not in tui.pane("timeline")
        assert "1 of 2 right" in await tui.press("1")  # there is no second try
        await tui.press("enter")
        screen = await tui.press(key_for(tui, "`retain_grad`"), "enter")
        assert "2 of 3 right. Rules to look at again:" in screen and "retains-grad-last:" in screen
        assert "the run ends" in tui.pane("timeline")
        assert tui.app.score == "retains_grad_last.py: 2 of 3 right"
        assert "question 1 of 3 · 0 of 0 right" in await tui.press("r")

    take(history)


def test_on_a_small_screen_from_the_gallery_and_back():
    async def history(tui):
        assert "teachgrad quiz" in tui.screen and "added in reverse" not in tui.screen
        assert "Source" in await tui.press("enter") and "Graph" not in tui.screen
        assert "Graph" in await tui.press("g")
        assert "of 1 right" in await tui.press("down", "enter")
        assert "Examples" in await tui.press("escape")

    take(history, script=None, size=(80, 24))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("hook_order", "needs a terminal"),
        ("hok_order", "Did you mean"),
        ("--questions 0", "least 1"),
    ],
)
def test_a_wrong_call(words, complaint, capfd):
    assert main(["quiz", *words.split()]) == 2
    assert complaint in capfd.readouterr().err
