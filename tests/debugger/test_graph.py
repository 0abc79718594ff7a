"""What is drawn is the graph that was recorded, folded where it is large."""

import pytest

from teachgrad.debugger.trace import events
from teachgrad.debugger.views.graph import MAX_BOXES, Fold
from teachgrad.debugger.views.picture import draw
from tests.debugger.pictures import read_edges
from tests.scripts import EXAMPLES, case, label, recorded

DEEP = """
import torch
from torch import nn
block = lambda: nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2))
model = nn.Sequential(*[block() for _ in range(12)])
x = torch.ones(1, 2, requires_grad=True)
(slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
slope.sum().backward()
"""


def edges_drawn(drawing):
    lines = [row.text for row in drawing.rows]
    return read_edges(lines, {box.unit: box.rect for box in drawing.boxes}, drawing.pins)


def replay_of(tmp_path, code):
    (tmp_path / "script.py").write_text(code)
    return recorded(tmp_path / "script.py")


@pytest.mark.parametrize(
    "path", [*EXAMPLES, case("reports/module_hook_in_double_backward")], ids=label
)
def test_the_drawing_reads_back_into_the_recorded_edges(path):
    for moment in recorded(path).moments():
        drawing = draw(moment, {})
        shown = {box.unit for box in drawing.boxes}
        if not any(isinstance(unit, Fold) for unit in shown):
            edges = [
                (source, node, position)
                for node in shown
                for position, (source, _) in enumerate(moment.segment.nodes[node].event.edges)
                if source in shown
            ]
            assert sorted(edges_drawn(drawing)) == sorted(edges)
        if moment.running_pass and not drawing.left_out:
            held = {node.event.id for box in drawing.boxes for node in box.members}
            assert held >= moment.running_pass.expected.keys()


def test_the_second_graph_grows_during_the_first_pass():
    replay = recorded(case("reports/module_hook_in_double_backward"))
    first = (m for m in replay.moments() if m.running_pass and m.running_pass.opening.number == 1)
    counts = ["".join(row.text for row in draw(each, {}).rows).count("∂¹") for each in first]
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (0, 6)


def test_a_large_graph_folds_by_module_and_opens_around_the_step(tmp_path):
    replay = replay_of(tmp_path, DEEP)
    visits = [m for m in replay.moments() if isinstance(m.event, events.Visit)]
    moment = next(m for m in visits if m.names.module(m.node.event.module) == "model.5.1")
    text = "\n".join(row.text for row in draw(moment, {}).rows)
    assert "⊞ model.4 " in text and "⊞ model.5.0 " in text and "TanhBackward0" in text
    folded = next(b.unit for b in draw(moment, {}).boxes if isinstance(b.unit, Fold))
    opened = draw(moment, {(folded.module, folded.in_pass): True})
    assert folded not in [box.unit for box in opened.boxes]


def test_past_what_can_be_laid_out_the_neighbourhood_is_shown(tmp_path):
    code = "import torch\ny = torch.ones(1, requires_grad=True)\nfor _ in range(300): y = y * 1\n"
    drawing = draw(replay_of(tmp_path, code + "y.backward()").at(450), {})
    assert (len(drawing.boxes), drawing.left_out) == (MAX_BOXES, 301 - MAX_BOXES)
    assert drawing.focus is not None
