"""The debugger names the rule that a case was written to show."""

import pytest

from teachgrad.debugger.explain import explain
from teachgrad.debugger.listing import timeline
from teachgrad.debugger.rules import RULES
from tests.scripts import case, recorded

# These describe a whole run, or something that leaves no step.
NOT_A_STEP = {
    "composite-ops", "copies", "fit-before-post-hooks", "full-hook-needs-both-wrappers",
    "grad-input-slots", "inputs-are-edges", "mark-dirty", "materialize", "multi-grad-and-capture",
    "next-functions", "node-names", "packing-skips-version-check", "same-seed-same-numbers",
    "global-kwargs-lost-on-error",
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
