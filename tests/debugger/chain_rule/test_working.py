"""The chain rule as it is shown for small programs, on both engines and in poorer traces."""

import json
import re
import runpy
import textwrap

import pytest

import teachgrad
from teachgrad.debugger import chain_rule
from teachgrad.debugger.cli import main
from teachgrad.debugger.replay import Replay
from teachgrad.debugger.trace.reader import TraceFile
from teachgrad.debugger.views import listing
from teachgrad.debugger.views.worked import worked_rows
from tests.oracle import pytorch
from tests.scripts import ROOT, recorded, traced

NEURON = """
a = torch.tensor(2.0, requires_grad=True)
b = torch.tensor(-3.0, requires_grad=True)
c = torch.tensor(6.5, requires_grad=True)
e = a * b
d = e + c
L = d.tanh()
L.backward()
"""
LAYER = """
X = torch.arange(8.0).reshape(4, 2)
W = torch.ones(2, 8, requires_grad=True)
b = torch.zeros(8, requires_grad=True)
h = X @ W + b
loss = (h ** 2).mean()
loss.backward()
"""
X = "x = torch.tensor(3.0, requires_grad=True)\n"


@pytest.fixture
def script(tmp_path):
    def write(code):
        path = tmp_path / "program.py"
        path.write_text("import torch\n" + textwrap.dedent(code))
        return path

    return write


@pytest.fixture(params=["teachgrad", pytest.param("torch", marks=pytest.mark.pytorch)])
def run(request, script):
    def replay_of(code, **settings):
        if request.param == "teachgrad":
            return recorded(script(code), **settings)
        pytorch()
        with teachgrad.record(engine="torch", **settings) as trace:
            runpy.run_path(str(script(code)))
        return trace.replay

    return replay_of


def edges(replay):
    return [(each["to"], each["formula"], each["worked"]) for each in listing.edges_as_json(replay)]


def text(replay):
    return " ".join(" ".join(listing.math(replay)).split())


def test_one_neuron(run):
    replay = run(NEURON)
    assert edges(replay) == [
        ("d", "grad · (1 − L²)", "1 · (1 − 0.4621²) = 0.7864"),
        ("e", "grad", "0.7864"),
        ("c", "grad", "0.7864"),
        ("a", "grad · b", "0.7864 · (-3) = -2.359"),
        ("b", "grad · a", "0.7864 · 2 = 1.573"),
    ]
    assert "L → d → e → a: 1 · 0.7864 · 1 · (-3) = -2.359" in text(replay)
    segment = replay.at(1).segment
    product = next(id for id, node in segment.nodes.items() if node.event.name == "MulBackward0")
    assert [chain_rule.edge_label(segment, product, edge) for edge in (0, 1)] == ["× -3", "× 2"]


def test_broadcasting_and_transposes_with_one_element_in_numbers(run):
    replay = run(LAYER)
    assert [formula for _, formula, _ in edges(replay)] == [
        "grad / 32, copied to fill [4×8]",
        "grad · 2 · h",
        "grad",
        "grad, summed over dim 0",
        "Xᵀ @ grad",
    ]
    shown = text(replay)
    assert "Xᵀ @ grad = [2×4] @ [4×8] → [2×8]" in shown
    assert "at [1, 0]: 1 · 0.0625 + 3 · 0.3125 + 5 · 0.5625 + 7 · 0.8125 = 9.5" in shown
    assert "b was broadcast from [8] to [4×8]. Each element was used 4 times" in shown


def test_gradients_that_meet_add_and_so_do_paths(run):
    shown = text(run(X + "h = x * 5\ny = h + x\ny.backward()"))
    assert "x is used twice, so its gradients add: 1 (through y) + 5 (through h) = 6" in shown
    assert "y → x: 1 · 1 = 1 y → h → x: 1 · 1 · 5 = 5 sum: 6" in shown


def test_many_paths_are_folded(run):
    shown = text(run(X + "h = x\nfor _ in range(40):\n    h = h / 2 + h / 2\nh.backward()"))
    assert "x gets the sum of the products along over 10^12 paths" in shown
    assert "sum: 1" in shown


def test_digits_are_added_until_the_equation_holds(run):
    code = "x = torch.tensor(7.0, dtype=torch.float64, requires_grad=True)\nx.tanh().backward()"
    assert edges(run(code))[0][2] == "1 · (1 − 0.999998337²) = 3.326e-06"


def test_a_second_pass_says_what_it_differentiates_and_why_a_hook_is_skipped(run):
    shown = text(run((ROOT / "lessons/examples/double_backward.py").read_text()))
    assert "whose formula is now being differentiated: grad₁ · 3 · x² for x" in shown
    assert "That does not use the output of cube, so the gradient goes straight to its in" in shown


def test_hooks_that_replace_a_gradient(run):
    replay = run(
        X
        + "h = x * 2\n"
        + "def tenfold(grad): return grad * 10\n"
        + "def negate(sent, given): return (-sent[0], None)\n"
        + "h.register_hook(tenfold)\nh.grad_fn.register_hook(negate)\nh.backward()"
    )
    assert edges(replay) == [("x", "grad · 2", "10 · 2 = 20, which a hook changed to -20")]
    shown = text(replay)
    assert "tenfold changed the gradient from 1 to 10" in shown
    assert "negate then changes that to -20" in shown
    assert "1 · 2 =" not in shown  # the product along the path is not what arrived


@pytest.mark.parametrize(
    "code",
    [
        "y = x.sin()\nx.data += 1",
        "with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach() + 1, lambda t: t):\n"
        "    y = x.sin()",
    ],
)
def test_a_saved_tensor_that_changed_unseen_gives_no_equation(run, code):
    replay = run(f"{X}{code}\ny.backward()")
    assert edges(replay) == [("x", "grad · cos(x)", "grad · cos(x) → -0.6536")]
    assert "= -0.99" not in text(replay)


def test_a_custom_function_shows_its_backward(run):
    code = """
        class Square(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                ctx.save_for_backward(x)
                return x * x
            @staticmethod
            def backward(ctx, g):
                (x,) = ctx.saved_tensors
                return 2 * x * g
    """
    replay = run(textwrap.dedent(code) + X + "Square.apply(x).backward()")
    assert edges(replay) == [("x", "what Square.backward returns: 2 * x * g", "6")]
    assert "def backward(ctx, g): (x,) = ctx.saved_tensors" in text(replay)


def test_a_pruned_edge_is_not_listed(run):
    code = NEURON.replace("L.backward()", "torch.autograd.grad(L, a)")
    assert [to for to, _, _ in edges(run(code))] == ["d", "e", "a"]


@pytest.mark.parametrize("values", ["shapes", "stats"])
def test_without_elements_there_are_formulas_but_no_equations(run, values):
    found = edges(run(LAYER, values=values))
    assert found[-1][:2] == ("W", "Xᵀ @ grad") and found[-1][2].startswith("[2×4] @ [4×8] → [2×8]")
    assert found[1][1] == "grad · 2 · h"  # the source says what the trace does not
    assert not any("=" in worked for _, _, worked in found)


def rewritten(trace, path, change):
    trace.save(path)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for line in lines:
        if line.get("event") == "node":
            change(line)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Replay(TraceFile.open(path))


def as_released(node):
    """The first release recorded no settings, and no numbers of what a node keeps."""
    node.pop("settings", None)
    for tensor in [node.get("leaf", {}), *(each["value"] for each in node.get("saved", []))]:
        tensor.pop("elements", None)


def test_an_old_trace_shows_what_its_facts_allow(script, tmp_path):
    trace, _ = traced(script(NEURON))
    assert edges(rewritten(trace, tmp_path / "old.jsonl", as_released)) == edges(trace.replay)
    trace, _ = traced(script(X + "k = 4\n(x**k).backward()"))
    old = rewritten(trace, tmp_path / "old.jsonl", as_released)
    assert edges(old) == [("x", "grad · k · x^(k − 1)", "1 · k · 3^(k − 1) → 108")]
    assert "The trace does not hold k." in text(old)


def test_a_node_with_no_formula_says_so(script, tmp_path):
    trace, _ = traced(script(X + "x.exp().backward()"))
    replay = rewritten(trace, tmp_path / "new.jsonl", lambda node: node.update(name="Novel0"))
    assert edges(replay) == [("x", "no formula is known for this node", "20.09")]


@pytest.mark.parametrize("width", [30, 60])
def test_rows_fit_and_keep_every_number_whole(script, width):
    def numbers(rows):
        return re.findall(r"\d[\d.e-]*", " ".join(row.text for row in rows))

    for moment in recorded(script(LAYER)).moments():
        rows = worked_rows(moment, width)
        assert all(len(row.text) <= width for row in rows)
        assert numbers(rows) == numbers(worked_rows(moment, 500))


def test_forward_mode_sums_local_derivative_times_tangent(script):
    code = """
        def f(a, b):
            return a * b
        one = torch.tensor(1.0)
        torch.func.jvp(f, (one * 2, one * -3), (one, one / 2))
    """
    replay = recorded(script(code))
    assert "d(a · b) = d(a) · b + d(b) · a = 1 · (-3) + 0.5 · 2 = -2" in text(replay)
    assert edges(replay) == []


def test_the_command(script, capfd):
    path = str(script(NEURON))
    assert main(["show", path, "--math", "--json"]) == 0
    first = json.loads(capfd.readouterr().out.splitlines()[0])
    assert first == {
        "step": 8,
        "node": "TanhBackward0",
        "to": "d",
        "formula": "grad · (1 − L²)",
        "worked": "1 · (1 − 0.4621²) = 0.7864",
    }
    for option in "--math", "--explain":
        assert main(["show", path, option]) == 0
        assert "to d: grad · (1 − L²) = 1 · (1 − 0.4621²) = 0.7864" in capfd.readouterr().out


def test_a_result_keeps_its_name_where_the_node_has_hidden_outputs(run):
    shown = text(
        run("""
        import torch.nn.functional as F
        x = torch.tensor([[1.0, 2.0, 4.0]], requires_grad=True)
        h = F.layer_norm(x, (3,))
        loss = F.cross_entropy(h, torch.tensor([0]))
        loss.backward()
        """)
    )
    assert "loss starts with" in shown
    assert "h = layer_norm(x" in shown


def test_a_write_to_one_element_is_not_said_to_fill_the_tensor(run):
    replay = run("""
        w = torch.tensor([1.0, 2.0], requires_grad=True)
        h = w * 2
        h[1] = 8.0
        h[0] = 7.0
        h += 1
        h.sum().backward()
        """)
    assert "h = (old h) + 1" in text(replay)
    assert not any("h ← 7" in line for line in listing.timeline(replay))


def test_unnamed_outputs_of_one_node_are_told_apart(run):
    replay = run("""
        x = torch.ones(2, requires_grad=True)
        torch.mul(*x.split(1)).backward()
        """)
    assert [to.split(" of ")[0] for to, _, _ in edges(replay)[:2]] == ["output 0", "output 1"]


def test_a_second_pass_names_only_the_formulas_that_the_first_computed(run):
    shown = text(
        run("""
        a = torch.tensor(2.0, requires_grad=True)
        b = torch.tensor(3.0, requires_grad=True)
        (slope,) = torch.autograd.grad(a * b, a, create_graph=True)
        slope.backward()
        """)
    )
    assert "being differentiated: grad₁ · b for a." in shown


def test_transforms_call_operands_as_the_source_does(script):
    shown = text(
        recorded(
            script("""
            one = torch.ones(2)
            torch.func.jvp(lambda t: -(torch.relu(t).mul(3) + 1).sum(), (one,), (one,))
            torch.func.vmap(torch.func.grad(lambda w: w @ one))(torch.ones(3, 2))
            """)
        )
    )
    assert "input" not in shown
    assert "to w (a leaf)" in shown
