"""The debugger names the rule that a case was written to show."""

import pytest

from teachgrad.debugger.explain import explain
from teachgrad.debugger.rules import RULES
from teachgrad.debugger.views.listing import timeline
from teachgrad.debugger.views.memory import curve
from tests.scripts import ROOT, case, recorded

# These describe a whole run, or something that leaves no step.
NOT_A_STEP = {
    "composite-ops", "copies", "fit-before-post-hooks", "full-hook-needs-both-wrappers",
    "grad-input-slots", "inputs-are-edges", "mark-dirty", "materialize", "multi-grad-and-capture",
    "next-functions", "node-names", "packing-skips-version-check", "same-seed-same-numbers",
    "global-kwargs-lost-on-error", "numbers-have-no-graph",
}  # fmt: skip


@pytest.mark.parametrize("rule", sorted(RULES.keys() - NOT_A_STEP))
def test_a_rule_is_cited_in_one_of_its_cases(rule):
    replays = (recorded(case(name)) for name in RULES[rule].cases)
    assert any(explain(moment).rule == rule for replay in replays for moment in replay.moments())


def test_things_are_named_as_the_source_names_them(tmp_path):
    script = tmp_path / "names.py"
    script.write_text(
        "import torch\n"
        "class Net(torch.nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.layers = torch.nn.Sequential(torch.nn.Linear(2, 2))\n"
        "    def forward(self, x):\n"
        "        hidden = self.layers(x)\n"
        "        return hidden * 2\n"
        "net = Net()\n"
        "größe = torch.ones(2, 2).requires_grad_()\n"
        "top, bottom = net(größe).unbind()\n"
        "loss = (top\n"
        "        .exp()\n"
        "        .sum())\n"
        "(slope,) = torch.autograd.grad(loss, größe, create_graph=True)\n"
        "slope.sum().backward()\n",
        "utf-8",
    )
    text = "\n".join(timeline(recorded(script)))
    for name in "net.layers.0.weight.grad", "AddmmBackward0 hidden", "UnbindBackward0 top":
        assert name in text
    for name in "SumBackward0 loss", "größe.grad", "∂¹ slope", "pass 1: grad(":
        assert name in text


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("scheduling/accumulate_grad_first", "ties with"),
        ("hook_order/multi_output_node", "`grad()` takes 1 here"),
        ("double_backward/hooks_are_differentiated", "with `create_graph`, the hook"),
        ("double_backward/full_hook_skipped", "the sum of two gradients"),
        ("double_backward/saved_output", "lies behind a result"),
        ("full_backward_hook/unsupported_output", "returned no tracked tensor or tuple"),
        ("checkpoint/reentrant", ".detach()"),
        ("inplace/retain_grad_moves", "(y v1)"),
    ],
)
def test_the_words_fit_the_situation(name, words):
    said = [explain(moment).text.lower() for moment in recorded(case(name)).moments()]
    assert any(words.lower() in text for text in said)


def explained(tmp_path, code):
    (tmp_path / "script.py").write_text("import torch\n" + code)
    return [explain(moment) for moment in recorded(tmp_path / "script.py").moments()]


def test_a_plain_program_gets_only_the_basic_rules(tmp_path):
    code = (
        "x = torch.tensor(2.0, requires_grad=True)\nother = torch.tensor(1.0, requires_grad=True)\n"
        "y = x.exp().sin()\ny.detach()\ny.backward()\nother.grad\nother.requires_grad_(False)\n"
    )
    assert {each.rule for each in explained(tmp_path, code)} == {
        "",
        "leaves-keep-gradients",
        "ops-leave-nodes",
        "detach-cuts-the-graph",
        "pass-starts-with-one",
        "chain-rule",
        "freed-per-node",
        "only-what-the-root-used",
        "untracked-gets-no-grad",
    }


def test_only_the_sentence_that_applies_is_quoted():
    def wordings(name):
        found = (explain(moment) for moment in recorded(case(name)).moments())
        return {each.wording for each in found if each.rule == "wait-for-all-consumers"}

    assert "root" not in "".join(wordings("scheduling/diamond_sums_before_hook"))
    assert "A root that feeds another root waits too." in wordings("scheduling/several_roots")


def test_a_module_hook_is_told_in_its_own_terms(tmp_path):
    code = (
        "kept = {}\n"
        "def keep(module, grad_input, grad_output):\n    kept['grad'] = grad_output[0]\n"
        "layer = torch.nn.LeakyReLU(0.5)\nlayer.register_full_backward_hook(keep)\n"
        "layer.register_full_backward_pre_hook(lambda module, grads: (grads[0] * 4,))\n"
        "layer(torch.tensor(-1.0, requires_grad=True)).backward()\n"
    )
    said = " ".join(each.text for each in explained(tmp_path, code))
    assert "gets `grad_output` (1,) and returns the tuple (4,)" in said
    assert "gets `grad_input` (2,) and `grad_output` (4,)" in said
    assert "stores into `kept['grad']`" in said and "changes nothing" not in said


def test_the_argument_that_a_hook_changed_in_place_is_named(tmp_path):
    code = (
        "def wipe(module, grad_input, grad_output):\n    grad_output[0].zero_()\n"
        "layer = torch.nn.LeakyReLU(0.5)\nlayer.register_full_backward_hook(wipe)\n"
        "(layer(torch.tensor(-1.0, requires_grad=True)) * 3).backward()\n"
    )
    said = " ".join(each.text for each in explained(tmp_path, code))
    assert "changes `grad_output` in place, to 0" in said


def test_forward_mode_names_its_results_without_any_node(tmp_path):
    code = (
        "def f(x):\n    square = x * x\n    return square.exp()\n"
        "torch.func.jvp(f, (torch.tensor(3.0),), (torch.tensor(1.0),))\n"
    )
    assert any("`square` gets the tangent 6" in each.text for each in explained(tmp_path, code))


def test_a_registration_hook_says_what_it_changed():
    moments = recorded(ROOT / "lessons/examples/registration_hooks.py").moments()
    assert any("`requires_grad` goes from True to False" in explain(m).text for m in moments)


def test_a_checkpoint_holds_memory_only_while_its_rerun_is_needed(tmp_path):
    (tmp_path / "script.py").write_text(
        "import torch, torch.utils.checkpoint as c\n"
        "x = torch.ones(100, requires_grad=True)\n"
        "c.checkpoint(lambda x: x.exp().exp(), x, use_reentrant=False).sum().backward()\n"
    )
    segment = recorded(tmp_path / "script.py").segment(0)
    assert [total for _, total in curve(segment)] == [0, 400, 800, 400, 0]
