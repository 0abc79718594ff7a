"""What both recorders say about a node and a hook."""

import textwrap

import pytest

from teachgrad.debugger.trace import events
from teachgrad.debugger.trace.values import Group
from tests.debugger.capture.recorded import all_of


def nodes_of(trace):
    if "released" not in trace.replay.header.observes:
        pytest.skip("this version does not show what a node has saved")
    return {node.name: node for node in all_of(trace, events.Node)}


def test_saved_tensors_and_leaves_have_their_numbers(engine):
    torch = engine.torch
    with engine.record() as trace:
        x = torch.tensor([1.0, 2.0], requires_grad=True)
        (x * torch.tensor([3.0, 4.0])).sum().backward()
    nodes = nodes_of(trace)
    assert nodes["AccumulateGrad"].leaf.elements == [1, 2]
    assert [(each.name, each.value.elements) for each in nodes["MulBackward0"].saved] == [
        ("other", [3, 4])
    ]


def test_a_very_large_saved_tensor_keeps_only_its_outline(engine):
    torch = engine.torch
    with engine.record() as trace:
        torch.ones(200, requires_grad=True).sin().sum().backward()
        torch.ones(70_000, requires_grad=True).cos().sum().backward()
    nodes = nodes_of(trace)
    assert nodes["SinBackward0"].saved[0].value.stats.max == 1
    assert nodes["CosBackward0"].saved[0].value.stats is None


def test_settings_have_pytorchs_names(engine):
    torch = engine.torch
    with engine.record() as trace:
        x = torch.ones(2, 3, requires_grad=True)
        y = torch.add(x * 3, x / 2.5, alpha=2).pow(4).sum(1, keepdim=True)
        torch.nn.functional.mse_loss(y, torch.ones(2, 1), reduction="sum").backward()
    assert {name: node.settings for name, node in nodes_of(trace).items()} == {
        "AccumulateGrad": {},
        "MulBackward0": {"other": "3"},
        "DivBackward0": {"other": "2.5"},
        "AddBackward0": {"alpha": "2"},
        "PowBackward0": {"exponent": "4"},
        "SumBackward1": {
            "dim": Group("tuple", ["1"]),
            "keepdim": "True",
            "self_sym_sizes": Group("tuple", ["2", "3"]),
        },
        "MseLossBackward0": {"reduction": "2"},
    }


def test_a_librarys_hook_comes_with_its_source(engine):
    with engine.record() as trace:
        engine.torch.ones(1, requires_grad=True).register_hook(textwrap.dedent)
    (hook,) = all_of(trace, events.Hook)
    source, line, *_ = hook.defined
    assert hook.origin == "library"
    assert trace.replay.file.sources[source].text.splitlines()[line - 1].startswith("def dedent(")


def test_each_of_many_hooks_is_seen(engine):
    layer = engine.torch.nn.Identity()
    with engine.record() as trace:
        for number in range(100):
            layer.register_forward_hook(lambda *args: None, prepend=number % 3 == 0)
        layer(engine.torch.ones(1))
    assert len(trace.firings) == 100
    assert len({hook.id for hook in all_of(trace, events.Hook) if not hook.late}) == 100


def test_a_layers_settings_are_there_too(engine):
    torch = engine.torch
    with engine.record() as trace:
        torch.nn.Conv2d(2, 2, 1, stride=(2, 3), groups=2)(torch.ones(1, 2, 4, 4)).sum().backward()
    settings = nodes_of(trace)["ConvolutionBackward0"].settings
    assert (settings["stride"], settings["groups"]) == (Group("tuple", ["2", "3"]), "2")
