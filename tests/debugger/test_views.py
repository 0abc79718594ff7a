"""The numbers in the graph, the run at a glance, and rows that do not fit."""

import re

import pytest

from teachgrad.debugger.capture import recorder
from teachgrad.debugger.trace import events
from teachgrad.debugger.views.order import ladder
from teachgrad.debugger.views.overview import Overview, iterations
from teachgrad.debugger.views.picture import draw
from teachgrad.debugger.views.rows import NUMBER, cells_of, row, window
from tests.scripts import ROOT, recorded

RNN = """
weight = torch.tensor(0.1, requires_grad=True)
h = torch.tensor(0.0, requires_grad=True)
for t in range(12):
    h = torch.tanh(h * weight)
h.backward()
"""
TRAINING = """
w = torch.tensor(8.0, requires_grad=True)
for turn in range(40):
    loss = (w + 0) ** 2 * (float("nan") if turn == 39 else 1)
    loss.backward()
    with torch.no_grad():
        w -= w.grad / 4
    w.grad = None
"""


@pytest.fixture
def run(tmp_path):
    def replay_of(code, **settings):
        (tmp_path / "script.py").write_text("import torch\n" + code)
        return recorded(tmp_path / "script.py", **settings)

    return replay_of


def picture(moment):
    return "\n".join(each.text for each in draw(moment, {}).rows)


def steps_of(replay, kind):
    return [moment for moment in replay.moments() if isinstance(moment.event, kind)]


def test_the_graph_shows_each_gradient_once_it_has_arrived():
    replay = recorded(ROOT / "lessons/examples/one_neuron.py")
    (start,) = steps_of(replay, events.Pass)
    before, first, last = (picture(replay.at(at)) for at in (start.step - 1, start.step, 99))
    assert "wx = w * x = -6" in before and "▼" in before and "grad" not in before
    assert "△" in first and "▲" not in first and "0.7864" not in first
    assert "▲ × 2" in last and "grad 1.573" in last and not {"△", "▼"} & set(last)


def test_gradients_that_meet_are_shown_as_a_sum():
    moments = recorded(ROOT / "lessons/examples/who_runs_next.py").moments()
    shown = re.findall(r"grad (100 \+ \S+|110)", "".join(map(picture, moments)))
    assert list(dict.fromkeys(shown)) == ["100 + ?", "100 + 10", "110"]


def test_a_leaf_shows_the_value_that_this_iteration_used(run):
    passes = steps_of(run(TRAINING), events.Pass)[:3]
    assert [re.search(r" w = (\S+)", picture(each))[1] for each in passes] == ["8", "4", "2"]


def test_a_loop_numbers_its_namesakes_but_training_does_not(run):
    assert "h₁₂" in picture(steps_of(run(RNN), events.Pass)[0])
    assert "loss₂" not in picture(steps_of(run(TRAINING), events.Pass)[1])


def test_vanishing_gradients_are_listed_by_depth(run):
    replay = run(RNN)
    (only,) = iterations(replay)
    rounds = [layer for name, layer in only.layers.items() if re.fullmatch("h[₀-₉]+", name)]
    assert [each.norm for each in rounds] == pytest.approx([0.1**k for k in range(11, -1, -1)])
    rows = Overview([only]).chart(80, 0).rows[-12:]
    bars = [each.text.count("▇") for each in rows]
    assert bars == sorted(set(bars))
    assert replay.at(rows[0].target).names.tag(replay.at(rows[0].target).event.node) == "h₁"


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_a_recurrent_module_has_the_same_rounds_in_every_iteration(run, kind):
    code = (
        f"layer = torch.nn.{kind}(1, 2)\n"
        "for _ in range(2): layer(torch.ones(6, 1))[0][-1].sum().backward()\n"
    )
    first, second = iterations(run(code))
    assert list(first.layers) == list(second.layers)
    assert sum(" round " in name for name in first.layers) in (5, 6)


@pytest.mark.parametrize("width", [30, 200])
def test_the_overview_covers_every_segment_and_hides_no_nan(run, monkeypatch, width):
    monkeypatch.setattr(recorder, "SEGMENT_EVENTS", 100)
    replay = run(TRAINING)
    found = iterations(replay)
    assert len(replay.file.extents) > 3 and [each.number for each in found] == [*range(1, 41)]
    assert [each.loss for each in found[:3]] == [64, 16, 4]
    assert [each.layers["w"].norm for each in found[:3]] == [16, 8, 4]
    chart = Overview(found).chart(width, 0)
    assert chart.rows[1].text.endswith("!") and chart.rows[-1].text.endswith("!")


def test_a_run_without_numbers_has_an_overview_that_says_so(run):
    chart = Overview(iterations(run(RNN, values="shapes"))).chart(80, 0)
    assert "No gradient's size" in chart.rows[0].text


def test_a_modules_backward_hooks_are_listed_by_their_own_kinds():
    replay = recorded(ROOT / "lessons/examples/module_backward_hooks.py")
    _, rows = ladder(steps_of(replay, events.Firing)[1])
    assert [" ".join(each.text.split()) for each in rows] == [
        "▶ 1 global pre-hooks global_pre",
        "2 its pre-hooks own_pre",
        "3 its nodes LeakyReluBackward0",
        "4 global full hooks global_full",
        "5 its full hooks own_full",
    ]


def test_a_cut_is_marked_and_never_goes_through_a_number():
    whole = row("勾配 [1×16] norm ", ("3.53e-20", "value"), " → -0.125")
    numbers, length = set(NUMBER.findall(whole.text)), len(cells_of(whole.pieces))
    for left in range(length):
        for width in range(2, length + 2):
            shown = window(whole, left, width)
            assert len(cells_of(shown.pieces)) <= width
            assert set(NUMBER.findall(shown.text)) <= numbers
            assert shown.text.endswith("…") or left + width >= length
            assert "…" in shown.text or not left
