"""DOT, and the SVG and PNG that Graphviz makes of it."""

import re
import sys
from xml.etree import ElementTree

import pytest

from teachgrad.debugger.export import ExportError, dot, render, selection

needs_graphviz = pytest.mark.skipif(not render.renderers("svg"), reason="Graphviz is not installed")


def boxes(trace, step=None):
    """The rows of each box's label, as plain text."""
    labels = re.findall(r"(?m)^\s*n\d+ \[label=<(.*)>", str(trace.graph(step)))
    rows = (re.findall(r"<tr>(.*?)</tr>", label) for label in labels)
    return [[" ".join(re.sub(r"<.*?>", "", row).split()) for row in each] for each in rows]


def texts_in(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_hooks_are_listed_on_their_node_with_their_turns(example):
    assert boxes(example("hook_order"))[1] == [
        "hidden = x * 3 = 6",
        "grad 10",
        "MulBackward0",
        "1 tensor_hook tensor hook",
        "2 retain_grad",
        "3 pre_hook node pre-hook",
        "4 post_hook node post-hook",
    ]


def test_a_hook_that_was_skipped_or_silent_says_so(example):
    rows = [row for box in boxes(example("double_backward")) for row in box]
    assert "2, 3 tensor_hook tensor hook" in rows
    assert "1 full_hook full backward hook, skipped in pass 2" in rows
    rows = [row for box in boxes(example("in_place_and_views")) for row in box]
    assert "– early_hook tensor hook, did not fire" in rows


def test_a_step_shows_only_what_has_happened(example):
    trace = example("retains_grad_last")
    assert boxes(trace, 2) == [["x = 2", "AccumulateGrad"], ["hidden = x * 3 = 6", "MulBackward0"]]
    assert boxes(trace, trace.firings[0].step)[1:] == [
        [
            "hidden = x * 3 = 6",
            "grad 1 → 2",
            "▶ MulBackward0",
            "1 double tensor hook",
            "– retain_grad",
            "– times_ten node pre-hook",
        ],
        ["loss = hidden + 1 = 7", "grad 1", "✓ AddBackward0"],
    ]


def test_a_picture_has_values_gradients_and_the_worked_rule(trace_of):
    trace = trace_of(
        "a = torch.tensor(2.0, requires_grad=True)\nb = torch.tensor(-3.0, requires_grad=True)\n"
        "for _ in range(2):\n    e = a * b\n    e.backward()\n    with torch.no_grad(): a += 1"
    )
    assert [box[:2] for box in boxes(trace)[:2]] == [  # of the round that is drawn, not of the last
        ["a = 2", "grad -3 pass 1"],
        ["b = -3", "grad 2 pass 1"],
    ]
    step = next(each.step for each in trace.replay.moments() if each.visit)
    picture = re.sub(r"</?(font|t[rd]|table).*?>", "", str(trace.graph(step)))
    assert re.search(r"n0 -> n2 .*× -3 sends -3.*dir=back", picture)
    assert re.search(r"working .*to a: grad · b = 1 · \(-3\) = -3", picture)


def test_orders_of_derivative_have_their_own_mark_and_colour(trace_of):
    trace = trace_of(
        "x = torch.tensor(2.0, requires_grad=True)\ny = x**4\n"
        "for _ in range(2): (y,) = torch.autograd.grad(y, x, create_graph=True)"
    )
    lines = [line for line in str(trace.graph()).splitlines() if "Backward" in line]
    fills = {(*re.findall("∂.", line), re.search('fillcolor="(.*?)"', line)[1]) for line in lines}
    assert fills == {(dot.FILLS[0],), ("∂¹", dot.FILLS[1]), ("∂²", dot.FILLS[2])}


def test_modules_are_nested_clusters_and_a_repeated_graph_is_drawn_once(example):
    source = str(example("train_mlp").graph())
    depths = [len(tabs) for tabs in re.findall(r"(?m)^(\t+)subgraph cluster", source)]
    assert depths == [1, 2, 2, 2]
    assert source.count("MseLossBackward0") == 1 and "2 repeats" in source


def test_an_input_used_twice_has_two_edges(trace_of):
    source = str(trace_of("x = torch.ones(1, requires_grad=True)\ny = x * x").graph())
    assert source.count("n0 -> n1") == 2


def test_a_large_graph_is_folded_and_then_cut_but_not_as_dot(trace_of, monkeypatch):
    monkeypatch.setattr(selection, "MAX_BOXES", 12)
    layers = "torch.nn.Sequential(*[torch.nn.Linear(1, 1) for _ in range(8)])"
    replay = trace_of(f"{layers}(torch.ones(1, 1)).backward()").replay
    source, remark = dot.source(replay, None, whole=False)
    assert "folded" in remark and source.count("4 nodes") == 8
    assert dot.source(replay, None, whole=True)[0].count("AddmmBackward0") == 8
    chain = "y = torch.ones(1, requires_grad=True)\nfor _ in range(100): y = y + 1"
    source, remark = dot.source(trace_of(chain).replay, None, whole=False)
    assert "of 101 nodes" in remark and source.count("AddBackward0") == 60


@needs_graphviz
def test_names_stay_text_through_graphviz(hostile, tmp_path):
    hostile.export(tmp_path / "a.svg")
    words = " ".join(texts_in((tmp_path / "a.svg").read_bytes())).replace("\xa0", " ")
    assert '</script><i id="injected">\\N a:b &lt;\\x00\\' in words
    assert '<u id="injected">"\\G' in words and "model.<&>]\\" in words


@needs_graphviz
def test_png_even_of_a_run_without_a_node(trace_of, tmp_path):
    trace_of("print(1)").export(tmp_path / "a.PNG")
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")


def test_without_graphviz_a_file_is_refused_and_a_notebook_still_shows_the_graph(
    example, tmp_path, monkeypatch
):
    monkeypatch.setattr(render, "renderers", lambda format: [])
    trace, target = example("hook_order"), tmp_path / "a.svg"
    target.write_text("old")
    with pytest.raises(ExportError, match="pip install pygraphviz"):
        trace.export(target)
    assert target.read_text() == "old" and list(tmp_path.iterdir()) == [target]
    assert {"hidden = x * 3 = 6 ", "MulBackward0 ◆4 "} <= set(texts_in(trace.graph()._repr_svg_()))


def test_a_renderer_that_fails_gives_way_to_the_next(monkeypatch):
    broken = [sys.executable, "-c", "raise ImportError('no libglib')"]
    monkeypatch.setattr(render, "renderers", lambda _: [broken, [sys.executable, "-c", "print(1)"]])
    assert render.rendered("digraph {}", "svg").strip() == b"1"
    monkeypatch.setattr(render, "renderers", lambda _: [broken])
    with pytest.raises(ExportError, match=r"no libglib.*Install Graphviz"):
        render.rendered("digraph {}", "svg")
