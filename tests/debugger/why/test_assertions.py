"""Assertions on a trace, and checks that other packages add."""

import re

import pytest

import teachgrad
from teachgrad import nn
from teachgrad.debugger.why import installed_checks
from tests.scripts import ROOT


def trained(*, cut=False, step=True, dead=False, **settings):
    teachgrad.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 1))  # made before the recording
    optimizer = teachgrad.optim.SGD(model.parameters(), lr=0.1)
    with teachgrad.record(**settings) as trace:
        hidden = model[0](teachgrad.ones(2, 3))
        hidden = hidden.detach() if cut else hidden * (not dead)
        model[1](hidden).sum().backward()
        if step:
            optimizer.step()
    return trace


def hooked():
    def early(grad):
        pass

    def late(grad):
        pass

    def unused(grad):
        pass

    with teachgrad.record() as trace:
        x = teachgrad.ones(2, requires_grad=True)
        x.register_hook(late)
        for _ in range(2):
            y = x * 2
            y.register_hook(early)
            y.sum().backward()
        y.register_hook(unused)
    return trace, early, late


def test_no_faults_fails_with_the_finding_and_its_line():
    trained().assert_no_faults()
    trace = hooked()[0]
    with pytest.raises(AssertionError, match=r"(?s)hook-never-fired.*y.register_hook\(unused\)"):
        trace.assert_no_faults()
    trace.assert_no_faults(ignore="hook-never-fired")


def test_parameters_train():
    trained().assert_parameters_train()
    trained(step=False).assert_parameters_train(updated=False)
    with pytest.raises(AssertionError, match=r"(?s)2 of 4 .*gets no gradient.*hidden.detach\(\)"):
        trained(cut=True).assert_parameters_train()
    with pytest.raises(AssertionError, match="not seen to be updated"):
        trained(step=False).assert_parameters_train()
    with pytest.raises(AssertionError, match="only gradients of zero"):
        trained(dead=True).assert_parameters_train()


def test_ignored_and_frozen_parameters_need_not_train():
    with teachgrad.record() as trace:
        model = nn.ModuleDict({name: nn.Linear(1, 1) for name in ("used", "spare", "frozen")})
        model["frozen"].requires_grad_(False)
        model["used"](teachgrad.ones(1)).backward()
    trace.assert_parameters_train(ignore=["spare.*"], updated=False)
    with pytest.raises(AssertionError, match=r"1 of 3 parameters.\n  `model.spare.bias`"):
        trace.assert_parameters_train(ignore=["spare.weight"], updated=False)


def test_what_a_trace_cannot_show_is_not_asserted():
    with pytest.raises(AssertionError, match="cannot show whether a gradient is zero"):
        trained(values="shapes").assert_parameters_train()
    with teachgrad.record() as empty:
        pass
    with pytest.raises(AssertionError, match="no parameter"):
        empty.assert_parameters_train()
    capped = trained(max_megabytes=0.001)
    for check in (capped.assert_no_faults, capped.assert_parameters_train):
        with pytest.raises(AssertionError, match="incomplete-recording"):
            check()


def test_how_often_a_hook_fires():
    trace, early, _ = hooked()
    trace.assert_fires(early, times=2)
    trace.assert_fires("x")
    trace.assert_fires("unused", times=0)
    with pytest.raises(AssertionError, match=r"(?s)fire 1 time, .* 2 firings.*fires in pass 2"):
        trace.assert_fires(early, times=1)
    with pytest.raises(AssertionError, match=r"(?s)at least once.*registered after pass 2"):
        trace.assert_fires("unused")
    with pytest.raises(ValueError, match="no hook called erly"):
        trace.assert_fires("erly", times=0)
    with pytest.raises(ValueError, match="no name of its own"):
        trace.assert_fires(lambda grad: None)


def test_the_order_of_two_hooks():
    trace, early, late = hooked()
    trace.assert_fires_before(early, late)
    with pytest.raises(AssertionError, match=r"`late` should fire before `early`. Firing 1"):
        trace.assert_fires_before(late, early)
    with pytest.raises(AssertionError, match="no firing of `unused`"):
        trace.assert_fires_before(early, "unused")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package with the check from the docs, one that raises and one that cannot be loaded."""
    page = (ROOT / "docs/testing.md").read_text("utf-8")
    example = re.findall(r"(?s)```python\n(.*?)```", page)[-1]
    broken = "class Broken(Detector):\n    def on_node(self, event):\n        1 / 0\n"
    (tmp_path / "my_checks.py").write_text(example + broken)
    info = tmp_path / "my_checks-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: my-checks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[teachgrad.checks]\n"
        "retained = my_checks:NoRetainedGraphs\n"
        "broken = my_checks:Broken\n"
        "absent = my_checks:Absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    installed_checks.entry_points.cache_clear()
    yield
    installed_checks.entry_points.cache_clear()


def test_installed_checks_run_and_a_broken_one_is_a_note(installed):
    with teachgrad.record() as trace:
        teachgrad.ones(1, requires_grad=True).exp().backward(retain_graph=True)
    report = trace.why()
    assert [each.code for each in report] == ["graph-retained", "check-failed", "check-failed"]
    assert "retain_graph=True" in report[0].places[0].text
    assert "ZeroDivisionError" in report[2].cause
    assert [each for each in report.coverage.checked if "installed" in each] == [
        "`retained`, an installed check"
    ]
