"""`show --hooks` says whose hooks fired, and text is never cut inside a number."""

import pytest

from teachgrad.debugger.text import shorten
from teachgrad.debugger.views import listing
from teachgrad.debugger.why import all_findings
from tests.scripts import recorded


@pytest.fixture
def run(tmp_path):
    def replay_of(code):
        (tmp_path / "script.py").write_text("import torch\n" + code)
        return recorded(tmp_path / "script.py")

    return replay_of


def test_the_hooks_of_pruning_are_listed_as_a_librarys(run):
    replay = run("""
from torch.nn.utils import prune
layer = torch.nn.Linear(2, 2)
for name in ("weight", "bias"):
    prune.l1_unstructured(layer, name, 0.5)
layer(torch.ones(2)).sum().backward()
""")
    lines = list(listing.timeline(replay, only_hooks=True))
    assert sum("a library's forward pre-hook on layer" in line for line in lines) == 2
    assert {firing.origin for firing in listing.firings(replay)} == {"engine"}  # as released
    assert not all_findings(replay)


def test_the_engines_own_hooks_are_not_denied(run):
    replay = run("""
from torch.utils.checkpoint import checkpoint
x = torch.ones(2, requires_grad=True)
checkpoint(torch.sin, x, use_reentrant=False).sum().backward()
""")
    *_, last = listing.timeline(replay, only_hooks=True)
    assert last == "Only the engine's own hooks fired."


@pytest.mark.parametrize("limit", range(6, 14))
def test_shortened_text_has_no_part_of_a_number(limit):
    assert shorten("g * -3.53e-20 + 1", limit) == "g * …"


def test_the_leaf_that_a_transform_makes_is_not_named_as_its_result(run):
    replay = run("g = torch.func.grad(lambda v: v * v)(torch.tensor(2.0))")
    segment = replay.at(1).segment
    leaves = [node for node, history in segment.nodes.items() if history.event.leaf]
    assert [replay.at(1).names.variable(node) for node in leaves] == [""]


def test_a_detach_is_seen_once_tensor_has_a_subclass(run):
    replay = run("""
class Tagged(torch.Tensor): ...
x = torch.ones(2, requires_grad=True)
x.as_subclass(Tagged)
x.detach()
""")
    assert "cut" in [step["event"] for step in listing.steps_as_json(replay)]
