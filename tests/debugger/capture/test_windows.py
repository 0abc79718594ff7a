"""`passes=`: steps outside the window are only counted, and the window still knows the model."""

import pytest

from teachgrad.debugger.capture.summaries import Describer
from teachgrad.debugger.trace import events
from tests.debugger.capture.recorded import all_of


def keep(*args):
    return None


def drop(*args):
    return None


def add_later(*args):
    return None


def train(torch, steps):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Tanh())
    scale = torch.ones(1, requires_grad=True)
    scale.register_hook(keep)
    model[1].register_full_backward_hook(keep)
    handle = model[0].register_forward_hook(drop)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach(), lambda t: t):
        for step in range(steps):
            if step == 3:
                handle.remove()
                model[0].register_forward_pre_hook(add_later)
                model[0].bias.requires_grad_(False)
            output = model(torch.ones(2)) * scale
            output.register_hook(keep)
            output.sum().backward()
    return scale.grad.item()


def fired(trace, number):
    firings = [each for each in trace.firings if each.origin == "user"]
    return [each[1:] for each in firings if each.pass_number == number]


def test_a_late_window_tells_what_a_whole_recording_does(engine):
    with engine.record() as whole:
        expected = train(engine.torch, 10)
    with engine.record(passes=(8, 8)) as window:
        assert train(engine.torch, 10) == expected
    assert fired(window, 8) == fired(whole, 8) != []
    names = {each.hook for each in window.firings}
    assert "add_later" in names and "drop" not in names
    hooks = [e for s in window.replay.segments() for e in s.events if isinstance(e, events.Hook)]
    assert all(hook.at for hook in hooks if hook.name in ("keep", "add_later"))
    assert "model.0.weight.grad" in str(window) and "scale.grad" in str(window)


@pytest.mark.parametrize("window", [(30, 30), (1, 1)])
def test_steps_outside_the_window_describe_nothing(engine, monkeypatch, window):
    each, calls, counts = Describer.each, [], []
    monkeypatch.setattr(Describer, "each", lambda *args: calls.append(1) or each(*args))
    model = engine.torch.nn.Linear(2, 1)
    model.register_forward_hook(keep)
    with engine.record(passes=window):
        for _ in range(25):
            model(engine.torch.ones(2)).sum().backward()
            counts.append(len(calls))
    assert counts[2] == counts[-1]


def test_a_graph_from_before_the_previous_pass_keeps_its_lines(engine):
    """As a GAN's generator, whose forward comes before the discriminator's backward."""
    x = engine.torch.ones(1, requires_grad=True)
    with engine.record(passes=(10, 10)) as trace:
        for _ in range(6):
            fake = x.exp()
            x.sin().backward()
            fake.backward()
    (segment,) = [each for each in trace.replay.segments() if each.passes]
    assert [n.event.at is not None for n in segment.nodes.values() if "Exp" in n.event.name] == [1]


def test_nested_passes_count_while_steps_are_skipped(engine):
    x = engine.torch.ones(1, requires_grad=True)
    inner = (x * 2).sum()
    with engine.record(passes=(9, 10)) as trace:
        for _ in range(6):
            y = x * 3
            y.register_hook(lambda grad: inner.backward(retain_graph=True))
            y.backward()
    assert [each.number for each in all_of(trace, events.Pass)] == [9, 10]
