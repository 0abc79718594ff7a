"""The screen fits the run, and says what it shows."""

import gc
import itertools

import pytest
from textual.geometry import Region

from teachgrad.debugger.capture import recorder
from teachgrad.debugger.views.describe import describe
from teachgrad.debugger.views.picture import draw
from teachgrad_tui.arrangement import Needs, arrange
from teachgrad_tui.keys import PANES
from teachgrad_tui.signs import SIGNS
from tests.scripts import EXAMPLES, recorded
from tests.tui.driving import drive

SIX_NODES = """
a = torch.tensor(2.0, requires_grad=True)
b = torch.tensor(-3.0, requires_grad=True)
c = torch.tensor(6.5, requires_grad=True)
e = a * b
d = e + c
L = d.tanh()
L.backward()
"""
FORGETS_TO_CLEAR = """
w = torch.nn.Parameter(torch.tensor(1.0))
optimizer = torch.optim.SGD([w], 0.01)
for _ in range({rounds}):
    loss = w * w
    loss.backward()
    optimizer.step()
"""


@pytest.fixture
def script(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 200)

    def write(code):
        (tmp_path / "script.py").write_text("import torch\n" + code)
        return tmp_path / "script.py"

    return write


def shown(tui):
    return {pane.id for pane in tui.app.screen.panes if pane.display}


@pytest.mark.parametrize("size", [(20, 5), (80, 22), (120, 33), (100, 28), (200, 53)])
def test_panes_never_overlap_or_leave_the_screen(size):
    for flags in itertools.product([False, True], repeat=9):
        regions = arrange(Needs(*flags, source_lines=12), *size).values()
        assert all(Region(0, 0, *size).contains_region(each) for each in regions)
        assert not any(a.overlaps(b) for a, b in itertools.combinations(regions, 2))


def test_six_nodes_fit_a_small_screen_and_empty_panes_give_way(script):
    async def history(tui):
        assert shown(tui) == {"source", "timeline", "values", "why"}
        screen = await tui.press("p", "right")
        assert shown(tui) == {"source", "timeline", "values", "why", "graph"}
        assert all(each.text.strip() in screen for each in tui.app.screen.query_one("#graph").rows)
        assert "1 · (1 − 0.4621²) = 0.7864" in screen

    drive(history, script(SIX_NODES), (80, 24))


def test_the_footer_follows_the_focus(script):
    async def history(tui):
        assert "n hook" in tui.screen
        footer = (await tui.press("2")).splitlines()[-1]
        assert "- fold" in footer and "? help" in footer and "n hook" not in footer

    drive(history, script(SIX_NODES))


def test_garbage_is_collected_again_once_the_debugger_is_left(script):
    async def history(tui):
        tui.app.screen.go(2)
        assert not gc.isenabled()

    drive(history, script(SIX_NODES))
    assert gc.isenabled()


def test_findings_are_in_the_first_frame(script):
    async def history(tui):
        assert "step 1 of" in tui.screen and "1 fault (w)" in tui.screen.splitlines()[0]

    drive(history, script(FORGETS_TO_CLEAR.format(rounds=3)))


def test_a_long_run_is_read_in_the_background_and_its_chart_leads_to_steps(script):
    async def history(tui):
        assert "1 fault (w)" in await tui.press("s")
        await tui.press("L", "L", "enter")
        assert "pass 3 of 60" in tui.screen and tui.app.screen.moment.event.number == 3
        await tui.pilot.click(offset=(tui.app.screen.zoomed.chart.left + 49, 9))
        await tui.settle()
        assert "pass 50 of 60" in tui.screen and tui.app.screen.moment.node.event.leaf

    drive(history, script(FORGETS_TO_CLEAR.format(rounds=60)))


def test_the_help_has_every_pane_and_every_sign(script):
    async def history(tui):
        titles = {pane.KEY: pane.TITLE for pane in tui.app.screen.panes}
        assert titles == {key: text.partition(":")[0] for key, text in PANES.items()}

    drive(history, script(SIX_NODES))
    known = "".join(sign for section in SIGNS.values() for sign in section)
    digits_and_lines = "₀₁₂₃₄₅₆₇₈₉²" + "".join(map(chr, range(0x2500, 0x2580)))
    for moment in (each for path in EXAMPLES for each in recorded(path).moments()):
        rows = [describe(moment.segment, moment.event), *draw(moment, {}).rows]
        signs = {sign for each in rows for sign in each.text if not sign.isascii()}
        assert signs <= set(known + digits_and_lines)
