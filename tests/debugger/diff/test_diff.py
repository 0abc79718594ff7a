"""`teachgrad diff`, on runs of teachgrad's own engine."""

import itertools

import pytest

import teachgrad
from teachgrad.debugger.cli import main
from teachgrad.debugger.diff import Tolerance, compare
from teachgrad.debugger.diff.report import report
from tests.scripts import recorded, traced

TRAINING = """
import torch
torch.manual_seed(0)
def double(grad): return grad * 2
def quiet(*args): pass
model = torch.nn.Sequential(torch.nn.Linear(20, 20), torch.nn.Tanh(), torch.nn.Linear(20, 1))
model[2].bias.register_hook(double)
for step in range(4):
    x = torch.ones(2, 20) * 0.5
    loss = model(x).sum()
    loss.backward()
"""


@pytest.fixture
def script(tmp_path):
    numbers = itertools.count()

    def script(old="", new="", text=TRAINING):
        assert old in text
        path = tmp_path / f"run{next(numbers)}.py"
        path.write_text(text.replace(old, new), encoding="utf-8")
        return path

    return script


def diff(one, other, **options):
    replays = recorded(one), recorded(other)
    result = compare(*replays, **options)
    return result, "\n".join(report(result, replays))


def test_lines_names_and_printing_are_no_difference(script):
    moved = "# a comment\nprint('hello')\n" + TRAINING.replace("model", "net")
    result, text = diff(script(), script(text=moved))
    assert result.first is None and "No difference in 4 passes, 40 nodes, 4 hook firings" in text


def test_a_value_is_shown_with_both_source_lines(script):
    result, text = diff(script(), script("grad * 2", "grad * 3"))
    assert "The first difference is in values. The result is 4 in A and 6 in B." in text
    assert "run0.py:4  def double(grad): return grad * 2" in text
    assert "run1.py:4  def double(grad): return grad * 3" in text
    assert result.first_in_structure is None


@pytest.mark.parametrize(
    ("factor", "tolerance", "differs"),
    [
        ("0.500001", Tolerance(), False),
        ("0.500001", Tolerance(0, 0), True),
        ("0.51", Tolerance(), True),
        ("0.51", Tolerance(0.5), False),
        ("0.51", None, False),
        ("torch.nan", Tolerance(1e9), True),
    ],
)
def test_tolerance(script, factor, tolerance, differs):
    result, _ = diff(script(), script("0.5", factor), tolerance=tolerance)
    assert (result.first is not None) == differs


def test_traces_with_more_or_less_detail_are_compared_by_what_both_hold(script):
    full, changed = recorded(script()), script("grad * 2", "grad * 3")
    assert compare(full, recorded(script(), values="stats")).first is None
    assert compare(full, recorded(changed, values="stats")).first is not None
    assert compare(full, recorded(changed, values="shapes")).first is None
    wider = recorded(script("ones(2,", "ones(3,"), values="shapes")
    assert "shape" in compare(full, wider).first.detail


def test_an_extra_hook_is_found_behind_different_data(script):
    other = script("    loss.back", "    if step == 2: loss.register_hook(quiet)\n    loss.back")
    other.write_text(other.read_text().replace("0.5", "0.7"))
    result, text = diff(script(), other)
    assert (result.first.topic, result.first_in_structure.topic) == ("values", "hooks")
    assert [dict(+side) for side in result.unmatched] == [{}, {"hooks": 1}]
    assert "Only B registers the tensor hook `quiet` on loss (run0.py:11)." in text


def test_a_hook_that_never_fires_is_a_difference(script):
    result, text = diff(script("for ", "model.register_state_dict_pre_hook(quiet)\nfor "), script())
    assert result.first.topic == "hooks" and "Only A registers the state-dict pre-hook" in text


def test_the_runs_fall_back_into_step_within_each_round(script):
    longer = script("model(x).sum()", "model(x).sum()\n    for _ in range(60): loss = loss + 0")
    result, _ = diff(script(), longer)
    assert result.first.topic == "node order"
    assert [dict(+side) for side in result.unmatched] == [{}, {"node order": 240}]


def test_an_extra_pass_does_not_shift_the_others(script):
    extra = "    if step == 1: torch.autograd.grad(loss, model[2].weight, retain_graph=True)\n"
    result, _ = diff(script(), script("    loss.back", extra + "    loss.back"))
    assert not +result.unmatched[0] and result.unmatched[1]["passes"] == 1


def test_an_error_on_one_side(script):
    result, text = diff(script(), script("grad * 2", "grad / {}[0]"))
    assert result.first is not None and "which raises KeyError" in text


def test_a_recording_that_was_cut_short_is_compared_as_far_as_it_goes(script):
    result = compare(recorded(script()), recorded(script(), passes=(1, 2)))
    assert (result.first, result.is_partial, result.matched["passes"]) == (None, True, 2)


def test_segments_are_no_difference(script):
    text = TRAINING.replace("range(4)", "range(120)")
    one, other = recorded(script(text=text)), recorded(script(text=text + "    print(step)\n"))
    assert len(one.file.extents) > 1 and compare(one, other).first is None


def test_the_command(script, tmp_path, capfd):
    same, changed, trace = script(), script("0.5", "0.6"), tmp_path / "run.jsonl"
    traced(same)[0].save(trace)
    assert main(["diff", str(trace), str(trace)]) == 0
    assert main(["diff", str(trace), str(changed), "--values", "stats"]) == 1
    assert "is in values" in capfd.readouterr().out
    for words in [trace], [same, "--engine", "torch"], [trace, trace, "--values", "stats"]:
        assert main(["diff", *map(str, words)]) == 2
        assert len(capfd.readouterr().err.splitlines()) == 1


def test_a_damaged_trace_can_be_compared(script, tmp_path):
    whole, path = traced(script())[0], tmp_path / "run.jsonl"
    whole.save(path)
    lines = path.read_bytes()
    for kind in b'"node"', b'"hook"', b'"end"', b'"module"':
        path.write_bytes(lines.replace(b'"event":' + kind, b'"event":"lost"'))
        replays = whole.replay, teachgrad.Trace.load(path).replay
        assert "The first difference" in "\n".join(report(compare(*replays), replays))


@pytest.mark.parametrize(
    ("one", "other", "detail"),
    [
        ("y.backward()", "y.backward(retain_graph=True)", "`retain_graph` is False in A and True"),
        (
            "y.backward(create_graph=True)",
            "y.backward(retain_graph=True)",
            "`create_graph` is True",
        ),
        ("m({'a': x, 'b': x})", "m({'a': x, 'c': x})", "only A has 'b', and only B has 'c'"),
        ("m({'a': x, 'b': x})", "m({'b': y, 'a': x})", "the shape of the argument['b']"),
        ("m(x, mask=True)", "m(x, mask=False)", "the argument `mask` is True in A and False in B"),
        ("m(x)", "m(x, mask=None)", "only B has the argument `mask`"),
        ("m([x] * 2)", "m([x] * 3)", "the length of the argument is 2 in A and 3 in B"),
    ],
)
def test_the_flag_or_key_that_differs_is_named(script, one, other, detail):
    start = """import torch
class M(torch.nn.Module):
    def forward(self, x, **options): pass
m, x = M(), torch.ones(2, requires_grad=True)
y = x.sum()
"""
    result, _ = diff(script(text=start + one), script(text=start + other))
    assert detail in result.first.detail


UNSEEDED = """import random, numpy, torch
x = torch.randn(3, requires_grad=True)
(x * x * random.random() * numpy.random.rand()).sum().backward()
"""


def test_unseeded_scripts_are_seeded_alike(script, tmp_path):
    one, other, trace = str(script(text=UNSEEDED)), str(script(text=UNSEEDED)), str(tmp_path / "t")
    main(["record", one, "-o", trace])
    assert main(["diff", one, other]) == main(["diff", trace, other]) == 0


NORMED = """
import torch
from torch import nn
torch.manual_seed(0)
model = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.Tanh(), nn.Linear(16, 1))
model[0].bias.register_hook(lambda grad: grad + 0)
model[0].weight.register_hook(lambda grad: grad * 1)
optimizer = torch.optim.SGD(model.parameters(), lr=1e-7)
x = torch.randn(64, 8)[torch.arange(64)]
for step in range(3):
    optimizer.zero_grad()
    (100 * (model(x) - 1) ** 2).sum().backward()
    optimizer.step()
"""


@pytest.mark.parametrize("optimizer", ["SGD(model.parameters(), 1e-7)", "Adam(model.parameters())"])
def test_what_is_left_when_large_terms_cancel_is_no_difference(script, optimizer):
    text = NORMED.replace("SGD(model.parameters(), lr=1e-7)", optimizer)
    reordered = text.replace("arange(64)", "arange(64).flip(0)")  # the same sums, rounded otherwise
    replays = [recorded(script(text=each), values="stats") for each in (text, reordered)]
    result = compare(*replays)
    assert result.first is None and result.values_within_rounding
    assert compare(*replays, Tolerance(0, 1e-6)).first is not None
    for old, new in ("grad * 1", "grad * 1.001"), ("grad + 0", "grad + 2"):
        changed = recorded(script(old, new, reordered), values="stats")
        assert "the result" in compare(replays[0], changed).first.detail


def test_a_small_gradient_that_is_only_scaled_is_not_noise(script):
    text = "import torch\n(torch.ones(2, requires_grad=True) * 1e-8 * 1e6).sum().backward()"
    assert diff(script(text=text), script("1e-8", "2e-8", text))[0].first is not None


def test_float16_is_judged_by_its_own_precision(script):
    text = "import torch\n(torch.ones(2).half().requires_grad_() * 1.0).sum().backward()"
    one_digit, more = script("1.0", "1.001", text), script("1.0", "1.02", text)
    assert diff(script(text=text), one_digit)[0].first is None
    assert diff(script(text=text), more)[0].first is not None
    assert diff(script(text=text), one_digit, tolerance=Tolerance(widens=False))[0].first
